"""The kernel solver's active-set method, put to work on small programs with bounds alone.

On a small problem with hinges, one call of it does what takes Newton's method dozens of steps.
"""

import numpy as np

from widemargin.linear.problem import HIGH, LOW, TARGET, LinearProblem
from widemargin.linear.symmetric import bordered
from widemargin.runtime.arrays import RESOLUTION, Floats
from widemargin.runtime.threads import SLICE
from widemargin.solvers import problem as program
from widemargin.solvers.active_set import new_basis, pivot
from widemargin.solvers.control import Control
from widemargin.solvers.pace import PIVOT_COST

MOST_ROWS, TRIES = 256, 6


def solve_box(
    block: Floats,
    gradient: Floats,
    low: Floats,
    high: Floats,
    start: Floats,
    accuracy: float,
    control: Control,
) -> Floats:
    """Maximise a quadratic within bounds, from its gradient at `start` and `bordered` curvature.

    The border is a variable that takes up the sum of the others, which `pivot` holds fixed.
    """
    table = np.zeros((6, len(block)))
    for row, values in zip(
        (program.LOW, program.HIGH, program.BETA, program.GRADIENT),
        (low, high, start, gradient),
        strict=True,
    ):
        table[row, 1:] = values
    table[program.LOW, 0], table[program.HIGH, 0] = -np.inf, np.inf
    basis, work = new_basis(len(block)), 50.0 * len(block) ** 3 + 1e5
    while work > 0 and not pivot(block, table, 0, basis, accuracy, min(work, SLICE / PIVOT_COST)):
        work = 0 if control.out_of_time() else work - SLICE / PIVOT_COST
    return table[program.BETA, 1:]


class Finish:
    """A `Method` whose step solves the dual exactly on the rows near their corners.

    Every weight must have a ridge.
    """

    def __init__(self, problem: LinearProblem, beta: Floats, control: Control) -> None:
        self._problem, self._control, self._tries = problem, control, 0
        self.beta, self.theta = beta, problem.design.sums(problem.rows, beta)
        self.estimate, self.stalled = np.inf, False

    def advance(self, goal: float) -> bool:
        (design, rows, losses, _, _), beta = self._problem, self.beta
        residuals = losses[TARGET] - design.scores(rows, self.theta)
        held = np.where(residuals > 0, beta == losses[HIGH], beta == losses[LOW])
        distances = np.abs(residuals) * held
        size = min(len(rows), MOST_ROWS, 2 * int(np.count_nonzero(~held)) + 64)
        near = distances.argsort(kind="stable")[:size]
        kernel = design.kernel(rows[near])
        block = bordered(kernel, np.arange(size), np.ones(size))
        accuracy = RESOLUTION * np.abs(losses[TARGET]).max()
        beta[near] = solve_box(
            block,
            residuals[near],
            losses[LOW, near],
            losses[HIGH, near],
            beta[near],
            accuracy,
            self._control,
        )
        self.theta, self._tries = design.sums(rows, beta), self._tries + 1
        self.stalled = self._tries >= TRIES or size == len(rows)
        return True

    def resume(self) -> None:
        """Each step starts afresh."""
