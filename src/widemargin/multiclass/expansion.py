"""A fitted model: its support vectors and their coefficients."""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.definitions import Kernel
from widemargin.multiclass.pairs import pairs_of
from widemargin.runtime.arrays import Floats, Indices


class Expansion(NamedTuple):
    """A fitted model, laid out as scikit-learn publishes it."""

    kernel: Kernel
    support_vectors: Floats
    counts: Indices  # of support vectors, by class
    coefficients: Floats
    intercepts: Floats
    normals: Floats | None  # each pair's w, for the linear kernel


def linear_normals(
    vectors: Floats, counts: Indices, coefficients: Floats, centre: Floats
) -> Floats:
    """Each pair's w. Its coefficients sum to zero, so centring changes only the rounding."""
    of_class = pairs_of(len(counts)).of_class
    normals = np.zeros((of_class.size // 2, vectors.shape[1]))
    ends = counts.cumsum()
    for pairs, first, end in zip(of_class, ends - counts, ends, strict=True):
        normals[pairs] += np.einsum(
            "pj,jk->pk", coefficients[:, first:end], vectors[first:end] - centre
        )
    return normals
