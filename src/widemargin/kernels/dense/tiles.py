"""Kernel values from dense points, one register tile at a time.

Rows come in panels of one vector and columns in strips of STRIP, as `packing.py` lays them out.
A panel times a strip is a tile, which lives in registers.
"""

from collections.abc import Callable
from typing import Any

from widemargin.kernels.definitions import RBF, formula
from widemargin.kernels.summing import CHUNK, Bound, accumulate, chunk_of_lines
from widemargin.runtime import vector_math
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.registers import (
    STRIP,
    add_products,
    add_squared_gaps,
    add_stored,
    store_tile,
    zero_tile,
)
from widemargin.runtime.simd import (
    fma,
    lanes,
    load,
    store,
)
from widemargin.runtime.tickets import Tickets, finish_and_claim, start

DEPTH = 128  # features at a time, so that this part of a panel stays in L1

# The kernel's kind and degree; whether to sum squared differences in place of products; and the
# factor of that sum in the kernel's argument.
Recipe = tuple[int, int, bool, float]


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

    With `upper`, panels wholly below the diagonal are left out.
    """
    values = chunk_of_lines(panels)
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
    values = chunk_of_lines(panels)
    unit = start(tickets)
    while unit >= 0:
        for first in range(0, weights.shape[1], CHUNK):
            slots = in_order[: weights.shape[1] - first]
            for p in range(unit * span, min(unit * span + span, len(panels))):
                _evaluate(recipe, panels[p], columns[first:], len(slots), values)
                row = p * lanes(panels)
                accumulate(values, slots, 0, weights, first, bound, row, sums, errors)
        unit = finish_and_claim(tickets)


def _summing(add: Any) -> Callable[[Reals, Reals, int, Reals], None]:
    """A function of its own for each term: in a shared one, LLVM spills the tile to memory."""

    def sum_terms(panel: Reals, columns: Reals, count: int, values: Reals) -> None:
        features = len(panel) - 1
        for first in range(0, features, DEPTH):
            for s in range((count + STRIP - 1) // STRIP):
                strip, tile = columns[s * STRIP :], zero_tile(panel)
                for k in range(first, min(first + DEPTH, features)):
                    tile = add(load(panel, (k, 0)), strip, k, tile)
                if first > 0:
                    tile = add_stored(values[s * STRIP :], tile)
                store_tile(values[s * STRIP :], tile)

    sum_terms.__qualname__ = add.__name__  # it names the machine code
    return helper(sum_terms)


_sum_products, _sum_squared_gaps = _summing(add_products), _summing(add_squared_gaps)


@helper
def _evaluate(recipe: Recipe, panel: Reals, columns: Reals, count: int, values: Reals) -> None:
    """The kernel values of one panel against the first `count` columns."""
    kind, degree, by_differences, factor = recipe
    if by_differences:
        _sum_squared_gaps(panel, columns, count, values)
    else:
        _sum_products(panel, columns, count, values)
    last = len(panel) - 1
    row_terms = load(panel, (last, 0))
    if kind == RBF:  # with no choice inside the loop, its constants stay in registers
        for j in range(count):
            argument = fma(load(values, (j, 0)), factor, row_terms + columns[j, last])
            store(values, (j, 0), formula(vector_math, RBF, degree, argument))
    else:
        for j in range(count):
            argument = fma(load(values, (j, 0)), factor, row_terms + columns[j, last])
            store(values, (j, 0), formula(vector_math, kind, degree, argument))
