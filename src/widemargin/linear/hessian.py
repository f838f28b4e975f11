"""Solving for Newton's step: by Cholesky's method with few features, else by iteration."""

from collections.abc import Callable

import numpy as np

from widemargin.linear.design import TILE_ENTRY, Design
from widemargin.linear.passes import inner
from widemargin.linear.symmetric import Factor
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled
from widemargin.solvers.control import Control

WIDEST = 2048  # columns; the matrix and its factor then take 70 MB
MOST_ITERATIONS, MENDING = 500, 30
PROP = 1e-6
ITERATION_WORK = 6e5  # the Python around one iteration
CANCELLED = 1e-7  # an entry that updates have brought down to this share has too few digits
Map = Callable[[Floats], Floats]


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
    """The ridge plus a `Gram`."""

    def __init__(self, design: Design, rows: Indices, ridge: Floats) -> None:
        self._design, self._rows, self._ridge = design, rows, ridge
        self._gram = Gram(design, rows)
        self._iterating = design.width > 200  # below that, a factor is always cheap

    def solve(
        self, curvatures: Floats, typical: float, vector: Floats, accuracy: float, control: Control
    ) -> Floats:
        """`typical` is the curvature that a row would have, in case none has any."""
        design, ridge = self._design, self._ridge
        factor, most = None, MOST_ITERATIONS
        if design.width <= WIDEST:
            most = self._affordable_iterations(curvatures)
            if most < MENDING:
                factor, most, accuracy = self.factor(curvatures, typical), MENDING, 1e-4
                if factor.is_exact:
                    return factor.solve(vector)

        # Products keep the digits that a factor has lost, and then it only preconditions them.
        curved = curvatures.nonzero()[0]
        rows, weights = self._rows[curved], curvatures[curved]
        diagonal = design.squares(rows, weights)[1]
        ridge = propped(ridge, diagonal, typical * design.sizes[1])
        # With fewer rows than columns, most eigenvalues are 1, and scaling would spread them.
        is_wide = len(rows) < np.count_nonzero(diagonal)
        scales = 1.0 if is_wide else 1 / (ridge + diagonal)
        step, self._iterating = conjugate_gradients(
            lambda v: ridge * v + design.sums(rows, weights * design.scores(rows, v)),
            factor.solve if factor else lambda v: scales * v,
            vector,
            accuracy,
            most,
            control,
        )
        self._iterating &= factor is None
        return step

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
            typical * self._design.sizes[1],
        )
        return Factor(gram, propped(self._ridge, gram.diagonal()[: len(self._ridge)], of_one_row))


def factoring_work(width: int) -> float:
    return width**2 * (TILE_ENTRY * width / 6 + 100)


def propped(ridge: Floats, diagonal: Floats, of_one_row: Floats) -> Floats:
    """The ridge, raised where a column has no curvature, so that its step is long but finite."""
    return np.where(ridge + diagonal > 0, ridge, PROP * of_one_row + (of_one_row == 0))


def conjugate_gradients(
    multiply: Map, precondition: Map, vector: Floats, accuracy: float, most: int, control: Control
) -> tuple[Floats, bool]:
    """Solve multiply(x) = vector. Also says whether the residual fell to `accuracy` of itself."""
    solution, residual = np.zeros(len(vector)), vector.copy()
    direction = precondition(residual)
    size = first_size = inner(residual, direction)
    for _ in range(most):
        image = multiply(direction)
        curvature = inner(direction, image)
        if not curvature > 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        scaled, last_size = precondition(residual), size
        size = inner(residual, scaled)
        if size <= accuracy**2 * first_size or control.out_of_time():
            break
        direction = scaled + size / last_size * direction
    return solution, size <= accuracy**2 * first_size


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
