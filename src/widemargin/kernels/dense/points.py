"""Dense points: some rows of a caller's array, which is read in place and never copied."""

import numpy as np

from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.kernels.matrices import Matrix, Sparse, some_rows
from widemargin.runtime.arrays import Floats, Indices, read_only
from widemargin.runtime.compiler import compiled, reduction
from widemargin.runtime.loops import add_multiple

CENTRE_SAMPLE, WIDE_SAMPLE, BY_HAND = 64, 13, 12  # rows
WIDE = 4096  # features; three passes over the larger sample would be much of a fit


class Points:
    """The points X[index], seen from `centre`. A point's id is its position in `index`."""

    def __init__(self, X: Floats, index: Indices, centre: Floats) -> None:
        self.X, self.index, self.centre = read_only(X), index, centre
        self.features = X.shape[1]
        self.squared_norms = np.empty(len(index))
        _squared_distances(self.X, index, centre, self.squared_norms)

    def alike(self, X: Matrix, rows: Indices) -> "Points":
        """Other points, seen from the same centre."""
        if isinstance(X, np.ndarray):
            return Points(X, rows, self.centre)
        some: Sparse = some_rows(X, rows)
        return Points(some.toarray(), np.arange(len(rows)), self.centre)


def centre_for(kernel: Kernel, X: Floats, index: Indices) -> Floats:
    """Where to put the origin: far from the data, its offset would take the kernel's digits.

    It is the mean of a few rows, less any outlier, which could drag it away from all the rest.
    """
    if not kernel.allows_centring:
        return np.zeros(X.shape[1])
    size = CENTRE_SAMPLE if X.shape[1] < WIDE else WIDE_SAMPLE
    sample = np.ascontiguousarray(index[:: 1 + len(index) // size])
    distances = Points(X, sample, _mean(X, sample, np.ones(len(sample)))).squared_norms
    median = float(np.sort(distances)[len(sample) // 2])
    centre = _mean(X, sample, np.where(distances > 3 * median, 0.0, 1.0))
    # Examples worked by hand have round dot products, which a needless shift would spoil.
    needless = kernel.kind == LINEAR and len(index) <= BY_HAND and centre @ centre < 2 * median
    return np.zeros_like(centre) if needless else centre


def _mean(X: Floats, index: Indices, weights: Floats) -> Floats:
    mean = np.zeros(X.shape[1])
    _add_rows(read_only(X), index, weights / weights.sum(), mean)
    return mean


def dense_variance(X: Floats, weights: Floats) -> float:
    """The variance of all the entries of X, each weighted as its row is."""
    index = weights.nonzero()[0]
    shares = weights[index] / weights.sum()
    first, mean = X[index[0], 0], _mean(X, index, shares).mean()
    if abs(mean - first) <= 1e-9 * abs(first) and (X[index] == first).all():
        return 0.0  # exactly, where rounding in the mean would leave a trace
    spread = Points(X, index, np.full(X.shape[1], mean)).squared_norms * shares
    return float(spread.sum() / X.shape[1])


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
