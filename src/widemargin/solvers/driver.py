"""The one driver: it steers a row state to the optimum, and owns stopping and progress.

It searches in float32 and certifies in float64, in turn, until the certificate holds. If float32
makes too little progress, it goes on wholly in float64. A search repeats one of three moves:

    block    SMO on a few hundred variables
    shrink   the same search, on the part of the variables that is near the margin
    finish   the active-set method on all the free variables, where SMO crawls

and after each it updates the gradient with the columns of the variables that moved. Variables on a
GPU or a cluster only shrink: to fewer that are still there, or to an active set that comes here.

Where C is infinite, beta may grow without end. So a search also stops each time that beta has
grown manyfold, to see whether it has become a witness in the sense of `hulls.py`. And after the
first finish, it takes an `exchange` in place of a block: a finish that goes part of the way.
"""

import math

from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Indices
from widemargin.runtime.threads import SLICE
from widemargin.solvers import plan
from widemargin.solvers.active_set import new_basis, pivot
from widemargin.solvers.certificate import Measures
from widemargin.solvers.control import Closing, Control
from widemargin.solvers.hulls import is_unbounded
from widemargin.solvers.pace import LARGEST_FINISH, PIVOT_COST, Pace, finish_size, smo_work
from widemargin.solvers.probe import probe
from widemargin.solvers.problem import MARGIN, Problem
from widemargin.solvers.rows import RowState
from widemargin.solvers.sharded.device import on_its_device
from widemargin.solvers.smo import smo
from widemargin.solvers.state import State, Survey

AIM = 0.75  # of tol: the rest is for the rounding that certifying will uncover
STRIDE = 1e-4  # the most that the spread is cut in float32 between two certificates
TINY = 1e-300
SETBACKS = 8  # float64 searches that fail to halve the spread, after which it gives up
# SMO steps for each variable of a block before the exact finish takes over: at first, and once
# the finish has proved the quicker.
PATIENT, IMPATIENT = 60, 4
GROWTH = 64  # of an unbounded beta, between two looks for a witness
MANY_FREE = 256  # with fewer, the finish soon settles even the thinnest margin
LARGEST_ROUGH = 1e20  # beta; float32 products of a larger one could overflow


class Driver:
    """Solves one problem, which may already have had some SMO `steps`."""

    def __init__(self, control: Control, name: str, steps: int) -> None:
        self._control, self._name = control, name
        self.steps, self._tol = steps, control.tol
        self._stopped = steps >= control.max_steps  # by a limit, or for want of progress
        self._unwinding = False  # float32 is getting nowhere, or beta has passed the checkpoint
        self._checkpoint = LARGEST_ROUGH
        self._patience = PATIENT
        self.has_crawled, self._closing = False, Closing(0.0)
        self._whole: RowState | None = None
        self._unbounded: RowState | None = None  # the same, if C is infinite

    def solve(self, problem: Problem, operators: Operators) -> Measures:
        """Improve the problem's beta in place."""
        unbounded = is_unbounded(problem.table)
        has_witness = unbounded and probe(problem, operators.exact, self._control)
        state = RowState(problem, operators, exact=has_witness)  # then only certifying is left
        self._whole, self._unbounded = state, state if unbounded else None
        self._begin(state)
        with on_its_device(state) as placed:
            return self.steer(placed)

    def steer(self, state: State) -> Measures:
        """For a state that has its gradient. It stops as LIBSVM does, at a spread within tol."""
        self._closing = Closing(state.column_cost * (1.5 if state.is_exact else 2.0))
        measures = self._solve_to_tol(state)
        while not self._stopped and (excess := self._control.gap_excess(measures)) > 1:
            last_spread, self._tol = measures.spread, measures.spread / measures.unit / (2 * excess)
            measures = self._solve_to_tol(state)
            self._stopped |= measures.spread > 0.9 * last_spread
        return measures

    def _begin(self, state: RowState) -> None:
        """Give it its gradient. `resuming.py` has a quicker way."""
        state.begin()

    def _solve_to_tol(self, state: State) -> Measures:
        if not state.is_exact:
            measures = self._solve_roughly(state)
            if measures and (self._stopped or measures.spread <= self._tol * measures.unit):
                return measures
            state.use(exact=True)
            state.begin()
        return self._solve_exactly(state)

    def _solve_roughly(self, state: State) -> Measures | None:
        """Search in float32 while each certificate shows that it has helped, and SMO advances."""
        tol, (spread, unit, *_) = self._tol, state.survey()
        certified = max(spread, unit)  # after a warm start, a small spread may be an illusion
        while True:
            self._search(state, STRIDE * spread, AIM * tol)
            crawled, self._unwinding = self._unwinding, False
            if crawled and not self._stopped:
                return None
            measures = state.certify(tidy=True)
            if self._stopped or not tol * measures.unit < measures.spread < certified / 2:
                return measures
            spread = certified = measures.spread

    def _solve_exactly(self, state: State) -> Measures:
        tol, best, floor, setbacks, unbounded = self._tol, math.inf, 0.0, 0, self._unbounded
        self._checkpoint = 0.0
        if unbounded and unbounded.hulls().loses_to_zero:  # a guess, or float32, went astray
            unbounded.restart()
        while True:
            self._search(state, self._take_stock(unbounded) if unbounded else TINY, AIM * tol)
            # Tidying can itself be the setback, where one row's kernel values dwarf the rest.
            # But the sum of an unbounded beta drifts so far that it is worth a few.
            measures = state.certify(tidy=setbacks <= (SETBACKS // 2 if unbounded else 0))
            if measures.floor > 2 * floor or self._unwinding:  # beta is still growing
                floor, best = measures.floor, math.inf
            setbacks += measures.spread > best / 2
            best = min(best, measures.spread)
            reached = measures.spread <= max(tol * measures.unit, measures.floor)
            if self._stopped or reached or setbacks > SETBACKS:
                return measures

    def _take_stock(self, state: RowState) -> float:
        """Stop at a witness, or else set the next checkpoint. Return the spread to aim for."""
        self._stopped |= state.hulls().rule_out(self._tol * state.problem.form.unit)
        self._checkpoint, self._unwinding = max(self._checkpoint, GROWTH * state.largest()), False
        # With no bounds to limit them, steps that chase rounding errors do harm.
        return max(TINY, AIM * state.measure().floor)

    def _search(self, state: State, goal: float, share: float = 0.0) -> None:
        """Bring the spread down to `goal` or to a `share` of the scores, if rounding allows."""
        pace = Pace()
        while not (self._stopped or self._unwinding or self._has_outgrown(state)):
            survey = state.survey()
            pace.observe(survey)
            circling = pace.has_circled(survey.free)
            target = plan.target(survey, max(goal, share * survey.unit), state.is_exact, circling)
            if survey.spread <= target:
                return
            self._report(state, survey)
            if state is self._whole and _has_lost_its_margin(self._whole, survey):
                self._stopped = True
                return
            if self._control.limited and survey.support:
                state.keep_if_best()
            if not (moved := self._move(state, survey, target, pace)):
                break
            pace.spend(moved, moved * state.column_cost)
            if pace.is_hopeless(survey) and not self._leaves_float32(state):
                self._stopped = True  # so that every fit ends
        if self._stopped:  # the dual rises at every move, but the model swings on the way
            state.return_to_best()

    def _move(self, state: State, survey: Survey, target: float, pace: Pace) -> int:
        if not isinstance(state, RowState):
            moved = self._shrink(state, survey, target, pace)
            move = plan.active_set(state.size, state.capacity, survey, target)
            return moved or self._search_part(state, move)
        if budget := pace.finish_budget(survey, target, state.operators.exact.cost):
            positions = state.select(finish_size(survey.free), survey.free)
            return self._finish(state, positions, target, budget)
        moved = self._shrink(state, survey, target, pace)
        moved = moved or self._exchange(state, survey, target)
        return moved or self._block(state, survey, target, pace)

    def _shrink(self, state: State, survey: Survey, target: float, pace: Pace) -> int:
        if not self._control.shrinking or state.cached:
            return 0
        move = plan.shrink(state.size, survey, target, pace.misled)
        if move is None:
            return 0
        if move.goal == target or pace.misled:
            pace.expect_a_solution(survey)
        return self._search_part(state, move)

    def _search_part(self, state: State, move: plan.Move) -> int:
        if self._stopped or self._unwinding:
            return 0
        part = state.part(move.size, move.evenly)
        self._search(part, move.goal)
        return state.merge(part)

    def _exchange(self, state: RowState, survey: Survey, target: float) -> int:
        """Without bounds, SMO frees ever more variables. Once it has crawled, pivots do better."""
        size = finish_size(survey.free)
        if not (self._unbounded and self.has_crawled and size < LARGEST_FINISH) or self._unwinding:
            return 0
        goal, budget = max(target, 0.02 * survey.spread), 10.0 * PIVOT_COST * size**3
        moved = self._finish(state, state.select(size, survey.free), goal, budget)
        self.steps = min(self.steps + moved, self._control.max_steps)  # so that the limit holds
        self._stopped |= self.steps == self._control.max_steps
        if not moved:
            state.survey()  # a block comes next, and `select` has used up the ranking
        return moved

    def _block(self, state: RowState, survey: Survey, target: float, pace: Pace) -> int:
        if self._stopped or self._unwinding:
            return 0
        size, goal, evenly = plan.block(state.size, survey, target, bool(state.operator.device))
        positions = state.select(size, survey.free, evenly)
        part = state.take(positions)
        allowed = min(self._patience * size, self._control.max_steps - self.steps)
        board = self._control.team.board
        steps = smo(state.block(part), part.table, part.form.split, goal, allowed, board)
        began = self._control.elapsed
        moved = state.apply(positions, part)
        self._closing.observe(moved * state.column_cost, self._control.elapsed - began)
        self.steps += steps
        late = self._control.out_of_time(self._closing.seconds(survey.support))
        self._stopped = late or self.steps >= self._control.max_steps
        pace.spend(0, smo_work(steps, size) + size * size * state.operator.cost)
        if steps == allowed or not moved:
            moved += self._finish(state, positions, goal, 4 * smo_work(PATIENT * size, size))
        return moved

    def _finish(self, state: RowState, positions: Indices, goal: float, budget: float) -> int:
        self.has_crawled = True
        if self._leaves_float32(state) or self._stopped:
            return 0
        part = state.take(positions)
        block, basis, done = state.block(part), new_basis(len(positions)), False
        while budget > 0 and not (done or self._stopped):
            work = min(budget, SLICE) / PIVOT_COST
            done = pivot(block, part.table, part.form.split, basis, goal / 2, work)
            budget -= SLICE
            self._stopped = self._control.out_of_time()
            self._report(state, state.survey())
        self._patience = IMPATIENT if done else PATIENT
        return state.apply(positions, part)

    def _leaves_float32(self, state: State) -> bool:
        """If the search is in float32, end it at every level, so that float64 takes over."""
        self._unwinding = not state.is_exact
        return self._unwinding

    def _has_outgrown(self, state: State) -> bool:
        """If an unbounded beta has passed the checkpoint, end the search at every level."""
        if self._unbounded and isinstance(state, RowState):
            self._unwinding = state.largest() > self._checkpoint
        return self._unwinding

    def _report(self, state: State, survey: Survey) -> None:
        if self._control.report_due():
            violation = survey.spread / 2 / survey.unit if survey.unit > TINY else math.inf
            self._control.report(
                f"{self._name}{self.steps:,} steps; among {state.size:,} active variables, "
                f"{survey.support:,} support vectors and a violation of {violation:.2g}"
            )


def _has_lost_its_margin(state: RowState, survey: Survey) -> bool:
    """Whether a nu classifier's mean margin, which only falls, is below what float64 resolves."""
    _, _, totals, form = state.problem
    if form.gauge != MARGIN or not state.is_exact or survey.free < MANY_FREE:
        return False
    found = state.measure()
    return bool(survey.unit < survey.spread and found.quadratic < 2 * totals[0] * found.floor)
