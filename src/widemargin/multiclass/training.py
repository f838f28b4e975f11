"""Training one class against one: every pair's problem, over one set of points and operators."""

from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.formulations import classification
from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.kernels.factory import training_operators
from widemargin.kernels.operator import Operators
from widemargin.kernels.points import Points, centre_for
from widemargin.multiclass.expansion import Expansion, linear_normals
from widemargin.multiclass.pairs import pairs_of
from widemargin.multiclass.rows import DistinctRows
from widemargin.multiclass.schedule import run_pairs
from widemargin.multiclass.scoring import Scorer
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.batch import SMALL, solve_batch
from widemargin.solvers.certificate import Certificate, Measures
from widemargin.solvers.control import Control
from widemargin.solvers.driver import Driver
from widemargin.solvers.problem import BETA, Problem


class Model(NamedTuple):
    scorer: Scorer
    support: Indices
    steps: Indices
    certificate: Certificate


def train(
    kernel: Kernel,
    X: Floats,
    labels: Indices,
    rows: DistinctRows,
    cache_bytes: float,
    control: Control,
) -> Model:
    team = control.team
    points = Points(X, rows.index, centre_for(kernel, X, rows.index))
    pairs = _Pairs(rows, control)
    control.report(f"{len(rows.index):,} distinct rows, {len(pairs.sizes)} classes")
    searching = 2 * pairs.sizes.max() > SMALL
    operators = training_operators(
        kernel, points, rows.starts, rows.penalties, searching, cache_bytes, team
    )
    pairs.solve(operators)
    del operators  # and their caches, before the support vectors are copied
    support, coefficients = rows.support(pairs.coefficients)
    measures = Measures(*pairs.measures)
    intercepts = measures.intercept.copy()
    if len(pairs.sizes) == 2:  # by convention, the second class is then the positive one
        coefficients, intercepts = -coefficients, 0.0 - intercepts
    vectors, counts = X[support], np.bincount(labels[support], minlength=len(pairs.sizes))
    normals = None
    if kernel.kind == LINEAR:
        normals = linear_normals(vectors, counts, coefficients, points.centre)
        intercepts -= (normals * points.centre).sum(axis=1)
    scorer = Scorer(Expansion(kernel, vectors, counts, coefficients, intercepts, normals))
    certificate = Certificate(measures, control.tol, partial(scorer.dual_objectives, team.n_jobs))
    control.report(
        f"{pairs.steps.sum():,} steps, {len(support):,} support vectors, "
        f"KKT violation {certificate.kkt_violation:.2g}"
    )
    return Model(scorer, support, pairs.steps, certificate)


class _Pairs:
    """The results of all the pairs. Jobs on different threads write different parts of them."""

    def __init__(self, rows: DistinctRows, control: Control) -> None:
        self._rows, self._control = rows, control
        self.sizes = rows.starts[1:] - rows.starts[:-1]
        self._pairs = pairs_of(len(self.sizes))
        self.coefficients = np.zeros((len(self.sizes) - 1, len(rows.index)))
        self.steps = np.zeros(len(self._pairs.classes), np.intp)
        self.measures = np.zeros((len(Measures._fields), len(self.steps)))
        if not self.sizes.all():  # a class with no weight loses to any other, at every point
            Measures(*self.measures).intercept[:] = (self.sizes > 0)[self._pairs.classes] @ [1, -1]

    def solve(self, operators: Operators) -> None:
        run_pairs(
            lambda job: self._run(job, operators),
            self.sizes,
            operators.rough.cost,
            self._control.team,
        )

    def _run(self, job: Indices, operators: Operators) -> None:
        """Solve some pairs, with their problems laid end to end."""
        members = self._pairs.classes[job].ravel()
        counts = self.sizes[members]
        ends = counts.cumsum()
        ids = np.arange(ends[-1]) + (self._rows.starts[members + 1] - ends).repeat(counts)
        signs = np.array([1.0, -1.0] * len(job)).repeat(counts)
        problems = classification(ids, signs, self._rows.penalties[ids])
        if ends[1] > SMALL:
            self._drive(job[0], problems, operators)
        else:
            starts = np.concatenate(([0], ends[1::2]))
            found, steps, unfinished = solve_batch(problems, starts, operators.exact, self._control)
            self.measures[:, job], self.steps[job] = found, steps
            for k in unfinished.nonzero()[0]:
                part = slice(starts[k], starts[k + 1])
                problem = Problem(ids[part], problems.table[:, part].copy())
                self._drive(job[k], problem, Operators(operators.exact, operators.exact))
                problems.table[BETA, part] = problem.table[BETA]
        slots = self._pairs.slots[job].ravel().repeat(counts)
        self.coefficients[slots, ids] = problems.table[BETA]

    def _drive(self, pair: int, problem: Problem, operators: Operators) -> None:
        name = f"pair {pair + 1} of {len(self.steps)}: " if len(self.steps) > 1 else ""
        driver = Driver(operators, self._control, name, int(self.steps[pair]))
        self.measures[:, pair] = driver.solve(problem)
        self.steps[pair] = driver.steps
