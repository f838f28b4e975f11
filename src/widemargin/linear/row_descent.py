"""Coordinate descent on the dual of `problem.py`: each visit gives one row its best beta.

theta is kept equal to the pull. An intercept with no ridge is instead tied to its last value, which
moves after each sweep by what the pull misses of its total.
"""

import numpy as np

from widemargin.linear.descent import AHEAD, Descent, Sweep
from widemargin.linear.passes import Storage, add_row, inner, prefetch_row, row_dot
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, TARGET, LinearProblem, row_gaps
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled
from widemargin.runtime.simd import prefetch


def visit_cost(problem: LinearProblem) -> float:
    return 2 * problem.design.row_cost + 200


class RowDescent(Descent):
    def __init__(
        self,
        problem: LinearProblem,
        theta: Floats | None,
        beta: Floats | None,
        budget: float,
        pointwise: bool,
    ) -> None:
        super().__init__(problem.design, len(problem.rows), visit_cost(problem), budget, pointwise)
        self._problem, self._free = problem, (problem.ridge == 0).nonzero()[0]
        self.theta, self.beta = np.zeros(problem.design.width), np.zeros(len(problem.rows))
        self._ties = np.zeros(len(self._free))  # the last intercepts
        self._dual_terms = np.zeros(1)  # sum(beta target - softness beta^2 / 2)
        if theta is not None and beta is not None:
            self.theta, self.beta = problem.design.sums(problem.rows, beta), beta.copy()
            self._ties = theta[self._free]
            losses = problem.losses
            self._dual_terms[0] = inner(beta, losses[TARGET] - losses[SOFTNESS] * beta / 2)
        self.theta[self._free] += self._ties - problem.totals[self._free]

    def _after_sweep(self) -> None:
        if len(self._free):
            intercepts = self.theta[self._free]
            self.theta[self._free] += intercepts - self._ties
            self._ties = intercepts

    def _sweep(self, order: Indices, first: int, end: int, kept: int, slack: float) -> Sweep:
        design, rows, losses, _, _ = self._problem
        data = design.storage, design.norms, rows, losses
        return _sweep(
            *data, self.theta, self.beta, self._dual_terms, order, first, end, kept, slack
        )

    def _objective(self) -> float:
        w = self.theta[: len(self.theta) - len(self._free)]
        return float(self._dual_terms[0]) - inner(w, w) / 2


@compiled
def _sweep(
    storage: Storage,
    norms: Floats,
    rows: Indices,
    losses: Floats,
    theta: Floats,
    beta: Floats,
    dual_terms: Floats,
    order: Indices,
    first: int,
    end: int,
    kept: int,
    slack: float,
) -> Sweep:
    gap = violation = 0.0
    for k in range(first, end):
        t, soon = order[k], order[min(k + AHEAD, end - 1)]
        prefetch_row(storage, rows[soon])
        for field in range(len(losses)):
            prefetch(losses[field], soon)
        prefetch(beta, soon)
        prefetch(norms, rows[soon])
        low, high, softness, old = losses[LOW, t], losses[HIGH, t], losses[SOFTNESS, t], beta[t]
        r = losses[TARGET, t] - row_dot(storage, rows[t], theta)
        if (old == low and r < -slack) or (old == high and r > slack):
            continue
        order[k], order[kept], kept = order[kept], t, kept + 1
        row = row_gaps(r, old, low, high, softness)
        gap, violation = gap + row.gap, max(violation, row.violation)
        new = min(max(old + (r - softness * old) / (norms[rows[t]] + softness + 1e-300), low), high)
        if new != old:
            beta[t] = new
            add_row(storage, rows[t], new - old, theta)
            dual_terms[0] += (new - old) * (losses[TARGET, t] - softness * (new + old) / 2)
    return kept, gap, violation
