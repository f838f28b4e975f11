"""From the caller's rows to a design: where they are seen from, and the intercepts' columns.

With no penalty on the intercept, a shift of the rows changes nothing else. They are then centred,
or a large offset would take their digits.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.kernels.matrices import Matrix, Sparse, some_rows
from widemargin.linear import passes
from widemargin.linear.design import Design
from widemargin.runtime.arrays import Floats, Indices, read_only
from widemargin.runtime.threads import Team

SAMPLE = 63  # rows


class Centre(NamedTuple):
    """The median of a sample. For sparse rows it is zero in all but the common columns."""

    columns: Indices
    values: Floats
    spread: float  # the sample's mean squared distance from it

    @property
    def intercept_column(self) -> float:
        """For an intercept with no penalty, any value will do. This one suits iterative methods."""
        return math.sqrt(self.spread) / 4 or 1.0

    def scores(self, w: Floats) -> Floats:
        """Its dot product with w, or with each row of w."""
        return np.asarray((w[..., self.columns] * self.values).sum(axis=-1))


ORIGIN = Centre(np.empty(0, np.intp), np.empty(0), 1.0)


@np.errstate(over="ignore")
def centre_of(X: Matrix, index: Indices) -> Centre:
    sample, columns, rare = X[index[:: 1 + len(index) // SAMPLE]], np.arange(0), 0.0
    if isinstance(sample, np.ndarray):
        columns = np.arange(X.shape[1])
    else:
        sample, used = compacted(sample)
        is_common = 2 * np.bincount(sample.indices, minlength=len(used)) > sample.shape[0]
        rare = np.square(sample.data[~is_common[sample.indices]]).sum()
        sample, columns = sample[:, is_common].toarray(), used[is_common]
    values = np.sort(sample, axis=0)[len(sample) // 2].copy()
    return Centre(columns, values, float(np.square(sample - values).sum() + rare) / len(sample))


def compacted(X: Sparse) -> tuple[Sparse, Indices]:
    """X without its empty columns, and the positions of the others."""
    if X.shape[1] > 16 * X.nnz:
        used, columns = np.unique(X.indices, return_inverse=True)
    else:
        counted = np.bincount(X.indices, minlength=X.shape[1]) > 0
        used, columns = counted.nonzero()[0], (counted.cumsum() - 1)[X.indices]
    return sparse.csr_array((X.data, columns, X.indptr), (X.shape[0], len(used))), used


def design_for(X: Matrix, index: Indices, centre: Centre, added: Floats, team: Team) -> Design:
    """The rows X[index] seen from the centre, followed by the columns `added`."""
    (count, features), (columns, values, _) = (len(index), X.shape[1]), centre
    if isinstance(X, np.ndarray):
        matrix = np.empty((count, features + added.shape[1]))
        passes.copy_centred(
            read_only(X), index, values if len(values) else np.zeros(features), matrix
        )
        matrix[:, features:] = added
        return Design(matrix, team)
    rows = some_rows(X, index)
    if len(columns):
        shift = sparse.csr_array((values, columns, [0, len(values)]), (1, features))
        rows = rows - shift[np.zeros(count, np.intp)]
    return Design(_beside(rows, added), team)


def _beside(X: Sparse, added: Floats) -> Sparse:
    """SciPy's `hstack` takes longer than a small fit."""
    (count, more), width = added.shape, X.shape[1]
    ends, columns = X.indptr[1:].repeat(more), np.arange(count * more) % (more or 1) + width
    parts = np.insert(X.data, ends, added.ravel()), np.insert(X.indices, ends, columns)
    return sparse.csr_array((*parts, X.indptr + more * np.arange(count + 1)), (count, width + more))
