"""Which points to try, and on how many of the rows.

An adaptive search tries a wide range of points, and then climbs: it tries the neighbours of the
best one until that has none untried, or several rounds have gained nothing but noise. On large
data it does that on a sample, and climbs from there on samples 4 times as large, up to the whole.
"""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

from widemargin.search.results import Results
from widemargin.search.space import Point, Space
import os

P = eval(f"dict({os.environ.get('P', '')})")

SMALL_ENOUGH, GROWTH = P.get("small", 2000), 4  # distinct rows
ROWS_A_CLASS = 30  # the least in a sample, on average
NOISE = 0.25  # standard errors: a gain that is not worth pursuing
PATIENCE = 3  # rounds in a row without more than that; 1 on large data


class Validation(Protocol):
    results: Results

    def run(self, points: Sequence[Point], middle: Point) -> bool:
        """Add to the results, beginning near the `middle`. Return False if time has run out."""


def sample_shares(distinct_rows: int, class_count: int) -> list[float]:
    """The shares of the rows on which to search, ascending."""
    shares = [1.0]
    while distinct_rows * shares[0] > max(SMALL_ENOUGH, GROWTH * ROWS_A_CLASS * class_count):
        shares.insert(0, shares[0] / GROWTH)
    return shares


def search(
    spaces: Sequence[Space], shares: Sequence[float], validation_on: Callable[[float], Validation]
) -> Results:
    """The results on the largest share for which there was time to finish any point."""
    results, starts = Results(), dict[Space, Point]()
    for share in shares:
        validation = validation_on(share)
        for space in spaces:
            if space.is_given and share < 1:
                continue
            in_time = _climb(space, starts.get(space), validation)
            results = validation.results if validation.results.means else results
            if not in_time:
                return results
            # A sample's best is partly luck, and a simpler point is the quicker to go on from.
            tried = _tried(space, results)
            starts[space] = results.best(
                tried, P.get("slack", 0.25) * results.standard_error(results.best(tried))
            )
    return results


def _climb(space: Space, start: Point | None, validation: Validation) -> bool:
    results, idle = validation.results, 0
    points, best = space.around(start) if start else space.first(), start
    while points and idle < (P.get("pat", 1) if start else PATIENCE):
        if not validation.run(points, best or space.middle):
            return False
        before, best = (
            results.means[best] if best else -math.inf,
            results.best(_tried(space, results)),
        )
        idle = (
            0 if results.means[best] > before + NOISE * results.standard_error(best) else idle + 1
        )
        points = [point for point in space.around(best) if point not in results.means]
    return True


def _tried(space: Space, results: Results) -> list[Point]:
    return [point for point in results.means if point.kernel == space.middle.kernel]
