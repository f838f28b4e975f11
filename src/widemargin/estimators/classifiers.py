"""Support vector classification."""

from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from widemargin import formulations
from widemargin.estimators.base import (
    POSITIVE_OR_INFINITE,
    Gamma,
    KernelChoice,
    Solve,
)
from widemargin.estimators.common import FRACTION
from widemargin.estimators.distributed.dispatch import ScoresOnCluster
from widemargin.estimators.manual import documented
from widemargin.estimators.probability import CalibratedClassifier
from widemargin.runtime.arrays import EPSILON, Floats
from widemargin.training.fit import Model
from widemargin.training.rows import Examples


@documented
class SVC(ScoresOnCluster, CalibratedClassifier):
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
        Whether to calibrate the scores on five folds, for ``predict_proba``. ``predict`` then
        gives the most probable class, and ``decision_function`` remains the raw score.
    random_state : int, RandomState or None, default=None
        Shuffles those folds. None gives the same folds every time.
    <parameters>

    Attributes
    ----------
    classes_, class_weight_ : ndarray of shape (n_classes,)
    probA_, probB_ : ndarray of shape (len(intercept_),), or empty without ``probability``
        Each pair's sigmoid, as in scikit-learn.
    <attributes>

    Examples
    --------
    >>> from widemargin import SVC
    >>> model = SVC(kernel="linear").fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> model.coef_, model.intercept_, model.certificate_.converged
    (array([[1.]]), array([-2.]), True)
    """

    _parameter_constraints: ClassVar = {
        **CalibratedClassifier._parameter_constraints,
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
        device: str = "cpu",
    ) -> None:
        self._keep(locals())

    def _solve(self, solve: Solve, examples: Examples) -> Model:
        return solve(formulations.classification)


@documented
class NuSVC(CalibratedClassifier):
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
    probA_, probB_ : ndarray of shape (len(intercept_),), or empty without ``probability``
        Each pair's sigmoid, as in scikit-learn.
    <attributes>

    Examples
    --------
    >>> from widemargin import NuSVC
    >>> NuSVC(kernel="linear").fit([[0], [1], [3], [4]], [0, 0, 1, 1]).predict([[2.2]])
    array([1])
    """

    _parameter_constraints: ClassVar = {
        **CalibratedClassifier._parameter_constraints,
        "nu": [FRACTION],
    }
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
        device: str = "cpu",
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
