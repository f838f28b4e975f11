"""Local search: give up a support vector, or take back a row, and fit the margin again.

A row that is taken back may cost more than it saves. Then the support vectors that most stand
in its way are given up, one at a time. A move may raise the objective by its allowance, as in
simulated annealing.
"""

import numpy as np

from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, helper
from widemargin.solvers.problem import BETA, GRADIENT, HIGH, LINEAR, LOW
from widemargin.solvers.subsets.margin import (
    SLACK,
    Block,
    Fit,
    climb,
    copy,
    dual_value,
    is_spent,
    keep,
    level,
    offer,
    refresh,
    release,
)

EXCHANGES = 2  # the most rows given up for one taken back


@compiled
def settle(block: Block, fit: Fit, rows: Indices) -> bool:
    """Keep these rows, and fit their margin. Return False if the work was spent first."""
    for row in rows:
        keep(block, fit, row)
    climb(block, fit, np.inf)
    return not is_spent(block)


@compiled
def sweep(block: Block, fit: Fit, trial: Fit, rows: Indices, allowances: Floats) -> int:
    """Try a move for each of these rows. Return how many were tried before the work was spent."""
    objective = _adopt(block, fit)
    for k in range(len(rows)):
        row, goal = rows[k], (1 - SLACK) * objective + allowances[k]
        is_kept = fit.table[LOW, row] != fit.table[HIGH, row]
        if is_kept and fit.table[BETA, row] == 0:
            continue
        enough = dual_value(fit) + (1 + EXCHANGES) * block.costs[row] + allowances[k]
        copy(fit, trial)
        if is_kept:
            release(block, trial, row)
        else:
            keep(block, trial, row)
        for exchange in range(1 if is_kept else 1 + EXCHANGES):
            if exchange:
                release(block, trial, _obstacle(block, fit, trial, row))
            is_too_high = climb(block, trial, enough)
            if is_spent(block):
                return k + 1
            if not is_too_high and offer(block, trial) < goal:
                copy(trial, fit)
                objective = _adopt(block, fit)
                break
    return len(rows)


@helper
def _adopt(block: Block, fit: Fit) -> float:
    """Keep every row that the fit satisfies, and return its objective."""
    refresh(block, fit)
    y, g = fit.table[LINEAR], fit.table[GRADIENT]
    b, blur = level(fit)
    for t in range(len(y)):
        if y[t] * (g[t] - b) <= SLACK + blur:
            keep(block, fit, t)
    return offer(block, fit)


@helper
def _obstacle(block: Block, fit: Fit, trial: Fit, row: int) -> int:
    """The other row whose alpha has grown the most, for its cost."""
    obstacle, most = row, 0.0
    for t in range(len(block.costs)):
        growth = (abs(trial.table[BETA, t]) - abs(fit.table[BETA, t])) / block.costs[t]
        if t != row and growth > most:
            obstacle, most = t, growth
    return obstacle
