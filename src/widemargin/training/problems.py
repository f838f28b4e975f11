"""Solving every pair's problem, over one set of points and operators."""

import numpy as np

from widemargin.formulations import Formulation, Members
from widemargin.kernels.operator import Operators
from widemargin.prediction.pairs import pairs_of
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.batch import solve_batch
from widemargin.solvers.certificate import Measures
from widemargin.solvers.control import Control
from widemargin.solvers.driver import Driver
from widemargin.solvers.problem import BETA, Form, Problem
from widemargin.solvers.start import make_feasible
from widemargin.training.hard import Failure, failure_of
from widemargin.training.rows import DistinctRows
from widemargin.training.schedule import run_pairs


class Ledger:
    """What is known of each pair's result, for classes with these `sizes`."""

    def __init__(self, sizes: Indices) -> None:
        self.sizes, self._pairs = sizes, pairs_of(len(sizes))
        self.steps = np.zeros(len(self._pairs.classes), np.intp)
        self._measures = np.zeros((len(Measures._fields), len(self.steps)))
        self.measures.unit[:], self.form = 1.0, Form()
        if not sizes.all():  # a class with no weight loses to any other, at every point
            self.measures.intercept[:] = (sizes > 0)[self._pairs.classes] @ [1, -1]

    @property
    def measures(self) -> Measures:
        return Measures(*self._measures)

    def record(self, pair: int, measures: Measures, steps: int) -> None:
        self._measures[:, pair], self.steps[pair] = measures, steps

    def name(self, pair: int) -> str:
        return f"pair {pair + 1} of {len(self.steps)}: " if len(self.steps) > 1 else ""


class Solution(Ledger):
    """The results of all the pairs. Jobs on different threads write different parts of them.

    `coefficients` are for the distinct rows. They start as the `guess`, if there is one.
    Where C is infinite, pairs with no model join the `failures`, and later pairs are skipped.
    """

    def __init__(
        self, rows: DistinctRows, formulate: Formulation, guess: Floats | None, control: Control
    ) -> None:
        super().__init__(rows.starts[1:] - rows.starts[:-1])
        self._rows, self._formulate, self._control = rows, formulate, control
        self._is_warm, shape = guess is not None, (self._pairs.of_class.shape[1], len(rows.index))
        self.coefficients = np.zeros(shape) if guess is None else guess
        self.failures: list[Failure] = []
        if not self.sizes.all():
            paired = (self.sizes > 0)[self._pairs.classes[self._pairs.of_class]].min(axis=2)
            self.coefficients *= paired.repeat(self.sizes, axis=0).T

    def solve(self, operators: Operators, small: int) -> None:
        """A problem of up to `small` variables is solved on its whole matrix."""
        cost, team = operators.rough.cost, self._control.team
        run_pairs(lambda job: self._run(job, operators, small), self.sizes, small, cost, team)

    def _run(self, job: Indices, operators: Operators, small: int) -> None:
        """Solve some pairs, with their problems laid end to end."""
        if self._is_moot(job[0]):
            return
        problems, starts = self._begin(job)
        if starts[1] > small:
            self._drive(job[0], problems, operators)
            self._judge(job[0], problems)
        else:
            self._run_small(job, problems, starts, operators)
        self._end(job, problems)

    def _begin(self, job: Indices) -> tuple[Problem, Indices]:
        """The pairs' problems at a feasible start, and where each begins."""
        problems, starts = self._problems(job)
        if self._is_warm or problems.totals[0]:
            make_feasible(problems.table, problems.totals, problems.form, starts)
        return problems, starts

    def _end(self, job: Indices, problems: Problem) -> None:
        ids, table, _, form = problems
        beta = table[BETA] if form.copies == 1 else table[BETA].reshape(form.copies, -1).sum(axis=0)
        self.coefficients[self._slots(job), ids[: len(beta)]] = beta

    def _problems(self, job: Indices) -> tuple[Problem, Indices]:
        """The pairs' problems at the present coefficients, which may not be feasible."""
        rows, classes = self._rows, self._pairs.classes[job].ravel()
        width, counts = len(classes) // len(job), self.sizes[classes]
        ends = counts.cumsum()
        ids = np.arange(ends[-1]) + (rows.starts[classes + 1] - ends).repeat(counts)
        if rows.targets is None:
            y = np.array([1.0, -1.0][:width] * len(job)).repeat(counts)
        else:
            y = rows.targets
        starts = np.concatenate(([0], ends[width - 1 :: width]))
        problems = self._formulate(Members(ids, y, rows.penalties[ids], starts, job))
        table, copies, self.form = problems.table, problems.form.copies, problems.form
        if self._is_warm:
            guess = self.coefficients[self._slots(job), ids]
            table[BETA] = guess if copies == 1 else np.append(guess.clip(0), guess.clip(None, 0))
        return problems, starts * copies

    def _slots(self, job: Indices) -> Indices:
        """The coefficient that each of the pairs' rows uses."""
        return self._pairs.slots[job].repeat(self.sizes[self._pairs.classes[job]].ravel())

    def _run_small(
        self, job: Indices, problems: Problem, starts: Indices, operators: Operators
    ) -> None:
        (ids, table, totals, form), exact = problems, operators.exact
        found, steps, unfinished = solve_batch(problems, starts, exact, self._control)
        self._measures[:, job], self.steps[job] = found, steps
        if len(self.steps) > 1 and self._control.report_due():
            self._control.report(f"{np.count_nonzero(self.steps):,} of {len(self.steps):,} pairs")
        unsettled, measures = unfinished, Measures(*found)
        if self._rows.is_hard:
            shortfall = measures.violation + measures.floor
            unsettled = unfinished | (shortfall > self._control.tol * measures.unit)
        for k in unsettled.nonzero()[0]:
            if self._is_moot(job[k]):
                return
            part = slice(starts[k], starts[k + 1])
            problem = Problem(ids[part], table[:, part].copy(), totals[k : k + 1], form)
            if unfinished[k]:
                self._drive(job[k], problem, Operators(exact, exact))
                table[BETA:, part] = problem.table[BETA:]
            self._judge(job[k], problem)

    def _drive(self, pair: int, problem: Problem, operators: Operators) -> None:
        driver = Driver(self._control, self.name(pair), int(self.steps[pair]))
        self.record(pair, driver.solve(problem, operators), driver.steps)

    def _judge(self, pair: int, problem: Problem) -> None:
        if self._rows.is_hard:
            control, measures = self._control, Measures(*self._measures[:, pair])
            cut_short = self.steps[pair] >= control.max_steps or control.timed_out
            if failure := failure_of(pair, problem, measures, control.tol, cut_short):
                self.failures.append(failure)

    def _is_moot(self, pair: int) -> bool:
        """Earlier pairs are still solved, so the first failure is the same on any threads."""
        return any(failure.pair <= pair for failure in self.failures)
