"""Support vector regression."""

from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import Interval

from widemargin import formulations
from widemargin.estimators import validation
from widemargin.estimators.base import (
    POSITIVE_OR_INFINITE,
    Gamma,
    KernelChoice,
    KernelEstimator,
    Solve,
)
from widemargin.estimators.common import FRACTION, POSITIVE, Input
from widemargin.estimators.distributed.dispatch import ScoresOnCluster, by_chunks
from widemargin.estimators.manual import documented
from widemargin.runtime.arrays import Floats
from widemargin.training.fit import Model
from widemargin.training.rows import Examples

LARGE_BUDGET = 1e4  # times the targets' range or the part spent: if idle, it spoils the primal
VAST_BUDGET = 1e8  # times that range: it spoils all


class _Regressor(RegressorMixin, KernelEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelEstimator._parameter_constraints,
        "C": [POSITIVE],
    }
    _remedy = "use a smaller C"

    def fit(self, X: Input, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X. A row of weight k counts as k copies of it."""
        return self._fit(X, y, sample_weight)

    @by_chunks
    def predict(self, X: Input) -> Floats:
        """The value for each row, accurate to float64."""
        return self._scores(X).ravel()

    def _examples(self, y: Any, weights: Floats) -> Examples:
        targets = validation.targets(self, y, len(weights))
        penalties = validation.penalties(weights, float(self.C))
        return Examples(np.zeros(len(weights), np.int16), 1, penalties, targets)


@documented
class SVR(ScoresOnCluster, _Regressor):
    """Support vector regression, with a certificate of optimality.

    Parameters
    ----------
    C : float, default=1.0
        The price of each unit of error beyond ``epsilon``. ``np.inf`` allows none: that is the
        hard tube, and ``fit`` raises ``NotSeparableError`` if there is none.
    epsilon : float, default=0.1
        The half-width of the tube within which errors cost nothing.
    <parameters>

    Attributes
    ----------
    <attributes>

    Examples
    --------
    >>> from widemargin import SVR
    >>> model = SVR(kernel="linear", epsilon=0.5).fit([[0], [1], [2]], [0, 1, 2])
    >>> model.coef_, model.intercept_
    (array([[0.5]]), array([0.5]))
    """

    _parameter_constraints: ClassVar = {
        **_Regressor._parameter_constraints,
        "C": [POSITIVE_OR_INFINITE],
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        device: str = "cpu",
    ) -> None:
        self._keep(locals())

    def _solve(self, solve: Solve, examples: Examples) -> Model:
        return solve(partial(formulations.regression, float(self.epsilon)))


@documented
class NuSVR(_Regressor):
    """Support vector regression whose ``nu`` sets the width of the tube.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        At most this share of the weight is outside the tube. If the tube has any width, at least
        this share is on support vectors.
    C : float, default=1.0
        The price of each unit of error beyond the tube. Positive and finite.
    <parameters>

    Attributes
    ----------
    <attributes>

    Examples
    --------
    >>> from widemargin import NuSVR
    >>> NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [1, 3, 5]).predict([[4]]).round(9)
    array([9.])
    """

    _parameter_constraints: ClassVar = {**_Regressor._parameter_constraints, "nu": [FRACTION]}

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        device: str = "cpu",
    ) -> None:
        self._keep(locals())

    def _solve(self, solve: Solve, examples: Examples) -> Model:
        """Budget that is left idle sits in pairs of variables that cancel, and takes their digits.

        It is idle only if the tube has no width, and that problem can be solved as such.
        """
        _, _, penalties, targets = examples
        assert targets is not None
        budget, reach = self.nu * penalties.sum(), np.ptp(targets[penalties > 0])
        with_tube = partial(formulations.nu_regression, float(self.nu))
        without = partial(formulations.regression, 0.0)
        if budget > VAST_BUDGET * reach:
            model = solve(without)
            return model if _spent(model) <= budget else solve(with_tube)
        model = solve(with_tube)
        is_idle = model.certificate.converged and _spent(model) < budget / 2
        is_large = budget > LARGE_BUDGET * min(reach, _spent(model))
        if is_large and is_idle and _spent(other := solve(without)) <= budget:
            return other
        return model


def _spent(model: Model) -> float:
    return float(np.abs(model.scorer.expansion.coefficients).sum())
