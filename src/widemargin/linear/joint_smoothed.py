"""Crammer and Singer's loss, rounded as `newton.py` says. A row's beta is project(trial)."""

import numpy as np

from widemargin.linear.crammer_singer import JointProblem, project
from widemargin.linear.hessian import Step
from widemargin.linear.joint_hessian import JointHessian
from widemargin.linear.problem import Gaps
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.runtime.compiler import compiled
from widemargin.solvers.control import Control


class SmoothedJointLoss:
    def __init__(
        self, problem: JointProblem, ease: Floats, beta: Floats | None, control: Control
    ) -> None:
        self._problem, self._slopes = problem, 1 / ease
        self.beta = np.zeros((len(ease), problem.class_count)) if beta is None else beta.copy()
        self._free = np.zeros(self.beta.shape, np.bool_)
        self._rates, self._room = np.zeros_like(self.beta), np.empty((2, problem.class_count))
        self._hessian = JointHessian(problem, control)
        self.refresh(np.zeros(problem.class_count * problem.design.width))
        self.begin_round(1.0)

    def begin_round(self, cut: float) -> None:
        self._slopes, self._last_beta = self._slopes * cut, self.beta.copy()
        lowest = self._residuals.min(axis=1, keepdims=True)  # a row's level is of no account
        self._trials = self.beta + self._slopes[:, None] * (self._residuals - lowest)
        self.move(0.0)

    def refresh(self, theta: Floats) -> None:
        self._residuals, self.pull = self._problem.residuals(theta), self._problem.pull(self.beta)

    def aim(self, direction: Floats) -> None:
        self._rates = self._problem.scores(direction)

    def bend(self, length: float) -> tuple[float, float]:
        return self._along(length, keep=False)[:2]

    def move(self, length: float) -> int:
        before = self.beta.copy()
        crossed = self._along(length, keep=True)[2]
        self._residuals -= length * self._rates
        self.pull = self.pull + self._problem.pull(self.beta - before)
        return crossed

    def gaps(self) -> Gaps:
        return self._problem.gaps(self._residuals, self.beta)

    def drift(self) -> float:
        return float((np.square(self.beta - self._last_beta).sum(axis=1) / self._slopes).sum()) / 2

    def direction(self, gradient: Floats, accuracy: float) -> Step:
        step, is_exact = self._hessian.solve(self._free, self._slopes, -gradient, accuracy)
        each = step.reshape(self._problem.class_count, -1)
        return (
            each - each.mean(axis=0)
        ).ravel(), is_exact  # what all classes share changes no loss

    def _along(self, length: float, keep: bool) -> tuple[float, float, int]:
        state = self._slopes, self._trials, self.beta, self._free, self._rates, self._room
        return _along(self._problem.labels, self._problem.prices, *state, length, keep)


@compiled
def _along(
    labels: Indices,
    prices: Floats,
    slopes: Floats,
    trials: Floats,
    betas: Floats,
    free: Mask,
    rates: Floats,
    room: Floats,
    length: float,
    keep: bool,
) -> tuple[float, float, int]:
    """The results of `bend` and `move`. It moves only if told to `keep` the new point."""
    trial, new = room[0], room[1]
    growth, curvature, crossed = 0.0, 0.0, 0
    for t in range(len(labels)):
        rate, beta, mean = rates[t], betas[t], 0.0
        for k in range(len(trial)):
            trial[k] = trials[t, k] - length * slopes[t] * rate[k]
        count = project(trial, labels[t], prices[t], new)
        for k in range(len(trial)):
            is_free = new[k] < (prices[t] if k == labels[t] else 0.0)
            growth += (beta[k] - new[k]) * rate[k]
            mean += rate[k] * is_free / count
            crossed += is_free != free[t, k]
            if keep:
                trials[t, k], beta[k], free[t, k] = trial[k], new[k], is_free
        for k in range(len(trial) if count > 1 else 0):
            if new[k] < (prices[t] if k == labels[t] else 0.0):
                curvature += slopes[t] * (rate[k] - mean) ** 2
    return growth, curvature, crossed
