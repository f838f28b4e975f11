"""The hard margin of a changing set of rows, followed by the active-set method.

A row that is kept has 0 <= alpha <= box, and any other has both bounds zero. The dual value

    sum(alpha) - |w|^2 / 2,   with beta = y alpha and sum(beta) = 0,

is then at most the hard margin's |w|^2 / 2, whatever the box. At the optimum it is at least the
largest alpha, so a box above the best objective known changes no fit that could beat it.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import EPSILON, Floats, Reals
from widemargin.runtime.compiler import helper
from widemargin.runtime.loops import add_multiple, dot
from widemargin.solvers.active_set import (
    COUNT,
    EXAMINED,
    REFINED,
    Basis,
    drop_bounded,
    new_basis,
    pivot,
)
from widemargin.solvers.pace import PIVOT_COST
from widemargin.solvers.problem import (
    BETA,
    FAR,
    GRADIENT,
    HIGH,
    LINEAR,
    LOW,
    extremes,
    level_between,
    new_table,
)

SLACK = 1e-9  # a row is given up if y f < 1 - SLACK, so that rounding spares those on the margin
GOAL = 1e-11  # the spread at which a fit is solved
VISIT_COST = 40  # of a pivot's passes over one row, in multiply-adds
KERNEL_ROUNDING = 64  # in a kernel value, as a multiple of eps sqrt(K[i, i] K[j, j])
BLUR = 1e-5  # the most that rounding is taken to move a row off the margin
OBJECTIVE, WORK, LIMIT = range(3)


class Fit(NamedTuple):
    table: Floats
    basis: Basis


class Block(NamedTuple):
    """The rows of a search, and what it has found. `best` and `tally` change."""

    kernel: Reals
    costs: Floats
    best: Floats  # beta
    tally: Floats  # the OBJECTIVE to beat, the WORK done, and the LIMIT on it for this call


def new_fit(y: Floats) -> Fit:
    """With no row kept."""
    fit = Fit(new_table(y, np.zeros(len(y))), new_basis(len(y)))
    fit.basis.progress[EXAMINED] = len(y)
    return fit


@helper
def is_spent(block: Block) -> bool:
    return bool(block.tally[WORK] >= block.tally[LIMIT])


@helper
def keep(block: Block, fit: Fit, row: int) -> None:
    table = fit.table
    if table[LOW, row] == table[HIGH, row]:
        y = table[LINEAR, row]
        table[HIGH if y > 0 else LOW, row] = y * 2 * block.tally[OBJECTIVE]


@helper
def release(block: Block, fit: Fit, row: int) -> None:
    """Stop keeping a row. The other class's alphas shrink, so that beta still sums to zero."""
    table = fit.table
    beta, y = table[BETA], table[LINEAR]
    beta[row] = table[LOW, row] = table[HIGH, row] = 0.0
    own = other = 0.0
    for t in range(len(beta)):
        own += abs(beta[t]) * (y[t] == y[row])
        other += abs(beta[t]) * (y[t] != y[row])
    for t in range(len(beta)):
        if y[t] != y[row] and own < other:
            beta[t] *= own / other
    drop_bounded(table, fit.basis)
    refresh(block, fit)


@helper
def clear(fit: Fit) -> None:
    """Keep no row."""
    table = fit.table
    for t in range(table.shape[1]):
        table[LOW, t] = table[HIGH, t] = table[BETA, t] = 0.0
        table[GRADIENT, t] = table[LINEAR, t]
    fit.basis.progress[COUNT] = 0


@helper
def copy(source: Fit, target: Fit) -> None:
    for field in range(LOW, GRADIENT + 1):
        _assign(target.table[field], source.table[field])
    count = target.basis.progress[COUNT] = source.basis.progress[COUNT]
    for k in range(count):
        target.basis.members[k] = source.basis.members[k]
        _assign(target.basis.factor[k, k:count], source.basis.factor[k, k:count])


@helper
def _assign(target: Floats, source: Floats) -> None:
    for t in range(len(target)):
        target[t] = source[t]


@helper
def refresh(block: Block, fit: Fit) -> None:
    """Compute the gradient from beta, to shed the rounding that steps have left in it."""
    beta, g = fit.table[BETA], fit.table[GRADIENT]
    _assign(g, fit.table[LINEAR])
    for t in range(len(beta)):
        if beta[t] != 0:
            add_multiple(g, -beta[t], block.kernel[t])
            block.tally[WORK] += PIVOT_COST * len(g)


@helper
def climb(block: Block, fit: Fit, enough: float) -> bool:
    """Pivot until the dual value is `enough`, and return True, or the fit or the work is done."""
    table, progress = fit.table, fit.basis.progress
    size, progress[REFINED] = table.shape[1], 0
    for _ in range(100 + 10 * size):  # rounding could make it circle
        if dual_value(fit) >= enough:
            return True
        count = progress[COUNT]
        block.tally[WORK] += PIVOT_COST * (count + VISIT_COST) * (size + 3 * count)
        if is_spent(block) or pivot(block.kernel, table, 0 * size, fit.basis, GOAL, 1.0):
            break
    return False


@helper
def dual_value(fit: Fit) -> float:
    table = fit.table
    return (dot(table[BETA], table[LINEAR]) + dot(table[BETA], table[GRADIENT])) / 2


@helper
def proven_value(block: Block, fit: Fit) -> float:
    """A lower bound on the hard margin's |w|^2 / 2, from beta alone, that allows for rounding.

    It is the dual value of beta's best multiple, sum(alpha)^2 / (2 |w|^2). Rounding in |w|^2 is a
    share of sum(alpha sqrt(K[t, t]))^2, and so is the effect of making sum(beta) exactly zero.
    """
    beta, kernel = fit.table[BETA], block.kernel
    total = squared_norm = reach = surplus = count = 0.0
    for t in range(len(beta)):
        if beta[t] != 0:
            total, surplus, count = total + abs(beta[t]), surplus + beta[t], count + 1
            squared_norm += beta[t] * dot(beta, kernel[t])
            reach += abs(beta[t]) * math.sqrt(abs(kernel[t, t]))
    if count == 0:
        return 0.0
    block.tally[WORK] += PIVOT_COST * count * len(beta)
    doubt = 4 * abs(surplus) / total + (2 * count + KERNEL_ROUNDING) * EPSILON
    largest = max(squared_norm, 0.0) + doubt * reach * reach
    return max(1 - doubt, 0.0) * total / largest * total / 2


@helper
def level(fit: Fit) -> tuple[float, float]:
    """b, and how far rounding has blurred the margin. A row falls short of it by y (g - b)."""
    no_split = 0 * len(fit.table)
    top, bottom = extremes(fit.table, no_split, no_split)
    if top == -FAR and bottom == FAR:
        return 0.0, 0.0
    return level_between(top, bottom, 0.0, 0.0), min(max(top - bottom, 0.0), BLUR)


@helper
def offer(block: Block, fit: Fit) -> float:
    """Return the fit's 0/1 objective, and remember the fit if that is the best so far."""
    beta, y, g = fit.table[BETA], fit.table[LINEAR], fit.table[GRADIENT]
    b, blur = level(fit)
    squared_norm = total = price = 0.0
    for t in range(len(beta)):
        squared_norm += beta[t] * (y[t] - g[t])
        total += abs(beta[t])
        price += block.costs[t] * (y[t] * (g[t] - b) > SLACK + blur)
    # The two are equal for a hard margin. The larger denies an indefinite kernel a negative norm.
    objective = max(squared_norm, total) / (1 - blur) ** 2 / 2 + price
    if objective < block.tally[OBJECTIVE]:
        block.tally[OBJECTIVE] = objective
        _assign(block.best, beta)
    return objective
