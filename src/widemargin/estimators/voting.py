"""What the kernel classifiers share. More than two classes are trained one against one."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators import validation
from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.common import Input
from widemargin.estimators.distributed.dispatch import by_chunks
from widemargin.prediction import votes
from widemargin.prediction.rules import Rule
from widemargin.runtime.arrays import Floats
from widemargin.runtime.threads import Team
from widemargin.training.rows import Examples


class KernelClassifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelEstimator._parameter_constraints,
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    def fit(self, X: Input, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X. A row of weight k counts as k copies of it."""
        return self._fit(X, y, sample_weight)

    @by_chunks
    def decision_function(self, X: Input) -> Floats:
        """Scores, accurate to float64.

        With two classes there is one for each row, and positive favours ``classes_[1]``. With
        more, see ``decision_function_shape``; an "ovo" score favours its pair's first class.
        """
        queries = self._queries(X)
        with Team(self.n_jobs, self.device) as team:
            return self._scorer.map(self._decisions, queries, team)

    @by_chunks
    def predict(self, X: Input) -> NDArray[Any]:
        """The class of each row."""
        if self.break_ties and self.decision_function_shape == "ovo":
            check_is_fitted(self)
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        queries = self._queries(X)
        with Team(self.n_jobs, self.device) as team:
            winners = self._scorer.winners(queries, team, self._rule())
        labels: NDArray[Any] = self.classes_.take(winners)
        return labels

    def _decisions(self, scores: Floats) -> Floats:
        return votes.decisions(scores, len(self.classes_), self.decision_function_shape)

    def _rule(self) -> Rule:
        return Rule(len(self.classes_), break_ties=bool(self.break_ties))

    def _examples(self, y: Any, weights: Floats) -> Examples:
        examples = self._weighted_classes(y, weights, float(self.C))
        if np.count_nonzero(np.bincount(examples.labels, examples.penalties)) < 2:
            raise ValueError(
                "Invalid input - all samples with positive weights belong to the same class. "
                "A row's weight is the product of C, sample_weight and class_weight."
            )
        return examples

    def _weighted_classes(self, y: Any, weights: Floats, C: float) -> Examples:
        self.classes_, labels = validation.class_labels(self, y, len(weights))
        validation.check_room_for_pairs(len(weights), len(self.classes_))
        self.class_weight_ = validation.class_weights(
            self.class_weight, self.classes_, labels, weights
        )
        penalties = validation.penalties(weights, C, self.class_weight_.take(labels))
        return Examples(labels, len(self.classes_), penalties)
