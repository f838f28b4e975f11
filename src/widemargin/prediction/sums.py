"""Each pair's sum of coefficients times kernel values, for new rows, laid out as [pair, row]."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from widemargin.kernels.copies import find_copies
from widemargin.kernels.definitions import Kernel
from widemargin.kernels.dense.evaluator import DenseEvaluator
from widemargin.kernels.device.operator import TiledOperator
from widemargin.kernels.device.points import device_points
from widemargin.kernels.evaluator import Panels
from widemargin.kernels.factory import evaluator_for, points_for
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.rounding import COMFORTABLE
from widemargin.kernels.sparse.evaluator import SparseEvaluator
from widemargin.kernels.supplied import SuppliedKernel
from widemargin.prediction.expansion import Expansion, Groups, groups_of
from widemargin.runtime.arrays import DOUBLE, SINGLE, Floats, Indices, Reals, read_only
from widemargin.runtime.compiler import compiled
from widemargin.runtime.device import Device
from widemargin.runtime.loops import dot
from widemargin.runtime.simd import new_lines
from widemargin.runtime.threads import Team

FEW_ROWS = 10  # too few to fill a vector: the support vectors take the lanes instead


class FormulaSums:
    """For a built-in kernel and at least one support vector. Copies among them are merged."""

    def __init__(self, kernel: Kernel, expansion: Expansion) -> None:
        _, vectors, counts, coefficients, intercepts, _ = expansion
        labels = np.arange(len(counts)).repeat(counts)
        index, copies = find_copies(vectors, np.arange(len(labels)), labels)
        if len(index) < len(labels):
            coefficients = np.array([np.bincount(copies, row) for row in coefficients])
        self._kernel, self._points = kernel, points_for(kernel, vectors, index)
        self._coefficients, self._pair_count = read_only(coefficients), len(intercepts)
        self._groups = groups_of(np.bincount(labels[index], minlength=len(counts)))
        self._double = evaluator_for(kernel, self._points, DOUBLE)
        self.cost, self.width = len(index) * self._double.effort, int(self._double.effort)

    def exact(self, X: Matrix, rows: Indices, team: Team) -> Floats:
        if len(rows) > FEW_ROWS:
            return self._products(X, rows, self._double, team)[0]  # type: ignore[no-any-return]
        ids, lines = np.arange(len(rows)), new_lines(len(rows), self._coefficients.shape[1], DOUBLE)
        self._double.matching(X, rows).fill(self._support_panels, ids, ids, lines, team)
        return _weighted(lines, self._coefficients, self._groups, self._pair_count)

    def rough(self, X: Matrix, rows: Indices, team: Team) -> Floats:
        """The sums in float32, and bounds on their errors. Only if the model `suits_single`."""
        return self._products(X, rows, self._single, team)

    @cached_property
    def suits_single(self) -> bool:
        moderate = np.abs(self._coefficients).max() < COMFORTABLE[1]
        return bool(moderate and self._single.rounding.is_bounded)

    def _products(
        self, X: Matrix, rows: Indices, columns: DenseEvaluator | SparseEvaluator, team: Team
    ) -> Floats:
        panels = columns.matching(X, rows).rows(np.arange(len(rows)), team)
        product = partial(columns.product, panels, team=team)
        return _by_groups(product, self._coefficients, self._groups, self._pair_count, len(rows))

    @cached_property
    def _single(self) -> DenseEvaluator | SparseEvaluator:
        return evaluator_for(self._kernel, self._points, SINGLE)

    @cached_property
    def _support_panels(self) -> Panels:
        with Team(1) as alone:
            return self._double.rows(np.arange(self._coefficients.shape[1]), alone)


class DeviceSums:
    """For a built-in kernel, on a GPU."""

    cost = 0.0  # to a team

    def __init__(self, kernel: Kernel, expansion: Expansion, device: Device) -> None:
        _, vectors, counts, self._coefficients, intercepts, _ = expansion
        points = device_points(kernel, vectors, np.arange(counts.sum()), device)
        self._columns, self.width = TiledOperator(kernel, points, DOUBLE), points.features
        self._groups, self._pair_count = groups_of(counts), len(intercepts)

    def exact(self, X: Matrix, rows: Indices, team: Team) -> Floats:
        queries = self._columns.matching(X, rows).rows(np.arange(len(rows)), reuse=False)
        product = partial(self._columns.product, queries)
        totals = _by_groups(product, self._coefficients, self._groups, self._pair_count, len(rows))
        return totals[0]  # type: ignore[no-any-return]


class SuppliedSums:
    cost = 0.0  # to a team: the user's function may not be safe on threads

    def __init__(self, kernel: SuppliedKernel, expansion: Expansion) -> None:
        self._kernel, self._expansion = kernel, expansion
        self._groups, self.width = groups_of(expansion.counts), int(expansion.counts.sum())

    def exact(self, X: Any, rows: Indices, team: Team) -> Floats:
        _, vectors, _, coefficients, intercepts, _ = self._expansion
        lines = np.empty((len(rows), self.width))
        self._kernel.fill(X, rows, vectors, np.arange(len(rows)), lines, team)
        return _weighted(lines, read_only(coefficients), self._groups, len(intercepts))


def _by_groups(
    product: Callable[[Indices, Floats, Floats, Floats], None],
    coefficients: Floats,
    groups: Groups,
    pair_count: int,
    row_count: int,
) -> Floats:
    """The sums and their errors, from an operator's `product` with the rows."""
    totals = np.zeros((2, pair_count, row_count))
    for pairs, first, end in zip(groups.pairs, groups.starts, groups.starts[1:], strict=False):
        if first < end:
            theirs = totals.take(pairs, 1)
            product(np.arange(first, end), coefficients[:, first:end].copy(), theirs[0], theirs[1])
            totals[:, pairs] = theirs
    return totals


def _weighted(lines: Reals, coefficients: Floats, groups: Groups, pair_count: int) -> Floats:
    """From lines[row, support vector]."""
    sums = np.zeros((pair_count, len(lines)))
    _add_weighted_lines(lines, coefficients, groups.starts, groups.pairs, sums)
    return sums


@compiled
def _add_weighted_lines(
    lines: Reals, coefficients: Floats, starts: Indices, pairs: Indices, sums: Floats
) -> None:
    for row in range(len(lines)):
        for group in range(len(pairs)):
            first, end = starts[group], starts[group + 1]
            for r in range(len(coefficients)):
                sums[pairs[group, r], row] += dot(coefficients[r, first:end], lines[row, first:])
