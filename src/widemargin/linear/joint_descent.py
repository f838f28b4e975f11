"""Coordinate descent on the dual of `crammer_singer.py`."""

import numpy as np

from widemargin.linear.crammer_singer import JointProblem, project, row_gaps
from widemargin.linear.descent import AHEAD, Descent, Sweep
from widemargin.linear.passes import Storage, add_row, inner, prefetch_row, row_dot
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.runtime.compiler import compiled
from widemargin.runtime.simd import prefetch
from widemargin.solvers.problem import FAR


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
        data = design.storage, design.norms, rows, labels, prices, self._theta, self.beta
        rivals, classes, room, terms = self._rivals, self._classes, self._room, self._dual_terms
        return _sweep(*data, rivals, classes, room, terms, order, first, end, kept, slack)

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
        t, soon = order[place], order[min(place + AHEAD, end - 1)]
        prefetch_row(storage, rows[soon])
        prefetch(betas[soon], 0 * soon)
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
        found = row_gaps(0 * count, price, r, beta)
        gap, violation = gap + found.gap, max(violation, found.violation)
        if found.violation > 0:
            project(trial, 0 * count, price, new)
            dual_terms[0] += new[0] - beta[0]
            for i in range(count):
                if new[i] != beta[i]:
                    add_row(storage, row, new[i] - beta[i], theta[classes[i]])
                    betas[t, classes[i]] = new[i]
    return kept, gap, violation
