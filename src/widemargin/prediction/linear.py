"""The linear kernel's models, as one w for each pair."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from widemargin.kernels.matrices import Matrix, Sparse, some_rows, sparse_rows
from widemargin.prediction.pairs import pairs_of
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.columns import within

FEW_NUMBERS = 1 << 17  # so few zeros are quicker to keep than to skip
MAX_NUMBERS = 10**9  # in all the pairs' w: 8 GB


def check_room_for_normals(X: Matrix, class_count: int) -> None:
    numbers = class_count * (class_count - 1) // 2 * X.shape[1]
    if not isinstance(X, np.ndarray):
        numbers = min(numbers, (class_count - 1) * X.nnz)
    if numbers > MAX_NUMBERS:
        raise ValueError(
            f"With {class_count} classes, the linear kernel's coef_ could hold {numbers:,} "
            f"numbers, and the limit is {MAX_NUMBERS:,}."
        )


def linear_normals(
    vectors: Matrix, counts: Indices, coefficients: Floats, centre: Any
) -> tuple[Matrix, Floats]:
    """Each pair's w, from points seen from their `centre`, and its dot product with that centre."""
    if not isinstance(vectors, np.ndarray):
        if math.prod(vectors.shape) + vectors.shape[1] > FEW_NUMBERS:
            return _sparse_normals(vectors, counts, coefficients, *centre)
        vectors, centre = vectors.toarray(), np.bincount(centre[0], centre[1], vectors.shape[1])
    classes, _, of_class = pairs_of(len(counts))
    normals, ends = np.zeros((len(classes), vectors.shape[1])), counts.cumsum()
    for pairs, first, end in zip(of_class, ends - counts, ends, strict=True):
        centred = vectors[first:end] - centre
        normals[pairs] += np.einsum("pj,jk->pk", coefficients[:, first:end], centred)
    return normals, (normals * centre).sum(axis=1)


def _sparse_normals(
    vectors: Sparse, counts: Indices, coefficients: Floats, columns: Indices, centre: Floats
) -> tuple[Sparse, Floats]:
    classes, _, of_class = pairs_of(len(counts))
    used, count = np.union1d(vectors.indices, columns), vectors.shape[0]
    origin = np.bincount(used.searchsorted(columns), centre, minlength=len(used))
    places = of_class.repeat(counts, axis=0).T.ravel(), np.tile(np.arange(count), len(coefficients))
    weights = csr_array((coefficients.ravel(), places), shape=(len(classes), count))
    compact = weights @ (within(vectors, used) - csr_array(origin[None])[np.zeros(count, np.intp)])
    compact.sort_indices()
    spread = compact.data, used[compact.indices], compact.indptr
    return csr_array(spread, (len(classes), vectors.shape[1])), compact @ origin


class Hyperplanes:
    """Computes w.x."""

    cost = 0.0  # to a team: BLAS brings its own threads
    width = 0  # queries are not converted

    def __init__(self, normals: Matrix) -> None:
        self._used = None
        if isinstance(normals, np.ndarray):
            self._columns = normals.T
        elif math.prod(normals.shape) <= 16 * FEW_NUMBERS:
            self._columns = normals.T.toarray(order="C")
        else:
            self._used = np.unique(normals.indices)
            self._columns = within(normals, self._used).T.tocsr()

    def exact(self, X: Matrix, rows: Indices, team: object) -> Floats:
        if self._used is None:
            return np.ascontiguousarray((some_rows(X, rows) @ self._columns).T)
        products = within(sparse_rows(X, rows), self._used) @ self._columns
        return np.ascontiguousarray(products.toarray().T)
