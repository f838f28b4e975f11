"""Branch and bound: the proof that no model's objective is below a cutoff.

At a node some rows are kept, some are given up at their cost, and the rest are open. A conflict
is a set of open rows whose hard margin, with the kept rows, would alone take the objective to the
cutoff. The support of a dual point that high is one. So a row of it must be given up: charge each
of its rows the least of their costs, set aside those now fully paid for, and seek another.

If the charges reach the cutoff, the node is closed. If the conflicts run out first, the search
branches on a row of the smallest: first it is given up, then it is kept.
"""

from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, helper
from widemargin.solvers.problem import BETA
from widemargin.solvers.subsets.margin import (
    OBJECTIVE,
    SLACK,
    Block,
    Fit,
    clear,
    climb,
    copy,
    is_spent,
    keep,
    new_fit,
    offer,
    proven_value,
)

OPEN, GIVEN_UP, KEPT = range(3)
DEPTH, NODES = range(2)
CLOSED = -1


class Tree(NamedTuple):
    """A depth-first search, which can be taken in slices."""

    margins: Floats  # y f under the best model known: its worst rows are branched on first
    status: Indices
    path: Indices  # the rows that are not open, in the order that they were branched on
    progress: Indices  # the DEPTH of the path, and the NODES examined
    bound: Floats  # one number: the cutoff, which at the end is the lower bound
    unpaid: Floats
    kept: Fit
    trial: Fit


def new_tree(y: Floats, margins: Floats, target: float) -> Tree:
    status, path = np.full((2, len(y)), OPEN, np.intp)
    progress, bound = np.zeros(2, np.intp), np.array([target])
    return Tree(margins, status, path, progress, bound, np.empty(len(y)), new_fit(y), new_fit(y))


@compiled
def explore(block: Block, tree: Tree) -> bool:
    """Examine nodes until the work is spent. Return True once every node is closed."""
    status, path, progress = tree.status, tree.path, tree.progress
    while True:
        row, bound = _examine(block, tree)
        if is_spent(block):
            return False
        progress[NODES] += 1
        if row != CLOSED:
            path[progress[DEPTH]], status[row] = row, GIVEN_UP
            progress[DEPTH] += 1
            continue
        tree.bound[0] = min(tree.bound[0], bound)
        while progress[DEPTH] and status[path[progress[DEPTH] - 1]] == KEPT:
            progress[DEPTH] -= 1
            status[path[progress[DEPTH]]] = OPEN
        if progress[DEPTH] == 0:
            return True
        status[path[progress[DEPTH] - 1]] = KEPT


@helper
def _examine(block: Block, tree: Tree) -> tuple[int, float]:
    """The row to branch on, or CLOSED and the node's lower bound.

    Only proven values enter that bound, so rounding can leave it short of the cutoff, never above
    the truth.
    """
    cutoff, unpaid, trial = _cutoff(block, tree), tree.unpaid, tree.trial
    paid = _enter(block, tree)
    is_hopeless = climb(block, tree.kept, cutoff - paid)
    least = proven_value(block, tree.kept)
    bound, row, smallest = np.inf, CLOSED, len(unpaid) + 1
    while not (is_hopeless or paid + least >= cutoff or is_spent(block)):
        copy(tree.kept, trial)
        for t in range(len(unpaid)):
            if unpaid[t] > 0:
                keep(block, trial, t)
        if not climb(block, trial, cutoff - paid):
            offer(block, trial)
            if row != CLOSED:
                return row, 0.0
            cutoff = _cutoff(block, tree)  # the node's own fit, so its support is now a conflict
        bound = min(bound, paid + proven_value(block, trial))
        size, worst, charge = _charge(tree)
        if size == 0:
            return CLOSED, bound
        if size < smallest:
            smallest, row = size, worst
        paid += charge
    return CLOSED, min(bound, paid + least)


@helper
def _cutoff(block: Block, tree: Tree) -> float:
    """Just under the objective to beat, so that ties close their nodes."""
    return float(min(tree.bound[0], (1 - SLACK) * block.tally[OBJECTIVE]))


@helper
def _enter(block: Block, tree: Tree) -> float:
    """Set up the node's kept rows and open costs. Return the cost of the rows given up."""
    paid = 0.0
    clear(tree.kept)
    for t in range(len(tree.status)):
        tree.unpaid[t] = block.costs[t] * (tree.status[t] == OPEN)
        paid += block.costs[t] * (tree.status[t] == GIVEN_UP)
        if tree.status[t] == KEPT:
            keep(block, tree.kept, t)
    return paid


@helper
def _charge(tree: Tree) -> tuple[int, int, float]:
    """Charge the trial's conflict. Return its size, its worst row, and the charge."""
    beta, unpaid = tree.trial.table[BETA], tree.unpaid
    size, worst, charge = 0, CLOSED, np.inf
    for t in range(len(beta)):
        if beta[t] != 0 and unpaid[t] > 0:
            if size == 0 or tree.margins[t] < tree.margins[worst]:
                worst = t
            size, charge = size + 1, min(charge, unpaid[t])
    for t in range(len(beta)):
        if beta[t] != 0 and unpaid[t] > 0:
            unpaid[t] -= charge
    return size, worst, charge
