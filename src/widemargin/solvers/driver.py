"""The one driver: it steers a row state to the optimum, and owns stopping and progress.

It searches in float32 and certifies in float64, in turn, until the certificate holds. If float32
makes too little progress, it goes on wholly in float64. A search repeats one of three moves:

    block    SMO on a few hundred variables, until the spread among them has fallen well
    shrink   the same search, on the part of the variables that is near the margin
    finish   the active-set method on all the free variables, where SMO crawls

and after each it updates the gradient with the columns of the variables that moved.
"""

import math

from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Indices
from widemargin.runtime.threads import SLICE
from widemargin.solvers.active_set import new_basis, pivot
from widemargin.solvers.certificate import Measures
from widemargin.solvers.control import Control
from widemargin.solvers.pace import PIVOT_COST, Pace, finish_size, smo_work
from widemargin.solvers.problem import Problem
from widemargin.solvers.rows import RowState, Survey
from widemargin.solvers.smo import smo
import os
class T:
    BLOCK=256; BMAX=768; CBLOCK=128; RED=.04; LOOSE=.07; SPHI=.3; SLOOSE=.5; MINL=2500; TRUST=.001; STEPS=50; STEPS2=4; FIN=5; trace=0; AIM=.75; VIOL=1.4; PHI=.05; FREEB=1.; EVEN=.95; EVENIF=1.5; TRIG=.25; CAP=.5; SNAP=1500; SHARE=.85; SHARE2=.85; SEVEN=.9; VB=0; RED2=.15
exec(os.environ.get("T",""),{"T":T})

SETBACKS = 8


class Driver:
    """Solves one problem, which may already have had some SMO `steps`."""

    def __init__(self, operators: Operators, control: Control, name: str, steps: int) -> None:
        self._operators, self._control, self._name = operators, control, name
        self.steps = steps
        self._stopped = False  # by a limit of the caller's
        self._crawling = False  # float32 is getting nowhere
        self._steps_per_variable = T.STEPS

    def solve(self, problem: Problem) -> Measures:
        """Improve the problem's beta in place."""
        (exact, rough), tol = self._operators, self._control.tol
        state = RowState(problem, rough)
        spread, best, setbacks = state.survey().spread, math.inf, 0
        while True:
            self._search(state, max(T.AIM * tol, 1e-4 * spread))
            measures = state.certify(exact)
            if T.trace: print("certify", measures, self.steps, self._crawling, self._control.elapsed)
            if measures.settled(tol) or self._stopped:
                return measures
            if state.operator is exact:
                setbacks += measures.spread > best / 2
                if setbacks > SETBACKS:
                    return measures
                best = min(best, measures.spread)
            elif self._crawling or measures.spread > spread / 2:
                state.use(exact)
                self._crawling, measures = False, state.certify(exact)
            spread = measures.spread

    def _search(self, state: RowState, goal: float) -> None:
        """Bring the spread down to `goal`, or to what rounding lets the gradient tell."""
        exact, pace = self._operators.exact, Pace()
        trust = 0.5 if state.operator is exact else T.TRUST
        while not (self._stopped or self._crawling):
            survey = state.survey()
            target = goal if trust < .5 and trust * survey.noise < 2 * goal else max(goal, trust * survey.noise)
            if T.trace>1: print("   ", state.size, survey, self.steps)
            if survey.spread <= target:
                return
            self._report(state, survey)
            if budget := pace.finish_budget(survey, target, exact.cost):
                positions = state.select(finish_size(survey.free), survey.free)
                moved = self._finish(state, positions, target, budget)
                if T.trace: print("finish", state.size, len(positions), moved, survey, state.survey(), self.steps, self._control.elapsed)
            else:
                moved = self._shrink(state, survey, target) or self._block(state, survey, target, pace)
            if not moved:
                return
            pace.moves += moved
            pace.work += moved * state.size * state.operator.cost

    def _shrink(self, state: RowState, survey: Survey, target: float) -> int:
        if not self._control.shrinking or state.cached or state.size < T.MINL:
            return 0
        if survey.support == 0:  # no margin is known yet: learn it from a sample
            positions, reduction = state.select(int(T.SPHI * state.size), 0, T.SEVEN), T.SLOOSE
        else:
            size = max(int(T.PHI * state.size), int(T.VIOL * survey.violators) + 128)
            if survey.violators + 64 > T.TRIG * state.size:
                return 0
            size = min(size, int(T.CAP * state.size))
            positions, reduction = state.nearest(size), T.LOOSE * (survey.spread > T.SNAP * target)
        part = state.shrunk(positions)
        self._search(part, max(target, reduction * survey.spread))
        return state.apply(positions, part.problem)

    def _block(self, state: RowState, survey: Survey, target: float, pace: Pace) -> int:
        size = T.CBLOCK if state.cached else min(T.BLOCK + int(T.FREEB*survey.free) // 64 * 64, T.BMAX)
        many = survey.violators - survey.free > T.EVENIF * size
        if many and not state.cached: size = min(size + T.VB, T.BMAX)
        positions = state.select(size, survey.free, T.EVEN * many, T.SHARE2 if many else T.SHARE)
        part = state.take(positions)
        goal = 0.9 * target if size >= state.size else max(0.7 * target, (T.RED2 if many else T.RED) * survey.spread)
        allowed = min(self._steps_per_variable * size, self._control.max_steps - self.steps)
        steps = smo(state.operator.block(part.ids), part.table, goal, allowed)
        self.steps += steps
        pace.work += smo_work(steps, size) + size * size * state.operator.cost
        moved = state.apply(positions, part)
        self._stopped = self.steps >= self._control.max_steps or self._control.out_of_time()
        if steps == allowed or not moved:
            if T.trace: print("inner", state.size, survey, self.steps, self._control.elapsed)
            moved += self._finish(state, positions, goal, T.FIN * smo_work(T.STEPS * size, size))
        return moved

    def _finish(self, state: RowState, positions: Indices, goal: float, budget: float) -> int:
        if state.operator is not self._operators.exact:
            self._crawling = True
        if self._stopped or self._crawling:
            return 0
        part = state.take(positions)
        block, basis, done = state.operator.block(part.ids), new_basis(len(positions)), False
        while budget > 0 and not (done or self._stopped):
            done = pivot(block, part.table, basis, goal / 2, min(budget, SLICE) / PIVOT_COST)
            budget -= SLICE
            self._stopped = self._control.out_of_time()
        self._steps_per_variable = T.STEPS2 if done else T.STEPS
        if T.trace: print("   done", done)
        return state.apply(positions, part)

    def _report(self, state: RowState, survey: Survey) -> None:
        if self._control.report_due():
            self._control.report(
                f"{self._name}{self.steps:,} steps; among {state.size:,} active rows, "
                f"{survey.support:,} support vectors and a violation of {survey.spread / 2:.2g}"
            )
