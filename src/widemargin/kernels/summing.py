"""Weighted sums of kernel values, with a bound on their rounding.

Kernel values are laid out as lines[column, row]: a line is one column over all the rows.
A vector of rows is a panel, and a unit of work, for sharing among threads, is `span` panels.
"""

from typing import Any

import numpy as np

from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, helper, reduction
from widemargin.runtime.simd import LANES, fma, full, lanes, load, magnitude, stack_array, store
from widemargin.runtime.tickets import Tickets, finish_and_claim, start

CHUNK = 100  # the most columns whose values for one panel wait in L1 to be summed
GROUP = 10  # columns summed first among themselves, which keeps the rounding bound small
STREAMS = 20  # stored lines read side by side: about what hardware prefetchers follow
LEAST_WEIGHT = 1e-25  # a smaller one counts as this in the bound, since float32 may lose it whole
IN_ORDER = np.arange(CHUNK)

# Each row's and column's reach, then `relative` and `absolute`, as in `rounding.py`.
Bound = tuple[Floats, Floats, float, float]

chunk_of_lines = stack_array(CHUNK, LANES)
_chunk_of_weights = stack_array(2, CHUNK)
_two_vectors = stack_array(2, LANES)


@compiled
def add_lines(
    tickets: Tickets,
    span: int,
    lines: Reals,
    slots: Indices,
    weights: Floats,
    bound: Bound,
    sums: Floats,
    errors: Floats,
) -> None:
    """sums += weights @ lines[slots]."""
    length = span * lanes(lines)
    unit = start(tickets)
    while unit >= 0:
        for first in range(0, len(slots), STREAMS):
            some = slots[first : first + STREAMS]
            for row in range(
                unit * length, min(unit * length + length, sums.shape[1]), lanes(lines)
            ):
                accumulate(lines, some, row, weights, first, bound, row, sums, errors)
        unit = finish_and_claim(tickets)


@helper
def accumulate(
    lines: Reals,
    slots: Indices,
    offset: int,
    weights: Floats,
    first: int,
    bound: Bound,
    row: int,
    sums: Floats,
    errors: Floats,
) -> None:
    """Add one vector of rows, from `row` on, of the lines in `slots`: columns `first` onward."""
    row_reach, column_reach, relative, absolute = bound
    narrowed, results = _chunk_of_weights(lines), _two_vectors(lines)
    for output in range(len(sums)):
        heft = _narrow(weights[output, first : first + len(slots)], column_reach[first:], narrowed)
        total = mass = full(lines, 0)
        for group in range(0, len(slots), GROUP):
            subtotal = submass = full(lines, 0)
            for j in range(np.uintp(group), np.uintp(min(group + GROUP, len(slots)))):
                value = load(lines, (slots[j], offset))
                subtotal = fma(value, narrowed[0, j], subtotal)
                submass = fma(magnitude(value), narrowed[1, j], submass)
            total, mass = total + subtotal, mass + submass
        store(results, (0, 0), total)
        store(results, (1, 0), mass)
        reach = row_reach[row : row + lanes(lines)]
        these_sums, these_errors = sums[output, row:], errors[output, row:]
        for lane in range(len(reach)):
            these_sums[lane] += results[0, lane]
        for lane in range(len(reach)):
            these_errors[lane] += reach[lane] * (relative * results[1, lane] + absolute * heft)


@reduction
def _narrow(weights: Floats, reach: Floats, narrowed: Reals) -> Any:
    """Copy the weights, and |weights| reach, in the lines' precision. Return the latter's sum."""
    heft, least = 0.0, LEAST_WEIGHT if narrowed.itemsize == 4 else 0.0
    for j in range(len(weights)):
        narrowed[0, j] = weights[j]
        narrowed[1, j] = share = (np.abs(weights[j]) + least) * reach[j]
        heft += share
    return heft
