"""Crammer and Singer's loss, which trains a score for each class at once.

A row of class y has the residuals r[k] = (k == y) - score[k], and the loss

    price (r[y] - min(r))  =  the largest beta.r  with  sum(beta) = 0  and  beta <= high,

where high is the price for class y and 0 for the others. theta has a row for each class. All else
is as in `problem.py`, with a projection on to that set in place of clipping.
"""

from typing import NamedTuple

import numpy as np

from widemargin.linear.design import Design
from widemargin.linear.driver import Verdict
from widemargin.linear.gaps import Fit, verdict_on
from widemargin.linear.problem import Gaps
from widemargin.runtime.arrays import Floats, Indices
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
    return verdict_on(fit, problem.design.sizes, problem.ridge, False, aim)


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
def row_gaps(label: int, price: float, r: Floats, beta: Floats) -> Gaps:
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
        row = row_gaps(labels[t], prices[t], residuals[t], beta[t])
        loss, gap, violation = loss + row.loss, gap + row.gap, max(violation, row.violation)
    return loss, gap, violation
