"""The `State` of variables that are on this machine, with the moves that only they can make."""

import numpy as np

from widemargin.kernels.operator import Operator, Operators, Rows
from widemargin.runtime.arrays import Floats, Indices, Mask, Reals
from widemargin.runtime.compiler import brief
from widemargin.solvers import certificate, selection
from widemargin.solvers.certificate import Measures
from widemargin.solvers.hulls import Hulls, hulls_of
from widemargin.solvers.problem import (
    BETA,
    ERROR,
    GRADIENT,
    HIGH,
    LINEAR,
    Problem,
    extremes,
    side_of,
)
from widemargin.solvers.state import CAUTION, Survey

SEEDS = 2  # the worst violators, around which a block is gathered
LOCAL_SHARE = 0.6  # of a block; the rest is for the worst violators, wherever they are
_NO_TIES = np.empty(0)


class RowState:
    def __init__(self, problem: Problem, operators: Operators, exact: bool = False) -> None:
        self.problem, self.operators = problem, operators
        self.size = self.capacity = len(problem.ids)
        self._distances = np.empty((4, self.size), np.float32)
        self._best = np.inf, problem.table[BETA:]
        self.use(exact)

    def use(self, exact: bool) -> None:
        self.operator = self.operators.exact if exact else self.operators.rough
        self.is_exact = self.operator is self.operators.exact
        points = self.problem.ids[: self.size // self.problem.form.copies]
        self._rows: Rows = self.operator.rows(points, reuse=True)
        self.cached, self.column_cost = self._rows.cached, self.size * self.operator.cost

    def begin(self) -> None:
        table = self.problem.table
        table[GRADIENT], table[ERROR] = table[LINEAR], 0.0
        if table[BETA].any():
            self._add_columns(*_support(self.problem, self.problem.form.copies), table[GRADIENT:])

    def restart(self) -> None:
        self.problem.table[BETA] = 0.0
        self.begin()

    def survey(self) -> Survey:
        return Survey(*selection.survey(self.problem.table, self.problem.form, self._distances))

    def select(self, size: int, free: int, evenly: bool = False) -> Indices:
        """The positions of a block: all `free` variables if they fit, and violators.

        If they do not fit, it takes those that the kernel ties most strongly to the worst. Such
        neighbours are what makes the problem ill-conditioned, and a block settles them together.
        The violators are the worst ones or, if taken `evenly`, mostly a sample of them all.
        """
        if size >= self.size:
            return np.arange(self.size)
        ids, table, _, _ = self.problem
        local, ties = int(LOCAL_SHARE * size), _NO_TIES
        if free > local:
            seeds, sums = ids[self.nearest(SEEDS)], np.zeros((2, self.size))
            self._add_columns(seeds, np.ones((1, len(seeds))), sums)
            ties = sums[0] + len(seeds) * self.operator.baseline
        chosen = np.empty(size, np.intp)
        return chosen[: selection.choose_block(table, self._distances, ties, local, evenly, chosen)]

    def nearest(self, size: int) -> Indices:
        """The positions of the worst violators and, if there is room, of the nearest to them."""
        chosen = np.empty(size, np.intp)
        return chosen[: selection.take_nearest(self._distances[selection.EITHER], chosen)]

    def take(self, positions: Indices) -> Problem:
        """A copy of the problem in these variables alone, with the others held where they are."""
        ids, table, totals, form = self.problem
        form = form if form.copies == 1 else form._replace(copies=1)
        return Problem(ids.take(positions), table.take(positions, axis=1), totals, form)

    def block(self, part: Problem) -> Reals:
        return self.operator.block(part.ids, self._rows)

    def shrunk(self, positions: Indices) -> "RowState":
        self._lent = positions
        return RowState(self.take(positions), self.operators, self.is_exact)

    def part(self, size: int, evenly: bool) -> "RowState":
        return self.shrunk(self.select(size, 0, True) if evenly else self.nearest(size))

    def merge(self, part: "RowState") -> int:
        return self.apply(self._lent, part.problem)

    def apply(self, positions: Indices, solved: Problem) -> int:
        """Adopt a part's values of beta, and update the gradient. Return how many have moved."""
        table = self.problem.table
        ids, weights = np.empty(len(positions), np.intp), np.empty((1, len(positions)))
        count = _move(table, positions, solved.ids, solved.table, ids, weights)
        if count:
            self._add_columns(ids[:count], weights[:, :count], table[GRADIENT:])
        return count

    def keep_if_best(self) -> None:
        gap = self.measure().gap
        if gap < self._best[0]:
            self._best = gap, self.problem.table[BETA:].copy()

    def return_to_best(self) -> None:
        self.keep_if_best()
        self.problem.table[BETA:] = self._best[1]

    def certify(self, tidy: bool) -> Measures:
        _, table, totals, form = self.problem
        if tidy:
            certificate.tidy(table, form.split, totals[0])
        stale, positions = np.ones(self.size, np.bool_), np.empty(self.size, np.intp)
        caution = CAUTION if self.is_exact else 1.0
        while count := _find_doubtful(table, form.split, caution, stale, positions):
            recompute(self.problem, positions[:count], self.operators.exact)
        return self.measure()

    def largest(self) -> float:
        """The size of the largest beta."""
        return float(np.abs(self.problem.table[BETA]).max())

    def hulls(self) -> Hulls:
        return hulls_of(self.problem.table, self.problem.form.copies)

    def measure(self) -> Measures:
        _, table, totals, form = self.problem
        return certificate.measure(table, form, totals[0])

    def _add_columns(self, ids: Indices, weights: Floats, totals: Floats) -> None:
        """totals[0] += weights @ K[ids, :], and totals[1] += its error. Copies share the work."""
        copies = self.problem.form.copies
        sums = totals if copies == 1 else np.zeros((2, self.size // copies))
        if len(ids):
            self.operator.product(self._rows, ids, weights, sums[:1], sums[1:])
        if copies > 1:
            totals.reshape(2, copies, -1)[:] += sums[:, None]


def recompute(problem: Problem, positions: Indices, exact: Operator) -> None:
    """Compute the gradient afresh at these positions."""
    if not len(positions):
        return
    ids, table, _, form = problem
    support, weights = _support(problem, copies=1)  # apart, as each has its own rounding
    points, places = ids.take(positions), np.arange(len(positions))
    if form.copies > 1:
        points, places = np.unique(points, return_inverse=True)
    sums, errors = np.zeros((2, 1, len(points)))
    if len(support):
        exact.product(exact.rows(points, reuse=False), support, weights, sums, errors)
    table[GRADIENT][positions] = table[LINEAR].take(positions) + sums[0].take(places)
    table[ERROR][positions] = errors[0].take(places)


def _support(problem: Problem, copies: int) -> tuple[Indices, Floats]:
    """The ids with a coefficient, and the weights of their columns in g."""
    beta = problem.table[BETA].reshape(copies, -1).sum(axis=0)
    support = beta.nonzero()[0]
    return problem.ids.take(support), -beta.take(support)[None]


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
def _find_doubtful(
    table: Floats, split: int, caution: float, stale: Mask, positions: Indices
) -> int:
    """List the stale variables that are in doubt, and mark them fresh."""
    count = 0
    for side in range(split + 1):
        top, bottom = extremes(table, split, side)
        for t in range(len(stale)):
            waiting = stale[t] and side_of(table[HIGH, t], split) == side
            if waiting and certificate.in_doubt(table, t, top, bottom, caution):
                stale[t], positions[count] = False, t
                count += 1
    return count
