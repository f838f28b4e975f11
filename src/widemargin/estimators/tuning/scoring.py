"""Scoring a fit on one side of its fold, from the answers that the search already has."""

import math
import threading
from collections.abc import Callable
from typing import Any

from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if

from widemargin.estimators.tuning.data import Data
from widemargin.runtime.arrays import Indices
from widemargin.search.answers import Answers

Refit = Callable[[], Any]
Judge = Callable[[Answers, Refit], float]


class Scoring:
    """scikit-learn's metrics take longer than most fits, so the two usual ones are found here."""

    def __init__(self, search: Any, data: Data) -> None:
        self.is_usual = search.scoring in (None, search._usual_scoring)
        self._scorer = get_scorer(search.scoring or search._usual_scoring)
        wants = getattr(self._scorer, "_response_method", None)
        if wants == "predict_proba" and not hasattr(search, wants):
            raise ValueError(f"scoring={search.scoring!r} needs probability=True, in SVCCV.")
        self.may_refit = wants in (None, "predict_proba")
        self.refusal: ValueError | None = None  # the last, as of a fold that lacks a class
        self._search, self._data, self._lock = search, data, threading.Lock()

    def judge(self, rows: Indices, places: Indices, train: Indices) -> Judge:
        """For these rows of the data, which are at these places in a fold."""
        data, weights = self._data, self._data.weights[rows]
        if not self.is_usual:
            return self._asking(rows, places)
        if data.targets is None:
            labels, total = data.labels[rows], weights.sum()
            return lambda answers, _: weights[answers.predictions(places) == labels].sum() / total
        # R^2 is undefined where the targets are all alike, as when one row is left out.
        targets, spread = data.targets[rows], data.spread(rows) or data.spread(train) or 1.0
        shares = weights / weights.sum() / spread**2
        return lambda answers, _: 1 - (shares * (answers.predictions(places) - targets) ** 2).sum()

    def _asking(self, rows: Indices, places: Indices) -> Judge:
        data = self._data
        X, y = _safe_indexing(data.given, rows), data.y[rows]
        weighting = {"sample_weight": data.weights[rows]} if data.is_weighted else {}

        def judge(answers: Answers, refit: Refit) -> float:
            with self._lock:  # the caller's function may not be safe on threads
                model = _StandIn(self._search, answers, X, places, refit)
                try:
                    return float(self._scorer(model, X, y, **weighting))
                except ValueError as refusal:
                    self.refusal = refusal
                    return math.nan

        return judge


class _StandIn:
    """What a scorer gets for a model. It has the answers for X, and for all else fits the model."""

    def __init__(
        self, search: Any, answers: Answers, X: Any, places: Indices, refit: Refit
    ) -> None:
        self._search, self._answers, self._X, self._places = search, answers, X, places
        self._refit = refit
        if is_classifier(search):
            self.classes_ = search.classes_

    def predict(self, X: Any) -> Any:
        if X is not self._X:
            return self._refit().predict(X)
        predictions = self._answers.predictions(self._places)
        return self.classes_.take(predictions) if is_classifier(self) else predictions

    @available_if(is_classifier)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        if X is not self._X:
            return self._refit().decision_function(X)
        return self._answers.scores(self._places)

    @available_if(lambda self: self._search.predict_proba)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self._refit().predict_proba(X)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or hasattr(_StandIn, name) or name == "classes_":
            raise AttributeError(name)
        return getattr(self._refit(), name)

    def __getitem__(self, step: Any) -> Any:
        return self._refit()[step]

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._search)
