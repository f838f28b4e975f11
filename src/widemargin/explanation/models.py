"""Finding the SVM inside a pipeline or a search, whether it is ours or scikit-learn's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.tuning.base import Tuned

LINEAR_KINDS = "LinearSVC", "LinearSVR"
KINDS = "SVC", "NuSVC", "ZeroOneSVC", "SVR", "NuSVR", "OneClassSVM", *LINEAR_KINDS


class Unwrapped(NamedTuple):
    svm: Any
    kind: str  # the one of KINDS that it is, or derives from
    steps: list[Callable[[Any], Any]]

    def transform(self, X: Any) -> Any:
        """The rows as the SVM sees them."""
        for step in self.steps:
            X = step(X)
        return X


def unwrapped(model: Any) -> Unwrapped:
    steps: list[Callable[[Any], Any]] = []
    while True:
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            steps += [step.transform for _, step in model.steps[:-1] if hasattr(step, "transform")]
            model = model[-1]
        elif isinstance(model, Tuned) or hasattr(model, "refit"):
            check_is_fitted(model, "best_estimator_")
            steps += [model._queries] if isinstance(model, Tuned) else []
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
    if isinstance(point, pd.Series):
        point = point.to_frame().T.infer_objects()
    elif isinstance(point, dict) and hasattr(X, "columns"):
        point = pd.DataFrame([point])
    if hasattr(point, "columns"):
        return point if hasattr(X, "columns") else np.asarray(point)
    if sparse.issparse(point):
        return point.reshape(1, -1) if point.ndim == 1 else point
    if hasattr(X, "columns"):
        values = np.array(point, object, ndmin=2)
        if values.shape[1] != len(X.columns):
            raise ValueError(f"The point has {values.shape[1]} values, and X {len(X.columns)}.")
        return pd.DataFrame(values, columns=X.columns).infer_objects()
    if sparse.issparse(X) or np.ndim(next(iter(X))):
        return np.array(point, ndmin=2)
    return point if isinstance(point, list) and len(point) == 1 else [point]  # such as a text
