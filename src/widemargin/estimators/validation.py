"""Turning what callers pass into float64 matrices and vectors, or refusing it.

scikit-learn's checks take longer than a small fit, so input that plainly needs none skips them.
Everything else, and every error, goes through scikit-learn.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from widemargin.estimators.distributed.dispatch import refuse_dask
from widemargin.kernels.matrices import Matrix, as_matrix
from widemargin.prediction.pairs import MAX_CLASSES
from widemargin.runtime.arrays import Floats, Labels
from widemargin.runtime.threads import RUN, Team

MAX_COEFFICIENTS = 10**9  # rows times other classes: 8 GB
LARGEST_TOTAL_WEIGHT, LARGEST_TARGET = 1e300, 1e140


def features(estimator: Any, X: Any, reset: bool) -> Matrix:
    """Check X. With `reset`, record its width and column names; without, compare with them."""
    numbers, names = _unwrapped(X)
    plain = type(numbers) in (np.ndarray, sparse.csr_array, sparse.csr_matrix)
    if plain and numbers.ndim == 2 and min(numbers.shape) > 0 and numbers.dtype.kind in "fiub":
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if reset and names:
            estimator.feature_names_in_ = np.array(names, object)
        fits = X.shape[1] == getattr(estimator, "n_features_in_", 0)
        if fits and names == list(getattr(estimator, "feature_names_in_", ())):
            matrix = as_matrix(numbers)
            if _is_finite(estimator, matrix if type(matrix) is np.ndarray else matrix.data):
                return matrix
    refuse_dask(X=X)
    options = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
    return as_matrix(validate_data(estimator, X, reset=reset, **options))


def _unwrapped(X: Any) -> tuple[Any, list[str]]:
    """The array in a pandas frame of plain numbers with distinct names, and those. Else X."""
    if _is_pandas(X, "DataFrame"):
        names = X.columns.tolist()
        is_named = set(map(type, names)) == {str} and len(set(names)) == len(names)
        if is_named and all(isinstance(t, np.dtype) and t.kind in "fiub" for t in X.dtypes.array):
            return X.to_numpy(np.float64), names
    return X, []


def _is_pandas(value: Any, kind: str) -> bool:
    return type(value) is getattr(sys.modules.get("pandas"), kind, None)


def _is_finite(estimator: Any, values: Any) -> bool:
    if values.size < RUN:
        return bool(np.isfinite(values).all())
    with Team(getattr(estimator, "n_jobs", None)) as team:
        return all(team.sweep(lambda run: np.isfinite(values[run]).all(), len(values), values.size))


def column(estimator: Any, y: Any, row_count: int) -> NDArray[Any]:
    if _is_pandas(y, "Series") and (isinstance(y.dtype, np.dtype) or y.dtype == "str"):
        y = y.to_numpy()
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iubUfO"):
        if y is None:
            name = type(estimator).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        refuse_dask(y=y)
        y = column_or_1d(y, warn=True)
    if len(y) != row_count:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {row_count}, y has {len(y)}."
        )
    return np.asarray(y)


def targets(estimator: Any, y: Any, row_count: int) -> Floats:
    values = np.ascontiguousarray(column(estimator, y, row_count), np.float64)
    if not np.abs(values).max() < LARGEST_TARGET:
        check_array(values, ensure_2d=False, input_name="y")
        raise ValueError(f"y has values beyond the limit of {LARGEST_TARGET}. Scale y.")
    return values


def class_labels(
    estimator: Any, y: Any, row_count: int, most: int = MAX_CLASSES
) -> tuple[NDArray[Any], Labels]:
    """The sorted classes, and each row's position among them."""
    y = column(estimator, y, row_count)
    classes = distinct_labels(y)
    if len(classes) > most:
        raise ValueError(
            f"y has {len(classes)} classes, and the limit is {most}. "
            "A continuous target needs a regressor, such as SVR."
        )
    whole = y.dtype.kind != "f" or (np.isfinite(classes) & (classes == classes.round())).all()
    if not whole or len(classes) > max(10, row_count // 2):
        _check_targets(y)
    if len(classes) < 2:
        raise ValueError("The number of classes has to be greater than one; got 1 class.")
    return classes, classes.searchsorted(y).astype(np.int16)


def distinct_labels(y: NDArray[Any]) -> NDArray[Any]:
    if y.dtype.kind == "O" and set(map(type, y)) == {str}:  # sorting them all would be slow
        return np.array(sorted(set(y)), object)
    if y.dtype.kind not in "iubUf":
        _check_targets(y)
    return np.unique(y)


def check_room_for_pairs(row_count: int, class_count: int) -> None:
    if row_count * (class_count - 1) > MAX_COEFFICIENTS:
        raise ValueError(
            f"{row_count:,} rows in {class_count} classes need a coefficient for each row and "
            f"other class, and the limit is {MAX_COEFFICIENTS:,}."
        )


def _check_targets(y: NDArray[Any]) -> None:
    try:
        check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    except TypeError as error:
        raise ValueError(
            f"y has missing labels, mixed types or an unusable type: {error}"
        ) from error


def sample_weights(sample_weight: Any, row_count: int) -> Floats:
    """One weight for each row. As in scikit-learn's SVMs, a negative one counts as zero."""
    if sample_weight is None:
        return np.ones(row_count)
    refuse_dask(sample_weight=sample_weight)
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(row_count, weights)
    if weights.shape != (row_count,):
        raise ValueError(
            f"sample_weight and X have incompatible shapes: {weights.shape} for {row_count} rows."
        )
    if not np.isfinite(weights).all():
        raise ValueError("sample_weight contains NaN or infinity.")
    if weights.max() <= 0:
        raise ValueError("Invalid input - all samples have zero or negative weights.")
    if float(weights.max()) * row_count > LARGEST_TOTAL_WEIGHT:
        raise ValueError("sample_weight is too large for float64.")
    return np.maximum(weights, 0.0)


def class_weights(
    class_weight: Any, classes: NDArray[Any], labels: Labels, weights: Floats
) -> Floats:
    """Each class's multiplier of C. "balanced" counts a row of weight k as k rows."""
    totals = np.bincount(labels, weights)
    present = totals > 0
    if class_weight is None:
        multipliers = np.ones(len(classes))
    elif class_weight == "balanced":
        multipliers = totals.sum() / present.sum() / np.where(present, totals, np.inf)
    else:
        multipliers = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(multipliers) & (multipliers >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative; got {class_weight!r}.")
    return multipliers


def penalties(weights: Floats, C: float, multipliers: Floats | float = 1.0) -> Floats:
    """The bound on each row's coefficient. If C is infinite, a weight is only zero or not."""
    is_hard = np.inf == C
    with np.errstate(over="ignore", invalid="ignore"):
        products = weights * ((1.0 if is_hard else C) * multipliers)
    if not 0 < products.max() < LARGEST_TOTAL_WEIGHT / len(weights):
        raise ValueError(
            "The products of C, sample_weight and class_weight are all zero, or too large for "
            "float64."
        )
    return np.where(products > 0, np.inf, 0.0) if is_hard else products


@contextmanager
def unchanged_on_failure(estimator: Any) -> Iterator[None]:
    """Keep the estimator as it was if a fit is refused or interrupted."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
