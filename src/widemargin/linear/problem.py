"""The linear problem, in the primal.

    minimise  sum(ridge theta^2) / 2 + totals.theta + sum(loss(target - x.theta))

theta is w and then the intercepts; its ridge is 1, or 0 where it has no penalty. Every loss is

    loss(r) = the largest  beta r - softness beta^2 / 2  with  low <= beta <= high.

With no softness that is a hinge, whose slope is the bound. With softness 1 / 2C and no bound it is
C times a hinge's square. The best beta is the row's dual coefficient. For any beta within its
bounds, with the pull X'beta, the duality gap is

    sum(loss(r) - (beta r - softness beta^2 / 2))  +  |theta - pull|^2 / 2,

so long as the pull equals the totals where there is no ridge. With no softness, the dual is the
program of `solvers/problem.py`.
"""

from typing import NamedTuple

import numpy as np

from widemargin.linear.design import Design
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, inlined, larger, reduction
from widemargin.solvers.problem import FAR

TARGET, LOW, HIGH, SOFTNESS = range(4)


class LinearProblem(NamedTuple):
    design: Design
    rows: Indices  # each loss's row of the design
    losses: Floats  # a column for each, with the rows named above
    ridge: Floats
    totals: Floats


class Gaps(NamedTuple):
    loss: float
    gap: float  # the first sum of the duality gap
    violation: float  # the farthest that a residual is from suiting its beta


def hinges(targets: Floats, below: Floats, above: Floats, squared: bool) -> Floats:
    """Losses with these prices for a residual below and above zero. One of the two may be 0."""
    losses = np.zeros((4, len(targets)))
    losses[TARGET] = targets
    if squared:
        losses[LOW], losses[HIGH] = -FAR * (below > 0), FAR * (above > 0)
        losses[SOFTNESS] = 0.5 / np.maximum(np.maximum(below, above), 1e-200)
    else:
        losses[LOW], losses[HIGH] = -below, above
    return losses


@inlined
def clipped(value: float, low: float, high: float) -> float:
    return -larger(-larger(value, low), -high)  # type: ignore[no-any-return]


@inlined
def row_gaps(r: float, beta: float, low: float, high: float, softness: float) -> Gaps:
    best = clipped(r / (softness + 1 / FAR), low, high)
    excess = r - softness * beta
    violation = abs(excess) if (beta < high if excess > 0 else beta > low) else 0.0
    gap = (best - beta) * (r - softness * (best + beta) / 2)
    return Gaps(best * (r - softness * best / 2), gap, violation)


@compiled
def total_gaps(losses: Floats, residuals: Floats, beta: Floats) -> tuple[float, float, float]:
    """The fields of `Gaps`, over all the rows."""
    return _total_gaps(losses, residuals, beta)


@reduction
def _total_gaps(losses: Floats, residuals: Floats, beta: Floats) -> tuple[float, float, float]:
    low, high, softness = losses[LOW], losses[HIGH], losses[SOFTNESS]
    loss = gap = violation = 0.0
    for t in range(len(beta)):
        row = row_gaps(residuals[t], beta[t], low[t], high[t], softness[t])
        loss, gap, violation = loss + row.loss, gap + row.gap, larger(violation, row.violation)
    return loss, gap, violation
