"""The driver for a problem that is close to one already solved, such as the same at another C.

The last solution gives the gradient, and tells which variables are near the margin. Those are
solved first, as a part by themselves. Then the plain driver can go on.

But a gradient that is exact can be kept so, by one float64 product with the columns that a part has
moved. It is then its own certificate, and parts are all that is needed.
"""

import os

import numpy as np

from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.certificate import Measures, tidy
from widemargin.solvers.control import Closing, Control
from widemargin.solvers.driver import AIM, PATIENT, STRIDE, Driver
from widemargin.solvers.pace import smo_work
from widemargin.solvers.problem import BETA, ERROR, GRADIENT, HIGH, LOW, Problem, free_and_bounded
from widemargin.solvers.rows import RowState, Survey, recompute
from widemargin.solvers.smo import smo
from widemargin.solvers.start import make_feasible

EXACT = 0.01  # of tol: an error that is as good as none
PESSIMISM = 100  # in practice, a float32 error bound is at least this many times the error
FEW_FREE = 200
ROUNDS = 12  # of parts, after which the plain driver takes over
ONE_BLOCK = 1024  # variables: the most in a part that is solved on its whole matrix
P = dict(base=128, f=1.3, grow=0.5, share=0.5, lead=0.5, one=1024)
P.update(eval(f"dict({os.environ.get('P', '')})"))


class ResumingDriver(Driver):
    """For finite bounds, and a gradient that is right to its errors. Beta need not be feasible."""

    def __init__(self, operators: Operators, control: Control, shortfalls: Floats) -> None:
        """`shortfalls` are how far the last solution's scores were from the margin."""
        super().__init__(operators, control, "", 0)
        self._distances = np.abs(shortfalls)

    def solve_for_more(self, problem: Problem) -> Measures:
        """As `solve`, for a problem that more will follow, so that an exact gradient may pay."""
        if problem.table[BETA].any() and self._suits_parts(problem):
            return self._solve_in_parts(problem, self._likely(problem))
        state = RowState(problem, self._operators.rough)
        self._closing = Closing(2 * state.size * state.operator.cost)
        self._begin(state)
        self._search(state, STRIDE * state.survey().spread, AIM * self._tol)
        del state  # and its cache
        crawled, self._unwinding = self._unwinding, False
        if self._suits_parts(problem):
            return self._solve_in_parts(problem, None)
        if crawled:
            self._operators = Operators(self._operators.exact, self._operators.exact)
        return self.solve(problem)

    def _suits_parts(self, problem: Problem) -> bool:
        """Every free variable moves with every part, so with many of them float32 is the quicker.

        Unless, that is, the gradient is exact already, or so blurred that it must become so.
        """
        free, bounded = map(np.count_nonzero, free_and_bounded(problem.table))
        error = problem.table[ERROR].mean() / (self._tol * problem.form.unit)
        return free <= FEW_FREE or (free < P["share"] * bounded and not EXACT < error < PESSIMISM)

    def _solve_in_parts(self, problem: Problem, first: Indices | None) -> Measures:
        _, table, totals, form = problem
        state = RowState(problem, self._operators.exact, reuse=False)
        self._closing = Closing(state.size * state.operator.cost)
        self._make_exact(problem)
        _move_within_bounds(state)
        for _ in range(ROUNDS):
            survey = state.survey()
            if survey.spread <= self._tol * survey.unit or self._stopped:
                tidy(table, form.split, totals[0])  # it moves beta by rounding alone
                return state.measure()
            self._solve_part(state, survey, _suspects(state, survey) if first is None else first)
            first = None
        return self.solve(problem)

    def _make_exact(self, problem: Problem) -> None:
        inexact = problem.table[ERROR] > EXACT * self._tol * problem.form.unit
        recompute(problem, inexact.nonzero()[0], self._operators.exact)

    def _begin(self, state: RowState) -> None:
        """Cutting beta to its bounds upsets the gradient, so the old scores are a better guide."""
        if state.operator is self._operators.exact:
            self._make_exact(state.problem)
        if _move_within_bounds(state) and not state.cached:
            positions = self._likely(state.problem)
            if 2 * len(positions) <= state.size:
                self._solve_part(state, state.survey(), positions)

    def _solve_part(self, state: RowState, survey: Survey, positions: Indices) -> None:
        part, goal = state.take(positions), AIM * self._tol * survey.unit
        if len(positions) <= P["one"]:
            self._solve_block(state, survey, part, goal)
        else:
            searched = RowState(part, self._operators.rough, reuse=False)
            self._search(searched, max(goal, STRIDE * survey.spread))
            self._unwinding = False  # float32 has had its turn, and the next part is smaller
        state.apply(positions, part)

    def _solve_block(self, state: RowState, survey: Survey, part: Problem, goal: float) -> None:
        """SMO and then pivots. With few free variables those are cheap, so SMO gets few steps."""
        (exact, rough), size, table = self._operators, len(part.ids), part.table
        allowed, start = size * min(PATIENT, 3 + survey.free**2 // 5000), table[BETA].copy()
        board = self._control.team.board
        if smo(rough.block(part.ids), table, part.form.split, goal, allowed, board) == allowed:
            block = exact.block(part.ids)
            table[GRADIENT] -= np.einsum("i,ij->j", table[BETA] - start, block[:, :size])
            self._pivot(block, part, goal, 4 * smo_work(PATIENT * size, size), state)
        self._stopped = self._control.out_of_time()

    def _likely(self, problem: Problem) -> Indices:
        """The variables that are expected to move: the free ones, and those nearest to them."""
        free, bounded = free_and_bounded(problem.table)
        movable = problem.table[LOW] < problem.table[HIGH]
        size = _part_size(np.count_nonzero(free), int(P["grow"] * np.count_nonzero(bounded)))
        if size >= np.count_nonzero(movable):
            return movable.nonzero()[0]
        keys = np.where(free, -1.0, np.where(movable, self._distances, np.inf))
        return np.sort(keys.argpartition(size)[:size])


def _suspects(state: RowState, survey: Survey) -> Indices:
    return state.nearest(_part_size(survey.free, max(survey.violators - survey.free, 0)))


def _part_size(free: int, others: int) -> int:
    return int(P["base"] + P["f"] * free + others)


def _move_within_bounds(state: RowState) -> bool:
    """Returns whether there was any need."""
    _, table, totals, form = state.problem
    if ((table[LOW] <= table[BETA]) & (table[BETA] <= table[HIGH])).all():
        return False
    everything = np.arange(state.size)
    feasible = state.take(everything)
    make_feasible(feasible.table, totals, form, np.array([0, state.size]))
    state.apply(everything, feasible)
    return True
