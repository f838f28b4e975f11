"""The sizes of things in some training rows, from which a search takes its first ranges."""

import math
from typing import NamedTuple

import numpy as np

from widemargin.kernels.matrices import Matrix
from widemargin.runtime.arrays import Floats

SMALLEST, LARGEST = 1e-280, 1e280  # squared lengths for which gamma's whole ladder is finite


class Scales(NamedTuple):
    variance: float  # summed over the features
    mean_square: float  # of the rows' lengths
    features: int
    penalty: float  # of a distinct row, on average, at C = 1
    target: float | None  # its standard deviation


@np.errstate(over="ignore", invalid="ignore")
def scales_of(X: Matrix, weights: Floats, penalties: Floats, targets: Floats | None) -> Scales:
    shares = weights / weights.sum()
    if isinstance(X, np.ndarray):
        mean = shares @ X
        variance = shares @ np.square(X - mean).sum(axis=1)
    else:
        terms = X.data * shares.repeat(np.diff(X.indptr))
        mean = np.bincount(np.unique(X.indices, return_inverse=True)[1], terms)
        variance = terms @ X.data - mean @ mean
    lengths = float(variance), float(variance + mean @ mean)
    if not lengths[1] < LARGEST:
        raise ValueError("X has values so large that kernel values overflow. Scale the features.")
    variance, mean_square = (length if length > SMALLEST else 1.0 for length in lengths)
    spread = None if targets is None else spread_of(targets, weights)
    penalty = float(penalties.sum() / np.count_nonzero(penalties))
    return Scales(variance, mean_square, X.shape[1], penalty, spread)


def spread_of(values: Floats, weights: Floats) -> float:
    """The weighted standard deviation. It is exactly zero where the values are all alike."""
    shares, offsets = weights / weights.sum(), values - values[weights.argmax()]
    return math.sqrt((shares * (offsets - (shares * offsets).sum()) ** 2).sum())
