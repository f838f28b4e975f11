"""The operator for dense points: it computes kernel values from SIMD tiles whenever asked."""

import math
from typing import NamedTuple

import numpy as np

from widemargin.kernels import tiles
from widemargin.kernels.definitions import RBF, Kernel
from widemargin.kernels.points import Points
from widemargin.kernels.registers import STRIP
from widemargin.kernels.rounding import Rounding, double_rounding, single_rounding
from widemargin.runtime.arrays import CACHE_LINE, DOUBLE, Floats, Indices, Precision, Reals, aligned
from widemargin.runtime.simd import VECTOR_BYTES
from widemargin.runtime.threads import Team

# Taking |x - z|^2 from dot products loses digits in proportion to the points' squared norms.
# Past this size of an RBF term, float64 sums the differences instead.
LARGEST_TERM = 8.0
FUNCTION_COST = 16  # the kernel's function and the weighted sum, in multiply-adds
READING_COST = 8  # the same for a stored value
PACKING_COST = 40  # for each number packed
_IN_ORDER = np.arange(tiles.CHUNK)


class Panels(NamedTuple):
    """Packed rows."""

    packed: Reals
    reach: Floats
    cached: bool = False


class Packer:
    """Packs points in one precision, in the form that suits a reference set of points."""

    def __init__(
        self, kernel: Kernel, points: Points, precision: Precision, reference: Points | None = None
    ) -> None:
        norms, reference_norms = points.squared_norms, (reference or points).squared_norms
        self.precision, self.features = precision, points.features
        self.lanes = VECTOR_BYTES // precision.itemsize
        self.rounding: Rounding
        if precision == DOUBLE:
            self.rounding = double_rounding(len(norms))
            far_flung = kernel.scale / 2 * reference_norms.max() > LARGEST_TERM
        else:
            self.rounding = single_rounding(kernel, self.features, norms, reference_norms.mean())
            far_flung = False
        if far_flung and kernel.kind == RBF:
            self.recipe = kernel.kind, kernel.degree, -kernel.scale / 2
            form = np.zeros(self.features), 1.0, np.zeros(len(norms))
        else:
            self.recipe = kernel.kind, kernel.degree, 0.0
            form = points.centre, math.sqrt(kernel.scale), kernel.terms(norms)
        self._source = points.X, points.index, *form

    def panels(self, ids: Indices, team: Team) -> Panels:
        shape = -(-len(ids) // self.lanes), self.features + 1, self.lanes
        rows = Panels(aligned(shape, self.precision), self.rounding.reach[ids])
        units, span = _split(rows)
        work = rows.packed.size * PACKING_COST
        team.share(tiles.pack_panels, units, work, span, self._source, ids, rows.packed)
        return rows

    def strips(self, ids: Indices) -> Reals:
        columns = np.empty((-(-len(ids) // STRIP) * STRIP, self.features + 1), self.precision)
        tiles.pack_columns(self._source, ids, columns)
        return columns


class DenseOperator:
    """An `Operator`. Rows may also come from another `Packer`, as they do in prediction."""

    def __init__(self, columns: Packer, team: Team) -> None:
        self.columns, self.team = columns, team
        self._size = columns.precision.itemsize / 4
        self.cost = (columns.features + FUNCTION_COST) * self._size

    def block(self, ids: Indices, among: Panels | None = None) -> Reals:
        block = self.new_lines(len(ids), len(ids))
        self.fill(self.columns.panels(ids, self.team), ids, np.arange(len(ids)), block)
        return block

    def rows(self, ids: Indices, reuse: bool) -> Panels:
        return self.columns.panels(ids, self.team)

    def product(
        self, rows: Panels, ids: Indices, weights: Floats, sums: Floats, errors: Floats
    ) -> None:
        units, span = _split(rows)
        work = sums.shape[1] * len(ids) * (self.cost + (len(sums) - 1) * READING_COST)
        operands = self.columns.recipe, rows.packed, self.columns.strips(ids), _IN_ORDER
        sums_of = weights, self._bound(rows, ids), sums, errors
        self.team.share(tiles.add_product, units, work, span, *operands, *sums_of)

    def new_lines(self, count: int, rows: int) -> Reals:
        """Room for lines of whole vectors, and a bit more, lest they all share a few sets of L1."""
        precision, lanes = self.columns.precision, self.columns.lanes
        return aligned((count, rows + -rows % lanes + CACHE_LINE // precision.itemsize), precision)

    def fill(self, rows: Panels, ids: Indices, slots: Indices, lines: Reals) -> None:
        """lines[slots] = K[ids, rows]."""
        # With few features the writes are the cost, and a few long streams suit them best.
        span, chunk = (1, tiles.CHUNK) if self.columns.features > 64 else (64, 6 * STRIP)
        units = -(-len(rows.packed) // span) * -(-len(ids) // chunk)
        work = len(rows.reach) * len(ids) * self.cost
        operands = self.columns.recipe, rows.packed, self.columns.strips(ids)
        self.team.share(tiles.fill_lines, units, work, span, chunk, *operands, slots, lines)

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
        units, span = _split(rows)
        work = sums.size * len(ids) * READING_COST * self._size
        sums_of = weights, self._bound(rows, ids), sums, errors
        self.team.share(tiles.add_lines, units, work, span, lines, slots, *sums_of)

    def _bound(self, rows: Panels, ids: Indices) -> tiles.Bound:
        reach, relative, absolute = self.columns.rounding
        return rows.reach, reach[ids], relative, absolute


def _split(rows: Panels) -> tuple[int, int]:
    """The number of units of work, and the panels in each."""
    span = min(8, 1 + len(rows.packed) // 16)
    return -(-len(rows.packed) // span), span
