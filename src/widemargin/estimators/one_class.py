"""Novelty detection."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from widemargin import formulations
from widemargin.estimators.base import Gamma, KernelChoice, KernelEstimator, Solve
from widemargin.estimators.common import FRACTION, Input
from widemargin.estimators.distributed.dispatch import by_chunks
from widemargin.estimators.manual import documented
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.threads import Team
from widemargin.training.fit import Model
from widemargin.training.rows import Examples


@documented
class OneClassSVM(OutlierMixin, KernelEstimator):  # type: ignore[misc]
    """A frontier around the training rows, with a certificate of optimality.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        At most this share of the weight is outside the frontier, and at least this share is on
        support vectors.
    <parameters>

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        ``score_samples - decision_function``. It leaves the rows on the frontier just inside.
    <attributes>

    Examples
    --------
    >>> from widemargin import OneClassSVM
    >>> OneClassSVM(nu=0.1).fit([[0], [1], [2]]).predict([[0], [2], [9]])
    array([ 1,  1, -1])
    """

    _parameter_constraints: ClassVar = {**KernelEstimator._parameter_constraints, "nu": [FRACTION]}
    _is_balanced = False
    _takes_dask = True
    _remedy = "use smaller weights"

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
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

    def fit(self, X: Input, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X. A row of weight k counts as k copies of it. y is ignored."""
        self._fit(X, None, sample_weight)
        self.offset_ = -self.intercept_
        return self

    @by_chunks
    def decision_function(self, X: Input) -> Floats:
        """Scores, accurate to float64. An inlier's is at least zero."""
        return self._scores(X).ravel()

    def score_samples(self, X: Input) -> Floats:
        """The scores without their offset."""
        scores: Floats = self.decision_function(X) + self.offset_
        return scores

    @by_chunks
    def predict(self, X: Input) -> Indices:
        """1 for an inlier and -1 for an outlier."""
        queries = self._queries(X)
        with Team(self.n_jobs, self.device) as team:
            return 2 * self._scorer.winners(queries, team) - 1

    def _examples(self, y: Any, weights: Floats) -> Examples:
        return Examples(np.zeros(len(weights), np.int16), 1, weights)

    def _solve(self, solve: Solve, examples: Examples) -> Model:
        return solve(partial(formulations.one_class, float(self.nu)))
