"""The row state on the CPU: beta, bounds and gradient of a set of variables, and their operator.

The driver touches variables only through these methods, so another device can supply its own.
"""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.operator import Operator, Rows
from widemargin.runtime.arrays import Floats, Indices, Mask, Reals
from widemargin.runtime.compiler import brief
from widemargin.solvers import certificate, selection
from widemargin.solvers.certificate import Measures
from widemargin.solvers.problem import BETA, ERROR, GRADIENT, HIGH, LINEAR, LOW, Problem, extremes

SEEDS = 2  # the worst violators, around which a block is gathered
LOCAL_SHARE = 0.85  # of a block; the rest is for the worst violators, wherever they are
_NO_TIES = np.empty(0)


class Survey(NamedTuple):
    spread: float
    noise: float  # the largest error bound of a free variable
    violators: int  # the free included
    free: int
    support: int


class RowState:
    def __init__(self, problem: Problem, operator: Operator) -> None:
        self.problem = problem
        self.size = len(problem.ids)
        self._distances = np.empty((4, self.size), np.float32)
        self.use(operator)

    def use(self, operator: Operator) -> None:
        """Take all further products from this operator."""
        self.operator = operator
        self._rows: Rows = operator.rows(self.problem.ids, reuse=True)
        self.cached = self._rows.cached

    def survey(self) -> Survey:
        """Take stock, and rank the variables for one call of `select`."""
        return Survey(*selection.survey(self.problem.table, self._distances))

    def select(self, size: int, free: int, evenly: bool = False) -> Indices:
        """The positions of a block: all `free` variables if they fit, and violators.

        If they do not fit, it takes those that the kernel ties most strongly to the worst. Such
        neighbours are what makes the problem ill-conditioned, and a block settles them together.
        The violators are the worst ones or, if taken `evenly`, mostly a sample of them all.
        """
        if size >= self.size:
            return np.arange(self.size)
        ids, table = self.problem
        local, ties = int(LOCAL_SHARE * size), _NO_TIES
        if free > local:
            seeds = ids[self.nearest(SEEDS)]
            sums, errors = np.zeros((2, 1, self.size))
            self.operator.product(self._rows, seeds, np.ones((1, len(seeds))), sums, errors)
            ties = sums[0]
        chosen = np.empty(size, np.intp)
        return chosen[: selection.choose_block(table, self._distances, ties, local, evenly, chosen)]

    def nearest(self, size: int) -> Indices:
        """The positions of the worst violators and, if there is room, of the nearest to them."""
        chosen = np.empty(size, np.intp)
        return chosen[: selection.take_nearest(self._distances[selection.EITHER], chosen)]

    def take(self, positions: Indices) -> Problem:
        """A copy of the problem in these variables alone, with the others held where they are."""
        ids, table = self.problem
        return Problem(ids.take(positions), table.take(positions, axis=1))

    def block(self, part: Problem) -> Reals:
        return self.operator.block(part.ids, self._rows)

    def shrunk(self, positions: Indices) -> "RowState":
        return RowState(self.take(positions), self.operator)

    def apply(self, positions: Indices, solved: Problem) -> int:
        """Adopt a part's values of beta, and update the gradient. Return how many have moved."""
        table = self.problem.table
        ids, weights = np.empty(len(positions), np.intp), np.empty((1, len(positions)))
        count = _move(table, positions, solved.ids, solved.table, ids, weights)
        if count:
            sums = table[GRADIENT : GRADIENT + 1], table[ERROR : ERROR + 1]
            self.operator.product(self._rows, ids[:count], weights[:, :count], *sums)
        return count

    def certify(self, exact: Operator) -> Measures:
        """Recompute the gradient in float64 wherever rounding could affect the measures."""
        ids, table = self.problem
        certificate.tidy(table)
        support = table[BETA].nonzero()[0]
        columns = ids.take(support), -table[BETA : BETA + 1].take(support, axis=1)
        stale, positions = np.ones(self.size, np.bool_), np.empty(self.size, np.intp)
        resolution = 0.0
        while count := _find_doubtful(table, self.operator is exact, stale, positions):
            sums = np.zeros((2, 1, count))
            if len(support):
                rows = exact.rows(ids.take(positions[:count]), reuse=False)
                exact.product(rows, *columns, sums[0], sums[1])
            resolution = max(resolution, _refresh(table, positions, sums))
        return Measures(*certificate.measure(table, resolution))


@brief
def _move(
    table: Floats, positions: Indices, ids: Indices, part: Floats, moved: Indices, weights: Floats
) -> int:
    """Copy the part's beta. List the ids that moved, and the weights of their columns in g."""
    count = 0
    for turn in range(len(positions)):
        # From both ends in turn, so that signs alternate and float32 partial sums stay small.
        k = len(positions) - 1 - turn // 2 if turn & 1 else turn // 2
        moved[count], weights[0, count] = ids[k], table[BETA, positions[k]] - part[BETA, k]
        count += weights[0, count] != 0
        table[BETA, positions[k]] = part[BETA, k]
    return count


@brief
def _find_doubtful(table: Floats, everything: bool, stale: Mask, positions: Indices) -> int:
    """List the stale variables whose error leaves room for a violation, or for top or bottom."""
    top, bottom = extremes(table)
    count = 0
    for t in range(len(stale)):
        beta, g, error = table[BETA, t], table[GRADIENT, t], table[ERROR, t]
        clear_below = (beta == table[HIGH, t]) | (g + error < min(top, bottom))
        clear_above = (beta == table[LOW, t]) | (g - error > max(top, bottom))
        if stale[t] & (everything | ~(clear_below & clear_above)):
            stale[t], positions[count] = False, t
            count += 1
    return count


@brief
def _refresh(table: Floats, positions: Indices, sums: Floats) -> float:
    """Set g = p + sums[0], with errors sums[1]. Return the largest error."""
    largest = 0.0
    for k in range(sums.shape[2]):
        t = positions[k]
        table[GRADIENT, t], table[ERROR, t] = table[LINEAR, t] + sums[0, 0, k], sums[1, 0, k]
        largest = max(largest, sums[1, 0, k])
    return largest
