"""Kernels whose values the user supplies, as a matrix or a function. They are used in float64."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from widemargin.kernels.evaluator import READING_COST, WORTH_KEEPING, Evaluator, Panels
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.rounding import double_rounding
from widemargin.kernels.summing import STREAMS
from widemargin.runtime.arrays import DOUBLE, Floats, Indices, Reals, read_only
from widemargin.runtime.compiler import compiled
from widemargin.runtime.simd import new_lines
from widemargin.runtime.threads import Team
from widemargin.runtime.tickets import Tickets, finish_and_claim, start

TILE = 1 << 18  # the most values to ask for at once, unless one line is longer
ASYMMETRY = 1e-4  # of the largest value: more than storing a kernel in float32 explains
LARGEST_VALUE = 1e140


class SuppliedKernel(ABC):
    effort: float  # of one value, in multiply-adds

    @abstractmethod
    def take(self, X: Any, rows: Indices) -> Any:
        """What stands for these training rows in `fill`. It keeps no tie to X."""

    @abstractmethod
    def fill(
        self, X: Any, rows: Indices, taken: Any, slots: Indices, lines: Reals, team: Team
    ) -> None:
        """Begin lines[slots] with K(X[rows], taken), all of it finite."""

    @abstractmethod
    def traits(self, X: Any, weights: Floats) -> Matrix:
        """Numbers for each row that its copies share, and that survive a shuffle of the rows."""


class Precomputed(SuppliedKernel):
    """A row of X holds its kernel values against all the training rows."""

    effort = 6 * READING_COST

    def take(self, X: Floats, rows: Indices) -> Indices:
        return rows

    def fill(
        self, X: Floats, rows: Indices, taken: Indices, slots: Indices, lines: Reals, team: Team
    ) -> None:
        work = len(rows) * len(taken) * self.effort
        team.share(_gather, len(rows), work, read_only(X), rows, read_only(taken), slots, lines)

    def traits(self, X: Floats, weights: Floats) -> Floats:
        """Weighted sums of a row's values, less the digits that the order of summing affects."""
        shares = weights / weights.sum()
        sums = np.einsum("ij,j->i", X, shares), np.sqrt(np.einsum("ij,ij,j->i", X, X, shares))
        rounded: Floats = np.round(np.column_stack(sums) / (sums[1].max() or 1.0), 9) + 0.0
        return rounded


class SuppliedEvaluator(Evaluator):
    """For the points X[index]."""

    def __init__(self, kernel: SuppliedKernel, X: Any, index: Indices) -> None:
        super().__init__(DOUBLE, double_rounding(len(index)), kernel.effort)
        self.prefers_whole = kernel.effort >= WORTH_KEEPING
        self._kernel, self._X, self._index = kernel, X, index

    def rows(self, ids: Indices, team: Team) -> Panels:
        return Panels(self._kernel.take(self._X, self._index[ids]), self._reach(ids))

    def fill(
        self,
        rows: Panels,
        ids: Indices,
        slots: Indices,
        lines: Reals,
        team: Team,
        upper: bool = False,
    ) -> None:
        length = len(rows.reach)
        step = max(1, TILE // length)
        for first in range(0, len(ids), step):
            some = slice(first, first + step)
            self._kernel.fill(
                self._X, self._index[ids[some]], rows.packed, slots[some], lines, team
            )
        lines[slots, length:] = 0.0

    def product(
        self, rows: Panels, ids: Indices, weights: Floats, sums: Floats, errors: Floats, team: Team
    ) -> None:
        step = max(1, TILE // len(rows.reach) // STREAMS) * STREAMS
        lines = new_lines(min(step, len(ids)), len(rows.reach), DOUBLE)
        for first in range(0, len(ids), step):
            some, theirs = ids[first : first + step], weights[:, first : first + step].copy()
            slots = np.arange(len(some))
            self.fill(rows, some, slots, lines, team)
            self.stored_product(rows, some, theirs, sums, errors, team, slots, lines)

    def block(self, ids: Indices, team: Team) -> Reals:
        """The solver takes rows for columns, so each block is checked for symmetry."""
        block = new_lines(len(ids), len(ids), DOUBLE)
        self.fill(self.rows(ids, team), ids, np.arange(len(ids)), block, team)
        largest, asymmetry, i, j = _inspect(block)
        if largest > LARGEST_VALUE:
            raise ValueError(f"Kernel values must be below {LARGEST_VALUE}; got {largest:.3g}.")
        if asymmetry > ASYMMETRY * largest:
            a, b = self._index[ids[[i, j]]]
            raise ValueError(
                f"A kernel must be symmetric, but K[{a}, {b}] is {block[i, j]:.6g} and "
                f"K[{b}, {a}] is {block[j, i]:.6g}. Use (K + K.T) / 2."
            )
        return block


@compiled
def _gather(
    tickets: Tickets, matrix: Floats, rows: Indices, columns: Indices, slots: Indices, lines: Reals
) -> None:
    unit = start(tickets)
    while unit >= 0:
        source, target = matrix[rows[unit]], lines[slots[unit]]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])]
        unit = finish_and_claim(tickets)


@compiled
def _inspect(block: Reals) -> tuple[float, float, int, int]:
    """The largest value, and the largest difference across the diagonal with its place."""
    largest, asymmetry, place = 0.0, 0.0, (0, 0)
    for i in range(len(block)):
        for j in range(i + 1):
            largest = max(largest, abs(block[i, j]))
            if abs(block[i, j] - block[j, i]) > asymmetry:
                asymmetry, place = abs(block[i, j] - block[j, i]), (i, j)
    return largest, asymmetry, place[0], place[1]
