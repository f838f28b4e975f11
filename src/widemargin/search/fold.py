"""One fold's rows, made ready for many fits."""

from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.kernels.evaluator import FUNCTION_COST
from widemargin.kernels.factory import training_operators
from widemargin.kernels.matrices import Matrix, arranged, bytes_of
from widemargin.kernels.operator import Operators
from widemargin.kernels.stored import Products, stored_operators
from widemargin.kernels.supplied import Precomputed, SuppliedKernel
from widemargin.runtime.arrays import Floats
from widemargin.solvers.batch import SMALL
from widemargin.solvers.control import Control
from widemargin.training.fit import small_for
from widemargin.training.rows import DistinctRows, Examples

MATRICES = 3  # that must fit in the cache for any to be kept: the dot products, and two kernels'
FOLDS_SHARE = 0.25  # of the cache, for the folds that are ready at once; one always is
WIDE = 32  # numbers in a row, from which on reading a kernel value beats computing it
SOLVER_BYTES = 200  # for each row and class


class Source(NamedTuple):
    """One kernel's values on a fold: as the solver takes them, and as a `Scorer` does."""

    operators: Operators
    small: int  # the most variables to solve on a whole matrix
    kernel: Kernel | SuppliedKernel
    data: Any


class Fold:
    """X has the training rows and the validation rows. Only the former have weights and penalties.

    The fold's `points` are its distinct training rows, by class, and then all the other rows.
    `place_of` maps the rows of X to them. Penalties are those for C = 1.
    """

    def __init__(self, X: Matrix, examples: Examples, weights: Floats, control: Control) -> None:
        self.distinct, self.class_count = DistinctRows(X, examples), examples.class_count
        everyone = self.distinct.with_bystanders()
        self.points, self.place_of = arranged(X[everyone.index]), everyone.place_of
        self.labels = examples.labels[everyone.index]
        self.weights = np.bincount(self.place_of, weights).astype(np.float64)
        self.examples = Examples(
            self.labels, self.class_count, everyone.penalties, everyone.targets
        )
        # A vote needs every pair's score, and a gradient has only those of the row's own class.
        self.rows = self.distinct if self.class_count > 2 else everyone
        self._control, self._products = control, dict[int, Products]()

        count, size = len(self.labels), bytes_of(self.points)
        variables = self.rows.largest_pair * self.rows.variables_each
        self._is_small, matrix = variables <= SMALL, 8 * count**2
        fits = MATRICES * matrix <= control.cache_bytes
        is_wide = size > 8 * WIDE * count
        self._shares_products = fits and is_wide and not control.team.device
        self._is_stored = self._shares_products or (fits and self._is_small)
        self.work = count * (size / 8 + FUNCTION_COST * count)  # of one fit, roughly
        self.shared_bytes = size + matrix * self._shares_products
        solving = SOLVER_BYTES * count * self.class_count
        keeping = matrix if self._is_stored else 2 * size + is_wide * matrix // 2
        self.bytes_for_each_kernel = solving + keeping

    def expect(self, kinds: set[int]) -> None:
        """Find the dot products that kernels of these kinds will share, and drop any others."""
        kinds = kinds - {LINEAR} if self._shares_products else set()
        self._products = {kind: Products(self.points, kind, self._control.team) for kind in kinds}

    def source(self, kernel: Kernel, largest_C: float) -> Source:
        team, ids, starts = self._control.team, np.arange(len(self.labels)), self.rows.starts
        bounds = largest_C * self.examples.penalties
        searching = not (self._is_small or self._is_stored)
        room = (1 - FOLDS_SHARE) * self._control.cache_bytes
        operators, prefers_whole, _ = training_operators(
            kernel, self.points, ids, bounds, searching, starts, room, team
        )
        if not self._is_stored:
            return Source(operators, small_for(prefers_whole), kernel, self.points)
        matrix = self._products[kernel.kind].matrix(kernel) if self._products else None
        matrix = operators.exact.block(ids) if matrix is None else matrix
        return Source(stored_operators(matrix, starts, team), SMALL, Precomputed(), matrix)
