"""What follows from an answer: each row's multiplier, score and slack, and the margin."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from widemargin.explanation.checks.problem import (
    CLASSES,
    FRONTIER,
    MISCLASSIFIED,
    TUBE,
    Answer,
    Problem,
)
from widemargin.explanation.gram import WIDE, dense
from widemargin.runtime.arrays import RESOLUTION, Floats, Indices, Mask
from widemargin.solvers.certificate import ALLOWANCE

AT_BOUND = 1 - 1e-11  # of C: the nu forms' bounds have been through a division


class Figures:
    """Nothing is computed until it is asked for, so a picture can have the multipliers alone."""

    def __init__(self, problem: Problem, answer: Answer, tol: float) -> None:
        self.problem, self.answer, self.tol = problem, answer, tol
        self.task, self.used = problem.task, problem.prices > 0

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

    @cached_property
    def given_up(self) -> Mask:
        """Only the 0/1 loss gives rows up."""
        return np.zeros_like(self.used)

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
    def on_margin(self) -> Indices:
        """The rows whose multipliers their scores leave open."""
        is_on = np.abs(self.shortfalls) <= max(self.rounding, 1e-6)
        return np.flatnonzero((is_on | self.free) & (self.bounds > 0))

    def effects(self, places: Indices) -> Floats:
        """A column for each of these multipliers: its part in sum(y alpha), and in w or the scores.

        Each line is centred and scaled, which keeps the changes that have no effect as they are.
        """
        gram, rows = self.problem.data.gram, self.problem.rows[places]
        is_narrow = gram.is_linear and gram.data.shape[1] < WIDE
        lines = dense(gram.data[rows]).T if is_narrow else gram.between(gram.data, rows, rows)
        spans = np.ptp(lines, axis=1)
        varies = spans > ALLOWANCE * RESOLUTION * np.abs(lines).max(axis=1)
        lines = (lines - lines.mean(axis=1, keepdims=True))[varies] / spans[varies, None]
        return np.asarray(np.vstack([np.ones(len(rows)), lines]) * self.sides[places])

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
