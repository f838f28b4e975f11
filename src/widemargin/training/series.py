"""Solving the same rows again and again under other penalties, each time from the last solution.

The scores come with it: a row's sum of K beta is p - g. So a row that is held out, with both its
bounds at zero, is scored by the solver's own gradient.
"""

import copy
from typing import Self

import numpy as np

from widemargin.formulations import Formulation
from widemargin.kernels.operator import Operator, Operators
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.solvers.batch import solve_batch
from widemargin.solvers.certificate import Measures
from widemargin.solvers.control import Control
from widemargin.solvers.problem import BETA, ERROR, GRADIENT, LINEAR, LOW, Problem
from widemargin.solvers.resuming import ResumingDriver
from widemargin.solvers.rows import recompute
from widemargin.solvers.start import make_feasible
from widemargin.training.problems import Solution
from widemargin.training.rows import DistinctRows

PESSIMISM = 100  # in practice, a float32 error bound is at least this many times the error
MANY_BOUNDED = 0.3  # of the support vectors


class Series(Solution):
    """For the soft margin and the epsilon tube.

    Its `scores` are [coefficient, row]: each row's, in each pair of its class. Their signs are sure
    and, unless the control asks for `signs_only`, their values are good to `tol`.
    """

    def __init__(
        self, rows: DistinctRows, formulate: Formulation, guess: Floats | None, control: Control
    ) -> None:
        super().__init__(rows, formulate, guess, control)
        self._pair_of = self._pairs.of_class.repeat(self.sizes, axis=0).T
        self.scores = np.zeros(self.coefficients.shape)
        self._sums = np.zeros((2, *self.scores.shape))  # of K beta, and their errors
        self._has_sums = guess is None
        self._settled, self._crawled = np.zeros((2, len(self.steps)), np.bool_)

    @property
    def is_settled(self) -> bool:
        """Whether the last solution still holds."""
        return bool(self._settled.all())

    def solve(self, operators: Operators, small: int) -> None:
        super().solve(operators, small)
        self.scores = self._sums[0] + self.measures.intercept[self._pair_of]
        self._is_warm = self._has_sums = True

    def raise_penalties(self, penalties: Floats) -> None:
        """Take a multiple of the last ones. A pair with nothing at a bound needs no solving."""
        before, support = self._rows.penalties, self.coefficients != 0
        at_bound = support & (np.abs(self.coefficients) == before)
        bounded = self._count_by_pair(at_bound)
        # Coefficients at their bounds tend to stay there, and if they are many, the rest follow.
        follows = (bounded > MANY_BOUNDED * self._count_by_pair(support))[self._pair_of]
        growth = np.where(follows, penalties.max() / before.max(), 1.0)
        sizes = np.where(at_bound & follows, penalties, growth * np.abs(self.coefficients))
        self.coefficients = np.copysign(np.minimum(sizes, penalties), self.coefficients) + 0.0
        self._sums *= growth
        self._restate(penalties, bounded == 0)

    def without(self, held: Mask) -> Self:
        """Another series, with these rows held out. A pair that they do not support is solved."""
        other = copy.copy(self)
        for name in "coefficients", "steps", "_measures", "_sums", "_crawled":
            setattr(other, name, getattr(self, name).copy())
        supported = self._count_by_pair((self.coefficients != 0) & held)
        other._restate(self._rows.penalties * ~held, supported == 0)
        return other

    def cross_validated(self, fold_of: Indices, exact: Operator) -> Floats | None:
        """Each row's scores without its fold, from one batch. None if that leaves any unsolved."""
        job = np.flatnonzero(self.sizes[self._pairs.classes].all(axis=1))
        (ids, table, totals, form), starts = self._problems(job)
        folds = np.arange(fold_of.max() + 1)[:, None]
        held = (fold_of[ids] == folds).ravel()
        places = np.tile([self._slots(job), ids], len(folds))
        table, totals = np.tile(table, len(folds)), totals.repeat(len(folds))
        starts = np.append(starts[:-1] + len(ids) * folds, len(held))
        table[LOW : BETA + 1, held] = 0.0
        make_feasible(table, totals, form, starts)
        problems = Problem(places[1], table, totals, form)
        found, _, unfinished = solve_batch(problems, starts, exact, self._control)
        intercepts = Measures(*found).intercept.repeat(starts[1:] - starts[:-1])
        scores = np.zeros(self.scores.shape)
        scores[*places[:, held]] = (table[LINEAR] - table[GRADIENT] + intercepts)[held]
        return None if unfinished.any() else scores

    def _count_by_pair(self, which: Mask) -> Indices:
        return np.bincount(self._pair_of[which], minlength=len(self.steps))

    def _restate(self, penalties: Floats, settled: Mask) -> None:
        self._rows, self._settled, self.steps[:] = self._rows.with_penalties(penalties), settled, 0

    def _run(self, job: Indices, operators: Operators, small: int) -> None:
        job, copies = job[~self._settled[job]], self._rows.variables_each
        if len(job) == 0:
            return
        if self._has_sums and copies * self.sizes[self._pairs.classes[job[0]]].sum() > small:
            self._resume(job, operators)
        else:
            super()._run(job, operators, small)

    def _resume(self, job: Indices, operators: Operators) -> None:
        pair, (problem, _) = job[0], self._problems(job)
        table, places = problem.table, (np.tile(self._slots(job), problem.form.copies), problem.ids)
        table[GRADIENT], table[ERROR] = table[LINEAR] - self._sums[0][places], self._sums[1][places]
        shortfalls = table[LINEAR] - self.scores[places]
        driver = ResumingDriver(self._control, shortfalls, self._crawled[pair])
        self._measures[:, pair] = driver.solve(problem, operators)
        self.steps[pair], self._crawled[pair] = driver.steps, driver.has_crawled
        self._sharpen(pair, problem, operators)
        self._end(job, problem)

    def _drive(self, pair: int, problem: Problem, operators: Operators) -> None:
        super()._drive(pair, problem, operators)
        self._sharpen(pair, problem, operators)

    def _sharpen(self, pair: int, problem: Problem, operators: Operators) -> None:
        """Recompute in float64 the scores that float32 has left blurred."""
        table, measures = problem.table, self.measures
        scores = table[LINEAR] - table[GRADIENT] + measures.intercept[pair]
        tol = self._control.tol * measures.unit[pair]
        allowed = np.clip(
            np.abs(scores), tol, None if self._control.signs_only else PESSIMISM * tol
        )
        recompute(problem, (table[ERROR] > allowed).nonzero()[0], operators.exact)

    def _end(self, job: Indices, problems: Problem) -> None:
        super()._end(job, problems)
        slots = self._slots(job)
        ids, table = problems.ids[: len(slots)], problems.table[:, : len(slots)]
        self._sums[0][slots, ids] = table[LINEAR] - table[GRADIENT]
        self._sums[1][slots, ids] = table[ERROR]
