"""Crammer and Singer's loss, which trains a score for each class at once.

A row of class y has the residuals r[k] = (k == y) - score[k], and the loss

    price (r[y] - min(r))  =  the largest beta.r  with  sum(beta) = 0  and  beta <= high,

where high is the price for class y and 0 for the others. theta has a row for each class. All else
is as in `problem.py`, with a projection on to that set in place of clipping.
"""

from typing import NamedTuple

import numpy as np

from widemargin.linear.descent import Descent, Sweep
from widemargin.linear.design import Design
from widemargin.linear.driver import Verdict
from widemargin.linear.gaps import Fit, verdict_on
from widemargin.linear.passes import Storage, add_row, inner, row_dot
from widemargin.linear.problem import Gaps
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.runtime.compiler import compiled, helper
from widemargin.solvers.problem import FAR


class JointProblem(NamedTuple):
    design: Design
    rows: Indices
    labels: Indices
    prices: Floats
    class_count: int
    ridge: Floats  # for one class

    def scores(self, theta: Floats) -> Floats:
        """[row, class]."""
        each = theta.reshape(self.class_count, -1)
        return np.column_stack([self.design.scores(self.rows, line) for line in each])

    def residuals(self, theta: Floats) -> Floats:
        residuals = -self.scores(theta)
        residuals[np.arange(len(self.rows)), self.labels] += 1
        return residuals

    def pull(self, beta: Floats) -> Floats:
        return np.concatenate([self.design.sums(self.rows, line.copy()) for line in beta.T])

    def gaps(self, residuals: Floats, beta: Floats) -> Gaps:
        return Gaps(*_total_gaps(self.labels, self.prices, residuals, beta))


def judge(problem: JointProblem, aim: float, theta: Floats, beta: Floats) -> Verdict:
    residuals, own = problem.residuals(theta), (np.arange(len(beta)), problem.labels)
    loss, gap, _ = problem.gaps(residuals, beta)
    own_residuals, residuals[own] = residuals[own], np.inf
    corners = own_residuals - residuals.min(axis=1)
    theta, pull = (flat.reshape(problem.class_count, -1) for flat in (theta, problem.pull(beta)))
    fit = Fit(
        theta - theta.mean(axis=0), beta.copy(), pull, loss, gap, corners, problem.prices, 1.0
    )
    return verdict_on(fit, problem.design, problem.ridge, False, aim)


@helper
def project(trial: Floats, label: int, price: float, beta: Floats) -> int:
    """The nearest beta to `trial`: min(trial - level, high). Returns how many are below high."""
    free, level = len(trial) + 1, FAR
    while True:  # the level only falls, so classes only reach their bounds
        count, total, bounded = 0, 0.0, 0.0
        for k in range(len(trial)):
            high = price if k == label else 0.0
            if trial[k] - high < level:
                count, total = count + 1, total + trial[k]
            else:
                bounded += high
        if count >= free or count == 0:
            break
        free, last_level, level = count, level, (total + bounded) / count
        if count == 1:  # as the only free class balances the others, no rounding need enter
            for k in range(len(trial)):
                high = price if k == label else 0.0
                beta[k] = -bounded if trial[k] - high < last_level else high
            return count
    for k in range(len(trial)):
        beta[k] = min(trial[k] - level, price if k == label else 0.0)
    return free


@helper
def _row_gaps(label: int, price: float, r: Floats, beta: Floats) -> Gaps:
    least, gap, violation = FAR, 0.0, 0.0
    for k in range(len(r)):
        least = min(least, r[k])
    for k in range(len(r)):
        room = (price if k == label else 0.0) - beta[k]
        if room > 0:
            gap, violation = gap + room * (r[k] - least), max(violation, r[k] - least)
    return Gaps(price * (r[label] - least), gap, violation)


@compiled
def _total_gaps(
    labels: Indices, prices: Floats, residuals: Floats, beta: Floats
) -> tuple[float, float, float]:
    loss = gap = violation = 0.0
    for t in range(len(labels)):
        row = _row_gaps(labels[t], prices[t], residuals[t], beta[t])
        loss, gap, violation = loss + row.loss, gap + row.gap, max(violation, row.violation)
    return loss, gap, violation


class JointDescent(Descent):
    """Each visit gives one row its best beta, among the classes that are still its rivals."""

    def __init__(self, problem: JointProblem, beta: Floats | None, budget: float) -> None:
        """It begins at `beta`, if that suits the problem."""
        design, count, classes = problem.design, len(problem.rows), problem.class_count
        self._problem, self._rivals = problem, np.ones((count, classes), np.bool_)
        super().__init__(design, count, visit_cost(problem), budget, pointwise=False)
        self.theta, self.beta = np.zeros(classes * design.width), np.zeros((count, classes))
        own = np.arange(count), problem.labels
        if (
            beta is not None
            and beta.shape == self.beta.shape
            and (beta[own] == beta.max(axis=1)).all()
        ):
            self.beta = beta * (problem.prices / np.maximum(beta[own], problem.prices))[:, None]
            self.theta = problem.pull(self.beta)
        self._theta, self._ties = self.theta.reshape(classes, -1), np.zeros(classes)
        self._classes = np.empty(classes, np.intp)
        self._room, self._dual_terms = np.empty((4, classes)), self.beta[own].sum(keepdims=True)

    def resume(self) -> None:
        super().resume()
        self._rivals.fill(True)

    def _after_sweep(self) -> None:
        if not self._problem.ridge[-1]:  # as in `row_descent.py`
            intercepts = self._theta[:, -1].copy()
            self._theta[:, -1] += intercepts - self._ties
            self._ties = intercepts

    def _sweep(self, order: Indices, first: int, end: int, kept: int, slack: float) -> Sweep:
        design, rows, labels, prices, _, _ = self._problem
        data = design.storage, design.norms, rows, labels, prices
        state = self._theta, self.beta, self._rivals, self._classes, self._room, self._dual_terms
        return _sweep(*data, *state, order, first, end, kept, slack)

    def _objective(self) -> float:
        return float(self._dual_terms[0]) - inner(self.theta, self.theta) / 2


def visit_cost(problem: JointProblem) -> float:
    return (4 + problem.class_count / 4) * problem.design.row_cost + 60 * problem.class_count


@compiled
def _sweep(
    storage: Storage,
    norms: Floats,
    rows: Indices,
    labels: Indices,
    prices: Floats,
    theta: Floats,
    betas: Floats,
    rivals: Mask,
    classes: Indices,
    room: Floats,
    dual_terms: Floats,
    order: Indices,
    first: int,
    end: int,
    kept: int,
    slack: float,
) -> Sweep:
    gap = violation = 0.0
    for place in range(first, end):
        t = order[place]
        row, price, is_rival, count = rows[t], prices[t], rivals[t], 1
        classes[0] = labels[t]  # the row's own class, and then its rivals
        for k in range(len(is_rival)):
            if is_rival[k] and k != labels[t]:
                classes[count], count = k, count + 1
        r, beta, trial, new = room[0, :count], room[1, :count], room[2, :count], room[3, :count]
        highest, near = -FAR, 0
        for i in range(count):
            r[i], beta[i] = (
                (i == 0) - row_dot(storage, row, theta[classes[i]]),
                betas[t, classes[i]],
            )
            if beta[i] < (price if i == 0 else 0.0):
                highest = max(highest, r[i])
        for i in range(count):
            trial[i] = beta[i] + (r[i] - highest) / (norms[row] + 1e-200)
            is_rival[classes[i]] = r[i] <= highest + slack
            near += is_rival[classes[i]]
        if near < 2:
            continue
        order[place], order[kept], kept = order[kept], t, kept + 1
        found = _row_gaps(0 * count, price, r, beta)
        gap, violation = gap + found.gap, max(violation, found.violation)
        if found.violation > 0:
            project(trial, 0 * count, price, new)
            dual_terms[0] += new[0] - beta[0]
            for i in range(count):
                if new[i] != beta[i]:
                    add_row(storage, row, new[i] - beta[i], theta[classes[i]])
                    betas[t, classes[i]] = new[i]
    return kept, gap, violation
