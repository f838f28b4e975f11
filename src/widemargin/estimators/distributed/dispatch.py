"""Sending a Dask array down its own route, or refusing it. It is never gathered."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from numpy.typing import ArrayLike

Method = TypeVar("Method", bound=Callable[..., Any])


def is_dask(X: Any) -> bool:
    dask = sys.modules.get("dask")
    return bool(dask and hasattr(X, "__dask_graph__") and dask.is_dask_collection(X))


def refuse_dask(**inputs: Any) -> None:
    """For a place that would gather them."""
    for name, value in inputs.items():
        if is_dask(value):
            raise TypeError(
                f"{name} is a Dask collection, which this would have to bring to one machine. If "
                f"it fits there, pass {name}.compute(). Only SVC, SVR, OneClassSVM and LinearSVC "
                "work on a cluster, when X is a Dask array."
            )


def takes_dask(estimator: Any, X: Any) -> bool:
    return is_dask(X) and estimator._takes_dask


def by_chunks(method: Method) -> Method:
    """Make a method that predicts give a lazy array for a Dask array."""

    @wraps(method)
    def dispatch(estimator: Any, X: Any) -> Any:
        if not takes_dask(estimator, X):
            return method(estimator, X)
        from widemargin.estimators.distributed.lazy import lazy_answers

        return lazy_answers(estimator, method.__name__, X)

    return cast(Method, dispatch)


class ScoresOnCluster:
    """It comes before scikit-learn's mixin, whose `score` would gather y and the predictions."""

    _takes_dask = True

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy or, for a regressor, R^2."""
        if not is_dask(X):
            return super().score(X, y, sample_weight)  # type: ignore[misc, no-any-return]
        from widemargin.estimators.distributed.lazy import lazy_score

        return lazy_score(self, X, y, sample_weight)
