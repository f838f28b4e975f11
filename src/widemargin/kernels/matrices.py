"""Numeric rows, dense or sparse. Their density decides which, whatever container they came in.

A dense matrix is a C-ordered float64 array. A sparse one is float64 CSR with sorted indices and no
duplicate or zero entries.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from widemargin.runtime.arrays import Floats, Indices, read_only
from widemargin.runtime.compiler import compiled

Sparse: TypeAlias = csr_array | csr_matrix
Matrix: TypeAlias = Floats | Sparse

DENSITY_SAMPLE = 256  # rows
# A nonzero costs the sparse tiles this many of the dense tiles' features, and a row this many.
ENTRY_COST, ROW_COST = 5, 24
QUICK_WORK, QUICK_FEATURES = 2e7, 1000  # within both, converting would cost more than it saves
SPARE_BYTES = 40e6


def as_matrix(X: Any) -> Matrix:
    """A checked array or CSR matrix as a `Matrix`. It is copied only if it must change."""
    if isinstance(X, np.ndarray):
        return np.ascontiguousarray(X, np.float64)
    parts = X.data, X.indices, X.indptr
    as_is = X.dtype == np.float64 and all(part.flags.c_contiguous for part in parts)
    if as_is and len(X.data) == X.nnz and X.has_canonical_format and X.data.all():
        return X
    matrix = csr_array(parts, shape=X.shape, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def arranged(X: Matrix) -> Matrix:
    """X in the form that trains the faster, unless a dense copy would take too much memory."""
    rows, features = X.shape
    if features <= ROW_COST or (features <= QUICK_FEATURES and rows**2 * features < QUICK_WORK):
        wants_dense = True
    else:
        sample = slice(None, None, 1 + rows // DENSITY_SAMPLE)
        counts = (
            np.count_nonzero(X[sample], axis=1)
            if isinstance(X, np.ndarray)
            else np.diff(X.indptr)[sample]
        )
        wants_dense = ENTRY_COST * counts.mean() + ROW_COST >= features
    if isinstance(X, np.ndarray):
        return X if wants_dense else sparse_rows(X, np.arange(rows))
    affordable = 8 * rows * features <= 15 * X.nnz + SPARE_BYTES
    return X.toarray() if wants_dense and affordable else X


def bytes_of(X: Matrix) -> int:
    return X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes


def some_rows(X: Matrix, rows: Indices) -> Matrix:
    """X[rows], for reading only: a run of rows is a slice, and all of them are X itself."""
    if rows[-1] - rows[0] != len(rows) - 1 or not (rows[1:] > rows[:-1]).all():
        return X[rows]
    return X if len(rows) == X.shape[0] else X[rows[0] : rows[-1] + 1]


def sparse_rows(X: Matrix, rows: Indices) -> Sparse:
    if not isinstance(X, np.ndarray):
        return some_rows(X, rows)
    starts = np.zeros(len(rows) + 1, np.intp)
    room = len(rows) * X.shape[1]  # pages that are never written take no memory
    features, values = np.empty(room, np.intp), np.empty(room)
    _copy_nonzeros(read_only(X), rows, starts, features, values)
    features, values = features[: starts[-1]], values[: starts[-1]]
    return csr_array((values, features, starts), shape=(len(rows), X.shape[1]))


@compiled
def _copy_nonzeros(
    X: Floats, rows: Indices, starts: Indices, features: Indices, values: Floats
) -> None:
    """SciPy's way is far slower."""
    count = np.uintp(0)
    for t in range(len(rows)):
        row = X[rows[t]]
        for k in range(len(row)):
            if row[k] != 0:
                features[count], values[count] = k, row[k]
                count += np.uintp(1)
        starts[t + 1] = count
