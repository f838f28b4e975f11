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
from widemargin.solvers.driver import PATIENT, STRIDE, Driver
from widemargin.solvers.problem import BETA, GRADIENT, HIGH, LOW, Problem, free_and_bounded
from widemargin.solvers.rows import RowState, Survey
from widemargin.solvers.pace import smo_work
from widemargin.solvers.smo import CAPACITY, smo
from widemargin.solvers.start import make_feasible

ROUNDS = 12  # of parts, after which the plain driver takes over
P = dict(base=160, f=1.3, grow=0.6, mul=1.0, few=200, share=0.0, k=50, lead=0.5, turns=1, cap=2048, aim=.6, least=2)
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
        self._distances = np.abs(shortfalls)

    def solve_in_parts(self, problem: Problem) -> Measures:
        """As `solve`, for a gradient from float64, which stays so."""
        state = RowState(problem, self._operators.exact, reuse=False)
        self._closing = Closing(state.size * state.operator.cost)
        _move_within_bounds(state)
        for turn in range(ROUNDS):
            survey = state.survey()
            if survey.spread <= self._tol * survey.unit or self._stopped:
                tidy(problem.table, problem.form.split, problem.totals[0])  # by rounding alone
                return state.measure()
            self._solve_part(state, survey, _suspects(state, survey) if turn else self._likely(problem))
        measures = self.solve(problem)
        state.begin()
        return measures

    def _begin(self, state: RowState) -> None:
        _move_within_bounds(state)
        survey = state.survey()
        for turn in range(P["turns"]):
            if survey.spread <= self._tol * survey.unit:
                return
            positions = _suspects(state, survey) if turn else self._likely(state.problem)
            if len(positions) <= max(P["cap"], P["lead"] * state.size) and not state.cached:
                self._solve_part(state, survey, positions)
            else: return
            survey = state.survey()

    def _solve_part(self, state: RowState, survey: Survey, positions: Indices) -> None:
        (exact, rough), part, size = self._operators, state.take(positions), len(positions)
        goal = P["aim"] * self._tol * survey.unit
        if size > CAPACITY:
            self._search(RowState(part, rough, reuse=False), max(goal, STRIDE * survey.spread))
            self._unwinding = False
        else:
            # With few free variables a pivot is cheap, so SMO gets few steps.
            allowed = int(size * min(PATIENT, max(P["least"], survey.free**2 / (100 * P["k"]))))
            start, board = part.table[BETA].copy(), self._control.team.board
            steps = smo(rough.block(part.ids), part.table, part.form.split, goal, allowed, board)
            if steps == allowed:
                block = exact.block(part.ids)
                part.table[GRADIENT] -= np.einsum("i,ij->j", part.table[BETA] - start, block[:, :size])
                self._pivot(block, part, goal, 4 * smo_work(PATIENT * size, size), state)
            self._stopped = self._control.out_of_time()
        state.apply(positions, part)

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
