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
CANCELLED = 1e-7  # an entry that updates have brought down to this share has too few digits
Map = Callable[[Floats], Floats]


class Hessian:
    """ridge + sum(curvature x x') over some rows of a design, as their curvatures change."""

    def __init__(self, design: Design, rows: Indices, ridge: Floats) -> None:
        self._design, self._rows, self._ridge = design, rows, ridge
        self._held = np.zeros(len(rows))  # the curvatures that `_gram` has
        self._gram: Reals | None = None
        self._peaks = np.zeros(len(ridge))  # of its diagonal

    def solve(
        self, curvatures: Floats, typical: float, vector: Floats, accuracy: float, control: Control
    ) -> Floats:
        """`typical` is the curvature that a row would have, in case none has any."""
        design = self._design
        factor = self.factor(curvatures, typical) if design.width <= WIDEST else None
        if factor and (factor.is_exact or not self._ridge.any()):
            return factor.solve(vector)
        curved = curvatures.nonzero()[0]
        rows, weights = self._rows[curved], curvatures[curved]
        diagonal = design.squares(rows, weights)[1]
        ridge = propped(self._ridge, diagonal, typical * design.sizes[1])

        def multiply(v: Floats) -> Floats:
            return ridge * v + design.sums(rows, weights * design.scores(rows, v))

        if factor:  # products keep the digits that the matrix has lost
            return conjugate_gradients(multiply, factor.solve, vector, 1e-4, control, MENDING)
        # With fewer rows than columns, most eigenvalues are 1, and scaling would spread them.
        is_wide = self._ridge.any() and len(rows) < np.count_nonzero(diagonal)
        scales = 1.0 if is_wide else 1 / (ridge + diagonal)
        return conjugate_gradients(multiply, lambda v: scales * v, vector, accuracy, control)

    def factor(self, curvatures: Floats, typical: float) -> Factor:
        rows, weights = np.empty(len(self._rows), np.intp), np.empty(len(self._rows))
        count, afresh = _changes(self._rows, self._held, curvatures, rows, weights)
        gram = self._design.gram(rows[:count], weights[:count])
        diagonal = gram.diagonal()[: len(self._ridge)]
        if self._gram is None or afresh:
            self._peaks = diagonal.copy()
        else:
            gram += self._gram
            self._peaks = np.maximum(self._peaks, diagonal)
            if (self._ridge + diagonal < CANCELLED * self._peaks).any():
                self._held.fill(0.0)
                return self.factor(curvatures, typical)
        self._gram = gram
        return Factor(gram, propped(self._ridge, diagonal, typical * self._design.sizes[1]))


def factoring_work(width: int) -> float:
    return width**2 * (TILE_ENTRY * width / 6 + 100)


def propped(ridge: Floats, diagonal: Floats, of_one_row: Floats) -> Floats:
    """The ridge, raised where a column has no curvature, so that its step is long but finite."""
    return np.where(ridge + diagonal > 0, ridge, PROP * of_one_row + (of_one_row == 0))


def conjugate_gradients(
    multiply: Map, precondition: Map, vector: Floats, accuracy: float, control: Control, most: int = MOST_ITERATIONS
) -> Floats:
    """Solve multiply(x) = vector, until the residual is `accuracy` of what it was."""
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
    return solution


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
