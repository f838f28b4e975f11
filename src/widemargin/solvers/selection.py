"""Which variables to work on: a block for SMO, or the part of a problem to shrink to.

Each choice takes the smallest of some distance. Distances are float32, in units of the widest
spread, and a variable's are from the top, bottom and level of its own side:

    RISING    top - g, for a variable that can rise
    FALLING   g - bottom, for one that can fall
    EITHER    1 - its violation; below 1 it is a violator
    APART     how weakly the kernel ties it to the worst violators
"""

import numpy as np
from numpy.typing import NDArray

from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import brief, helper, larger, reduction
from widemargin.solvers.problem import (
    BETA,
    ERROR,
    GRADIENT,
    HIGH,
    LOW,
    Form,
    extremes,
    level_between,
    side_of,
    unit_of,
)

Distances = NDArray[np.float32]
RISING, FALLING, EITHER, APART = range(4)
EVEN_SHARE = 0.93
BEHIND = 2.0**-20  # the least distance on the side with the smaller spread
_ONE, _OUT_OF_PLAY = np.float32(1), np.float32(np.inf)
_NEAREST, _FARTHEST = -24.0, 40.0  # the powers of two between which a threshold is sought


@brief
def survey(
    table: Floats, form: Form, distances: Distances
) -> tuple[float, float, float, int, int, int]:
    """Fill in the first three distances, and return the fields of a `state.Survey`."""
    first = last = _census(table, form.split, 0 * form.split)  # a literal 0 would compile anew
    if form.split:
        last = _census(table, form.split, form.split)
    spread = max(first[0] - first[1], last[0] - last[1])
    for side in range(form.split + 1):
        top, bottom, level, _, _, _ = last if side else first
        if top - bottom < spread:  # or its ties could crowd the other side's ends out of a block
            top, bottom = top + BEHIND * spread, bottom - BEHIND * spread
        _rank(table, form.split, side, top, bottom, level, 1 / max(spread, 1e-300), distances)
    return (
        spread,
        unit_of(table, form, first[2], last[2]),
        max(first[3], last[3]),
        _count_below(distances[EITHER], _ONE),
        first[4] + form.split * last[4],
        first[5],
    )


@reduction
def _census(table: Floats, split: int, side: int) -> tuple[float, float, float, float, int, int]:
    """A side's top, bottom, level, noise and free variables, and the whole problem's support."""
    low, high, beta, g, error = table[LOW], table[HIGH], table[BETA], table[GRADIENT], table[ERROR]
    noise, free, support, free_sum = 0.0, 0, 0, 0.0
    for t in range(len(g)):
        is_free = (low[t] < beta[t]) & (beta[t] < high[t]) & (side_of(high[t], split) == side)
        noise = larger(noise, error[t] * is_free)
        free += is_free
        support += beta[t] != 0
        free_sum += g[t] * is_free
    top, bottom = extremes(table, split, side)
    return top, bottom, level_between(top, bottom, free_sum, float(free)), noise, free, support


@helper
def _rank(
    table: Floats,
    split: int,
    side: int,
    top: float,
    bottom: float,
    level: float,
    scale: float,
    distances: Distances,
) -> None:
    low, high, beta, g = table[LOW], table[HIGH], table[BETA], table[GRADIENT]
    rising, falling, either = distances[RISING], distances[FALLING], distances[EITHER]
    _measure_from(top, -scale, g, beta, high, high, split, side, rising)
    _measure_from(bottom, scale, g, beta, low, high, split, side, falling)
    above, below = np.float32((top - level) * scale), np.float32((level - bottom) * scale)
    for t in range(len(g)):
        distance = min(rising[t] + (_ONE - above), falling[t] + (_ONE - below))
        either[t] = distance if side_of(high[t], split) >= side else either[t]


@helper
def _measure_from(
    origin: float,
    scale: float,
    g: Floats,
    beta: Floats,
    bound: Floats,
    high: Floats,
    split: int,
    side: int,
    distances: Distances,
) -> None:
    """Side 0 writes every variable, and side 1 then overwrites its own."""
    for t in range(len(g)):
        distance = np.float32((g[t] - origin) * scale) if beta[t] != bound[t] else _OUT_OF_PLAY
        distances[t] = distance if side_of(high[t], split) >= side else distances[t]


@brief
def choose_block(
    table: Floats, distances: Distances, ties: Floats, local: int, evenly: bool, chosen: Indices
) -> int:
    """Choose `local` variables by their `ties`, any sample, then the worst of each direction.

    With no ties given, the local ones are the free ones. Returns how many are chosen.
    """
    low, high, beta = table[LOW], table[HIGH], table[BETA]
    either, apart = distances[EITHER], distances[APART]
    if len(ties):
        strongest = 1e-300
        for t in range(len(ties)):
            strongest = larger(strongest, abs(ties[t]))
        for t in range(len(ties)):
            weakness = np.float32(strongest / (abs(ties[t]) + 1e-12 * strongest))
            apart[t] = weakness if either[t] <= _ONE else _OUT_OF_PLAY
        count = take_nearest(apart, chosen[:local])
    else:
        count = 0
        for t in range(len(beta)):
            chosen[count] = t
            count += (low[t] < beta[t]) & (beta[t] < high[t]) & (count < local)
    if evenly:
        for t in range(len(beta)):
            apart[t] = _ONE if either[t] < _ONE else _OUT_OF_PLAY
        for k in range(count):
            apart[chosen[k]] = _OUT_OF_PLAY
        count += take_nearest(
            apart, chosen[count : count + int(EVEN_SHARE * (len(chosen) - count))]
        )
    for direction in range(2):
        for k in range(count):
            distances[direction, chosen[k]] = _OUT_OF_PLAY
        quota = (len(chosen) - count) // (2 - direction)
        count += take_nearest(distances[direction], chosen[count : count + quota])
    return count


@brief
def take_nearest(distances: Distances, chosen: Indices) -> int:
    """Fill `chosen` with the positions of the smallest distances, in order. Return how many.

    Bisection finds a threshold in a few vectorised counts. Ties are taken at even intervals.
    """
    quota = len(chosen)
    inner, outer = np.float32(0), _OUT_OF_PLAY
    sure, possible = 0, _count_below(distances, outer)
    lower, middle, upper = _NEAREST, 0.0, _FARTHEST
    while possible - sure > quota // 16 and possible > quota and upper - lower > 1e-4:
        threshold = np.float32(2.0**middle)
        count = _count_below(distances, threshold)
        if count <= quota:
            inner, sure, lower = threshold, count, middle
        else:
            outer, possible, upper = threshold, count, middle
        middle = (lower + upper) / 2
    taken, credit = 0, 0
    for t in range(len(distances)):
        if distances[t] < outer and taken < quota:
            if distances[t] >= inner:
                credit -= quota - sure
                if credit >= 0:
                    continue
                credit += possible - sure
            chosen[taken] = t
            taken += 1
    return taken


@reduction
def _count_below(distances: Distances, threshold: np.float32) -> int:
    count = np.int32(0)
    for t in range(len(distances)):
        count = np.int32(count + np.int32(distances[t] < threshold))
    return int(count)
