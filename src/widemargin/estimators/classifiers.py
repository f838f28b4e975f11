"""Support vector classification. More than two classes are trained one against one."""

from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import Hidden, StrOptions
from sklearn.utils.validation import check_is_fitted

from widemargin import formulations
from widemargin.estimators import validation
from widemargin.estimators.base import (
    POSITIVE_OR_INFINITE,
    Gamma,
    KernelChoice,
    KernelEstimator,
    Solve,
)
from widemargin.estimators.common import FRACTION, Input
from widemargin.estimators.manual import documented
from widemargin.runtime.arrays import EPSILON, Floats
from widemargin.runtime.threads import Team
from widemargin.training.fit import Model
from widemargin.training.rows import Examples


class KernelClassifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelEstimator._parameter_constraints,
        "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],  # scikit-learn's default
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    def fit(self, X: Input, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X. A row of weight k counts as k copies of it."""
        if self.probability not in (False, "deprecated"):
            raise ValueError(
                "probability=True is not supported. "
                f"Use CalibratedClassifierCV({type(self).__name__}(), ensemble=False)."
            )
        return self._fit(X, y, sample_weight)

    def decision_function(self, X: Input) -> Floats:
        """Scores, accurate to float64.

        With two classes there is one for each row, and positive favours ``classes_[1]``. With
        more, see ``decision_function_shape``; an "ovo" score favours its pair's first class.
        """
        queries = self._queries(X)
        with Team(self.n_jobs) as team:
            if len(self.classes_) == 2:
                return self._scorer.pair_scores(queries, team).ravel()
            if self.decision_function_shape == "ovo":
                return self._scorer.pair_scores(queries, team)
            return self._scorer.class_scores(queries, team)

    def predict(self, X: Input) -> NDArray[Any]:
        """The class of each row."""
        if self.break_ties and self.decision_function_shape == "ovo":
            check_is_fitted(self)
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        queries = self._queries(X)
        with Team(self.n_jobs) as team:
            if self.break_ties and len(self.classes_) > 2:
                winners = self._scorer.class_scores(queries, team).argmax(axis=1)
            else:
                winners = self._scorer.winners(queries, team)
        labels: NDArray[Any] = self.classes_.take(winners)
        return labels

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


@documented
class SVC(KernelClassifier):
    """Support vector classifier, with a certificate of optimality.

    Parameters
    ----------
    C : float, default=1.0
        The price of each unit of slack. ``np.inf`` allows none: that is the hard margin, and
        ``fit`` raises ``NotSeparableError`` if there is none.
    class_weight : dict or "balanced", default=None
        A multiplier of each class's weights. "balanced" gives every class the same total.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With more than two classes, a column for each class or for each pair.
    break_ties : bool, default=False
        Whether ``predict`` settles tied votes by the "ovr" scores, or takes the first class.
    probability : bool, default=False
        Must be False: this class gives no probabilities.
    random_state : int, RandomState or None, default=None
        Accepted for compatibility. Fitting uses no random numbers.
    <parameters>

    Attributes
    ----------
    classes_, class_weight_ : ndarray of shape (n_classes,)
    <attributes>

    Examples
    --------
    >>> from widemargin import SVC
    >>> model = SVC(kernel="linear").fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> model.coef_, model.intercept_, model.certificate_.converged
    (array([[1.]]), array([-2.]), True)
    """

    _parameter_constraints: ClassVar = {
        **KernelClassifier._parameter_constraints,
        "C": [POSITIVE_OR_INFINITE],
    }
    _remedy = "use a smaller C"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | Literal["deprecated"] = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())

    def _solve(self, solve: Solve, examples: Examples) -> Model:
        return solve(formulations.classification)


@documented
class NuSVC(KernelClassifier):
    """Support vector classifier whose ``nu`` sets the share of support vectors.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        For each pair of classes, at least this share of the weight is on support vectors, and at
        most this share is inside the margin. It can be up to twice the lighter class's share.
    class_weight, decision_function_shape, break_ties, probability, random_state
        As in ``SVC``.
    <parameters>

    Attributes
    ----------
    classes_, class_weight_ : ndarray of shape (n_classes,)
    <attributes>

    Examples
    --------
    >>> from widemargin import NuSVC
    >>> NuSVC(kernel="linear").fit([[0], [1], [3], [4]], [0, 0, 1, 1]).predict([[2.2]])
    array([1])
    """

    _parameter_constraints: ClassVar = {**KernelClassifier._parameter_constraints, "nu": [FRACTION]}
    _remedy = "increase nu"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | Literal["deprecated"] = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())

    def _examples(self, y: Any, weights: Floats) -> Examples:
        # Only the weights' proportions matter, so bring them near 1, exactly.
        examples = self._weighted_classes(y, np.ldexp(weights, -np.frexp(weights.max())[1]), 1.0)
        totals = np.bincount(examples.labels, examples.penalties)
        totals = totals[totals > 0]
        limit = 2 * totals.min() / (totals.min() + totals.max()) if len(totals) > 1 else 0.0
        if self.nu > limit * (1 + len(weights) * EPSILON):
            raise ValueError(
                f"specified nu is infeasible: nu is {self.nu}, and the limit is {limit:.6g}, twice "
                "the lightest class's share of the weight of it and the heaviest."
            )
        return examples

    def _solve(self, solve: Solve, examples: Examples) -> Model:
        return solve(partial(formulations.nu_classification, float(self.nu)))
