"""The driver for a problem that is close to one already solved, such as the same at another C.

The last solution gives the gradient, so only the columns of variables that move are computed.
"""

import numpy as np

from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.certificate import Measures
from widemargin.solvers.control import Control
from widemargin.solvers.driver import AIM, IMPATIENT, STRIDE, TINY, Driver
from widemargin.solvers.problem import BETA, ERROR, HIGH, LOW, Problem
from widemargin.solvers.rows import RowState, recompute
from widemargin.solvers.start import make_feasible

NEGLIGIBLE = 0.01  # of tol: an error that float64 need not mend


class ResumingDriver(Driver):
    """For finite bounds, and a gradient that is right to its errors. Beta may be out of bounds."""

    def __init__(self, control: Control, shortfalls: Floats, has_crawled: bool) -> None:
        """`shortfalls` are how far the last solution's scores were from the margin.

        If SMO `has_crawled` there, it will here, so float64 and the exact finish come at once.
        """
        super().__init__(control, "", 0)
        self._distances, self.has_crawled = np.abs(shortfalls), has_crawled
        if has_crawled:
            self._patience = IMPATIENT

    def solve(self, problem: Problem, operators: Operators) -> Measures:
        exact, rough = operators
        return super().solve(problem, Operators(exact, exact if self.has_crawled else rough))

    def _begin(self, state: RowState) -> None:
        problem, is_exact = state.problem, state.is_exact
        table, tol = problem.table, self._tol * problem.form.unit
        if is_exact:
            recompute(problem, (table[ERROR] > NEGLIGIBLE * tol).nonzero()[0], state.operator)
        if ((table[LOW] <= table[BETA]) & (table[BETA] <= table[HIGH])).all():
            return
        everything = np.arange(state.size)
        feasible = state.take(everything)
        make_feasible(feasible.table, problem.totals, problem.form, np.array([0, state.size]))
        state.apply(everything, feasible)
        # That upsets the gradient everywhere, so the old scores tell better what will move.
        positions = self._near_the_old_margin(problem)
        if len(positions) and not state.cached:
            part = state.shrunk(positions)
            self._search(part, TINY if is_exact else STRIDE * part.survey().spread, AIM * self._tol)
            state.merge(part)

    def _near_the_old_margin(self, problem: Problem) -> Indices:
        """The free variables and those nearest to them, or none if they would be most of all."""
        low, high, beta = problem.table[LOW : BETA + 1]
        free = (low < beta) & (beta < high)
        size = 128 + np.count_nonzero(free) + np.count_nonzero(beta) // 2
        if 2 * size > np.count_nonzero(low < high):
            return np.empty(0, np.intp)
        keys = np.where(free, -1.0, np.where(low < high, self._distances, np.inf))
        return np.sort(keys.argpartition(size)[:size])
