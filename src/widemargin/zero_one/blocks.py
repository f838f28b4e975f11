"""Running the compiled searches of `solvers/subsets` on some of a pair's rows."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from widemargin.runtime.arrays import Indices
from widemargin.runtime.threads import SLICE
from widemargin.solvers.subsets.margin import LIMIT, OBJECTIVE, WORK, Block
from widemargin.zero_one.search import Search

Result = TypeVar("Result")

LARGEST = 1024  # rows
LONGEST_CALL = 4 * SLICE  # a node of the tree must fit in one
CALL_COST = 1e6  # of the Python around a call, in multiply-adds


class Part:
    """The rows at these ascending positions, with their kernel matrix."""

    def __init__(self, search: Search, positions: Indices, objective: float) -> None:
        """Models that beat `objective` on these rows are offered to the whole search."""
        self._search, self._positions, exact = search, positions, search.operators.exact
        self.y, tally = search.y[positions], np.array([objective, 0.0, 0.0])
        kernel = exact.block(search.ids[positions])
        self.block = Block(kernel, search.costs[positions], np.zeros(len(positions)), tally)
        search.work += CALL_COST + len(positions) ** 2 * exact.cost

    def run(self, task: Callable[..., Result], *arguments: object) -> Result:
        """Call `task(block, *arguments)` for a slice of the work that is left."""
        search, tally = self._search, self.block.tally
        objective = tally[OBJECTIVE]
        tally[WORK], tally[LIMIT] = 0.0, min(search.work_left, LONGEST_CALL)
        result = task(self.block, *arguments)
        search.work += CALL_COST + tally[WORK]
        if tally[OBJECTIVE] < objective:
            beta = np.zeros(len(search.y))
            beta[self._positions] = self.block.best
            search.offer(beta)
        return result
