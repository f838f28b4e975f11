"""The objectives and conditions of `problem.py`, for the hinge loss and a hard margin."""

import math
from functools import cached_property

import numpy as np

from widemargin.explanation.checks.figures import Figures
from widemargin.explanation.checks.problem import (
    CLASSES,
    FRONTIER,
    Answer,
    Problem,
)
from widemargin.explanation.checks.statements import Condition, Objective, plus, worst
from widemargin.kernels.definitions import Kernel
from widemargin.runtime.arrays import RESOLUTION, Floats
from widemargin.solvers.certificate import ALLOWANCE


class Check(Figures):
    """Subclasses vary the loss."""

    def __init__(self, problem: Problem, answer: Answer, tol: float) -> None:
        super().__init__(problem, answer, tol)
        self.notes: list[str] = []
        self.is_rounded = False  # a student's answer that fails only for that

    @property
    def verdicts(self) -> tuple[str, str]:
        """What it shows if the conditions hold, and if they do not."""
        kernel = self.problem.data.gram.kernel
        if isinstance(kernel, Kernel) and not kernel.is_semidefinite:
            return (
                "A stationary point: every KKT condition holds. This kernel need not have a "
                "feature space, so a better one may exist."
            ), "Not a stationary point"
        return "Optimal: every KKT condition holds.", "Not optimal"

    @property
    def name(self) -> str:
        if self.task is FRONTIER:
            return "frontier"
        hardness = "hard" if self.is_hard else "soft"
        return f"{hardness} margin" if self.task is CLASSES else f"{hardness} tube"

    def loss(self, slacks: Floats) -> Floats:
        """What C multiplies in the primal."""
        return slacks

    def primal(self) -> Objective:
        objective = Objective(["|w|^2 / 2"], [self.squared_norm / 2])
        if not self.is_hard:
            objective = plus(objective, "+ sum(C slack)", self.problem.prices @ self.slacks)
        elif self.slacks[self.used].max() > self.tolerance:
            objective = plus(objective, "+ (infinity, as a row has slack)", math.inf)
        if self.task is FRONTIER:
            objective = plus(objective, "+ nu n b", self.problem.total * self.answer.b)
        return objective

    def dual(self) -> Objective:
        quadratic = f"sum({self.products} K_ij) / 2"
        if self.task is FRONTIER:
            return Objective([f"-{quadratic}"], [-self.quadratic / 2])
        return plus(self._gain(), f"- {quadratic}", -self.quadratic / 2)

    @property
    def products(self) -> str:
        if self.task is CLASSES:
            return "alpha_i alpha_j y_i y_j"
        return f"{self.task.y_alpha}_i {self.task.y_alpha}_j"

    def _gain(self) -> Objective:
        """The dual's linear part."""
        if self.task is CLASSES:
            return Objective(["sum(alpha)"], [float(self.alpha.sum())])
        gain = Objective(["sum(y_alpha y)"], [float(self.answer.y_alpha @ self.problem.targets)])
        return plus(gain, "- epsilon sum(alpha)", -self.epsilon * self.alpha.sum())

    @cached_property
    def conditions(self) -> list[Condition]:
        conditions = [*self.feasibility, *self._stationarity(), *self._slackness()]
        resolution = Condition("float64 resolves the scores", self.rounding, self._scale)
        return [*conditions, resolution] if self.is_swamped else conditions

    @property
    def is_swamped(self) -> bool:
        """By rounding, so that any answer would pass. A frontier's scores can truly be zero."""
        return self.task is not FRONTIER and self.rounding > self._scale

    @property
    def holds(self) -> bool:
        return all(condition.holds for condition in self.conditions)

    @property
    def feasibility(self) -> list[Condition]:
        """The dual's own constraints."""
        return [self._within_bounds(), *self._totals()]

    @property
    def _alpha_tolerance(self) -> float:
        return max(self.tol, RESOLUTION * len(self.support)) * float(np.abs(self.alpha).max())

    def _within_bounds(self) -> Condition:
        statement = "alpha >= 0" if self.is_hard else "0 <= alpha <= C"
        excesses = np.maximum(-self.alpha, self.alpha - self.bounds)
        return worst(statement, excesses, True, self._alpha_tolerance)

    def _totals(self) -> list[Condition]:
        total = "nu n" if self.task is FRONTIER else "0"
        excess = abs(self.answer.y_alpha.sum() - self.problem.total)
        return [Condition(f"sum({self.task.y_alpha}) = {total}", excess, self._alpha_tolerance)]

    def _stationarity(self) -> list[Condition]:
        """With any other kernel, w is that sum by definition."""
        if (w := self.answer.w) is None:
            return []
        rounding = ALLOWANCE * RESOLUTION * self._pull_sizes.max()
        tolerance = max(self.tol * np.abs(w).max(), rounding)
        return [
            Condition(f"w = sum({self.task.y_alpha} x)", np.abs(w - self.pull).max(), tolerance)
        ]

    def _slackness(self) -> list[Condition]:
        clear, on, short = self.task.relations
        shortfalls, idle = self.shortfalls, (self.alpha <= 0) & (self.bounds > 0)
        between = "alpha > 0" if self.is_hard else "0 < alpha < C"
        conditions = [
            worst(f"{clear} where alpha = 0", shortfalls, idle, self.tolerance),
            worst(f"{on} where {between}", np.abs(shortfalls), self.free, self.tolerance),
            worst(f"{short} where alpha = C", -shortfalls, self.bounded, self.tolerance),
        ]
        return conditions[:2] if self.is_hard else conditions
