"""Kernel values from sparse points: a vector of rows against a batch of columns.

Frequent features: the rows' values are spread into a dense panel[slot, lane] on the stack, and each
nonzero of a column is one vector multiply-add. Rare features: the columns' entries are hashed into
an inverted index, in which each row looks up its own. Nothing else is ever dense.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.kernels.definitions import LARGEST_TERM, RBF, formula
from widemargin.kernels.sparse.points import MOST_FREQUENT
from widemargin.kernels.summing import IN_ORDER, Bound, accumulate, chunk_of_lines
from widemargin.runtime import vector_math
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.simd import LANES, fma, full, lanes, largest, load, stack_array, store
from widemargin.runtime.tickets import Tickets, finish_and_claim, start

BATCH = 600  # columns
CHUNK = 50  # columns summed at a time: the panel needs the rest of L1

# The kernel's kind and degree, the number of slots, and a dot product's factor in the argument.
Recipe = tuple[int, int, int, float]


class Source(NamedTuple):
    """`SparsePoints`, whose values are to be multiplied by `stretch`, and their kernel terms."""

    starts: Indices
    keys: Indices
    values: Floats
    stretch: float
    terms: Floats


class Columns(NamedTuple):
    """A batch of points, each padded to an even number of frequent entries.

    The rare entries whose key hashes to h begin at buckets[h].
    """

    starts: Indices
    slots: NDArray[np.uint16]
    values: Reals
    buckets: NDArray[np.uint32]
    rare_keys: Indices
    rare_columns: NDArray[np.uint16]
    rare_values: Reals


_panel, _batch_of_lines = stack_array(MOST_FREQUENT, LANES), stack_array(BATCH, LANES)
_one_vector = stack_array(LANES)


@compiled
def pack_columns(source: Source, ids: Indices, columns: Columns) -> None:
    """`buckets` comes as zeros, two more than a power of two."""
    starts, keys, values, stretch, _ = source
    buckets, count = columns.buckets, 0
    for j in range(len(ids)):
        for e in range(starts[2 * ids[j]], starts[2 * ids[j] + 1]):
            columns.slots[count], columns.values[count] = keys[e], stretch * values[e]
            count += 1
        columns.slots[count], columns.values[count] = 0, 0.0
        count += count & 1
        columns.starts[j + 1] = count
        for e in range(starts[2 * ids[j] + 1], starts[2 * ids[j] + 2]):
            buckets[_hash(keys[e], buckets) + 2] += 1
    for h in range(2, len(buckets)):
        buckets[h] += buckets[h - 1]
    for j in range(len(ids)):  # a counting sort, which leaves each bucket's start in its place
        for e in range(starts[2 * ids[j] + 1], starts[2 * ids[j] + 2]):
            bucket = _hash(keys[e], buckets) + 1
            at = buckets[bucket]
            columns.rare_keys[at], columns.rare_columns[at] = keys[e], j
            columns.rare_values[at], buckets[bucket] = stretch * values[e], at + 1


@helper
def _hash(key: int, buckets: NDArray[np.uint32]) -> int:
    return (key * 0x2545F4914F6CDD1D >> 32) & (len(buckets) - 3)


@compiled
def sweep(
    tickets: Tickets,
    span: int,
    recipe: Recipe,
    rows: tuple[Source, Indices],
    batch: tuple[Source, Indices, Columns],
    offset: int,
    filling: tuple[Indices, Reals, bool],
    adding: tuple[Floats, Bound, Floats, Floats],
) -> None:
    """Store the batch's lines if `filling` has slots for them, or else add their weighted sum.

    The batch is the columns from `offset` on, among those that the slots or weights are for.
    """
    (source, row_ids), (_, ids, columns) = rows, batch
    (slots, lines, upper), (weights, bound, sums, errors) = filling, adding
    (kind, degree, slot_count, factor), width = recipe, lanes(lines)
    panel, overlaps, values = _panel(lines), _batch_of_lines(lines), chunk_of_lines(lines)
    row_terms, zero = _one_vector(lines), full(lines, 0)
    for slot in range(max(slot_count, 1)):  # padding reads the first
        store(panel, (slot, 0), zero)
    unit = start(tickets)
    while unit >= 0:
        for row in range(unit * span * width, min((unit + 1) * span * width, len(row_ids)), width):
            count = min(len(ids), row + width - offset) if upper else len(ids)
            members = row_ids[row : row + width]
            for lane in range(width):
                row_terms[lane] = source.terms[members[min(lane, len(members) - 1)]]
            _spread(source, members, source.stretch, panel)
            if len(columns.rare_keys) and count > 0:
                _match_rare(source, members, columns, overlaps)
            for first in range(0, count, CHUNK):
                chunk = IN_ORDER[: min(CHUNK, count - first)]
                _arguments(batch, first, len(chunk), panel, overlaps, factor, row_terms, values)
                if lines.itemsize == 8 and kind == RBF:
                    _mend_close_pairs(source, members, batch[0], ids[first:], chunk, factor, values)
                _apply(kind, degree, len(chunk), values)
                for j in range(len(chunk) if len(slots) else 0):
                    store(lines, (slots[offset + first + j], row), load(values, (j, 0)))
                if len(slots) == 0:
                    accumulate(values, chunk, 0, weights, offset + first, bound, row, sums, errors)
            _spread(source, members, 0.0, panel)
        unit = finish_and_claim(tickets)


@helper
def _apply(kind: int, degree: int, count: int, values: Reals) -> None:
    """Turn arguments into kernel values. As in the dense tiles, RBF has a loop of its own."""
    for j in range(count if kind == RBF else 0):
        store(values, (j, 0), formula(vector_math, RBF, degree, load(values, (j, 0))))
    for j in range(count if kind != RBF else 0):
        store(values, (j, 0), formula(vector_math, kind, degree, load(values, (j, 0))))


@helper
def _spread(source: Source, members: Indices, stretch: float, panel: Reals) -> None:
    starts, keys, values, _, _ = source
    for lane in range(len(members)):
        for e in range(
            np.uintp(starts[2 * members[lane]]), np.uintp(starts[2 * members[lane] + 1])
        ):
            panel[np.uintp(keys[e]), lane] = stretch * values[e] if stretch else 0.0


@helper
def _match_rare(source: Source, members: Indices, columns: Columns, overlaps: Reals) -> None:
    """overlaps[j, lane] = the dot product of column j and that member, over rare features."""
    starts, keys, values, stretch, _ = source
    _, _, _, buckets, rare_keys, rare_columns, rare_values = columns
    for j in range(len(columns.starts) - 1):
        store(overlaps, (j, 0), full(overlaps, 0))
    for lane in range(len(members)):
        for e in range(starts[2 * members[lane] + 1], starts[2 * members[lane] + 2]):
            key, value = keys[e], overlaps.dtype.type(stretch * values[e])
            bucket = _hash(key, buckets)
            for at in range(buckets[bucket], buckets[bucket + 1]):
                if rare_keys[at] == key:
                    overlaps[rare_columns[at], lane] += value * rare_values[at]


@helper
def _arguments(
    batch: tuple[Source, Indices, Columns],
    first: int,
    count: int,
    panel: Reals,
    overlaps: Reals,
    factor: float,
    row_terms: Reals,
    arguments: Reals,
) -> None:
    source, ids, (starts, slots, values, _, rare_keys, _, _) = batch
    terms = load(row_terms, 0)
    for j in range(first, first + count):
        dot = load(overlaps, (j, 0)) if len(rare_keys) else full(panel, 0)
        other = full(panel, 0)  # a second sum, so that neither waits on its last multiply-add
        for pair in range(starts[j] >> 1, starts[j + 1] >> 1):
            e, f = np.uintp(2 * pair), np.uintp(2 * pair + 1)
            dot = fma(load(panel, (np.intp(slots[e]), 0)), values[e], dot)
            other = fma(load(panel, (np.intp(slots[f]), 0)), values[f], other)
        store(arguments, (j - first, 0), fma(dot + other, factor, terms + source.terms[ids[j]]))


@helper
def _mend_close_pairs(
    rows: Source,
    members: Indices,
    columns: Source,
    ids: Indices,
    chunk: Indices,
    factor: float,
    arguments: Reals,
) -> None:
    """Where large RBF terms have cancelled, take the argument from differences."""
    for j in chunk:
        term = columns.terms[ids[j]]
        if term < -LARGEST_TERM and largest(load(arguments, (j, 0))) > term / 4:
            for lane in range(len(members)):
                if arguments[j, lane] > term / 4:
                    distance = _squared_distance(rows, members[lane], columns, ids[j])
                    arguments[j, lane] = -factor * rows.stretch**2 / 2 * distance


@helper
def _squared_distance(a: Source, i: int, b: Source, j: int) -> float:
    e, e_end, f, f_end = a.starts[2 * i], a.starts[2 * i + 2], b.starts[2 * j], b.starts[2 * j + 2]
    total = 0.0
    while e < e_end or f < f_end:
        in_a = e < e_end and (f == f_end or a.keys[e] <= b.keys[f])
        in_b = f < f_end and (e == e_end or b.keys[f] <= a.keys[e])
        total += ((a.values[e] if in_a else 0.0) - (b.values[f] if in_b else 0.0)) ** 2
        e, f = e + in_a, f + in_b
    return total
