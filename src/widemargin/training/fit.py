"""One fit: from rows and a formulation to a model with its certificate."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from widemargin.formulations import Formulation
from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.kernels.factory import operators_for, training_evaluators
from widemargin.kernels.supplied import SuppliedKernel
from widemargin.prediction.expansion import Expansion
from widemargin.prediction.linear import linear_normals
from widemargin.prediction.pairs import pairs_of
from widemargin.prediction.scoring import Scorer
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.batch import MODEST, SMALL
from widemargin.solvers.certificate import Certificate, Measures
from widemargin.solvers.control import Control
from widemargin.solvers.problem import FRONTIER, MARGIN
from widemargin.training.problems import Solution
from widemargin.training.rows import DistinctRows, Examples

LEAST_MARGIN = 16  # floors


class Model(NamedTuple):
    scorer: Scorer
    support: Indices
    steps: Indices
    certificate: Certificate
    undecided: Indices  # the pairs with no margin, whose score is zero everywhere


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
    rows = DistinctRows(X if isinstance(kernel, Kernel) else None, examples)
    class_count = examples.class_count
    control.report(
        f"{len(rows.index):,} distinct rows" + f", {class_count} classes" * (class_count > 1)
    )
    # Pairs favour their first class, but with two classes the second is the positive one.
    sign = -1.0 if class_count == 2 else 1.0
    solution = Solution(rows, formulate, sign * rows.merged(*guess) if guess else None, control)
    centre = _solve(kernel, X, rows, solution, control)

    per_margin, of_class = solution.form.gauge == MARGIN, pairs_of(class_count).of_class
    undecided = np.empty(0, np.intp)
    if per_margin:
        margins = _margins(solution.measures, solution.sizes)
        measures, undecided = (
            _per_unit_margin(solution.measures, margins),
            np.isinf(margins).nonzero()[0],
        )
        solution.coefficients[np.isinf(margins)[of_class].repeat(solution.sizes, axis=0).T] = 0.0
    else:
        measures = _relative_to_scores(solution.measures, solution.form.gauge, control.tol)
    support, coefficients = rows.support(solution.coefficients)
    counts = np.bincount(examples.labels[support], minlength=class_count)
    coefficients /= sign * margins[of_class].repeat(counts, axis=0).T if per_margin else sign
    intercepts, normals = sign * measures.intercept + 0.0, None

    vectors = X[support] if isinstance(kernel, Kernel) else kernel.take(X, support)
    if isinstance(kernel, Kernel) and kernel.kind == LINEAR:
        normals, shifts = linear_normals(vectors, counts, coefficients, centre)
        intercepts -= shifts
    scorer = Scorer(Expansion(kernel, vectors, counts, coefficients, intercepts, normals))
    norms = (
        partial(scorer.squared_norms, control.team.n_jobs) if isinstance(kernel, Kernel) else None
    )
    certificate = Certificate(measures, control.tol, norms)
    control.report(
        f"{solution.steps.sum():,} steps, {len(support):,} support vectors, "
        f"KKT violation {certificate.kkt_violation:.2g}"
    )
    return Model(scorer, support, solution.steps, certificate, undecided)


def _solve(
    kernel: Kernel | SuppliedKernel,
    X: Any,
    rows: DistinctRows,
    solution: Solution,
    control: Control,
) -> Any:
    """Returns the centre of the points. The caches end here, before support vectors are copied."""
    most_variables = len(rows.index) * (1 if rows.targets is None else 2)
    searching = min(most_variables, 2 * solution.sizes.max()) > SMALL
    exact, rough, centre = training_evaluators(kernel, X, rows.index, rows.penalties, searching)
    operators = operators_for(exact, rough, rows.starts, control.cache_bytes, control.team)
    solution.solve(operators, MODEST if exact.prefers_whole else SMALL)
    return centre


def _margins(measures: Measures, sizes: Indices) -> Floats:
    """What to divide each pair's scores by: its margin, or infinity if it has none."""
    has_margin = measures.unit > LEAST_MARGIN * measures.floor
    if not has_margin[sizes[pairs_of(len(sizes)).classes].all(axis=1)].any():
        raise ValueError(
            "At this nu the classes overlap so much that the best margin is zero, or too thin "
            "for float64, so there is no classifier. Increase nu."
        )
    return np.where(has_margin, measures.unit, np.inf)


def _per_unit_margin(measures: Measures, margins: Floats) -> Measures:
    intercept, spread, violation, floor, gap, _, linear, quadratic = (
        value / margins for value in measures._replace(spread=measures.spread.clip(0))
    )
    violation[np.isinf(margins)] = 1.0  # a score of zero falls this far short
    gap, linear, quadratic = gap / margins, linear / margins, quadratic / margins
    return Measures(intercept, spread, violation, floor, gap, np.ones(len(gap)), linear, quadratic)


def _relative_to_scores(measures: Measures, gauge: int, tol: float) -> Measures:
    unit = measures.unit
    if gauge == FRONTIER:  # scores may all be zero, and rounding is then no fault of the fit
        unit = np.maximum(unit, np.clip(8 * measures.floor, 1e-300, tol) / tol)
    return measures._replace(violation=measures.violation / unit, floor=measures.floor / unit)
