"""The maths of `problem.py`, for the hinge loss and a hard margin. Subclasses vary the loss."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from widemargin.explanation.problem import CLASSES, FRONTIER, MISCLASSIFIED, TUBE, Answer, Problem
from widemargin.kernels.definitions import Kernel
from widemargin.runtime.arrays import RESOLUTION, Floats, Indices, Mask
from widemargin.solvers.certificate import ALLOWANCE

AT_BOUND = 1 - 1e-11  # of C: the nu forms' bounds have been through a division


class Condition(NamedTuple):
    statement: str
    violation: float
    tolerance: float
    place: int | None = None  # of the worst row, among the problem's

    @property
    def holds(self) -> bool:
        return bool(self.violation <= self.tolerance)


class Objective(NamedTuple):
    """A sum, term by term."""

    formulas: list[str]  # each after the first begins with its sign
    terms: list[float]

    @property
    def value(self) -> float:
        return math.fsum(self.terms)


class Check:
    """Nothing is computed until it is asked for, so a picture can have the multipliers alone."""

    def __init__(self, problem: Problem, answer: Answer, tol: float) -> None:
        self.problem, self.answer, self.tol = problem, answer, tol
        self.task, self.used = problem.task, problem.prices > 0
        self.notes: list[str] = []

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

    @cached_property
    def alpha(self) -> Floats:
        y_alpha = self.answer.y_alpha
        return np.abs(y_alpha) if self.task is TUBE else self.sides * y_alpha + 0.0

    @cached_property
    def support(self) -> Indices:
        return self.answer.y_alpha.nonzero()[0]

    @property
    def bounds(self) -> Floats:
        return self.problem.prices

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.bounds).any())

    @property
    def has_bounds(self) -> bool:
        return bool(np.isfinite(self.bounds).all())

    @cached_property
    def bounded(self) -> Mask:
        return (self.bounds > 0) & (self.alpha >= AT_BOUND * self.bounds)

    @cached_property
    def free(self) -> Mask:
        return (self.alpha > 0) & (self.alpha < AT_BOUND * self.bounds)

    @property
    def pinned(self) -> Mask:
        """The rows that their multipliers hold on the margin, each of which implies a b."""
        return self.free

    @cached_property
    def pull(self) -> Floats:
        """sum(y_alpha x), for a linear kernel."""
        return np.asarray(self.answer.y_alpha @ self.problem.points)

    @cached_property
    def _sums(self) -> tuple[Floats, float]:
        """The scores less b, and their rounding."""
        (y_alpha, _, w), problem = self.answer, self.problem
        if w is None:
            rows = problem.rows
            return problem.data.gram.sums(rows, rows[self.support], y_alpha[self.support])
        # Around the origin, a frontier's w is only what is left when its terms cancel.
        sizes = self._pull_sizes if self.task is FRONTIER else np.abs(w)
        return problem.points @ w, RESOLUTION * float((abs(problem.points) @ sizes).max())

    @cached_property
    def _pull_sizes(self) -> Floats:
        return np.asarray(np.abs(self.answer.y_alpha) @ abs(self.problem.points))

    @cached_property
    def scores(self) -> Floats:
        return self._sums[0] + self.answer.b

    @cached_property
    def rounding(self) -> float:
        """What float64 can resolve of a shortfall. A frontier is set farther out, on purpose."""
        largest = np.abs(self.problem.targets[self.used]).max() + abs(self.answer.b)
        allowance = ALLOWANCE**3 if self.task is FRONTIER else ALLOWANCE
        return float(allowance * (self._sums[1] + RESOLUTION * largest))

    @cached_property
    def _scale(self) -> float:
        """Of the scores."""
        if self.task is TUBE:
            return float(np.ptp(self.problem.targets[self.used])) or 1.0
        return abs(self.answer.b) if self.task is FRONTIER else 1.0

    @property
    def asked(self) -> float:
        """Of a shortfall. As in the certificate, `tol` is a share of scores that are below 1."""
        return self.tol * min(self._scale, 1.0)

    @property
    def tolerance(self) -> float:
        return max(self.asked, self.rounding)

    @cached_property
    def sides(self) -> Floats:
        targets, y_alpha = self.problem.targets, self.answer.y_alpha
        if self.task is TUBE:
            return np.copysign(1.0, np.where(y_alpha != 0, y_alpha, targets - self.scores))
        return targets if self.task is CLASSES else np.ones(len(targets))

    @property
    def epsilon(self) -> float:
        return self.problem.epsilon

    @cached_property
    def signed_scores(self) -> Floats:
        if self.task is TUBE:
            return self.problem.targets - self.scores
        return self.sides * self.scores

    @cached_property
    def shortfalls(self) -> Floats:
        return self.sides * (self.problem.targets - self.scores) - self.epsilon

    @cached_property
    def overshoots(self) -> Floats:
        """The shortfalls, but from the nearer wall of a tube, whichever a multiplier names."""
        return np.abs(self.signed_scores) - self.epsilon if self.task is TUBE else self.shortfalls

    @cached_property
    def slacks(self) -> Floats:
        return np.where(self.overshoots > min(self.rounding, self.asked), self.overshoots, 0.0)

    @cached_property
    def roles(self) -> Indices:
        """Positions in `task.roles`. The margin is as thick as the answer is inexact."""
        inexactness = np.abs(self.shortfalls[self.pinned]).max(initial=0)
        band = min(self.tolerance, inexactness + max(self.rounding, 1e-6 * self.tolerance))
        roles = (self.overshoots >= -band).astype(np.intp) + (self.overshoots > band)
        if self.task is CLASSES:
            roles[(self.scores > 0) != (self.sides > 0)] = MISCLASSIFIED
        return roles

    @cached_property
    def squared_norm(self) -> float:
        """Of w. It can be negative, if the kernel has no feature space."""
        w = self.answer.w
        return self.quadratic if w is None else float(w @ w)

    @cached_property
    def quadratic(self) -> float:
        """sum(y_alpha_i y_alpha_j K_ij)."""
        if self.answer.w is None:
            return float(self.answer.y_alpha @ self._sums[0])
        return float(self.pull @ self.pull)

    @property
    def norm(self) -> float:
        return math.sqrt(self.squared_norm) if self.squared_norm >= 0 else math.nan

    @np.errstate(divide="ignore", invalid="ignore")
    def distances(self, scores: Any) -> Any:
        return np.abs(scores) / np.float64(self.norm)

    @property
    def margin_width(self) -> float:
        if self.task is TUBE:
            return 2 * self.epsilon
        return float(self.distances(2.0 if self.task is CLASSES else self.answer.b))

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


def plus(objective: Objective, formula: str, term: Any) -> Objective:
    return Objective([*objective.formulas, formula], [*objective.terms, float(term)])


def worst(statement: str, excesses: Floats, among: Mask | bool, tolerance: float) -> Condition:
    """The condition that none of these rows has an excess."""
    excesses = np.where(among, excesses, 0.0)
    place = int(excesses.argmax())
    if excesses[place] <= 0:
        return Condition(statement, 0.0, tolerance)
    return Condition(statement, float(excesses[place]), tolerance, place)
