"""The evaluator for sparse points."""

import numpy as np

from widemargin.kernels.definitions import Kernel
from widemargin.kernels.evaluator import (
    FUNCTION_COST,
    READING_COST,
    WORTH_MIRRORING,
    Evaluator,
    Panels,
)
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.rounding import double_rounding, single_rounding
from widemargin.kernels.sparse import tiles
from widemargin.kernels.sparse.points import SparsePoints
from widemargin.kernels.summing import Bound
from widemargin.runtime.arrays import DOUBLE, Floats, Indices, Precision, Reals
from widemargin.runtime.threads import Team

# In dense multiply-adds: a frequent nonzero, a rare one, and a rare feature that two rows share.
FREQUENT_COST, RARE_COST, MATCH_COST = 2, 1, 150
_NO_SLOTS, _NO_SUMS = np.empty(0, np.intp), np.empty((0, 0))
_NOT_ADDING = _NO_SUMS, (np.empty(0), np.empty(0), 0.0, 0.0), _NO_SUMS, _NO_SUMS


class SparseEvaluator(Evaluator):
    def __init__(
        self,
        kernel: Kernel,
        points: SparsePoints,
        precision: Precision,
        columns: "SparseEvaluator | None" = None,
    ) -> None:
        self._kernel, self._points = kernel, points
        norms = points.squared_norms
        self._lengths = np.diff(points.starts).reshape(-1, 2)  # [point] -> frequent, rare
        if precision == DOUBLE:
            rounding = double_rounding(len(norms))
        else:
            depths = self._lengths[:, 0] + self._lengths[:, 1]
            rounding = single_rounding(kernel, depths, norms, columns.rounding if columns else None)
        frequent, rare = self._lengths[:, 0].mean(), self._lengths[:, 1].mean()
        effort = FREQUENT_COST * frequent + RARE_COST * rare + FUNCTION_COST
        super().__init__(precision, rounding, effort + MATCH_COST * points.frame.rare_overlap)
        self.baseline = float(kernel.less_one)
        self.prefers_whole = points.frame.rare_overlap > 0 and self.effort > WORTH_MIRRORING
        stretch, factor = kernel.stretch(exactly=precision == DOUBLE)
        self._recipe = kernel.code, kernel.degree, len(points.frame.features), factor
        self._source = tiles.Source(
            points.starts, points.keys, points.values, stretch, kernel.terms(norms)
        )

    def matching(self, X: Matrix, rows: Indices) -> "SparseEvaluator":
        """An evaluator for X[rows], whose rows and columns can be set against this one's."""
        return SparseEvaluator(self._kernel, self._points.alike(X, rows), self.precision, self)

    def rows(self, ids: Indices, team: Team) -> Panels:
        return Panels((self._source, ids), self._reach(ids))

    def fill(
        self,
        rows: Panels,
        ids: Indices,
        slots: Indices,
        lines: Reals,
        team: Team,
        upper: bool = False,
    ) -> None:
        self._sweep(rows, ids, (slots, lines, upper), _NOT_ADDING, self.cost, team)

    def product(
        self, rows: Panels, ids: Indices, weights: Floats, sums: Floats, errors: Floats, team: Team
    ) -> None:
        not_filling = _NO_SLOTS, np.empty((0, 0), self.precision), False
        adding = weights, self._bound(rows, ids), sums, errors
        self._sweep(
            rows, ids, not_filling, adding, self.cost + (len(sums) - 1) * READING_COST, team
        )

    def _sweep(
        self,
        rows: Panels,
        ids: Indices,
        filling: tuple[Indices, Reals, bool],
        adding: tuple[Floats, Bound, Floats, Floats],
        cost: float,
        team: Team,
    ) -> None:
        for first in range(0, len(ids), tiles.BATCH):
            some = ids[first : first + tiles.BATCH]
            work = len(rows.reach) * len(some) * cost
            units, span = self._split(len(rows.reach), work)
            operands = self._recipe, rows.packed, (self._source, some, self._columns(some))
            team.share(tiles.sweep, units, work, span, *operands, first, filling, adding)

    def _columns(self, ids: Indices) -> tiles.Columns:
        frequent, rare = self._lengths.take(ids, axis=0).sum(axis=0).tolist()
        columns = tiles.Columns(
            np.zeros(len(ids) + 1, np.intp),
            np.empty(frequent + len(ids) + 1, np.uint16),
            np.empty(frequent + len(ids) + 1, self.precision),
            np.zeros((1 << (2 * rare).bit_length()) + 2, np.uint32),
            np.empty(rare, np.intp),
            np.empty(rare, np.uint16),
            np.empty(rare, self.precision),
        )
        tiles.pack_columns(self._source, ids, columns)
        return columns
