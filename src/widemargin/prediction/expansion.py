"""A fitted model: its support vectors and their coefficients."""

from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels.definitions import Kernel
from widemargin.kernels.supplied import SuppliedKernel
from widemargin.prediction.pairs import pairs_of
from widemargin.runtime.arrays import Floats, Indices


class Expansion(NamedTuple):
    """Laid out as scikit-learn publishes it. A model without classes has one class and one pair."""

    kernel: Kernel | SuppliedKernel
    support_vectors: Any  # a `Matrix`, or what a supplied kernel takes for them
    counts: Indices  # of support vectors, by class
    coefficients: Floats
    intercepts: Floats
    normals: Any  # for the linear kernel, a `Matrix` of each pair's w; else None


class Groups(NamedTuple):
    """Runs of support vectors that serve the same pairs."""

    starts: Indices
    pairs: Indices  # [group, coefficient]


def groups_of(counts: Indices) -> Groups:
    pairs = pairs_of(len(counts)).of_class
    if len(counts) == 2:  # both classes serve the one pair, so they take one pass
        return Groups(np.array([0, counts.sum()]), pairs[:1])
    return Groups(np.append(0, counts.cumsum()), pairs)
