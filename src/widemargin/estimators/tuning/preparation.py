"""What is learned from training rows before an SVM sees them."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import has_fit_parameter

from widemargin.estimators.tuning.data import Data
from widemargin.estimators.tuning.grids import Grids
from widemargin.kernels.matrices import Matrix, as_matrix
from widemargin.runtime.arrays import Indices

MOSTLY_ZEROS = 0.25  # the share of nonzeros below which they are worth keeping so


class Preparation:
    """The preprocessor and the scaler, fitted to the training rows and no others."""

    def __init__(self, search: Any, data: Data, train: Indices, X: Any) -> None:
        """`X` is those rows, in either of the data's forms."""
        self.steps: list[tuple[str, Any]] = []
        self.training = X
        self._y, self._weights = data.y[train], data.weights[train] if data.is_weighted else None
        if search.preprocessor is not None:
            self._add("preprocessor", clone(search.preprocessor))
            X = checked(self.training)
            if X.shape[0] != len(train):
                raise ValueError(f"preprocessor gave {X.shape[0]} rows for {len(train)}.")
        if search.scale is not None:
            # With weights, a constant column's variance can round below zero. It is not used.
            with np.errstate(invalid="ignore"):
                self._add("scaler", _scaler(search.scale, search._grids, X))

    def stacked_on(self, X: Any) -> Matrix:
        """The training rows and then these others, all transformed."""
        for _, step in self.steps:
            X = step.transform(X)
        parts = checked(self.training), checked(X)
        if any(map(sparse.issparse, parts)):
            return sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
        return np.vstack(parts)

    def _add(self, name: str, step: Any) -> None:
        is_weighted = self._weights is not None and has_fit_parameter(step, "sample_weight")
        weighting = {"sample_weight": self._weights} if is_weighted else {}
        self.training = step.fit_transform(self.training, self._y, **weighting)
        self.steps.append((name, step))


def checked(X: Any) -> Matrix:
    options = {"accept_sparse": "csr", "input_name": "the preprocessed X"}
    return as_matrix(check_array(X, dtype=np.float64, **options))


def takes_sparse(scaler: Any) -> bool:
    return scaler is None or get_tags(scaler).input_tags.sparse


def _is_normalised(X: Any) -> bool:
    """As tf-idf is. Standardising would make its rare words outweigh the common ones."""
    squares = np.asarray(X.multiply(X).sum(axis=1))
    return bool(((np.abs(squares - 1) < 1e-4) | (squares == 0)).all())


def _scaler(scale: str, grids: Grids, X: Any) -> Any:
    """Zeros stay zeros in sparse data, and in any other where that changes nothing but speed."""
    if scale == "minmax":
        return MaxAbsScaler() if sparse.issparse(X) else MinMaxScaler((-1, 1))
    if sparse.issparse(X):
        return StandardScaler(with_mean=False, with_std=not _is_normalised(X))
    ignores_shifts = set(grids.kernels) <= {"rbf", "linear"} and "scale" not in (grids.gammas or [])
    is_mostly_zeros = np.count_nonzero(X) < MOSTLY_ZEROS * np.prod(X.shape)
    return StandardScaler(with_mean=not (ignores_shifts and is_mostly_zeros))
