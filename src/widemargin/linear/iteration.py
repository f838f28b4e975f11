"""Newton's step by conjugate gradients, where the Hessian  ridge + X'JX  is too large to factor.

A few heavy columns, such as a price or a year among words, would ruin its conditioning. So their
weights are solved for exactly, by a factor of their own block, and only the others are iterated on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from widemargin.linear.design import Design
from widemargin.linear.passes import inner
from widemargin.linear.symmetric import Factor
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.control import Control

MOST_ITERATIONS, MENDING = 500, 30
ROUGH, TIGHT = 0.1, 1e-3  # accuracies
Map = Callable[[Floats], Floats]


class Products(NamedTuple):
    """The Hessian, by its products with the curved rows of a design."""

    design: Design
    ridge: Floats
    rates: Callable[[Design, Floats], Floats]  # X v
    pulls: Callable[[Design, Floats], Floats]  # X' J rates
    control: Control

    def mend(self, factor: Factor, vector: Floats) -> Floats:
        """Products keep the digits that a factor has lost, so it serves to precondition them."""
        return self.iterate(factor.solve, vector, TIGHT / 10, MENDING)[0]

    def iterate(
        self, precondition: Map, vector: Floats, accuracy: float, most: int
    ) -> tuple[Floats, bool]:
        """On all the columns. Also says whether it reached the accuracy."""
        design, ridge, rates, pulls, _ = self

        def multiply(v: Floats) -> Floats:
            return ridge * v + pulls(design, rates(design, v))

        return conjugate_gradients(multiply, precondition, vector, accuracy, most, self.control)

    def solve(
        self,
        heavy: Indices,
        factor: Factor,
        precondition: Map,
        vector: Floats,
        accuracy: float,
        most: int,
    ) -> tuple[Floats, bool]:
        """`heavy` are the places of the design's heaviest columns, and `factor` is their block's.

        Also says whether it reached the accuracy.
        """
        (design, ridge, rates, pulls, _), block = self, self.design.heaviest[1]
        light = np.ones(len(vector))
        light[heavy] = 0.0

        def multiply(v: Floats) -> Floats:
            moves = rates(design, v)
            answer = rates(block, factor.solve(pulls(block, moves)))
            return light * (ridge * v + pulls(design, moves - answer))

        alone = factor.solve(vector[heavy])
        rest = light * (vector - pulls(design, rates(block, alone)))
        step, reached = conjugate_gradients(
            multiply, lambda v: light * precondition(v), rest, accuracy, most, self.control
        )
        step[heavy] = alone - factor.solve(pulls(block, rates(design, step)))
        return step, reached


def conjugate_gradients(
    multiply: Map, precondition: Map, vector: Floats, accuracy: float, most: int, control: Control
) -> tuple[Floats, bool]:
    """Also says whether it reached the accuracy."""
    solution, residual = np.zeros(len(vector)), vector.copy()
    direction = precondition(residual)
    size = inner(residual, direction)
    goal = accuracy**2 * size
    for _ in range(most):
        image = multiply(direction)
        curvature = inner(direction, image)
        if not curvature > 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        scaled, last_size = precondition(residual), size
        size = inner(residual, scaled)
        if size <= goal or control.out_of_time():
            break
        direction = scaled + size / last_size * direction
    return solution, size <= goal


def scaling(ridge: Floats, diagonal: Floats, curved: int) -> Map:
    """With fewer curved rows than columns, most eigenvalues are 1, and scaling spreads them."""
    scales = 1.0 if curved < np.count_nonzero(diagonal) else 1 / (ridge + diagonal)
    return lambda v: scales * v
