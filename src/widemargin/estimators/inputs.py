"""What X means under each kind of `kernel` parameter.

A reader checks the caller's X, and turns it into the data and kernel that the lower layers use.
The one that a fit chose stays with the model, to read queries.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_array

from widemargin.estimators import validation
from widemargin.estimators.distributed.dispatch import refuse_dask
from widemargin.kernels.definitions import KINDS, Kernel
from widemargin.kernels.factory import variance
from widemargin.kernels.matrices import Matrix, arranged, as_matrix
from widemargin.kernels.supplied import Precomputed, SuppliedKernel
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.threads import Team

KernelFunction = Callable[[Any, Any], Any]
MAX_WHOLE_MATRIX_ROWS = 50_000  # 20 GB of kernel values


@dataclass(frozen=True)
class FeatureMap:
    """The kernel ``phi(x) . phi(z)`` of an explicit feature map.

    The estimators train it as the linear kernel on ``phi(X)``, so ``coef_`` is w in feature space.

    Parameters
    ----------
    phi : callable
        From an array of rows to their features, of shape (n_rows, n_new) or (n_rows,).

    Examples
    --------
    >>> from widemargin import SVC, FeatureMap
    >>> radius = FeatureMap(lambda X: X[:, 0] ** 2 + X[:, 1] ** 2)
    >>> model = SVC(kernel=radius).fit([[1, 0], [0, -1], [2, 1], [-1, 2]], [0, 0, 1, 1])
    >>> model.coef_, model.intercept_
    (array([[0.5]]), array([-1.5]))
    """

    phi: Callable[[Any], ArrayLike]

    def __call__(self, X: Any, Z: Any) -> Any:
        return self.features(X) @ self.features(Z).T

    def features(self, X: Any) -> Matrix:
        refuse_dask(X=X)
        mapped = self.phi(X.copy() if sparse.issparse(X) else np.array(X, np.float64))
        mapped = np.reshape(mapped, (-1, 1)) if np.ndim(mapped) == 1 else mapped
        checked = check_array(mapped, accept_sparse="csr", input_name="phi(X)")
        if checked.shape[0] != _length(X):
            raise ValueError(f"phi gave {checked.shape[0]} rows for {_length(X)} rows of X.")
        return as_matrix(checked)


class Reader:
    """For the built-in kernels: X is a numeric matrix."""

    is_matrix = True  # so `support_vectors_` can be taken from it
    suits_threads = True

    @property
    def is_plain(self) -> bool:
        """Whether it calls no function of the user's, so that a file can hold its model."""
        return type(self) in (Reader, _PrecomputedReader)

    def checked(self, estimator: Any, X: Any) -> tuple[Any, int]:
        """The training rows, and how many they are."""
        rows = validation.features(estimator, X, reset=True)
        return rows, rows.shape[0]

    def data(self, rows: Any) -> Any:
        """What to train on. This can be slow, so it waits for all the other checks."""
        return arranged(rows)

    def queries(self, estimator: Any, X: Any) -> Any:
        return validation.features(estimator, X, reset=False)

    def kernel(self, estimator: Any, data: Any, weights: Floats) -> Kernel | SuppliedKernel:
        return built_in_kernel(estimator, data, weights)


def built_in_kernel(estimator: Any, data: Matrix, weights: Floats) -> Kernel:
    """With gamma learned from these weighted rows, if it is to be."""
    return kernel_for(estimator, data.shape[1], lambda: variance(data, weights))


def kernel_for(estimator: Any, features: int, find_variance: Callable[[], float]) -> Kernel:
    if estimator.gamma == "scale":
        spread = find_variance()
        gamma = 1 / (features * spread) if spread != 0 else 1.0
    else:
        gamma = 1 / features if estimator.gamma == "auto" else float(estimator.gamma)
    degree, coef0 = int(estimator.degree), float(estimator.coef0)
    return Kernel(KINDS[estimator.kernel], gamma, degree, coef0, estimator._is_balanced)


def reader_for(kernel: str | KernelFunction, X: Any) -> Reader:
    refuse_dask(X=X)
    if isinstance(kernel, str):
        return _PrecomputedReader() if kernel == "precomputed" else Reader()
    if isinstance(kernel, FeatureMap):
        return _MappedReader(kernel)
    return _WholeMatrixReader(kernel) if _numeric_rows(X) is None else _TileReader(kernel)


class _MappedReader(Reader):
    def __init__(self, feature_map: FeatureMap) -> None:
        self._map = feature_map

    def data(self, rows: Any) -> Any:
        mapped = self._map.features(rows)
        self._container, self._width = type(rows), mapped.shape[1]
        return arranged(mapped)

    def queries(self, estimator: Any, X: Any) -> Any:
        mapped = self._map.features(_held_in(self._container, super().queries(estimator, X)))
        if mapped.shape[1] != self._width:
            raise ValueError(f"phi gave {mapped.shape[1]} features, and {self._width} in fit.")
        return mapped

    def kernel(self, estimator: Any, data: Any, weights: Floats) -> Kernel:
        return Kernel(KINDS["linear"], 0.0, 1, 0.0, estimator._is_balanced)


class _PrecomputedReader(Reader):
    is_matrix = False

    def checked(self, estimator: Any, X: Any) -> tuple[Any, int]:
        matrix = self._matrix(estimator, X, reset=True)
        if matrix.shape[0] != matrix.shape[1]:
            rows, columns = matrix.shape
            raise ValueError(
                f"Precomputed matrix must be a square matrix. Input is a {rows}x{columns} matrix."
            )
        return matrix, matrix.shape[0]

    def data(self, rows: Any) -> Any:
        return rows

    def queries(self, estimator: Any, X: Any) -> Any:
        return self._matrix(estimator, X, reset=False)

    def kernel(self, estimator: Any, data: Any, weights: Floats) -> SuppliedKernel:
        return Precomputed()

    def _matrix(self, estimator: Any, X: Any, reset: bool) -> Matrix:
        if sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported. Use X.toarray().")
        return validation.features(estimator, X, reset)


class _WholeMatrixReader(_PrecomputedReader):
    """For a function of things other than numeric rows, which may be right only for all of X."""

    def __init__(self, function: KernelFunction) -> None:
        self._function = function

    def checked(self, estimator: Any, X: Any) -> tuple[Any, int]:
        if (count := _count(X)) > MAX_WHOLE_MATRIX_ROWS:
            raise ValueError(
                f"X has {count:,} items, and the limit is {MAX_WHOLE_MATRIX_ROWS:,} for a callable "
                "kernel on anything but numeric rows, as it is asked for the whole matrix."
            )
        return X, count

    def data(self, rows: Any) -> Any:
        # A copy of an item that is compared by identity would be another item.
        themselves = {id(item): item for item in rows if _has_no_value(item)}
        self._items = copy.deepcopy(rows, themselves)
        return _call(self._function, rows, rows)

    def queries(self, estimator: Any, X: Any) -> Any:
        return _call(self._function, X, self._items)


class _TileReader(Reader):
    """For a function of numeric rows. They keep their type, and a frame its column names."""

    is_matrix = False
    suits_threads = False  # the function may not be safe on them, or round alike in every order

    def __init__(self, function: KernelFunction) -> None:
        self._function = function

    def checked(self, estimator: Any, X: Any) -> tuple[Any, int]:
        rows = _numeric_rows(X)
        return rows, _count(rows)

    def data(self, rows: Any) -> Any:
        return rows

    def queries(self, estimator: Any, X: Any) -> Any:
        """Whether the rows suit the function is for it to say."""
        rows = X if hasattr(X, "columns") or isinstance(X, np.ndarray) else _numeric_rows(X)
        return np.fromiter(X, object) if rows is None else rows

    def kernel(self, estimator: Any, data: Any, weights: Floats) -> SuppliedKernel:
        return _Tiles(self._function)


class _Tiles(SuppliedKernel):
    effort = 1000.0

    def __init__(self, function: KernelFunction) -> None:
        self._function = function

    def take(self, X: Any, rows: Indices) -> Any:
        return _safe_indexing(X, rows) if hasattr(X, "columns") else X[rows]

    def fill(
        self, X: Any, rows: Indices, taken: Any, slots: Indices, lines: Reals, team: Team
    ) -> None:
        some = _held_in(type(taken), self.take(X, rows))
        lines[slots, : _length(taken)] = _call(self._function, some, taken)

    def traits(self, X: Any, weights: Floats) -> Matrix:
        return as_matrix(X if sparse.issparse(X) else np.asarray(X).reshape(len(X), -1))


def _length(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _count(X: Any) -> int:
    if (count := _length(X)) == 0:
        raise ValueError("X has 0 samples, and a fit needs at least 1.")
    return count


def _has_no_value(item: Any) -> bool:
    kind: Any = type(item)
    return kind.__eq__ is object.__eq__


def _held_in(container: type, X: Any) -> Any:
    """Queries as the user's function had its rows in fit: dense, or of the same sparse class."""
    if issubclass(container, sparse.sparray | sparse.spmatrix):
        return X if type(X) is container else container(X)
    return X.toarray() if sparse.issparse(X) else X


def _numeric_rows(X: Any) -> Any:
    """X in a form from which rows can be taken, or None if it is not rows of numbers."""
    if sparse.issparse(X):
        return X.tocsr(copy=True)
    try:
        array = np.asarray(X)
    except ValueError:  # ragged
        return None
    if array.ndim < 2 or array.dtype.kind not in "biuf":
        return None
    return X if hasattr(X, "columns") else array


def _call(function: KernelFunction, X: Any, Z: Any) -> Floats:
    values = function(X, Z)
    values = np.ascontiguousarray(values.toarray() if sparse.issparse(values) else values, float)
    if values.shape != (shape := (_length(X), _length(Z))):
        raise ValueError(
            f"For {shape[0]} and {shape[1]} rows, the kernel function must return a matrix of "
            f"shape {shape}; got {values.shape}."
        )
    if not np.isfinite(values).all():
        raise ValueError("The kernel function returned NaN or infinity.")
    return values
