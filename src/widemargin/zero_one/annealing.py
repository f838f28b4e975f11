"""Improving the best model by local moves among the rows nearest to its margin."""

import numpy as np

from widemargin.solvers.subsets.margin import new_fit
from widemargin.solvers.subsets.moves import settle, sweep
from widemargin.zero_one.blocks import LARGEST, Part
from widemargin.zero_one.search import Search

SMALLEST, ROWS_PER_SUPPORT_VECTOR = 200, 8
# A sweep's mean allowance, as a share of a row's cost.
TEMPERATURES = 0.0, *np.linspace(0.5, 0.0, 11).tolist(), 0.0


def anneal(search: Search, random: np.random.Generator) -> None:
    """Heat and cool until the work is spent, each time around the best model."""
    while search.work_left:
        best, count = search.best, len(search.y)
        support = int(np.count_nonzero(best.beta))
        if count > LARGEST and not 0 < support < 0.75 * LARGEST:
            return
        size = min(SMALLEST + ROWS_PER_SUPPORT_VECTOR * support, LARGEST)
        nearest = np.sort(np.abs(best.margins - 1).argsort(kind="stable")[:size])
        given_up = best.given_up[nearest]
        elsewhere = search.costs[best.given_up].sum() - search.costs[nearest[given_up]].sum()
        # A little above the best, so that its own exact fit counts as better.
        part = Part(search, nearest, 1.000001 * best.objective - elsewhere)
        fit, trial = new_fit(part.y), new_fit(part.y)
        while not part.run(settle, fit, (~given_up).nonzero()[0]):
            if not search.work_left:
                return
        for temperature in TEMPERATURES:
            rows = random.permutation(len(nearest))
            allowances = temperature * part.block.costs[rows] * random.exponential(size=len(rows))
            tried = 0
            while tried < len(rows) and search.work_left:
                tried += part.run(sweep, fit, trial, rows[tried:], allowances[tried:])
