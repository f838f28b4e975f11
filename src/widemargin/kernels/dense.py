"""The operator for dense points: it computes kernel values from SIMD tiles whenever asked."""

import numpy as np

from widemargin.kernels import tiles
from widemargin.kernels.packing import Packer, Panels
from widemargin.kernels.registers import STRIP
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.simd import new_lines
from widemargin.runtime.threads import Team

FUNCTION_COST = 16  # of the kernel's function and the weighted sum, in multiply-adds
READING_COST = 8  # the same for a stored value
_IN_ORDER = np.arange(tiles.CHUNK)


class DenseOperator:
    """An `Operator`. Rows may also come from another `Packer`, as they do in prediction."""

    def __init__(self, columns: Packer, team: Team) -> None:
        self.columns, self.team = columns, team
        self._size = columns.precision.itemsize / 4
        self._wide = columns.features > 64  # computing a value costs far more than moving it
        self.cost = (columns.features + FUNCTION_COST) * self._size

    def block(self, ids: Indices, among: Panels | None = None) -> Reals:
        block = new_lines(len(ids), len(ids), self.columns.precision)
        self.fill(self.columns.panels(ids, self.team), ids, np.arange(len(ids)), block, self._wide)
        if self._wide:
            tiles.mirror(block)
        return block

    def rows(self, ids: Indices, reuse: bool) -> Panels:
        return self.columns.panels(ids, self.team)

    def product(
        self, rows: Panels, ids: Indices, weights: Floats, sums: Floats, errors: Floats
    ) -> None:
        work = sums.shape[1] * len(ids) * (self.cost + (len(sums) - 1) * READING_COST)
        units, span = rows.split(work)
        operands = self.columns.recipe, rows.packed, self.columns.strips(ids), _IN_ORDER
        sums_of = weights, self._bound(rows, ids), sums, errors
        self.team.share(tiles.add_product, units, work, span, *operands, *sums_of)

    def fill(
        self, rows: Panels, ids: Indices, slots: Indices, lines: Reals, upper: bool = False
    ) -> None:
        """lines[slots] = K[ids, rows], or at least its `upper` triangle."""
        # With few features the writes are the cost, and a few long streams suit them best.
        span, chunk = (1, tiles.CHUNK) if self._wide else (64, 6 * STRIP)
        units = -(-len(rows.packed) // span) * -(-len(ids) // chunk)
        work = len(rows.reach) * len(ids) * self.cost
        operands = self.columns.recipe, rows.packed, self.columns.strips(ids)
        self.team.share(tiles.fill_lines, units, work, span, chunk, upper, *operands, slots, lines)

    def stored_product(
        self,
        rows: Panels,
        ids: Indices,
        weights: Floats,
        sums: Floats,
        errors: Floats,
        slots: Indices,
        lines: Reals,
    ) -> None:
        """As `product`, from lines that `fill` has stored."""
        work = sums.size * len(ids) * READING_COST * self._size
        units, span = rows.split(work)
        sums_of = weights, self._bound(rows, ids), sums, errors
        self.team.share(tiles.add_lines, units, work, span, lines, slots, *sums_of)

    def _bound(self, rows: Panels, ids: Indices) -> tiles.Bound:
        reach, relative, absolute = self.columns.rounding
        return rows.reach, reach.take(ids), relative, absolute
