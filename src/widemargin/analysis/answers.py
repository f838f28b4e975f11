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
        return Answers(2 * votes.winners(values[None], 1) - 1, values)
    if not isinstance(svm, KernelClassifier):  # a linear model's scores cost next to nothing
        return Answers(svm.predict(rows), svm.decision_function(rows))
    if not scores:
        chances = svm.predict_proba(rows)
        return Answers(svm.classes_[chances.argmax(axis=1)], None, chances)
    rule, parts = svm._rule(), []
    for batch in gen_batches(rows.shape[0], max(1, SCORES_AT_ONCE // len(svm.intercept_))):
        pairs = np.ascontiguousarray(svm._scores(_safe_indexing(rows, batch)).T)
        parts.append((*rule.verdict(pairs), svm._decisions(pairs)))
    winners, coupled, decisions = zip(*parts, strict=True)
    predictions, values = svm.classes_[np.concatenate(winners)], np.concatenate(decisions)
    return Answers(predictions, values, np.concatenate(coupled) if probabilities else None)
