"""Dense points: some rows of a caller's array, which is read in place and never copied."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.kernels.definitions import Kernel
from widemargin.runtime.arrays import Floats, Indices, read_only
from widemargin.runtime.compiler import compiled, reduction
from widemargin.runtime.loops import add_multiple

CENTRE_SAMPLE = 64


class Points:
    """The points X[index], seen from `centre`. A point's id is its position in `index`."""

    def __init__(self, X: Floats, index: Indices, centre: Floats) -> None:
        self.X, self.index, self.centre = read_only(X), index, centre
        self.features = X.shape[1]
        self.squared_norms = np.empty(len(index))
        _squared_distances(self.X, index, centre, self.squared_norms)


def centre_for(kernel: Kernel, X: Floats, index: Indices) -> Floats:
    """Where to put the origin: far from the data, its offset would take the kernel's digits.

    It is the mean of a few rows, less any outlier, which could drag it away from all the rest.
    """
    if not kernel.allows_centring:
        return np.zeros(X.shape[1])
    sample = np.ascontiguousarray(index[:: 1 + len(index) // CENTRE_SAMPLE])
    distances = Points(X, sample, _mean(X, sample, np.ones(len(sample)))).squared_norms
    median = float(np.sort(distances)[len(sample) // 2])
    return _mean(X, sample, np.where(distances > 3 * median, 0.0, 1.0))


def _mean(X: Floats, index: Indices, weights: Floats) -> Floats:
    mean = np.zeros(X.shape[1])
    _add_rows(read_only(X), index, weights / weights.sum(), mean)
    return mean


def variance(X: Floats, weights: Floats) -> float:
    """The variance of all the entries of X, each weighted as its row is."""
    index = weights.nonzero()[0]
    shares = weights[index] / weights.sum()
    first, mean = X[index[0], 0], _mean(X, index, shares).mean()
    if abs(mean - first) <= 1e-9 * abs(first) and (X[index] == first).all():
        return 0.0  # exactly, where rounding in the mean would leave a trace
    spread = Points(X, index, np.full(X.shape[1], mean)).squared_norms * shares
    return float(spread.sum() / X.shape[1])


def find_copies(X: Floats, index: Indices, labels: Indices) -> tuple[Indices, Indices]:
    """Group equal rows of X[index] that have equal labels, numbered in order of appearance.

    Returns each group's first position in `index`, and each position's group.
    """
    table = np.full(1 << (2 * len(index)).bit_length(), -1, np.int32)
    firsts, groups = np.empty((2, len(index)), np.intp)
    count = _group_rows(read_only(X).view(np.uint64), index, labels, table, firsts, groups)
    return firsts[:count], groups


@compiled
def _squared_distances(X: Floats, index: Indices, centre: Floats, out: Floats) -> None:
    for t in range(len(index)):
        out[t] = _squared_distance(X[index[t]], centre)


@reduction
def _squared_distance(x: Floats, z: Floats) -> float:
    total = 0.0
    for k in range(len(x)):
        total += (x[k] - z[k]) * (x[k] - z[k])
    return total


@compiled
def _add_rows(X: Floats, index: Indices, weights: Floats, total: Floats) -> None:
    for t in range(len(index)):
        add_multiple(total, weights[t], X[index[t]])


_GOLDEN, _HALF_WORD = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


@compiled
def _group_rows(
    bits: NDArray[np.uint64],
    index: Indices,
    labels: Indices,
    table: NDArray[np.int32],
    firsts: Indices,
    groups: Indices,
) -> int:
    """Open addressing on a hash of each row's bits. NumPy's `unique` sorts, and is far slower."""
    for t in range(len(index)):
        groups[t] = _hash(bits[index[t]], labels[t]) & (len(table) - 1)
    count = 0
    for t in range(len(index)):
        slot = groups[t]
        while table[slot] >= 0:
            first = firsts[table[slot]]
            if labels[first] == labels[t] and _equal(bits[index[first]], bits[index[t]]):
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], firsts[count] = count, t
            count += 1
        groups[t] = table[slot]
    return count


@reduction
def _hash(row: NDArray[np.uint64], label: int) -> Any:
    total = np.uint64(label)
    for k in range(len(row)):
        word = (row[k] ^ (row[k] >> _HALF_WORD)) * _GOLDEN + np.uint64(k) * _GOLDEN
        total += (word ^ (word >> _HALF_WORD)) * _GOLDEN
    return np.intp(((total ^ (total >> _HALF_WORD)) * _GOLDEN) >> _HALF_WORD)


@reduction
def _equal(a: NDArray[np.uint64], b: NDArray[np.uint64]) -> bool:
    k = 0
    while k < len(a) and a[k] == b[k]:
        k += 1
    return k == len(a)
