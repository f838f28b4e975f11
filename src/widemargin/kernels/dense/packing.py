"""Copies of dense points, centred and scaled, in the two layouts that the tiles read.

    columns[point, feature]         filled up to a whole number of strips
    panels[panel, feature, lane]    a vector of points to each panel

Each point's term of the kernel's argument follows its features.
"""

from widemargin.kernels.dense.tiles import DEPTH
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import brief, compiled, inlined
from widemargin.runtime.registers import RUN, convert_run
from widemargin.runtime.simd import LANES, lanes, load_column, stack_array, store
from widemargin.runtime.tickets import Tickets, finish_and_claim, start

# X, index, centre, stretch, terms: the point with id i is stretch * (X[index[i]] - centre).
Source = tuple[Floats, Indices, Floats, float, Floats]
_part_of_panel = stack_array(LANES, DEPTH + RUN)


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
