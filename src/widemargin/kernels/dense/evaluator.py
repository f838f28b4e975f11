"""The evaluator for dense points."""

import numpy as np

from widemargin.kernels.definitions import LARGEST_TERM, RBF, Kernel
from widemargin.kernels.dense import tiles
from widemargin.kernels.dense.packing import Source, pack_columns, pack_panels
from widemargin.kernels.dense.points import Points
from widemargin.kernels.evaluator import (
    FUNCTION_COST,
    READING_COST,
    WORTH_MIRRORING,
    Evaluator,
    Panels,
)
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.rounding import double_rounding, single_rounding
from widemargin.kernels.summing import CHUNK, IN_ORDER
from widemargin.runtime.arrays import DOUBLE, Floats, Indices, Precision, Reals, aligned
from widemargin.runtime.registers import STRIP
from widemargin.runtime.threads import Team

FEW_FEATURES = 32  # summing differences then costs little, so it starts at smaller terms
PACKING_COST = 40  # of one number, in multiply-adds


class DenseEvaluator(Evaluator):
    def __init__(
        self,
        kernel: Kernel,
        points: Points,
        precision: Precision,
        columns: "DenseEvaluator | None" = None,
    ) -> None:
        self._kernel, self._points = kernel, points
        norms, features = points.squared_norms, points.features
        if precision == DOUBLE:
            rounding = double_rounding(len(norms))
        else:
            depth = min(features, tiles.DEPTH) + features // tiles.DEPTH
            rounding = single_rounding(kernel, depth, norms, columns.rounding if columns else None)
        super().__init__(precision, rounding, features + FUNCTION_COST)
        self.baseline = float(kernel.less_one)
        by_differences = columns._recipe[2] if columns else self._needs_differences()
        if by_differences:
            form, factor = (np.zeros(features), 1.0, np.zeros(len(norms))), -kernel.scale / 2
        else:
            stretch, factor = kernel.stretch(exactly=precision == DOUBLE)
            form = points.centre, stretch, kernel.terms(norms)
        self._recipe: tiles.Recipe = kernel.code, kernel.degree, by_differences, factor
        self._source: Source = points.X, points.index, *form

    def matching(self, X: Matrix, rows: Indices) -> "DenseEvaluator":
        """An evaluator for X[rows], whose rows and columns can be set against this one's."""
        return DenseEvaluator(self._kernel, self._points.alike(X, rows), self.precision, self)

    def rows(self, ids: Indices, team: Team) -> Panels:
        shape = -(-len(ids) // self.lanes), self._points.features + 1, self.lanes
        packed = aligned(shape, self.precision)
        work = packed.size * PACKING_COST
        units, span = self._split(len(ids), work)
        team.share(pack_panels, units, work, span, self._source, ids, packed)
        return Panels(packed, self._reach(ids))

    def fill(
        self,
        rows: Panels,
        ids: Indices,
        slots: Indices,
        lines: Reals,
        team: Team,
        upper: bool = False,
    ) -> None:
        # With few features the writes are the cost, and a few long streams suit them best.
        span, chunk = (1, CHUNK) if self.effort > WORTH_MIRRORING else (64, 6 * STRIP)
        units = -(-len(rows.packed) // span) * -(-len(ids) // chunk)
        work = len(rows.reach) * len(ids) * self.cost
        operands = self._recipe, rows.packed, self._strips(ids)
        team.share(tiles.fill_lines, units, work, span, chunk, upper, *operands, slots, lines)

    def product(
        self, rows: Panels, ids: Indices, weights: Floats, sums: Floats, errors: Floats, team: Team
    ) -> None:
        work = sums.shape[1] * len(ids) * (self.cost + (len(sums) - 1) * READING_COST)
        units, span = self._split(len(rows.reach), work)
        operands = self._recipe, rows.packed, self._strips(ids), IN_ORDER
        sums_of = weights, self._bound(rows, ids), sums, errors
        team.share(tiles.add_product, units, work, span, *operands, *sums_of)

    def _needs_differences(self) -> bool:
        kernel, points = self._kernel, self._points
        limit = LARGEST_TERM / 4 if points.features <= FEW_FEATURES else LARGEST_TERM
        return bool(
            self.precision == DOUBLE
            and kernel.kind == RBF
            and kernel.scale / 2 * points.squared_norms.max() > limit
        )

    def _strips(self, ids: Indices) -> Reals:
        shape = len(ids) + -len(ids) % STRIP, self._points.features + 1
        columns = np.empty(shape, self.precision)
        pack_columns(self._source, ids, columns)
        return columns
