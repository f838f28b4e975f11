"""Evidence against a hard margin or tube: two sets of rows with one mean in feature space."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from widemargin.formulations import Formulation, Members
from widemargin.kernels.copies import find_copies
from widemargin.kernels.definitions import LINEAR as LINEAR_KERNEL
from widemargin.kernels.definitions import RBF, Kernel
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.supplied import SuppliedKernel
from widemargin.prediction.pairs import pairs_of
from widemargin.runtime.arrays import RESOLUTION, Floats, Indices
from widemargin.solvers.hulls import CAUTION, Hulls
from widemargin.solvers.problem import BETA, HIGH, LINEAR, Problem
from widemargin.training.hard import Failure
from widemargin.training.rows import DistinctRows

MOST_NUMBERS, SPARE_ROWS = 400_000, 200  # for the linear kernel's second look


class Witness(NamedTuple):
    rows: Indices  # of X
    weights: Floats  # the positive ones sum to 1 and are of the pair's first class; the rest, -1
    bound: float  # on the distance between the two means
    decided: bool  # False if they may differ, by too little for float64 to find a model


class HullsMeet(ValueError):
    """Raised with a `Witness`, for the caller to put into words."""


def conflict(X: Matrix, rows: DistinctRows, formulate: Formulation) -> Failure | None:
    """The first pair in which equal rows need different scores, as no kernel can give them."""
    count = len(rows.index)
    firsts, groups = find_copies(X, rows.index, np.zeros(count, np.intp))
    if len(firsts) == count:
        return None
    labels = rows.starts.searchsorted(np.arange(count), "right") - 1
    answers = labels if rows.targets is None else rows.targets
    order = np.lexsort((answers, groups))
    begins = groups[order].searchsorted(np.arange(len(firsts) + 1))
    begins, ends = (part[np.diff(begins) > 1] for part in (begins[:-1], begins[1:]))
    if rows.targets is None:
        candidates = order[[begins, begins + 1]]
        ids = candidates[:, np.lexsort(labels[candidates][::-1])[0]]
        y, (first, second) = np.array([1.0, -1.0]), labels[ids]
        pair = pairs_of(len(rows.starts) - 1).of_class[first, second - 1]
    else:
        candidates = order[[ends - 1, begins]]
        ids = candidates[:, np.subtract(*answers[candidates]).argmax()]
        y, pair = answers[ids], 0
    problem = formulate(Members(ids, y, rows.penalties[ids], np.array([0, 2])))
    p, beta = problem.table[LINEAR], problem.table[BETA]
    beta[[0, -1]] = 1, -1
    if p[0] - p[-1] <= RESOLUTION * np.abs(p).max():
        return None
    return Failure(int(pair), problem, Hulls(1.0, p[0] - p[-1], 0.0, 0.0))


def witness_of(
    failure: Failure, kernel: Kernel | SuppliedKernel, X: Any, rows: DistinctRows, tol: float
) -> Witness:
    _, problem, hulls = failure
    _, _, squared_distance, rounding = hulls
    bound = math.sqrt(abs(squared_distance) + CAUTION * rounding)
    has_no_features = isinstance(kernel, Kernel) and not kernel.is_semidefinite
    if hulls.refute_kernel(tol * problem.form.unit) or (has_no_features and bound > 0):
        raise ValueError(
            "C=inf needs a positive semidefinite kernel. This one is not, and on these rows the "
            "coefficients grow without end. Use a finite C."
        )
    found = Witness(
        *_weighted_rows(rows.index[problem.ids], problem.table[BETA]),
        bound,
        squared_distance <= rounding,
    )
    if bound == 0 or not isinstance(kernel, Kernel):
        return found
    if kernel.kind == RBF and kernel.gamma > 0:  # in exact arithmetic it parts any distinct rows
        return found._replace(decided=False)
    if kernel.kind == LINEAR_KERNEL:
        return _from_features(found, problem, X, rows.index)
    return found


def _weighted_rows(rows: Indices, beta: Floats) -> tuple[Indices, Floats]:
    """Each sign is scaled to sum to 1. The tiniest weight counts, as its point may be far away."""
    totals = np.bincount(rows, beta)
    used = totals.nonzero()[0]
    totals = totals[used]
    return used, totals / np.where(totals > 0, totals.clip(min=0).sum(), -totals.clip(max=0).sum())


def _from_features(found: Witness, problem: Problem, X: Matrix, index: Indices) -> Witness:
    """A second look, in the features themselves: a kernel squares them, and loses half the digits.

    A witness is a beta of the right signs with beta.X = 0, sum(beta) = 0 and p.beta = 1.
    Non-negative least squares seeks one, among the solver's rows and a sample of the others.
    """
    ids, table, _, _ = problem
    chosen = np.union1d(
        table[BETA].nonzero()[0], np.arange(0, len(ids), 1 + len(ids) // SPARE_ROWS)
    )
    rows, signs = index[ids[chosen]], np.where(table[HIGH, chosen] > 0, 1.0, -1.0)
    points = X[rows]
    if not isinstance(points, np.ndarray):
        points = points[:, np.unique(points.indices)]
    if math.prod(points.shape) > MOST_NUMBERS:
        return found
    points = points if isinstance(points, np.ndarray) else points.toarray()
    system = np.column_stack((points, table[LINEAR, chosen]))
    system -= system[np.abs(table[BETA, chosen]).argmax()].copy()
    spans = np.abs(system).max(axis=0)
    system = np.column_stack((np.ones(len(rows)), system / np.where(spans > 0, spans, 1.0)))
    goal = np.append(np.zeros(system.shape[1] - 1), 1.0)
    beta = signs * nnls(system.T * signs, goal, maxiter=50 * len(rows))[0]
    reached, blur = beta @ system, CAUTION * RESOLUTION * np.abs(beta).sum()
    if reached[-1] <= blur or np.abs(reached[:-1]).max() > blur:
        return _measured(found._replace(decided=False), X)
    beta[np.abs(beta) <= RESOLUTION * np.abs(beta).max()] = 0.0
    return _measured(Witness(*_weighted_rows(rows, beta), 0.0, True), X)


def _measured(witness: Witness, X: Matrix) -> Witness:
    points, weights = X[witness.rows], witness.weights
    apart = np.abs(weights @ points) + RESOLUTION * (np.abs(weights) @ abs(points))
    return witness._replace(bound=float(np.hypot.reduce(apart)))
