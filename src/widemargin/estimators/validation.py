"""Turning what callers pass into C-ordered float64 arrays, or refusing it.

scikit-learn's checks take longer than a small fit, so input that plainly needs none skips them.
Everything else, and every error, goes through scikit-learn.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from widemargin.runtime.arrays import Floats, Indices

MAX_CLASSES = 1500  # over a million pairs
LARGEST_TOTAL_WEIGHT = 1e300


def features(estimator: Any, X: Any, reset: bool) -> Floats:
    """Check X. With `reset`, record its width and column names; without, compare with them."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"
    if plain and not hasattr(estimator, "feature_names_in_"):
        converted = np.ascontiguousarray(X, np.float64)
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_ and np.isfinite(converted).all():
            return converted
    return np.asarray(validate_data(estimator, X, reset=reset, dtype=np.float64, order="C"))


def class_labels(estimator: Any, y: Any, row_count: int) -> tuple[NDArray[Any], Indices]:
    """The sorted classes, and each row's position among them."""
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iubUf"):
        if y is None:
            name = type(estimator).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
    if len(y) != row_count:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {row_count}, y has {len(y)}."
        )
    if y.dtype.kind not in "iubUf":
        _check_targets(y)
    classes = np.unique(y)
    whole = y.dtype.kind != "f" or (np.isfinite(classes) & (classes == classes.round())).all()
    if not whole or len(classes) > max(10, row_count // 2):
        _check_targets(y)
    if len(classes) < 2:
        raise ValueError("The number of classes has to be greater than one; got 1 class.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes)} classes, and the limit is {MAX_CLASSES}. "
            "If y is a quantity, this is a regression problem."
        )
    return classes, classes.searchsorted(y)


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
    class_weight: Any, classes: NDArray[Any], labels: Indices, weights: Floats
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
