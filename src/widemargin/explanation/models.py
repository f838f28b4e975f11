"""Finding the SVM inside a pipeline or a search, whether it is ours or scikit-learn's."""

import copy
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.distributed.dispatch import refuse_dask
from widemargin.estimators.tuning.base import Tuned

LINEAR_KINDS = "LinearSVC", "LinearSVR"
KINDS = "SVC", "NuSVC", "ZeroOneSVC", "SVR", "NuSVR", "OneClassSVM", *LINEAR_KINDS


class Unwrapped(NamedTuple):
    svm: Any
    kind: str  # the one of KINDS that it is, or derives from
    steps: list[Callable[[Any], Any]]

    def transform(self, X: Any) -> Any:
        """The rows as the SVM sees them."""
        refuse_dask(X=X)
        for step in self.steps:
            X = step(X)
        return X


def unwrapped(model: Any) -> Unwrapped:
    steps: list[Callable[[Any], Any]] = []
    while True:
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            # Copies, so that a report outlasts a refit.
            earlier = (copy.copy(step) for _, step in model.steps[:-1])
            steps += [step.transform for step in earlier if hasattr(step, "transform")]
            model = model[-1]
        elif isinstance(model, Tuned) or hasattr(model, "refit"):
            check_is_fitted(model, "best_estimator_")
            steps += [copy.copy(model)._queries] if isinstance(model, Tuned) else []
            model = model.best_estimator_
        else:
            break
    for ancestor in type(model).__mro__:
        if ancestor.__name__ in KINDS:
            return Unwrapped(model, ancestor.__name__, steps)
    raise TypeError(
        f"Expected an SVM ({', '.join(KINDS)}), alone, at the end of a Pipeline or in a search; "
        f"got {type(model).__name__}."
    )


def feature_names(X: Any, count: int) -> list[str]:
    return [str(name) for name in getattr(X, "columns", [f"x{k + 1}" for k in range(count)])]


def one_row(point: Any, X: Any) -> Any:
    """A single point as a table of one row, of the same form as X."""
    if sparse.issparse(point):
        return point.reshape(1, -1) if point.ndim == 1 else point
    if hasattr(point, "columns"):
        return point if hasattr(X, "columns") else np.asarray(point)
    if hasattr(X, "columns"):
        is_named = isinstance(point, dict | pd.Series) and set(X.columns) <= set(point.keys())
        values = np.array([point[c] for c in X.columns] if is_named else point, object, ndmin=2)
        if values.shape[1] != len(X.columns):
            raise ValueError(f"The point must have X's columns: {reprlib.repr(list(X.columns))}.")
        row = pd.DataFrame(values, columns=X.columns)
        # By X's types and not the values': a missing word would pass for a number.
        return row.astype({c: float for c in X.columns if np.asarray(X[c][:0]).dtype.kind in "iuf"})
    if sparse.issparse(X) or np.ndim(next(iter(X))):
        return np.array(point, ndmin=2)
    return point if isinstance(point, list) and len(point) == 1 else [point]  # such as a text
