"""What the dense, sparse and supplied sources of kernel values share."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels import summing
from widemargin.kernels.matrices import some_rows
from widemargin.kernels.rounding import Rounding
from widemargin.runtime.arrays import DOUBLE, Floats, Indices, Precision, Reals
from widemargin.runtime.compiler import compiled
from widemargin.runtime.simd import VECTOR_BYTES, new_lines
from widemargin.runtime.threads import SLICE, Team

FUNCTION_COST = 16  # of the kernel's function and the weighted sum, in multiply-adds
READING_COST = 8  # the same for a stored value
WORTH_KEEPING = 64  # a value that costs less is about as quick to recompute as to read
WORTH_MIRRORING = 80  # the same, against copying it across the diagonal


class Panels(NamedTuple):
    """Rows as their evaluator has prepared them, with their reach as in `rounding.py`."""

    packed: Any
    reach: Floats
    cached: bool = False


class Evaluator(ABC):
    """Computes the kernel values of a set of points, in one precision, whenever asked.

    Its points are the columns. The rows are its points too or, in prediction, those of another
    evaluator that was made to match it. `operator.py` says what a block and a product are.
    """

    prefers_whole = False  # each call costs so much that a modest matrix is best made in one
    baseline = 0.0  # as in `Operator`

    def __init__(self, precision: Precision, rounding: Rounding, effort: float) -> None:
        """`effort` is the work of one value, in multiply-adds of this precision."""
        self.precision, self.rounding, self.effort = precision, rounding, effort
        self.cost = effort * precision.itemsize / 4
        self.lanes = VECTOR_BYTES // precision.itemsize

    @abstractmethod
    def rows(self, ids: Indices, team: Team) -> Panels: ...

    @abstractmethod
    def fill(
        self,
        rows: Panels,
        ids: Indices,
        slots: Indices,
        lines: Reals,
        team: Team,
        upper: bool = False,
    ) -> None:
        """lines[slots] = K[ids, rows], or at least its `upper` triangle. Padding is finite."""

    @abstractmethod
    def product(
        self, rows: Panels, ids: Indices, weights: Floats, sums: Floats, errors: Floats, team: Team
    ) -> None: ...

    def block(self, ids: Indices, team: Team) -> Reals:
        block, upper = new_lines(len(ids), len(ids), self.precision), self.effort > WORTH_MIRRORING
        self.fill(self.rows(ids, team), ids, np.arange(len(ids)), block, team, upper)
        if upper:
            _mirror(block)
        return block

    def stored_product(
        self,
        rows: Panels,
        ids: Indices,
        weights: Floats,
        sums: Floats,
        errors: Floats,
        team: Team,
        slots: Indices,
        lines: Reals,
    ) -> None:
        """As `product`, from lines that `fill` has stored."""
        work = sums.size * len(ids) * READING_COST * self.precision.itemsize / 4
        units, span = self._split(len(rows.reach), work)
        sums_of = weights, self._bound(rows, ids), sums, errors
        team.share(summing.add_lines, units, work, span, lines, slots, *sums_of)

    def _split(self, rows: int, work: float) -> tuple[int, int]:
        """Units into which to divide work on this many rows, and the panels in each."""
        panels = -(-rows // self.lanes)
        span = 1 + min(7, panels // 16, int(panels * SLICE / (work + 1)))
        return -(-panels // span), span

    def _bound(self, rows: Panels, ids: Indices) -> summing.Bound:
        return rows.reach, self._reach(ids), self.rounding.relative, self.rounding.absolute

    def _reach(self, ids: Indices) -> Floats:
        return (
            np.ones(len(ids)) if self.precision == DOUBLE else some_rows(self.rounding.reach, ids)
        )


@compiled
def _mirror(block: Reals) -> None:
    """Copy the upper triangle to the lower, a few cache lines at a time."""
    for first in range(0, len(block), 16):
        for i in range(first + 1, len(block)):
            for j in range(first, min(first + 16, i)):
                block[i, j] = block[j, i]
