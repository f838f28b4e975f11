"""Solving for Newton's step: by Cholesky's method with few features, else by iteration."""

from functools import cached_property

import numpy as np

from widemargin.linear.design import TILE_ENTRY, Design
from widemargin.linear.iteration import MENDING, MOST_ITERATIONS, TIGHT, Products, scaling
from widemargin.linear.symmetric import Factor
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled
from widemargin.solvers.control import Control

WIDEST = 2048  # columns; the matrix and its factor then take 70 MB
PROP = 1e-6
ITERATION_WORK = 6e5  # the Python around one iteration
CANCELLED = 1e-7  # an entry that updates have brought down to this share has too few digits
NARROW = 200  # columns; with fewer, a factor is always cheap
Step = tuple[Floats, bool]  # Newton's step, and whether it is as good as exact


class Gram:
    """sum(curvature x x') over some rows of a design, kept up as the curvatures change."""

    def __init__(self, design: Design, rows: Indices) -> None:
        self._design, self._rows = design, rows
        self._held = np.zeros(len(rows))  # the curvatures that `_matrix` has

    def update(self, curvatures: Floats, ridge: Floats | float) -> Reals:
        """Rounding that is small beside the `ridge` does not matter."""
        rows, weights = np.empty(len(self._rows), np.intp), np.empty(len(self._rows))
        count, afresh = _changes(self._rows, self._held, curvatures, rows, weights)
        matrix = self._design.gram(rows[:count], weights[:count])
        diagonal = matrix.diagonal()[: self._design.width]
        if afresh:
            self._peaks = diagonal.copy()
        else:
            matrix += self._matrix
            self._peaks = np.maximum(self._peaks, diagonal)
            if (ridge + diagonal < CANCELLED * self._peaks).any():
                self._held.fill(0.0)
                return self.update(curvatures, ridge)
        self._matrix: Reals = matrix
        return matrix


class Hessian:
    """The ridge plus a `Gram`. `typical` is the curvature of a row, in case none has any."""

    def __init__(self, design: Design, rows: Indices, ridge: Floats) -> None:
        self._design, self._rows, self._ridge = design, rows, ridge
        self._gram = Gram(design, rows)
        self._iterating = design.width > NARROW

    def solve(
        self, curvatures: Floats, typical: float, vector: Floats, accuracy: float, control: Control
    ) -> Step:
        design, factor, most = self._design, None, MOST_ITERATIONS
        if design.width <= WIDEST and (most := self._affordable_iterations(curvatures)) < MENDING:
            factor = self.factor(curvatures, typical)
            if factor.is_exact:
                return factor.solve(vector), True

        curved = curvatures.nonzero()[0]
        rows, weights = self._rows[curved], curvatures[curved]
        diagonal = design.squares(rows, weights)[1]
        ridge = propped(self._ridge, diagonal, typical * design.mean_squares)
        products = Products(
            design,
            ridge,
            lambda design, v: design.scores(rows, v),
            lambda design, rates: design.sums(rows, weights * rates),
            control,
        )
        if factor:
            return products.mend(factor, vector), True
        iteration = scaling(ridge, diagonal, len(rows)), vector, accuracy, most
        if design.has_heavy_columns:
            heavy = self._heaviest.factor(curvatures, typical)
            step, self._iterating = products.solve(design.heaviest[0], heavy, *iteration)
        else:
            step, self._iterating = products.iterate(*iteration)
        return step, accuracy <= TIGHT

    @cached_property
    def _heaviest(self) -> "Hessian":
        columns, design = self._design.heaviest
        return Hessian(design, self._rows, self._ridge[columns])

    def _affordable_iterations(self, curvatures: Floats) -> int:
        """As many as cost what a factor would; or none, once that many have proved too few."""
        design = self._design
        if not self._iterating:
            return 0
        curved = int(np.count_nonzero(curvatures))
        factoring = factoring_work(design.width) + curved * design.gram_cost / 8
        return int(factoring / (2 * curved * design.row_cost + ITERATION_WORK))

    def factor(self, curvatures: Floats, typical: float) -> Factor:
        gram, of_one_row = (
            self._gram.update(curvatures, self._ridge),
            typical * self._design.mean_squares,
        )
        return Factor(gram, propped(self._ridge, gram.diagonal()[: len(self._ridge)], of_one_row))


def factoring_work(width: int) -> float:
    return width**2 * (TILE_ENTRY * width / 6 + 100)


def propped(ridge: Floats, diagonal: Reals, of_one_row: Floats) -> Floats:
    """The ridge, raised where a column has no curvature, so that its step is long but finite."""
    return np.where(ridge + diagonal > 0, ridge, PROP * of_one_row + (of_one_row == 0))


@compiled
def _changes(
    all_rows: Indices, held: Floats, curvatures: Floats, rows: Indices, weights: Floats
) -> tuple[int, bool]:
    """List what to add to the Gram matrix, or all of it `afresh` if that is not much more."""
    changed = curved = 0
    for t in range(len(held)):
        changed += curvatures[t] != held[t]
        curved += curvatures[t] != 0
    afresh, count = curved <= 1.5 * changed, 0
    for t in range(len(held)):
        rows[count], weights[count] = all_rows[t], curvatures[t] - (0.0 if afresh else held[t])
        count += weights[count] != 0
        held[t] = curvatures[t]
    return count, afresh
