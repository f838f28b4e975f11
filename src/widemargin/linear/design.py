"""The design matrix: a copy of the training rows, with a column for each intercept.

The linear solvers reach the data through this class. Coordinate descent, which goes row by row,
reads its `storage`.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels.matrices import Matrix, bytes_of
from widemargin.linear import passes
from widemargin.linear.symmetric import DEPTH, zero_lines
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.threads import SLICE, Team

# Work, as `runtime/threads.py` counts it.
DENSE_ENTRY, SPARSE_ENTRY, ROW, TILE_ENTRY = 12.0, 25.0, 120.0, 2.5
PART_WORK, MOST_PARTS, PARTS_BYTES = 1e6, 16, 32e6
HEAVY, HEAVY_SHARE = 30, 0.5  # columns, and their share of a squared norm
LARGEST_SQUARE = 1e200


class Sizes(NamedTuple):
    """All that a verdict needs to know of a design. The norms are of rows, and squared."""

    mean_squares: Floats  # of each column
    mean_norm: float
    largest_norm: float


class Design:
    def __init__(self, matrix: Matrix, team: Team) -> None:
        self.matrix, self.team = matrix, team
        self.count, self.width = int(matrix.shape[0]), int(matrix.shape[1])
        if isinstance(matrix, np.ndarray):
            starts = np.arange(0, matrix.size + 1, self.width)
            self.storage = matrix.reshape(-1), np.empty(0, np.uint32), starts
            self._entries = float(self.width)
            self.row_cost = ROW + DENSE_ENTRY * self.width
            self.gram_cost = 2 * self.row_cost + TILE_ENTRY * (self.width + 12) ** 2 / 2
        else:
            # The extra column number keeps a matrix of zeros from passing for a dense one.
            columns = np.append(matrix.indices.astype(np.uint32), np.uint32(0))
            self.storage = matrix.data, columns, matrix.indptr.astype(np.intp)
            lengths = np.diff(matrix.indptr).astype(np.float64)
            self._entries = float(lengths.mean())
            self.row_cost = ROW + SPARSE_ENTRY * self._entries
            self.gram_cost = 2 * self.row_cost + SPARSE_ENTRY * float((lengths**2).mean()) / 2

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, (self.matrix, self.team)

    def __sizeof__(self) -> int:
        """Dask asks, to run a task where its largest argument is."""
        return bytes_of(self.matrix)

    def scores(self, rows: Indices, theta: Floats) -> Floats:
        """X[rows] theta."""
        out, work = np.empty(len(rows)), len(rows) * self.row_cost
        parts = 1 + int(work / PART_WORK)
        self.team.share(passes.scores, parts, work, parts, self.storage, rows, theta, out)
        return out

    def sums(self, rows: Indices, weights: Floats) -> Floats:
        """X[rows]' weights."""
        work, run = len(rows) * self.row_cost, int(64 * self.width / (self._entries + 1)) + 1
        out = np.zeros(
            (_parts(work - 16 * DENSE_ENTRY * self.width, 24 * self.width), 3, self.width)
        )
        self.team.share(passes.sums, len(out), work, run, self.storage, rows, weights, out)
        total: Floats = out[:, passes.TOTAL].sum(axis=0) if len(out) > 1 else out[0, passes.TOTAL]
        return total

    def gram(self, rows: Indices, weights: Floats) -> Reals:
        """X[rows]' diag(weights) X[rows], as `symmetric.py` holds it."""
        parts = _parts(len(rows) * self.gram_cost - 400 * self.width**2, 8 * self.width**2)
        panels, out = (zero_lines(parts, count, self.width) for count in (DEPTH, self.width))
        step = parts * (1 + int(SLICE / self.gram_cost))
        for first in range(0, len(rows), step):
            some = rows[first : first + step], weights[first : first + step]
            work = len(some[0]) * self.gram_cost
            self.team.share(passes.gram, parts, work, self.storage, *some, panels, out)
        total: Reals = out.sum(axis=0) if parts > 1 else out[0]
        return total

    def kernel(self, rows: Indices) -> Reals:
        """X[rows] X[rows]', held as `gram` is."""
        flipped = Design(_flipped(self.matrix[rows]), self.team)
        return flipped.gram(np.arange(self.width), np.ones(self.width))

    def squares(self, rows: Indices, weights: Floats) -> tuple[Floats, Floats]:
        """The rows' squared norms, and the diagonal of `gram`."""
        across, down = np.empty(len(rows)), np.zeros(self.width)
        passes.squares(self.storage, rows, weights, across, down)
        return across, down

    @cached_property
    def _squares(self) -> tuple[Floats, Floats]:
        norms, means = self.squares(np.arange(self.count), np.full(self.count, 1 / self.count))
        if not norms.max() < LARGEST_SQUARE:
            raise ValueError("A row of X, with intercept_scaling, has a norm over 1e100. Scale X.")
        return norms, means

    @property
    def norms(self) -> Floats:
        """Each row's, squared."""
        return self._squares[0]

    @property
    def mean_squares(self) -> Floats:
        """Each column's."""
        return self._squares[1]

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self.mean_squares, float(self.norms.mean()), float(self.norms.max()))

    @cached_property
    def transposed(self) -> "Design":
        return Design(_flipped(self.matrix), self.team)

    @cached_property
    def has_heavy_columns(self) -> bool:
        """Whether a few columns make up much of the rows' length."""
        squares = np.sort(self.mean_squares)
        return bool(squares[-HEAVY:].sum() > HEAVY_SHARE * squares.sum())

    @cached_property
    def heaviest(self) -> tuple[Indices, "Design"]:
        """The columns with the largest entries, and the last two, which may be intercepts."""
        columns = np.union1d(
            np.argsort(self.mean_squares)[-HEAVY:], self.width - 1 - np.arange(min(2, self.width))
        )
        some = self.matrix[:, columns]
        return columns, Design(
            np.ascontiguousarray(some) if isinstance(some, np.ndarray) else some.sorted_indices(),
            self.team,
        )

    def some_columns(self, columns: Indices) -> "Design":
        return Design(_flipped(self.transposed.matrix[columns]), self.team)


def _flipped(matrix: Matrix) -> Matrix:
    return matrix.T.copy() if isinstance(matrix, np.ndarray) else matrix.T.tocsr()


def _parts(work: float, bytes_each: float) -> int:
    """A power of two, so that they divide evenly among the usual numbers of threads."""
    most = min(work / PART_WORK, MOST_PARTS, max(2.0, PARTS_BYTES / bytes_each))
    return 1 << int(max(most, 1.0)).bit_length() - 1
