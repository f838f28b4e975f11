"""The driver for a problem that is close to one already solved, such as the same at another C.

The last solution gives the gradient, and tells which variables are near the margin. Those are
searched first, as a part by themselves. Then the plain driver can go on.

But if the gradient is all from float64, it can be kept so, by one float64 product with the columns
that each part has moved. It is then its own certificate, and no other search is needed.
"""

import os

import numpy as np

from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.certificate import Measures, tidy
from widemargin.solvers.control import Closing, Control
from widemargin.solvers.driver import AIM, STRIDE, Driver
from widemargin.solvers.problem import HIGH, LOW, Problem, free_and_bounded
from widemargin.solvers.rows import RowState, Survey
from widemargin.solvers.start import make_feasible

ROUNDS = 12  # of parts, after which the plain driver takes over
P = dict(base=160, f=1.3, grow=0.6, mul=1.0, few=200, share=0.0, k=50, lead=0.5, fresh=0)
P.update(eval(f"dict({os.environ.get('P', '')})"))


def suits_parts(problem: Problem) -> bool:
    """Every free variable moves in every round, so with many of them float32 is the quicker."""
    free, bounded = map(np.count_nonzero, free_and_bounded(problem.table))
    return free <= max(P["few"], P["share"] * bounded)


class ResumingDriver(Driver):
    """For finite bounds, and a gradient that is right to its errors. Beta need not be feasible."""

    def __init__(self, operators: Operators, control: Control, shortfalls: Floats) -> None:
        """`shortfalls` are how far the last solution's scores were from the margin."""
        super().__init__(operators, control, "", 0)
        self._distances, self._is_in_part = np.abs(shortfalls), False

    def solve_in_parts(self, problem: Problem) -> Measures:
        """As `solve`, for a gradient from float64, which stays so."""
        exact, searcher = self._operators
        state = RowState(problem, exact, reuse=False)
        self._closing = Closing(state.size * exact.cost)
        _move_within_bounds(state)
        for turn in range(ROUNDS):
            survey = state.survey()
            if survey.spread <= self._tol * survey.unit or self._stopped:
                tidy(problem.table, problem.form.split, problem.totals[0])  # by rounding alone
                return state.measure()
            positions = _suspects(state, survey) if turn else self._likely(problem)
            part = RowState(state.take(positions), searcher)
            if not self._search_part(part, survey):
                searcher, progress = exact, part.problem
                part = RowState(state.take(positions), exact)
                part.apply(np.arange(part.size), progress)
                self._search_part(part, survey)
            state.apply(positions, part.problem)
        measures = self.solve(problem)
        state.begin()
        return measures

    def _begin(self, state: RowState) -> None:
        if P["fresh"]:
            state.begin()
        _move_within_bounds(state)
        positions = self._likely(state.problem)
        if len(positions) <= P["lead"] * state.size and not state.cached:
            part = RowState(state.take(positions), state.operator, reuse=False)
            self._search_part(part, state.survey())
            state.apply(positions, part.problem)

    def _search_part(self, part: RowState, survey: Survey) -> bool:
        """Returns False if float32 has given up."""
        self._is_in_part = True
        self._search(part, STRIDE * survey.spread, AIM * self._tol)
        crawled, self._unwinding, self._is_in_part = self._unwinding, False, False
        return not crawled

    def _steps_each(self, survey: Survey) -> int:
        """A part leaves float32 at little cost, and with few free variables a pivot is cheap."""
        if not self._is_in_part:
            return self._patience
        return min(self._patience, max(2, int(survey.free**2 / (100 * P["k"]))))

    def _likely(self, problem: Problem) -> Indices:
        """The variables that are expected to move: the free ones, and those nearest to them."""
        free, bounded = free_and_bounded(problem.table)
        movable = problem.table[LOW] < problem.table[HIGH]
        size = int(P["base"] + P["f"] * free.sum() + P["grow"] * bounded.sum())
        if size >= movable.sum():
            return movable.nonzero()[0]
        keys = np.where(free, -1.0, np.where(movable, self._distances, np.inf))
        return np.sort(keys.argpartition(size)[:size])


def _move_within_bounds(state: RowState) -> None:
    everything = np.arange(state.size)
    feasible = state.take(everything)
    make_feasible(feasible.table, feasible.totals, state.problem.form, np.array([0, state.size]))
    state.apply(everything, feasible)


def _suspects(state: RowState, survey: Survey) -> Indices:
    violators = max(survey.violators - survey.free, 0)
    return state.nearest(int(P["base"] + P["f"] * survey.free + P["mul"] * violators))
