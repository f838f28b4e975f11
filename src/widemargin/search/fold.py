"""One fold's rows, made ready for many fits."""

from functools import cached_property
from typing import Any

import numpy as np

from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.kernels.evaluator import WORTH_KEEPING
from widemargin.kernels.factory import operators_for, training_evaluators
from widemargin.kernels.matrices import Matrix, arranged, bytes_of
from widemargin.kernels.operator import Operators
from widemargin.kernels.stored import Products, StoredEvaluator
from widemargin.kernels.supplied import Precomputed, SuppliedKernel
from widemargin.runtime.arrays import Floats
from widemargin.search.space import Scales
from widemargin.solvers.batch import SMALL
from widemargin.solvers.control import Control
from widemargin.training.rows import DistinctRows, Examples

MATRICES = 3  # that must fit in the cache for any to be kept: the dot products, and two kernels'


class Fold:
    """X has the training rows and the validation rows, which have no penalty.

    Its `points` are the distinct training rows, by class, and then all the rest. `place_of` maps the
    rows of X to them. The penalties are those for C = 1.
    """

    def __init__(self, X: Matrix, examples: Examples, weights: Floats, control: Control) -> None:
        self.distinct = DistinctRows(X, examples)
        everyone = self.distinct.with_bystanders()
        self.points, self.place_of = arranged(X[everyone.index]), everyone.place_of
        self.labels, self.class_count = examples.labels[everyone.index], examples.class_count
        self.weights = np.bincount(self.place_of, weights).astype(np.float64)  # of training rows
        self.examples = Examples(
            self.labels, self.class_count, everyone.penalties, everyone.targets
        )
        # A vote needs every pair's score, and a gradient has only those of the row's own class.
        self.rows = self.distinct if self.class_count > 2 else everyone
        self._control, self._products = control, dict[int, Products]()

        count, copies = len(everyone.index), 1 if examples.targets is None else 2
        self._is_small = copies * np.sort(np.diff(self.rows.starts))[-2:].sum() <= SMALL
        self._is_costly = bytes_of(self.points) > 8 * count * WORTH_KEEPING / 2
        fits = MATRICES * 8 * count**2 <= control.cache_bytes
        self._matrix_bytes = 8 * count**2 * (fits and (self._is_small or self._is_costly))
        self.work = count * bytes_of(self.points) / 8 + 16.0 * count**2

    @cached_property
    def scales(self) -> Scales:
        return Scales.of(self.points, self.weights, self.examples.penalties, self.examples.targets)

    @property
    def shared_bytes(self) -> int:
        return bytes_of(self.points) + self._matrix_bytes * self._is_costly

    @property
    def bytes_for_each_kernel(self) -> int:
        return (
            self._matrix_bytes
            or 2 * bytes_of(self.points) + 200 * self.examples.penalties.size * self.class_count
        )

    def expect(self, kinds: set[int]) -> None:
        """Find the dot products that kernels of these kinds will share, and drop any others."""
        kinds = kinds - {LINEAR} if self._matrix_bytes and self._is_costly else set()
        self._products = {kind: Products(self.points, kind, self._control.team) for kind in kinds}

    def operators(
        self, kernel: Kernel, largest_C: float
    ) -> tuple[Operators, Kernel | SuppliedKernel, Any]:
        """Also returns a kernel and its data with which to score the points."""
        team, ids = self._control.team, np.arange(len(self.labels))
        bounds = largest_C * self.examples.penalties
        searching = not (self._is_small or self._matrix_bytes)
        exact, rough, _ = training_evaluators(kernel, self.points, ids, bounds, searching)
        source: tuple[Kernel | SuppliedKernel, Any] = kernel, self.points
        if self._matrix_bytes:
            products = self._products.get(kernel.kind)
            matrix = products.matrix(kernel) if products else None
            source = Precomputed(), exact.block(ids, team) if matrix is None else matrix
            exact = rough = StoredEvaluator(source[1])
        cache_bytes = self._control.cache_bytes
        return operators_for(exact, rough, self.rows.starts, cache_bytes, team), *source
