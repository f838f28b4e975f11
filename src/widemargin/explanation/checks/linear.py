"""The check for LinearSVC and LinearSVR, whose `tol` bounds the relative duality gap.

Any alpha within its bounds gives a true lower bound. With theta = (w, b / s) for an intercept that
is penalised as a feature of value s, and pull = sum(y_alpha (x, s)), the gap is

    sum(loss - alpha shortfall + alpha^2 / 4C)  +  |theta - pull|^2 / 2,

where the hinge has no alpha^2, and for the l1 penalty the last term is sum|theta| - theta.pull.
"""

from functools import cached_property
from typing import Any

import numpy as np

from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import Answer, Problem
from widemargin.explanation.checks.statements import Condition, Objective, plus, worst
from widemargin.runtime.arrays import Floats, Mask
from widemargin.training import linear


class LinearCheck(Check):
    is_hard = False

    def __init__(
        self, problem: Problem, answer: Answer, tol: float, objective: linear.Objective
    ) -> None:
        super().__init__(problem, answer, tol)
        self._squared, self._l1, scaling, penalised = objective
        self._scaling = scaling if penalised else 0.0
        self._is_free = bool(scaling) and not penalised
        self.notes.append(
            "The model keeps no multipliers: these are the optimum's. The violations of the last "
            "two conditions are their shares of the duality gap, over the primal."
        )
        if self._scaling:
            self.notes.append(
                f"b is penalised as the weight of a further feature, of value {scaling:g}. "
                "In the objectives and conditions, w and x include it."
            )

    @property
    def name(self) -> str:
        return super().name + ", squared slack" * self._squared + ", l1 penalty" * self._l1

    @property
    def bounds(self) -> Floats:
        return np.where(self.used, np.inf, 0.0) if self._squared else self.problem.prices

    @property
    def pinned(self) -> Mask:
        return self.free & (not self._squared)

    def loss(self, slacks: Floats) -> Floats:
        return slacks**2 if self._squared else slacks

    @cached_property
    def _theta(self) -> Floats:
        assert self.answer.w is not None
        return np.append(self.answer.w, self.answer.b / self._scaling if self._scaling else 0.0)

    @cached_property
    def _whole_pull(self) -> Floats:
        return np.append(self.pull, self._scaling * self.answer.y_alpha.sum())

    @cached_property
    def _losses(self) -> Floats:
        return self.problem.prices * self.loss(self.slacks)

    @cached_property
    def _softenings(self) -> Floats:
        return self._squared * self.alpha**2 / 4 / np.where(self.used, self.problem.prices, 1.0)

    def primal(self) -> Objective:
        penalty = Objective(["|w|^2 / 2"], [float(self._theta @ self._theta) / 2])
        if self._l1:
            penalty = Objective(["sum|w|"], [float(np.abs(self._theta).sum())])
        return plus(penalty, f"+ sum(C slack{'^2' * self._squared})", self._losses.sum())

    def dual(self) -> Objective:
        objective, pull = self._gain(), self._whole_pull
        if self._squared:
            objective = plus(objective, "- sum(alpha^2 / 4C)", -self._softenings.sum())
        if self._l1:
            return objective
        return plus(objective, f"- |sum({self.task.y_alpha} x)|^2 / 2", -(pull @ pull) / 2)

    def _within_bounds(self) -> Condition:
        condition = super()._within_bounds()
        return condition._replace(statement="alpha >= 0") if self._squared else condition

    def _totals(self) -> list[Condition]:
        conditions = super()._totals() if self._is_free else []
        if self._l1:
            statement, pulls = f"|sum({self.task.y_alpha} x)| <= 1", np.abs(self._whole_pull)
            conditions.append(worst(statement, pulls - 1, True, self.tol)._replace(place=None))
        return conditions

    def _stationarity(self) -> list[Condition]:
        theta, pull, pulled = self._theta, self._whole_pull, f"sum({self.task.y_alpha} x)"
        if self._l1:
            gap = np.abs(theta).sum() - theta @ pull
            return [self._share(f"{pulled} = sign(w) where w != 0", gap)]
        return [self._share(f"w = {pulled}", (theta - pull) @ (theta - pull) / 2)]

    def _slackness(self) -> list[Condition]:
        gaps = self._losses - self.alpha * self.shortfalls + self._softenings
        statement = f"alpha = C where slack > 0, and 0 {self.task.roles[0]}"
        share = self._share("alpha = 2 C slack" if self._squared else statement, gaps.sum())
        return [share._replace(place=int(gaps.argmax()))]

    def _share(self, statement: str, gap: Any) -> Condition:
        primal = self.primal().value or 1.0
        rounding = self.rounding * np.abs(self.alpha).sum() / primal
        return Condition(statement, max(float(gap), 0.0) / primal, max(self.tol, rounding))
