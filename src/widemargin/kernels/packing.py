"""Copies of dense points, centred and scaled, in the two layouts that the tiles read.

    columns[point, feature]         filled up to a whole number of strips
    panels[panel, feature, lane]    a vector of points to each panel

Each point's term of the kernel's argument follows its features.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.kernels.definitions import RBF, Kernel
from widemargin.kernels.points import Points
from widemargin.kernels.registers import RUN, STRIP, convert_run
from widemargin.kernels.rounding import Rounding, double_rounding, single_rounding
from widemargin.kernels.tiles import DEPTH, Recipe
from widemargin.runtime.arrays import DOUBLE, Floats, Indices, Precision, Reals, aligned
from widemargin.runtime.compiler import brief, compiled, inlined
from widemargin.runtime.simd import LANES, VECTOR_BYTES, lanes, load_column, stack_array, store
from widemargin.runtime.threads import SLICE, Team
from widemargin.runtime.tickets import Tickets, finish_and_claim, start

# Taking |x - z|^2 from dot products loses digits in proportion to the points' squared norms.
# Past this size of an RBF term, float64 sums the differences instead. With many features that
# doubles the cost, so it is put off for longer.
LARGEST_TERM, LARGEST_WIDE_TERM, FEW_FEATURES = 4.0, 16.0, 32
PACKING_COST = 40  # of one number, in multiply-adds

# X, index, centre, stretch, terms: the point with id i is stretch * (X[index[i]] - centre).
Source = tuple[Floats, Indices, Floats, float, Floats]
_part_of_panel = stack_array(LANES, DEPTH + RUN)


class Panels(NamedTuple):
    """Packed rows, with their reach as in `rounding.py`."""

    packed: Reals
    reach: Floats
    cached: bool = False

    def split(self, work: float) -> tuple[int, int]:
        """Units into which to divide work on these rows, and the panels in each."""
        count = len(self.packed)
        span = 1 + min(7, count // 16, int(count * SLICE / (work + 1)))
        return -(-count // span), span


class Packer:
    """Packs points in one precision, in the form that suits a reference set of points."""

    def __init__(
        self, kernel: Kernel, points: Points, precision: Precision, reference: Points | None = None
    ) -> None:
        norms, reference_norms = points.squared_norms, (reference or points).squared_norms
        self.precision, self.features = precision, points.features
        self.rounding: Rounding = (
            double_rounding(len(norms))
            if precision == DOUBLE
            else single_rounding(kernel, self.features, norms, float(reference_norms.mean()))
        )
        limit = LARGEST_TERM if self.features <= FEW_FEATURES else LARGEST_WIDE_TERM
        by_differences = (
            precision == DOUBLE
            and kernel.kind == RBF
            and kernel.scale / 2 * reference_norms.max() > limit
        )
        if by_differences:
            form = np.zeros(self.features), 1.0, np.zeros(len(norms))
        else:
            form = points.centre, math.sqrt(kernel.scale), kernel.terms(norms)
        self.recipe: Recipe = (
            kernel.kind,
            kernel.degree,
            -kernel.scale / 2 if by_differences else 0.0,
        )
        self._source: Source = points.X, points.index, *form

    def panels(self, ids: Indices, team: Team) -> Panels:
        width = VECTOR_BYTES // self.precision.itemsize
        shape = -(-len(ids) // width), self.features + 1, width
        rows = Panels(aligned(shape, self.precision), self.rounding.reach.take(ids))
        work = rows.packed.size * PACKING_COST
        units, span = rows.split(work)
        team.share(pack_panels, units, work, span, self._source, ids, rows.packed)
        return rows

    def strips(self, ids: Indices) -> Reals:
        columns = np.empty((len(ids) + -len(ids) % STRIP, self.features + 1), self.precision)
        pack_columns(self._source, ids, columns)
        return columns


@brief
def pack_columns(source: Source, ids: Indices, columns: Reals) -> None:
    """columns[j] = point ids[j] and its term. The last point is repeated to fill `columns`."""
    X, index, centre, stretch, terms = source
    for j in range(len(columns)):
        point = ids[min(j, len(ids) - 1)]
        _convert(X[index[point]], centre, stretch, columns[j])
        columns[j, len(centre)] = terms[point]


@compiled
def pack_panels(tickets: Tickets, span: int, source: Source, ids: Indices, panels: Reals) -> None:
    """The same, transposed a vector at a time."""
    X, index, centre, stretch, terms = source
    members = _part_of_panel(panels)
    unit = start(tickets)
    while unit >= 0:
        for p in range(unit * span, min(unit * span + span, len(panels))):
            for first in range(0, len(centre), DEPTH):
                shift = centre[first : first + DEPTH]
                for lane in range(lanes(panels)):
                    point = ids[min(p * lanes(panels) + lane, len(ids) - 1)]
                    _convert(X[index[point], first:], shift, stretch, members[lane])
                    panels[p, len(centre), lane] = terms[point]
                for k in range(len(shift)):
                    store(panels, (p, first + k, 0), load_column(members, k))
        unit = finish_and_claim(tickets)


@inlined
def _convert(point: Floats, centre: Floats, stretch: float, target: Reals) -> None:
    if len(centre) < RUN:
        for k in range(len(centre)):
            target[k] = stretch * (point[k] - centre[k])
    else:
        for k in range(0, len(centre), RUN):
            convert_run(target, point, centre, stretch, min(k, len(centre) - RUN))
