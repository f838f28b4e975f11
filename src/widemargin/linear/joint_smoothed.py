"""Crammer and Singer's loss, rounded as `newton.py` says. A row's beta is project(trial).

With the set S of its classes below their bounds, a row adds to the Hessian

    slope / |S|  sum over the pairs k, l in S of  (e[k] - e[l]) (e[k] - e[l])'  (x)  x x'.
"""

from itertools import combinations

import numpy as np

from widemargin.linear.crammer_singer import JointProblem, project
from widemargin.linear.hessian import (
    MENDING,
    MOST_ITERATIONS,
    WIDEST,
    Hessian,
    conjugate_gradients,
    propped,
)
from widemargin.linear.problem import Gaps
from widemargin.linear.symmetric import Factor, zero_lines
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.runtime.compiler import compiled
from widemargin.solvers.control import Control

MOST_FACTORED = 2e7  # entries in all the classes' matrices


class SmoothedJointLoss:
    def __init__(
        self, problem: JointProblem, ease: Floats, beta: Floats | None, control: Control
    ) -> None:
        self._problem, self._control, self._slopes = problem, control, 1 / ease
        self._ridge = np.tile(problem.ridge, problem.class_count)
        self.beta = np.zeros((len(ease), problem.class_count)) if beta is None else beta.copy()
        self._free = np.zeros(self.beta.shape, np.bool_)
        self._rates, self._room = np.zeros_like(self.beta), np.empty((2, problem.class_count))
        self._hessians = [Hessian(problem.design, problem.rows, problem.ridge) for _ in self.beta.T]
        self.refresh(np.zeros(len(self._ridge)))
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

    def direction(self, gradient: Floats, accuracy: float) -> Floats:
        counts = self._free.sum(axis=1)
        curved = (counts > 1).nonzero()[0]
        free, shares = (
            np.ascontiguousarray(self._free[curved].T),
            self._slopes[curved] / counts[curved],
        )
        whole = (
            self._factor(self._problem.rows[curved], free, shares)
            if len(gradient) <= WIDEST
            else None
        )
        if whole and whole.is_exact:
            step = whole.solve(-gradient)
        else:
            step = self._iterate(curved, free, shares, whole, -gradient, accuracy)
        step = step.reshape(len(free), -1)
        return (step - step.mean(axis=0)).ravel()  # what all classes share changes no loss

    def _along(self, length: float, keep: bool) -> tuple[float, float, int]:
        state = self._slopes, self._trials, self.beta, self._free, self._rates, self._room
        return _along(self._problem.labels, self._problem.prices, *state, length, keep)

    def _factor(self, rows: Indices, free: Mask, shares: Floats) -> Factor:
        design, size = self._problem.design, len(self._ridge)
        matrix, width = zero_lines(1, size, size)[0], design.width
        blocks = [slice(first, first + width) for first in range(0, size, width)]
        for (one, in_one), (other, in_other) in combinations(zip(blocks, free, strict=True), 2):
            if len(both := (in_one & in_other).nonzero()[0]):
                upper = np.triu(design.gram(rows[both], shares[both])[:width, :width])
                matrix[one, one] += upper
                matrix[other, other] += upper
                matrix[one, other] = -upper - np.triu(upper, 1).T
        return Factor(matrix, self._propped(matrix.diagonal()[:size]))

    def _iterate(
        self,
        curved: Indices,
        free: Mask,
        shares: Floats,
        whole: Factor | None,
        vector: Floats,
        accuracy: float,
    ) -> Floats:
        """Conjugate gradients, preconditioned by each class's own block, or by its diagonal."""
        design, rows, classes = self._problem.design, self._problem.rows[curved], len(free)
        members, slopes = [line.nonzero()[0] for line in free], self._slopes[curved]
        own = np.zeros((classes, len(self._slopes)))
        own[:, curved] = free * (slopes - shares)
        diagonal = np.concatenate([design.squares(rows, line[curved])[1] for line in own])
        ridge = self._propped(diagonal)

        def multiply(v: Floats) -> Floats:
            rates, totals = [], np.zeros(len(rows))
            for some, line in zip(members, v.reshape(classes, -1), strict=True):
                rates.append(design.scores(rows[some], line))
                totals[some] += rates[-1]
            totals *= shares
            each = zip(members, rates, strict=True)
            sums = [
                design.sums(rows[some], slopes[some] * rate - totals[some]) for some, rate in each
            ]
            return ridge * v + np.concatenate(sums)

        if whole:
            return conjugate_gradients(multiply, whole.solve, vector, 1e-4, MENDING, self._control)[
                0
            ]
        factors = []
        if classes * design.width**2 <= MOST_FACTORED:
            typical = float(self._slopes.mean())
            factors = [
                hessian.factor(line, typical)
                for hessian, line in zip(self._hessians, own, strict=True)
            ]

        def precondition(v: Floats) -> Floats:
            if not factors:
                return v / (ridge + diagonal)
            lines = zip(factors, v.reshape(classes, -1), strict=True)
            return np.concatenate([factor.solve(line) for factor, line in lines])

        return conjugate_gradients(
            multiply, precondition, vector, accuracy, MOST_ITERATIONS, self._control
        )[0]

    def _propped(self, diagonal: Floats) -> Floats:
        of_one_row = self._slopes.mean() * np.tile(
            self._problem.design.sizes[1], self.beta.shape[1]
        )
        # Intercepts with no ridge can all move together at no cost, which would be singular.
        return propped(self._ridge, diagonal, of_one_row) + 1e-8 * of_one_row * (self._ridge == 0)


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
