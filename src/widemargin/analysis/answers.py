"""Predictions, scores and probabilities together, for the kernel work of one of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing, gen_batches

from widemargin.estimators.one_class import OneClassSVM
from widemargin.estimators.voting import KernelClassifier
from widemargin.explanation.models import unwrapped
from widemargin.prediction import votes
from widemargin.runtime.arrays import Floats

SCORES_AT_ONCE = 1 << 21


class Answers(NamedTuple):
    predictions: NDArray[Any]
    scores: Floats | None = None
    probabilities: Floats | None = None


def answers_of(model: Any, X: Any, scores: bool, probabilities: bool) -> Answers:
    """What `predict` gives and, as asked, `decision_function` and `predict_proba`."""
    if not (scores or probabilities):
        return Answers(model.predict(X))
    found = unwrapped(model)
    svm, rows = found.svm, found.transform(X)
    if isinstance(svm, OneClassSVM):
        values = svm.decision_function(rows)
        return Answers(np.where(values >= 0, 1, -1), values)
    if not isinstance(svm, KernelClassifier):  # a linear model's scores cost next to nothing
        return Answers(svm.predict(rows), svm.decision_function(rows))
    if not scores:
        chances = svm.predict_proba(rows)
        return Answers(svm.classes_[chances.argmax(axis=1)], None, chances)
    batches = gen_batches(rows.shape[0], max(1, SCORES_AT_ONCE // len(svm.intercept_)))
    parts = [_from_pairs(svm, svm._scores(_safe_indexing(rows, each)).T) for each in batches]
    predictions, values, chances = map(np.concatenate, zip(*parts, strict=True))
    return Answers(predictions, values, chances if probabilities else None)


def _from_pairs(svm: Any, pairs: Floats) -> tuple[NDArray[Any], Floats, Floats]:
    """By a kernel classifier's own rules, from its scores[pair, row]."""
    rule, pairs = svm._rule(), np.ascontiguousarray(pairs)
    values = pairs[0] if rule.class_count == 2 else pairs.T
    if rule.class_count > 2 and svm.decision_function_shape == "ovr":
        values = votes.one_against_rest(pairs, rule.class_count).T
    chances = rule.sigmoids.probabilities(pairs) if rule.sigmoids else np.empty(0)
    return svm.classes_[rule.winners(pairs)], values, chances
