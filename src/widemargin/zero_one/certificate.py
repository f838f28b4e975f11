"""What a fit with the 0/1 loss has proved."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Indices
from widemargin.solvers.certificate import Certificate

ROUNDING = 1e-6  # the share of the objective by which a proof's bound may fall short of it


def is_proof(bound: float, objective: float) -> bool:
    return objective - bound <= ROUNDING * objective


class Evidence(NamedTuple):
    """For one pair of classes."""

    objective: float
    bound: float
    violation: float
    floor: float
    given_up: Indices


class ZeroOneCertificate(Certificate):
    """How close a fit with the 0/1 loss is to the optimum.

    Attributes
    ----------
    converged : bool
        Whether the model is proved optimal: every part's ``dual`` is within a millionth of its
        ``primal``.
    primal : float
        The model's objective.
    dual : float
        A lower bound on every model's objective, from branch and bound. It is minus infinity if
        the kernel is not positive semidefinite.
    duality_gap : float
        ``primal - dual``.
    kkt_violation, floor : float
        How far a support vector lies from the margin, and what float64 can resolve of that. A
        violation of zero shows the widest margin for the rows kept, and not that they are the best.
    given_up : ndarray
        The positions in X of the rows that have weight, and ``y f(x) < 1 - 1e-9`` in some part.
    parts : tuple of ZeroOneCertificate
        One for each pair of classes, in the order of ``intercept_``.
    """

    def __init__(self, pairs: list[Evidence]) -> None:
        self._pairs = pairs
        self.converged = all(is_proof(pair.bound, pair.objective) for pair in pairs)
        self.kkt_violation = max(pair.violation for pair in pairs)
        self.floor = max(pair.floor for pair in pairs)
        self.duality_gap = self.primal - self.dual
        self.given_up = np.unique(np.concatenate([pair.given_up for pair in pairs]))

    @property
    def primal(self) -> float:
        return sum(pair.objective for pair in self._pairs)

    @property
    def dual(self) -> float:
        return sum(pair.bound for pair in self._pairs)

    @cached_property
    def parts(self) -> tuple["ZeroOneCertificate", ...]:
        return tuple(ZeroOneCertificate([pair]) for pair in self._pairs)
