"""The compiled passes over a design's rows. This is the one place where dense and sparse differ.

A pass that sums over rows cuts them into parts with a sum each. Their number depends on the data
alone, so the total does not depend on the threads.
"""

import numpy as np
from numpy.typing import NDArray

from widemargin.linear.symmetric import DEPTH, add_outer_products
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, inlined
from widemargin.runtime.loops import add_multiple, dot
from widemargin.runtime.simd import prefetch
from widemargin.runtime.tickets import Tickets, finish_and_claim, start

# The values, their columns and the start of each row, as in CSR. Dense rows list no columns.
Storage = tuple[Floats, NDArray[np.uint32], Indices]
PENDING, TOTAL, LOST = range(3)


@inlined
def row_dot(storage: Storage, row: int, vector: Floats) -> float:
    values, columns, starts = storage
    entries = values[starts[row] : starts[row + 1]]
    if len(columns) == 0:
        return dot(entries, vector)
    places, even, odd = columns[starts[row] :], 0.0, 0.0
    for k in range(len(entries) // 2):
        even += entries[2 * k] * vector[places[2 * k]]
        odd += entries[2 * k + 1] * vector[places[2 * k + 1]]
    for k in range(len(entries) // 2 * 2, len(entries)):
        even += entries[k] * vector[places[k]]
    return even + odd


@inlined
def add_row(storage: Storage, row: int, weight: float, vector: Floats) -> None:
    values, columns, starts = storage
    entries = values[starts[row] : starts[row + 1]]
    if len(columns) == 0:
        add_multiple(vector[: len(entries)], weight, entries)
    else:
        places = columns[starts[row] :]
        for k in range(len(entries)):
            vector[places[k]] += weight * entries[k]


@inlined
def prefetch_row(storage: Storage, row: int) -> None:
    """Its beginning. The CPU sees for itself that the rest will follow."""
    values, columns, starts = storage
    for line in range(4):
        prefetch(values, starts[row] + 8 * line)
    for line in range(2 if len(columns) else 0):
        prefetch(columns, starts[row] + 16 * line)


@inlined
def column_of(storage: Storage, row: int, k: int) -> int:
    """Where a row's k-th entry stands."""
    _, columns, starts = storage
    return np.intp(columns[starts[row] + k]) if len(columns) else k  # type: ignore[return-value]


@inlined
def _part(unit: int, parts: int, count: int) -> tuple[int, int]:
    return unit * count // parts, (unit + 1) * count // parts


@compiled
def scores(
    tickets: Tickets, parts: int, storage: Storage, rows: Indices, theta: Floats, out: Floats
) -> None:
    unit = start(tickets)
    while unit >= 0:
        first, end = _part(unit, parts, len(rows))
        for t in range(first, end):
            out[t] = row_dot(storage, rows[t], theta)
        unit = finish_and_claim(tickets)


@compiled
def sums(
    tickets: Tickets, run: int, storage: Storage, rows: Indices, weights: Floats, out: Floats
) -> None:
    """out[part, TOTAL] = weights @ rows. The terms cancel, so runs are added by Kahan's rule."""
    unit = start(tickets)
    while unit >= 0:
        first, end = _part(unit, len(out), len(rows))
        pending, total, lost = out[unit, PENDING], out[unit, TOTAL], out[unit, LOST]
        for begin in range(first, end, run):
            for t in range(begin, min(begin + run, end)):
                if weights[t] != 0:
                    add_row(storage, rows[t], weights[t], pending)
            for k in range(len(total)):
                term, before = pending[k] + lost[k], total[k]
                total[k] += term
                pending[k], lost[k] = 0.0, term - (total[k] - before)
        unit = finish_and_claim(tickets)


@compiled
def squares(storage: Storage, rows: Indices, weights: Floats, across: Floats, down: Floats) -> None:
    """Sum the squared entries `across` each row and, with weights, `down` each column."""
    values, columns, starts = storage
    for t in range(len(rows)):
        first, weight = starts[rows[t]], weights[t]
        entries = values[first : starts[rows[t] + 1]]
        across[t] = dot(entries, entries)
        if len(columns) == 0:
            for k in range(len(entries)):
                down[k] += weight * entries[k] * entries[k]
        else:
            for k in range(len(entries)):
                down[columns[first + k]] += weight * entries[k] * entries[k]


@compiled
def gram(
    tickets: Tickets, storage: Storage, rows: Indices, weights: Floats, panels: Reals, out: Reals
) -> None:
    """out[part] += sum(weight x x'), in the upper triangle."""
    values, columns, starts = storage
    unit = start(tickets)
    while unit >= 0:
        first, end = _part(unit, len(out), len(rows))
        panel, matrix, width = panels[unit], out[unit], starts[1]
        if len(columns) == 0:
            for begin in range(first, end, DEPTH):
                count = min(DEPTH, end - begin)
                for t in range(count):
                    line, entries = panel[t], values[starts[rows[begin + t]] :]
                    for k in range(width):
                        line[k] = entries[k]
                add_outer_products(panel, weights[begin : begin + count], 0, width, matrix)
        else:
            for t in range(first, end):
                last = np.uintp(starts[rows[t] + 1])
                for i in range(np.uintp(starts[rows[t]]), last):
                    line, weight = matrix[columns[i]], weights[t] * values[i]
                    for j in range(i, last):
                        line[columns[j]] += weight * values[j]
        unit = finish_and_claim(tickets)


@compiled
def copy_centred(X: Floats, index: Indices, centre: Floats, out: Floats) -> None:
    for t in range(len(index)):
        source, target = X[index[t]], out[t]
        for k in range(len(centre)):
            target[k] = source[k] - centre[k]


@compiled
def inner(a: Floats, b: Floats) -> float:
    """NumPy's `dot` would wake BLAS's threads, and round by their number."""
    return dot(a, b)
