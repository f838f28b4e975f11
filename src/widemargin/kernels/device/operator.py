"""The operator on a device. A tile of kernel values is one matrix product and one function.

A point is stored as (sqrt(scale) x, term, 1), and becomes a column by swapping its last two
entries, so that the product of a row and a column is the argument of `definitions.py`.
"""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.definitions import RBF, TEN_DIGITS, Kernel, formula
from widemargin.kernels.device.points import DevicePoints
from widemargin.kernels.evaluator import FUNCTION_COST
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.rounding import Rounding, single_rounding
from widemargin.kernels.summing import LEAST_WEIGHT
from widemargin.runtime.arrays import DOUBLE, RESOLUTION, Array, Floats, Indices, Precision, Reals
from widemargin.runtime.simd import MAX_LANES

GROUP = 64  # columns summed in float32, in whatever order; the groups are summed in float64
MOST_ROWS = 1 << 16  # in a tile
ALIGNMENT = 8  # numbers; the fastest matrix products need it of every dimension
AS_GOOD_AS_CACHED = 1 << 15  # rows; computing their columns takes less than waiting for them
SPEEDUP = 16  # roughly, over one core on an active set


class DeviceRows(NamedTuple):
    count: int  # type: ignore[assignment]
    points: Array  # padded with repeats
    reach: Array

    @property
    def cached(self) -> bool:
        return self.count <= AS_GOOD_AS_CACHED


class TiledOperator:
    """A `DeviceOperator`. Given its `columns`, it only makes rows to set against them."""

    def __init__(
        self,
        kernel: Kernel,
        points: DevicePoints,
        precision: Precision,
        columns: "TiledOperator | None" = None,
    ) -> None:
        self._kernel, self._points, self._precision = kernel, points, precision
        self.device, self._xp = points.device, points.device.xp
        norms, terms = points.squared_norms, kernel.terms(points.squared_norms)
        self.cost = (points.features + FUNCTION_COST) * precision.itemsize / 4 / SPEEDUP
        self.baseline = float(kernel.less_one)
        is_far = precision == DOUBLE and kernel.kind == RBF and -terms.min() > TEN_DIGITS
        self._by_differences: bool = columns._by_differences if columns else is_far
        if precision != DOUBLE:
            # The terms are inside the dot product, which doubles what its rounding can be.
            theirs, depth = columns.rounding if columns else None, 2 * points.features + 4
            self.rounding: Rounding = single_rounding(kernel, depth, norms, theirs, GROUP + 12)
        else:  # RBF values from dot products lose digits in proportion to the terms
            loses = kernel.kind == RBF and not self._by_differences
            reach = np.sqrt(1 + np.minimum(-terms, TEN_DIGITS) * loses)
            self.rounding = Rounding(reach, RESOLUTION, 0.0)
        self._stored, self._reach = self._laid_out(terms), self.device.put(self.rounding.reach)
        swapped = np.arange(self._stored.shape[1])
        swapped[[-2, -1]] = swapped[[-1, -2]]
        self._swapped = self.device.put(swapped)

    def matching(self, X: Matrix, rows: Indices) -> "TiledOperator":
        return TiledOperator(self._kernel, self._points.alike(X, rows), self._precision, self)

    def rows(self, ids: Array, reuse: bool) -> DeviceRows:
        xp, count, ids = self._xp, len(ids), self.device.put(ids)
        padded = xp.concat([ids, xp.broadcast_to(ids[:1], (-count % ALIGNMENT,))])
        return DeviceRows(count, self._stored[padded], self._reach[ids])

    def block(self, ids: Indices, among: object = None) -> Reals:
        points = self._stored[self.device.put(np.resize(ids, len(ids) + -len(ids) % MAX_LANES))]
        block: Reals = self.device.get(self._tile(points[:, self._swapped], points))[: len(ids)]
        return block

    def product(
        self, rows: DeviceRows, ids: Indices, weights: Floats, sums: Floats, errors: Floats
    ) -> None:
        found = self.device.get(self.sums(rows, ids, weights))
        sums += found[: len(sums)]
        errors += found[len(sums) :]

    def sums(self, rows: DeviceRows, ids: Indices, weights: Floats) -> Array:
        """The errors are those of `rounding.py`: their relative part is one more weighted sum."""
        xp, (reach, relative, absolute, _), outputs = self._xp, self.rounding, len(weights)
        least = 0.0 if self._precision == DOUBLE else LEAST_WEIGHT
        sizes = np.maximum(np.abs(weights), least) * reach[ids]
        factors = np.zeros((2 * outputs, len(ids) + -len(ids) % GROUP), self._precision)
        factors[:outputs, : len(ids)], factors[outputs:, : len(ids)] = weights, sizes
        grouped = self.device.put(factors.reshape(2 * outputs, -1, GROUP).swapaxes(0, 1))
        chosen = self.device.put(np.resize(ids, factors.shape[1]))
        columns = self._stored[chosen[:, None], self._swapped]
        step = min(MOST_ROWS, self.device.tile // GROUP)
        starts = range(0, len(rows.points), step)
        found = [self._sweep(columns, grouped, rows.points[k : k + step]) for k in starts]
        total = (found[0] if len(found) == 1 else xp.concat(found, axis=1))[:, : rows.count]
        for errors, size in zip(total[outputs:], sizes.sum(axis=1).tolist(), strict=True):
            errors *= relative
            errors += absolute * size
            errors *= rows.reach
        return total

    def _sweep(self, columns: Array, grouped: Array, rows: Array) -> Array:
        """Each group of columns has a matrix of weights: those for values above those for sizes."""
        xp, total, outputs = self._xp, None, grouped.shape[1] // 2
        groups = max(1, self.device.tile // (GROUP * len(rows)))
        for first in range(0, len(grouped), groups):
            weights = grouped[first : first + groups]
            tile = self._tile(columns[first * GROUP : (first + groups) * GROUP], rows)
            tile = xp.reshape(tile, (len(weights), GROUP, len(rows)))
            sums = weights @ tile
            if self.rounding.relative and self._kernel.code != RBF:  # values may be negative
                sums[:, outputs:] = weights[:, outputs:] @ xp.abs(tile)
            sums = xp.sum(sums, axis=0, dtype=xp.float64)
            total = sums if total is None else total + sums
        return total

    def _tile(self, columns: Array, rows: Array) -> Array:
        kernel = self._kernel
        if self._by_differences:
            argument = columns[:, -1:] + rows[:, -2]
            for k in range(self._points.features):
                argument += (columns[:, k, None] - rows[:, k]) ** 2
            argument *= -kernel.scale / 2
        else:
            argument = columns @ rows.T
        return formula(self.device.functions, kernel.code, kernel.degree, argument)

    def _laid_out(self, terms: Floats) -> Array:
        """For differences, a point is stored as it was given, with its rest for a term."""
        xp, points, features = self._xp, self._points, self._points.features
        shape = len(terms), features + 2 + -(features + 2) % ALIGNMENT
        stored = xp.zeros(shape, dtype=getattr(xp, self._precision.name), device=self.device.place)
        if self._by_differences:
            stored[:, :features], stored[:, -2] = points.given, points.rest
        else:
            centred = points.given - points.origin
            centred *= self._kernel.stretch(exactly=False)[0]
            stored[:, :features], stored[:, -2], stored[:, -1] = centred, self.device.put(terms), 1
        return stored
