"""Kernel values in plain float64 NumPy, apart from the solver's tiles, caches and float32."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from widemargin.estimators.base import Gamma, KernelChoice
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.distributed.dispatch import refuse_dask
from widemargin.estimators.inputs import reader_for
from widemargin.kernels.definitions import LINEAR, RBF, Kernel, formula
from widemargin.kernels.supplied import Precomputed
from widemargin.runtime.arrays import RESOLUTION, Floats, Indices
from widemargin.runtime.threads import Team

TILE_ROWS, TILE_COLUMNS = 128, 1024
WIDE = 200  # features, from which taller tiles repay the loss of the CPU's cache
FULL = 0.05  # the share of nonzeros from which one side of a sparse product is better dense
FAR_TERM = 1e3  # from here on, an RBF argument taken from dot products would lose three digits
MOST_VALUES = 2_500_000_000  # 20 GB


def kernel_matrix(
    X: Any,
    Z: Any = None,
    *,
    kernel: KernelChoice = "rbf",
    gamma: Gamma = "scale",
    degree: int = 3,
    coef0: float = 0.0,
) -> Floats:
    """The kernel's value for each row of X against each row of Z, which is X by default.

    The parameters and their defaults are those of ``SVC``. ``gamma="scale"`` is learned from Z,
    so ``kernel_matrix(X_new, X_train)`` suits a model fitted to ``kernel_matrix(X_train)``.

    Examples
    --------
    >>> from widemargin import kernel_matrix
    >>> kernel_matrix([[1, 2]], [[2, 1]], kernel="poly", degree=2, gamma=1)
    array([[16.]])
    """
    if isinstance(kernel, str) and kernel == "precomputed":
        raise ValueError("With kernel='precomputed', X is the kernel matrix already.")
    gram = Gram(X if Z is None else Z, kernel=kernel, gamma=gamma, degree=degree, coef0=coef0)
    rows = gram.data if Z is None else gram.queries(X)
    if rows.shape[0] * gram.count > MOST_VALUES:
        raise ValueError(
            f"The matrix would be {rows.shape[0]:,} by {gram.count:,}, and the limit is "
            f"{MOST_VALUES:,} values."
        )
    return gram.between(rows, np.arange(rows.shape[0]), np.arange(gram.count))


class Gram:
    """The kernel between any rows and the training rows X.

    `checked` is X once validated, and `data` what the kernel works on: for a FeatureMap, phi(X).
    """

    def __init__(self, X: Any, weights: Floats | None = None, **settings: Any) -> None:
        self._owner = SVC(**settings)  # a reader records X's width and names on an estimator
        self._owner._validate_params()
        self._reader = reader_for(self._owner.kernel, X)
        self.checked, self.count = self._reader.checked(self._owner, X)
        if self._reader.is_matrix:
            self.checked = self.checked.copy()  # the caller may change X before a report is read
        stays_dense = isinstance(self.checked, np.ndarray) and isinstance(self._owner.kernel, str)
        self.data = self.checked if stays_dense else self._reader.data(self.checked)
        weights = np.ones(self.count) if weights is None else weights
        self.kernel = self._reader.kernel(self._owner, self.data, weights)
        self.is_numeric = not isinstance(self.kernel, Precomputed)  # it has points between rows
        self.is_linear = isinstance(self.kernel, Kernel) and self.kernel.kind == LINEAR
        self._centre, self._by_differences, self._blur = None, False, 1.0
        if isinstance(self.kernel, Kernel) and self.kernel.kind == RBF:
            self._centre = None if sparse.issparse(self.data) else self.data.mean(axis=0)
            terms = self.kernel.terms(row_norms(self._centred(self.data), squared=True))
            self._by_differences = self._centre is not None and -terms.min() > FAR_TERM
            self._blur = 1.0 if self._by_differences else 1 - terms.min()

    def queries(self, X: Any) -> Any:
        """New rows, in the form of `data`."""
        refuse_dask(X=X)
        return self._reader.queries(self._owner, X)

    def between(self, source: Any, rows: Indices, columns: Indices) -> Floats:
        """K(source[rows], data[columns])."""
        return _finite(self._against(columns)(self._taken(source, rows)))

    def sums(self, rows: Indices, columns: Indices, weights: Floats) -> tuple[Floats, float]:
        """K[rows, columns] @ weights, and what float64 can resolve of it."""
        sums, sizes = np.zeros((2, len(rows)))
        is_positive = isinstance(self.kernel, Kernel) and self.kernel.kind == RBF
        height = TILE_ROWS * (1 if self.data.shape[-1] < WIDE else 4)
        panels = [
            (self._against(columns[part]), weights[part])
            for part in _slices(len(columns), TILE_COLUMNS)
        ]
        for some in _slices(len(rows), height):
            taken = self._taken(self.data, rows[some])
            for values_for, part in panels:
                tile = values_for(taken)
                sums[some] += tile @ part
                sizes[some] += (tile if is_positive else abs(tile)) @ abs(part)
        return sums, RESOLUTION * self._blur * float(_finite(sizes).max())

    def _taken(self, source: Any, rows: Indices) -> Any:
        """Some rows of a source, as the functions of `_against` take them."""
        if isinstance(self.kernel, Kernel):
            return self._augmented(self.kernel, source[rows], is_left=True)
        return source, rows

    def _against(self, columns: Indices) -> Callable[[Any], Floats]:
        """From taken rows to their kernel values against these training rows."""
        kernel = self.kernel
        if isinstance(kernel, Kernel):
            others = self._augmented(kernel, self.data[columns], is_left=False).T
            if sparse.issparse(others):
                is_full = others.nnz >= FULL * math.prod(others.shape)
                others = others.toarray("C") if is_full else others.tocsr()
            return partial(self._by_formula, kernel, others)
        others = kernel.take(self.data, columns)

        def supplied(taken: tuple[Any, Indices]) -> Floats:
            source, rows = taken
            values = np.empty((len(rows), len(columns)))
            with Team(1) as alone:
                kernel.fill(source, rows, others, np.arange(len(rows)), values, alone)
            return values

        return supplied

    @np.errstate(over="ignore", invalid="ignore")
    def _by_formula(self, kernel: Kernel, others: Any, points: Any) -> Any:
        if self._by_differences:
            argument = -kernel.scale / 2 * cdist(points, others.T, "sqeuclidean")
        else:
            argument = safe_sparse_dot(points, others, dense_output=True)
        return formula(np, kernel.kind, kernel.degree, argument)

    @np.errstate(over="ignore", invalid="ignore")
    def _augmented(self, kernel: Kernel, points: Any, is_left: bool) -> Any:
        """With two more features, so that a dot product is the argument of `definitions.py`."""
        if self._by_differences:
            return dense(points)
        points = self._centred(points)
        terms = kernel.terms(row_norms(points, squared=True))
        ends = np.column_stack([terms, np.ones(len(terms))][:: 1 if is_left else -1])
        parts = [kernel.scale * points if is_left else points, ends]
        if sparse.issparse(points):
            return sparse.hstack([sparse.csr_array(part) for part in parts], "csr")
        return np.hstack(parts)

    def _centred(self, rows: Any) -> Any:
        return rows if self._centre is None else dense(rows) - self._centre


def _slices(count: int, size: int) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError("The kernel's values overflow. Scale the features.")
    return values


def dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)
