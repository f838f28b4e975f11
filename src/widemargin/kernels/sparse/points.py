"""Sparse points, with each one's frequent features set apart from its rare ones.

A feature's key is its slot if it is frequent, and MOST_FREQUENT more than its column if it is rare.
Point i has frequent entries from starts[2 i] and rare ones from starts[2 i + 1] to starts[2 i + 2],
in order of key.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.kernels.definitions import Kernel
from widemargin.kernels.matrices import Matrix, Sparse, sparse_rows
from widemargin.runtime.arrays import Floats, Indices, read_only
from widemargin.runtime.compiler import compiled, inlined

MOST_FREQUENT = 1024  # features; a panel of them must fit L2, and a thread's stack
FEW_FEATURES = 512  # with no more than these, none is rare
LEAST_SHARE = 0.03  # of the rows; for a rarer feature, looking up its rows is the quicker
SAMPLE = 512  # rows
LOOKUP = 1 << 16


class Frame(NamedTuple):
    """The frequent features. The first few, which most rows have, are seen from `centre`."""

    features: Indices
    centre: Floats
    slot_of: NDArray[np.int16]  # by feature % LOOKUP; a feature that loses its place here is rare
    rare_overlap: float  # how many rare features two rows share, on average


def frame_for(kernel: Kernel, X: Sparse, index: Indices) -> Frame:
    """The centre is the median: it removes an offset, and makes a column of mostly ones sparse."""
    sample = index[:: 1 + len(index) // SAMPLE]
    lengths = X.indptr[sample + 1] - X.indptr[sample]
    owners = np.arange(len(sample)).repeat(lengths)
    entries = np.arange(len(owners)) + (X.indptr[sample + 1] - lengths.cumsum())[owners]
    seen, places, counts = np.unique(X.indices[entries], return_inverse=True, return_counts=True)
    shares = counts / len(sample)
    ranked = (-shares).argsort(kind="stable")[:MOST_FREQUENT]
    common = ranked[: np.count_nonzero(shares[ranked] > 0.5) * kernel.allows_centring]
    if X.shape[1] <= FEW_FEATURES:
        frequent, rare_overlap = np.arange(X.shape[1]), 0.0
    else:
        ranked = ranked[shares[ranked] > LEAST_SHARE]
        frequent, rare_overlap = seen[ranked], (shares**2).sum() - (shares[ranked] ** 2).sum()
    others = np.setdiff1d(frequent, seen[common], assume_unique=True)
    features = np.concatenate([seen[common], np.sort(others)], dtype=np.intp)
    column_of = np.full(len(seen), len(common))  # the last column takes all that are not common
    column_of[common], values = np.arange(len(common)), np.zeros((len(common) + 1, len(sample)))
    values[column_of[places], owners] = X.data[entries]
    centre = np.sort(values[:-1])[:, len(sample) // 2].copy()
    slot_of = np.full(LOOKUP, -1, np.int16)
    slot_of[features % LOOKUP] = np.arange(len(features))
    return Frame(features, centre, slot_of, float(rare_overlap))


class SparsePoints:
    """The points X[index], in a frame. A point's id is its position in `index`."""

    def __init__(self, X: Sparse, index: Indices, frame: Frame) -> None:
        self.frame = frame
        bounds = X.indptr.astype(np.intp)
        room = int((bounds[index + 1] - bounds[index]).sum()) + len(index) * len(frame.centre) + 1
        self.starts: Indices = np.zeros(2 * len(index) + 1, np.intp)
        self.keys, self.values = np.empty(room, np.intp), np.empty(room)
        self.squared_norms = np.empty(len(index))
        given = bounds, read_only(X.indices), read_only(X.data)
        lookup = frame.features, frame.centre, frame.slot_of
        _sort_entries(
            *given, index, *lookup, self.starts, self.keys, self.values, self.squared_norms
        )

    @property
    def centre(self) -> tuple[Indices, Floats]:
        """Its columns, and its values there."""
        return self.frame.features[: len(self.frame.centre)], self.frame.centre

    def alike(self, X: Matrix, rows: Indices) -> "SparsePoints":
        """Other points, in the same frame."""
        if isinstance(X, np.ndarray):
            return SparsePoints(sparse_rows(X, rows), np.arange(len(rows)), self.frame)
        return SparsePoints(X, rows, self.frame)


def sparse_variance(X: Sparse, weights: Floats) -> float:
    """The variance of all the entries of X, zeros included, each weighted as its row is."""
    lengths, shares = np.diff(X.indptr), weights / weights.sum() / X.shape[1]
    each = shares.repeat(lengths)
    values = np.where(each > 0, X.data, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = (each * values).sum()
        zeros = (shares * (float(X.shape[1]) - lengths)).sum()
        return float((each * (values - mean) ** 2).sum() + zeros * mean**2)


@compiled
def _sort_entries(
    bounds: Indices,
    columns: NDArray[np.integer[Any]],
    data: Floats,
    index: Indices,
    features: Indices,
    centre: Floats,
    slot_of: NDArray[np.int16],
    starts: Indices,
    keys: Indices,
    values: Floats,
    squared_norms: Floats,
) -> None:
    """Each entry is written, and then kept by counting it. That avoids branches."""
    count = 0
    for i in range(len(index)):
        row, first = range(bounds[index[i]], bounds[index[i] + 1]), count
        for slot in range(len(centre)):
            values[first + slot] = -centre[slot]
        for e in row:
            slot = _slot(columns[e], features, slot_of)
            if 0 <= slot < len(centre):
                values[first + slot] += data[e]
        for slot in range(len(centre)):
            keys[count], values[count] = slot, values[first + slot]
            count += values[count] != 0
        for e in row:
            keys[count], values[count] = _slot(columns[e], features, slot_of), data[e]
            count += keys[count] >= len(centre)
        starts[2 * i + 1] = count
        for e in row:
            keys[count], values[count] = MOST_FREQUENT + np.intp(columns[e]), data[e]
            count += _slot(columns[e], features, slot_of) < 0
        starts[2 * i + 2], squared_norms[i] = count, 0.0
        for e in range(first, count):
            squared_norms[i] += values[e] * values[e]


@inlined
def _slot(column: int, features: Indices, slot_of: NDArray[np.int16]) -> int:
    slot = np.intp(slot_of[column & (LOOKUP - 1)])
    return int(slot) if slot >= 0 and features[slot] == column else -1
