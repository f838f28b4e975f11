"""Kernel values from dense points, one register tile at a time.

Rows come in panels of one vector and columns in strips of STRIP, as `packing.py` lays them out.
A panel times a strip is a tile, which lives in registers.

Kernel values are laid out as lines[column, row]: a line is one column over all the rows.
A unit of work, for sharing among threads, is `span` panels.
"""

from typing import Any

import numpy as np

from widemargin.kernels.definitions import formula
from widemargin.kernels.registers import (
    STRIP,
    add_products,
    add_squared_gaps,
    add_stored,
    store_tile,
    zero_tile,
)
from widemargin.runtime import vector_math
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, helper, reduction
from widemargin.runtime.simd import (
    LANES,
    fma,
    full,
    lanes,
    load,
    magnitude,
    stack_array,
    store,
)
from widemargin.runtime.tickets import Tickets, finish_and_claim, start

CHUNK = 20 * STRIP  # columns whose values for one panel wait in L1 to be summed
GROUP = 10  # columns summed first among themselves, which keeps the rounding bound small
STREAMS = 20  # stored lines read side by side: about what hardware prefetchers follow
DEPTH = 128  # features at a time, so that this part of a panel stays in L1

# The kernel's kind and degree, and a distance scale. If that is not zero, the argument is
# distance_scale |x - z|^2, summed from differences.
Recipe = tuple[int, int, float]
# Each row's and column's reach, then `relative` and `absolute`, as in `rounding.py`.
Bound = tuple[Floats, Floats, float, float]

_chunk_of_lines = stack_array(CHUNK, LANES)
_chunk_of_weights = stack_array(2, CHUNK)
_two_vectors = stack_array(2, LANES)


@compiled
def fill_lines(
    tickets: Tickets,
    span: int,
    chunk: int,
    upper: bool,
    recipe: Recipe,
    panels: Reals,
    columns: Reals,
    slots: Indices,
    lines: Reals,
) -> None:
    """lines[slots[j]] = K(rows, column j). Here a unit is `span` panels by `chunk` columns.

    With `upper`, panels wholly below the diagonal are left for `mirror`.
    """
    values = _chunk_of_lines(panels)
    chunks = (len(slots) + chunk - 1) // chunk
    unit = start(tickets)
    while unit >= 0:
        first, panel = unit % chunks * chunk, unit // chunks * span
        count = min(chunk, len(slots) - first)
        below = first // lanes(panels) if upper else 0
        for p in range(max(panel, below), min(panel + span, len(panels))):
            _evaluate(recipe, panels[p], columns[first:], count, values)
            for j in range(count):
                store(lines, (slots[first + j], p * lanes(panels)), load(values, (j, 0)))
        unit = finish_and_claim(tickets)


@compiled
def mirror(block: Reals) -> None:
    """Copy the upper triangle to the lower, a few cache lines at a time."""
    for first in range(0, len(block), 16):
        for i in range(first + 1, len(block)):
            for j in range(first, min(first + 16, i)):
                block[i, j] = block[j, i]


@compiled
def add_product(
    tickets: Tickets,
    span: int,
    recipe: Recipe,
    panels: Reals,
    columns: Reals,
    in_order: Indices,
    weights: Floats,
    bound: Bound,
    sums: Floats,
    errors: Floats,
) -> None:
    """sums += weights @ K(columns, rows), with no kernel value written beyond L1."""
    values = _chunk_of_lines(panels)
    unit = start(tickets)
    while unit >= 0:
        for first in range(0, weights.shape[1], CHUNK):
            slots = in_order[: weights.shape[1] - first]
            for p in range(unit * span, min(unit * span + span, len(panels))):
                _evaluate(recipe, panels[p], columns[first:], len(slots), values)
                row = p * lanes(panels)
                _accumulate(values, slots, 0, weights, first, bound, row, sums, errors)
        unit = finish_and_claim(tickets)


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
                _accumulate(lines, some, row, weights, first, bound, row, sums, errors)
        unit = finish_and_claim(tickets)


@helper
def _evaluate(recipe: Recipe, panel: Reals, columns: Reals, count: int, values: Reals) -> None:
    """The kernel values of one panel against the first `count` columns."""
    kind, degree, distance_scale = recipe
    features = len(panel) - 1
    for first in range(0, features, DEPTH):
        for s in range((count + STRIP - 1) // STRIP):
            strip, tile = columns[s * STRIP :], zero_tile(panel)
            if distance_scale == 0:
                for k in range(first, min(first + DEPTH, features)):
                    tile = add_products(load(panel, (k, 0)), strip, k, tile)
            else:
                for k in range(first, min(first + DEPTH, features)):
                    tile = add_squared_gaps(load(panel, (k, 0)), strip, k, tile)
            if first > 0:
                tile = add_stored(values[s * STRIP :], tile)
            store_tile(values[s * STRIP :], tile)
    factor = full(panel, 1.0 if distance_scale == 0 else distance_scale)
    row_terms = load(panel, (features, 0))
    for j in range(count):
        argument = fma(load(values, (j, 0)), factor, row_terms + columns[j, features])
        store(values, (j, 0), formula(vector_math, kind, degree, argument))


@helper
def _accumulate(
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
            subtotal = full(lines, 0)
            for j in range(group, min(group + GROUP, len(slots))):
                value = load(lines, (slots[j], offset))
                subtotal = fma(value, narrowed[0, j], subtotal)
                mass = fma(magnitude(value), narrowed[1, j], mass)
            total = total + subtotal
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
    heft = 0.0
    for j in range(len(weights)):
        narrowed[0, j] = weights[j]
        narrowed[1, j] = share = np.abs(weights[j]) * reach[j]
        heft += share
    return heft
