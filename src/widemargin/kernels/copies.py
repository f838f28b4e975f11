"""Finding the rows of a matrix that are copies of one another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.kernels.matrices import Matrix
from widemargin.runtime.arrays import Indices, read_only
from widemargin.runtime.compiler import compiled, inlined, reduction
from widemargin.runtime.threads import Team


def find_copies(
    X: Matrix, index: Indices, labels: Indices, team: Team | None = None
) -> tuple[Indices, Indices]:
    """Group equal rows of X[index] that have equal labels, numbered in order of appearance.

    Returns each group's first position in `index`, and each position's group.
    """
    if isinstance(X, np.ndarray):
        words, starts = X.reshape(-1).view(np.uint64), np.arange(0, X.size + 1, X.shape[1])
    else:
        words, starts = np.empty(2 * X.nnz, np.uint64), 2 * X.indptr.astype(np.intp)
        words[::2], words[1::2] = X.indices, X.data.view(np.uint64)
    table = np.full(1 << (2 * len(index)).bit_length(), -1, np.int32)
    firsts, groups = np.empty(len(index), np.intp), np.empty(len(index), np.intp)
    words = read_only(words)

    def hash_rows(run: slice) -> None:
        _hash_rows(words, starts, index[run], labels[run], len(table), groups[run])

    (team or Team(1)).sweep(hash_rows, len(index), len(words))
    count = _group_rows(words, starts, index, labels, table, firsts, groups)
    return firsts[:count], groups


_GOLDEN, _HALF_WORD = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_SIGN, _ZERO = np.uint64(1 << 63), np.uint64(0)


@compiled
def _hash_rows(
    words: NDArray[np.uint64],
    starts: Indices,
    index: Indices,
    labels: Indices,
    size: int,
    slots: Indices,
) -> None:
    for t in range(len(index)):
        slots[t] = _hash(words[starts[index[t]] : starts[index[t] + 1]], labels[t]) & (size - 1)


@compiled
def _group_rows(
    words: NDArray[np.uint64],
    starts: Indices,
    index: Indices,
    labels: Indices,
    table: NDArray[np.int32],
    firsts: Indices,
    groups: Indices,
) -> int:
    """Open addressing, from the slots that `groups` hold. NumPy's `unique` is far slower."""
    count = 0
    for t in range(len(index)):
        slot, row = groups[t], words[starts[index[t]] : starts[index[t] + 1]]
        while table[slot] >= 0:
            first = firsts[table[slot]]
            other = words[starts[index[first]] : starts[index[first] + 1]]
            if labels[first] == labels[t] and _equal(other, row):
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], firsts[count] = count, t
            count += 1
        groups[t] = table[slot]
    return count


@inlined
def _unsigned_zero(bits: Any) -> Any:
    """Rounding often gives -0.0, which equals 0.0."""
    return bits if bits != _SIGN else _ZERO


@reduction
def _hash(row: NDArray[np.uint64], label: int) -> Any:
    total = np.uint64(label)
    for k in range(len(row)):
        bits = _unsigned_zero(row[k])
        word = (bits ^ (bits >> _HALF_WORD)) * _GOLDEN + np.uint64(k) * _GOLDEN
        total += (word ^ (word >> _HALF_WORD)) * _GOLDEN
    return np.intp(((total ^ (total >> _HALF_WORD)) * _GOLDEN) >> _HALF_WORD)


@reduction
def _equal(a: NDArray[np.uint64], b: NDArray[np.uint64]) -> bool:
    if len(a) != len(b):
        return False
    k = 0
    while k < len(a) and _unsigned_zero(a[k]) == _unsigned_zero(b[k]):
        k += 1
    return k == len(a)
