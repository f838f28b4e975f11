"""The exact line search over losses that each change piece once, where the residual is zero.

The objective's derivative along the line is  slope + curvature length. A row that crosses zero at
some length adds to it, from there on,  jump + bend (length - there).
"""

from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import helper

THERE, JUMP, BEND = range(3)
NO_ROW = -1


@helper
def lowest_point(
    slope: float, curvature: float, crossings: Floats, rows: Indices
) -> tuple[float, int, int]:
    """The best length, how many of `rows` it passes, and any row at whose corner it stops.

    Those passed come first in `rows`. Like a median, it is found by partitions and not by sorting.
    """
    there, jump, bend = crossings[THERE], crossings[JUMP], crossings[BEND]
    passed, end, reached = 0, len(rows), 0.0
    while passed < end:
        middle = _partition(there, rows, passed, end)
        row, new_slope, new_curvature = rows[middle], slope, curvature
        for t in rows[passed:middle]:
            new_slope += jump[t] - bend[t] * there[t]
            new_curvature += bend[t]
        derivative = new_slope + new_curvature * there[row]
        if derivative >= 0:
            end = middle
        elif derivative + jump[row] >= 0:
            return there[row], middle, row
        else:
            slope = new_slope + jump[row] - bend[row] * there[row]
            curvature, passed, reached = new_curvature + bend[row], middle + 1, there[row]
    return max(-slope / curvature, reached) if curvature > 0 else reached, passed, NO_ROW


@helper
def _partition(keys: Floats, rows: Indices, first: int, end: int) -> int:
    """Put rows with smaller keys before the middle one, and half of the ties. Returns its place."""
    middle = (first + end) // 2
    chosen, rows[middle], place = rows[middle], rows[end - 1], first
    for k in range(first, end - 1):
        t = rows[k]
        rows[k], rows[place] = rows[place], t
        place += (keys[t] < keys[chosen]) | ((keys[t] == keys[chosen]) & (k < middle))
    rows[end - 1], rows[place] = rows[place], chosen
    return place
