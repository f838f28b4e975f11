"""Solving the same rows again and again under other penalties, each time from the last solution.

The scores come with it: a row's sum of K beta is p - g. So a row that is held out, with both its
bounds at zero, is scored by the solver's own gradient.
"""

import copy
from typing import Self

import numpy as np

from widemargin.formulations import Formulation
from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.solvers.control import Control
from widemargin.solvers.problem import ERROR, GRADIENT, LINEAR, Problem
from widemargin.solvers.resuming import PESSIMISM, P, ResumingDriver
from widemargin.solvers.rows import recompute
from widemargin.training.problems import Solution
from widemargin.training.rows import DistinctRows



class Series(Solution):
    """For the soft margin and the epsilon tube. `scores` is [coefficient, row], as are the rest.

    A score's sign is sure, and its value good to `tol`. If the series `is_long`, it pays to make
    the scores exact and to keep them so.
    """

    def __init__(
        self,
        rows: DistinctRows,
        formulate: Formulation,
        guess: Floats | None,
        control: Control,
        is_long: bool,
    ) -> None:
        super().__init__(rows, formulate, guess, control)
        self.pair_of = self._pairs.of_class.repeat(self.sizes, axis=0).T
        self.control = control
        self.scores, self._has_sums = np.zeros(self.coefficients.shape), guess is None
        self._sums = np.zeros((2, *self.coefficients.shape))  # of K beta, and their errors
        self._settled = np.zeros(len(self.steps), np.bool_)
        # Pairs of many classes do better on the float32 lines that they share.
        self._is_long = is_long and len(self.steps) == 1

    def branch(self) -> Self:
        """A series that goes on from here by itself."""
        twin = copy.copy(self)
        for name in "coefficients", "steps", "_measures", "_sums":
            setattr(twin, name, getattr(self, name).copy())
        return twin

    @property
    def is_settled(self) -> bool:
        """Whether the last solution still holds."""
        return bool(self._settled.all())

    def solve(self, operators: Operators, small: int) -> None:
        if not self.is_settled:
            super().solve(operators, small)
            self.scores = self._sums[0] + self.measures.intercept[self.pair_of]
            self._is_warm = self._has_sums = True

    def scale(self, penalties: Floats) -> None:
        """Take penalties in proportion to the last ones, and guess at their solution."""
        before, sizes = self._rows.penalties, np.abs(self.coefficients)
        at_bound = (sizes == before) & (sizes > 0)
        bounded, support, too_large = (
            np.bincount(self.pair_of[which], minlength=len(self.steps))
            for which in (at_bound, sizes > 0, sizes > penalties)
        )
        # Coefficients at their bounds tend to stay there, and if they are many, the rest follow.
        follows = (bounded > P.get("sc", 0.3) * support)[self.pair_of]
        growth = np.where(follows, penalties.max() / before.max(), 1.0)
        self.coefficients = np.where(
            at_bound & follows, np.sign(self.coefficients) * penalties, growth * self.coefficients
        )
        self._sums *= growth
        self._restate(penalties, bounded + too_large == 0)

    def hold_out(self, held: Mask) -> None:
        touched = np.bincount(
            self.pair_of[(self.coefficients != 0) & held], minlength=len(self.steps)
        )
        self._restate(self._rows.penalties * ~held, touched == 0)

    def reformulate(self, formulate: Formulation) -> None:
        self._formulate = formulate
        self._restate(self._rows.penalties, np.zeros_like(self._settled))

    def _restate(self, penalties: Floats, settled: Mask) -> None:
        """The last solution still holds for the `settled` pairs."""
        self._rows, self._settled, self.steps[:] = self._rows.with_penalties(penalties), settled, 0

    def _run(self, job: Indices, operators: Operators, small: int) -> None:
        job = job[~self._settled[job]]
        if len(job) == 1 and self._has_sums and self._variables(job[0]) > small:
            self._resume(job, operators)
        elif len(job):
            super()._run(job, operators, small)

    def _variables(self, pair: int) -> int:
        return int(self.sizes[self._pairs.classes[pair]].sum()) * (1 if self._rows.targets is None else 2)

    def _resume(self, job: Indices, operators: Operators) -> None:
        pair, slots, (problem, _) = job[0], self._slots(job), self._problems(job)
        table, places = problem.table, (np.tile(slots, problem.form.copies), problem.ids)
        table[GRADIENT], table[ERROR] = table[LINEAR] - self._sums[0][places], self._sums[1][places]
        driver = ResumingDriver(operators, self._control, table[LINEAR] - self.scores[places])
        solve = driver.solve_for_more if self._is_long else driver.solve
        self._measures[:, pair], self.steps[pair] = solve(problem), driver.steps
        self._sharpen(pair, problem, operators)
        self._end(job, problem)

    def _drive(self, pair: int, problem: Problem, operators: Operators) -> None:
        super()._drive(pair, problem, operators)
        self._sharpen(pair, problem, operators)

    def _sharpen(self, pair: int, problem: Problem, operators: Operators) -> None:
        """Recompute in float64 the scores that float32 has left blurred."""
        table, tol = problem.table, self._control.tol * self.measures.unit[pair]
        scores = table[LINEAR] - table[GRADIENT] + self.measures.intercept[pair]
        blurred = table[ERROR] > np.clip(np.abs(scores), tol, PESSIMISM * tol)
        recompute(problem, blurred.nonzero()[0], operators.exact)

    def _end(self, job: Indices, problems: Problem) -> None:
        super()._end(job, problems)
        slots = self._slots(job)
        ids, table = problems.ids[: len(slots)], problems.table[:, : len(slots)]
        self._sums[:, slots, ids] = table[LINEAR] - table[GRADIENT], table[ERROR]
