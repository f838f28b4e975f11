"""Whole kernel matrices in float64, for points that are solved many times over.

The points' dot products are found once, and each gamma's matrix is then one pass over them.
"""

import numpy as np

from widemargin.kernels.definitions import LINEAR, RBF, TEN_DIGITS, Kernel, formula
from widemargin.kernels.evaluator import Evaluator, Panels
from widemargin.kernels.factory import evaluator_for, operators_for, points_for
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.operator import Operators
from widemargin.kernels.supplied import Precomputed, SuppliedEvaluator
from widemargin.runtime import vector_math
from widemargin.runtime.arrays import DOUBLE, Floats, Indices, Reals
from widemargin.runtime.compiler import compiled
from widemargin.runtime.simd import fma, lanes, load, new_lines, store
from widemargin.runtime.threads import Team


class Products:
    """The dot products of all the rows of X, for kernels of one kind."""

    def __init__(self, X: Matrix, kind: int, team: Team) -> None:
        ids, linear = np.arange(X.shape[0]), Kernel(LINEAR, 0.0, 1, 0.0, balanced=kind == RBF)
        self._lines = evaluator_for(linear, points_for(linear, X, ids), DOUBLE).block(ids, team)

    def matrix(self, kernel: Kernel) -> Reals | None:
        """As `Evaluator.block` gives it, or None if it would lose too many digits."""
        count, width = self._lines.shape
        terms = np.zeros(width)
        terms[:count] = kernel.terms(self._lines.diagonal().astype(np.float64))
        if kernel.kind == RBF and -terms.min() > TEN_DIGITS:
            return None
        matrix = new_lines(count, count, DOUBLE)
        _apply(kernel.kind, kernel.degree, kernel.scale, terms, self._lines, matrix)
        return matrix


def stored_operators(matrix: Reals, starts: Indices, team: Team) -> Operators:
    """For a matrix as `Evaluator.block` gives it, of points in classes that begin at `starts`."""
    evaluator = _StoredEvaluator(matrix)
    return operators_for(evaluator, evaluator, starts, 0.0, team)


class _StoredEvaluator(SuppliedEvaluator):
    """A solver never changes a block, so it may be the matrix."""

    def __init__(self, matrix: Reals) -> None:
        super().__init__(Precomputed(), matrix, np.arange(len(matrix)))
        self._matrix = matrix

    def block(self, ids: Indices, team: Team) -> Reals:
        return self._matrix[: len(ids)] if _is_prefix(ids) else Evaluator.block(self, ids, team)

    def product(
        self, rows: Panels, ids: Indices, weights: Floats, sums: Floats, errors: Floats, team: Team
    ) -> None:
        if _is_prefix(rows.packed):
            self.stored_product(rows, ids, weights.copy(), sums, errors, team, ids, self._matrix)
        else:
            super().product(rows, ids, weights, sums, errors, team)


def _is_prefix(ids: Indices) -> bool:
    return bool((ids == np.arange(len(ids))).all())


@compiled
def _apply(
    kind: int, degree: int, scale: float, terms: Floats, products: Reals, matrix: Reals
) -> None:
    for i in range(len(matrix)):
        for j in range(0, len(matrix), lanes(matrix)):
            argument = fma(load(products, (i, j)), scale, load(terms, j) + terms[i])
            store(matrix, (i, j), formula(vector_math, kind, degree, argument))
        for j in range(len(matrix), matrix.shape[1]):
            matrix[i, j] = 0.0
