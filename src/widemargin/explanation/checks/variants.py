"""Checks for the kernel SVMs whose problem depends on its own answer."""

from functools import cached_property

import numpy as np

from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import Answer, Problem
from widemargin.explanation.checks.statements import Condition, Objective, plus
from widemargin.runtime.arrays import Floats, Mask
from widemargin.solvers.subsets.margin import SLACK


class ZeroOneCheck(Check):
    """The 0/1 loss: a hard margin for the rows kept, and a price for each of the others."""

    name = "0/1 loss"
    verdicts = (
        "The widest margin for the rows kept: every KKT condition holds. Whether they are the "
        "best rows to keep is for the model's certificate_ to say.",
        "Not the widest margin for the rows kept",
    )
    is_hard = True

    def __init__(self, problem: Problem, answer: Answer, tol: float, grace: float = SLACK) -> None:
        """A row is kept if its shortfall is within `grace`."""
        super().__init__(problem, answer, tol)
        self._grace = grace

    @cached_property
    def given_up(self) -> Mask:
        return self.used & (self.shortfalls > self._grace)

    @cached_property
    def bounds(self) -> Floats:
        return np.where(self.used & ~self.given_up, np.inf, 0.0)

    def loss(self, slacks: Floats) -> Floats:
        return (slacks > self._grace).astype(np.float64)

    def primal(self) -> Objective:
        return self._with_prices(Objective(["|w|^2 / 2"], [self.squared_norm / 2]))

    def dual(self) -> Objective:
        return self._with_prices(super().dual())

    def _with_prices(self, objective: Objective) -> Objective:
        return plus(objective, "+ C count(y f < 1)", self.problem.prices @ self.given_up)

    def _within_bounds(self) -> Condition:
        return super()._within_bounds()._replace(statement="alpha >= 0, and 0 on rows given up")

    def _slackness(self) -> list[Condition]:
        kept, supporting = super()._slackness()
        return [kept._replace(statement="y f >= 1 on the rows kept"), supporting]


class NuTubeCheck(Check):
    """The multipliers have a budget of nu sum(C), which is also the primal's price for epsilon."""

    def __init__(self, problem: Problem, answer: Answer, tol: float, nu: float) -> None:
        super().__init__(problem, answer, tol)
        self._budget = nu * float(problem.prices.sum())

    @cached_property
    def epsilon(self) -> float:
        """The model does not publish it. This is the middle of what its multipliers allow."""
        if self.alpha.sum() < self._budget * (1 - 1e-9):
            return 0.0
        reaches = self.sides * self.signed_scores
        least = reaches[self.used & ~self.bounded].max(initial=0)
        return max(float(least + reaches[self.support].min()) / 2, 0.0)

    def primal(self) -> Objective:
        return plus(super().primal(), "+ nu sum(C) epsilon", self._budget * self.epsilon)

    def _gain(self) -> Objective:
        formulas, terms = super()._gain()
        return Objective(formulas[:1], terms[:1])

    def _totals(self) -> list[Condition]:
        excess = max(float(self.alpha.sum()) - self._budget, 0.0)
        budget = Condition("sum(alpha) <= nu sum(C)", excess, self._alpha_tolerance)
        return [*super()._totals(), budget]
