"""Which points to try, and on how many of the rows.

An adaptive search tries a wide range of points, and then climbs: it tries the neighbours of the
best one until that has none untried, or several rounds have gained nothing but noise. On large
data it does that on a sample, and climbs from there on samples 4 times as large, up to the whole.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Protocol

from widemargin.search.results import Results
from widemargin.search.space import Point, Space

SMALL_ENOUGH, GROWTH = 2000, 4  # distinct rows in the first sample, and from each to the next
ROWS_A_CLASS = 30  # the least in a sample, on average
NOISE, LUCK = 0.25, 0.5  # standard errors: a gain not worth pursuing, and a lead not worth trusting
PLAIN = 3.0  # standard errors: a lead that the best of dozens seldom has by luck
PATIENCE = 3  # rounds in a row that gain only noise; after the first sample, 1


class Validation(Protocol):
    results: Results

    def run(self, points: Sequence[Point], likeliest: Point) -> bool:
        """Add these points to the results. Return False if time has run out."""


def sample_shares(distinct_rows: int, class_count: int) -> list[float]:
    """The shares of the rows on which to search before all of them, ascending."""
    shares = [1.0]
    while distinct_rows * shares[0] > max(SMALL_ENOUGH, GROWTH * ROWS_A_CLASS * class_count):
        shares.insert(0, shares[0] / GROWTH)
    return shares[:-1]


def search(spaces: Sequence[Space], samples: Iterable[Validation], whole: Validation) -> Results:
    """The results on the largest sample for which there was time to finish any point."""
    results, starts, leads = Results(), dict[Space, Point](), dict[Space, float]()
    for validation in chain(samples, [whole]):
        for space in sorted(spaces, key=lambda space: -leads.get(space, 0.0)):  # time may run out
            if space.is_given and validation is not whole:
                continue
            in_time = _climb(space, starts.get(space), validation)
            results = validation.results if validation.results.means else results
            if not in_time:
                return results
            # A sample's best point is partly luck, and a simpler one is quicker to go on from.
            best = results.best(space.kernel)
            if results.means[best] > -math.inf:
                leads[space] = results.means[best]
                starts[space] = results.best(space.kernel, LUCK * results.standard_error(best))
    return results


def distrust_a_tie(
    spaces: Sequence[Space], results: Results, has_cells: Callable[[], bool]
) -> None:
    """If no point has plainly beaten the simplest, keep only those that will fit the rows.

    It is for rows with many copies. Folds that hold out whole cells of a table may show no skill,
    as for XOR, and yet new rows will fall in those cells, where a constant model is of no use.
    Without cells, the copies may be only weights, so it does less.
    """
    best, simplest = results.best(), results.best(slack=math.inf)
    lead, error = results.means[best] - results.means[simplest], results.standard_error(best)
    middles = [space.middle for space in spaces if space.middle in results.means]
    if lead <= PLAIN * error and has_cells():
        results.keep([results.closest_fit()])
    elif middles and lead <= error:
        results.keep(middles)


def _climb(space: Space, start: Point | None, validation: Validation) -> bool:
    results, idle = validation.results, 0
    points, best = space.around(start) if start else space.first(), start
    while points and idle < (1 if start else PATIENCE):
        if not validation.run(points, best or space.middle):
            return False
        before, best = results.means[best] if best else -math.inf, results.best(space.kernel)
        has_gained = results.means[best] > before + NOISE * results.standard_error(best)
        idle = 0 if has_gained else idle + 1
        points = [point for point in space.around(best) if point not in results.means]
    return True
