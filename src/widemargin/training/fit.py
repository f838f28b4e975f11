"""One fit: from rows and a formulation to a model with its certificate."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from widemargin.formulations import Formulation
from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.kernels.factory import training_operators
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.operator import Operators
from widemargin.kernels.supplied import SuppliedKernel
from widemargin.prediction.expansion import Expansion
from widemargin.prediction.linear import check_room_for_normals, linear_normals
from widemargin.prediction.pairs import pairs_of, sign_for
from widemargin.prediction.scoring import Scorer
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.batch import MODEST, SMALL
from widemargin.solvers.certificate import Certificate, Measures
from widemargin.solvers.control import Control
from widemargin.training.hard import set_hard_gap
from widemargin.training.primal import PrimalSolution, prefers_primal
from widemargin.training.problems import Solution
from widemargin.training.rows import DistinctRows, Examples
from widemargin.training.units import published
from widemargin.training.witness import HullsMeet, conflict, witness_of


class Model(NamedTuple):
    scorer: Scorer
    support: Indices
    steps: Indices
    certificate: Certificate
    undecided: Indices  # the pairs with no margin, whose score is zero everywhere
    is_primal: bool = False  # w was found directly, and is not the sum that the coefficients give
    margins: Floats | None = None  # of a nu classifier, whose pairs have C = 1 / margin


class Guess(NamedTuple):
    """Where to start: coefficients for some rows of X, as an earlier model published them."""

    support: Indices
    coefficients: Floats


def train(
    kernel: Kernel | SuppliedKernel,
    X: Any,
    examples: Examples,
    guess: Guess | None,
    control: Control,
    formulate: Formulation,
) -> Model:
    class_count, rows = examples.class_count, distinct_rows(kernel, X, examples, control)
    sign = sign_for(class_count)
    if not rows.is_hard:
        set_gap_share(kernel, control)
    start = sign * rows.merged(*guess) if guess else None
    solution, centre = _solve(kernel, X, rows, formulate, start, control)
    is_primal = isinstance(solution, PrimalSolution)
    measures, margins = published(solution, control)
    support, coefficients = rows.support(solution.coefficients)
    labels, undecided = examples.labels[support], np.empty(0, np.intp)
    if margins is not None:
        coefficients /= margins[pairs_of(class_count).of_class[labels]].T
        needed, undecided = coefficients.any(axis=0), np.isinf(margins).nonzero()[0]
        support, labels = support[needed], labels[needed]
        coefficients = coefficients.compress(needed, axis=1)
    coefficients *= sign
    counts = np.bincount(labels, minlength=class_count)
    planes = None
    if isinstance(solution, PrimalSolution):
        planes = solution.planes(sign / (1.0 if margins is None else margins))
    scorer = scorer_for(
        kernel, X, support, counts, coefficients, sign * measures.intercept, centre, planes
    )
    certificate = certified(scorer, measures, solution.steps, control, is_primal)
    return Model(scorer, support, solution.steps, certificate, undecided, is_primal, margins)


def set_gap_share(kernel: Kernel | SuppliedKernel, control: Control) -> None:
    if _is_linear(kernel):
        control.gap_share = control.tol / 10  # by default, as close as a linear estimator gets


def certified(
    scorer: Scorer, measures: Measures, steps: Indices, control: Control, is_primal: bool = False
) -> Certificate:
    """The certificate, which it also reports."""
    # Only built-in kernels are searched in float32, after which the measures need a second look.
    may_be_rough = isinstance(scorer.expansion.kernel, Kernel) and not is_primal
    norms = partial(scorer.squared_norms, control.team.n_jobs) if may_be_rough else None
    certificate = Certificate(measures, control.tol, norms)
    control.report(
        f"{steps.sum():,} steps, {scorer.expansion.counts.sum():,} support vectors, "
        f"KKT violation {certificate.kkt_violation:.2g}"
    )
    return certificate


def _solve(
    kernel: Kernel | SuppliedKernel,
    X: Any,
    rows: DistinctRows,
    formulate: Formulation,
    start: Floats | None,
    control: Control,
) -> tuple[Solution, Any]:
    """Also returns the points' centre. The caches end here, before support vectors are copied."""
    if _is_linear(kernel) and not control.team.device and prefers_primal(X, rows, control):
        primal = PrimalSolution(X, rows, formulate, start, control)
        if primal.solve_pairs():
            return primal, None
        start = primal.coefficients
    solution = Solution(rows, formulate, start, control)
    if rows.is_hard and isinstance(kernel, Kernel) and (found := conflict(X, rows, formulate)):
        solution.failures.append(found)
    centre = solve_pairs(kernel, X, rows, solution, control)[1]
    if solution.failures:
        first = min(solution.failures, key=lambda failure: failure.pair)
        raise HullsMeet(witness_of(first, kernel, X, rows, control.tol))
    if rows.is_hard:
        tube = None if rows.targets is None else solution.coefficients
        set_hard_gap(solution.measures, control.tol, tube)
    return solution, centre


def distinct_rows(
    kernel: Kernel | SuppliedKernel, X: Any, examples: Examples, control: Control
) -> DistinctRows:
    class_count = examples.class_count
    if _is_linear(kernel):
        check_room_for_normals(X, class_count)
    rows = DistinctRows(X if isinstance(kernel, Kernel) else None, examples, control.team)
    classes = f", {class_count} classes" if class_count > 1 else ""
    control.report(f"{len(rows.index):,} distinct rows{classes}")
    return rows


def solve_pairs(
    kernel: Kernel | SuppliedKernel,
    X: Any,
    rows: DistinctRows,
    solution: Solution,
    control: Control,
) -> tuple[Operators, Any]:
    """Returns the operators, and the centre from which they see the points."""
    operators, small, centre = operators_over(kernel, X, rows, control)
    solution.solve(operators, small)
    return operators, centre


def operators_over(
    kernel: Kernel | SuppliedKernel, X: Any, rows: DistinctRows, control: Control
) -> tuple[Operators, int, Any]:
    """Also returns `small_for` them, and the points' centre."""
    most_variables = len(rows.index) * rows.variables_each
    searching = min(most_variables, 2 * (rows.starts[1:] - rows.starts[:-1]).max()) > SMALL
    # Without bounds, it is the driver that keeps beta within each precision's range.
    bounds = np.ones(1) if rows.is_hard else rows.penalties
    operators, prefers_whole, centre = training_operators(
        kernel, X, rows.index, bounds, searching, rows.starts, control.cache_bytes, control.team
    )
    return operators, small_for(prefers_whole), centre


def small_for(prefers_whole: bool) -> int:
    """The most variables to solve on a whole matrix."""
    return MODEST if prefers_whole else SMALL


def scorer_for(
    kernel: Kernel | SuppliedKernel,
    X: Any,
    support: Any,
    counts: Indices,
    coefficients: Floats,
    intercepts: Floats,
    centre: Any,
    planes: tuple[Matrix, Floats] | None = None,
) -> Scorer:
    """For a model whose intercepts are as seen from the `centre`.

    `planes` are what `linear_normals` would give, if they are known.
    """
    vectors = X[support] if isinstance(kernel, Kernel) else kernel.take(X, support)
    intercepts, normals = intercepts + 0.0, None
    if _is_linear(kernel):
        normals, shifts = planes or linear_normals(vectors, counts, coefficients, centre)
        intercepts -= shifts
    return Scorer(Expansion(kernel, vectors, counts, coefficients, intercepts, normals))


def _is_linear(kernel: Kernel | SuppliedKernel) -> bool:
    return isinstance(kernel, Kernel) and kernel.kind == LINEAR
