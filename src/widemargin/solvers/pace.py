"""When to give up on SMO for the exact finish. Work is counted, not timed, so fits are repeatable.

The unit of work is a float32 multiply-add in a SIMD tile, as in `runtime/threads.py`.
"""

import math

from widemargin.solvers.rows import Survey

PIVOT_COST = 15  # of one multiply-add in the active-set method, which waits for memory
REVISITS = 8  # moves per support vector, without progress, that count as going in circles
LARGEST_FINISH = 3000  # variables; its two matrices then take 140 MB


def smo_work(steps: int, size: int) -> float:
    return steps * (6500.0 + 13 * size)


def finish_size(free: int) -> int:
    """Room for the free variables, and for those that may become free."""
    return min(free * 3 // 2 + 256, LARGEST_FINISH)


class Pace:
    """Watches how much work one set of variables needs to halve its spread."""

    def __init__(self) -> None:
        self._patience = 2.0
        self._milestone = math.inf
        self.moves, self.work = 0, 0.0

    def is_circling(self, survey: Survey) -> bool:
        if survey.spread < self._milestone / 2:
            self._milestone, self.moves, self.work = survey.spread, 0, 0.0
        return self.moves > REVISITS * survey.support

    def finish_budget(self, survey: Survey, target: float, entry_cost: float) -> float:
        """The work to grant the exact finish, or zero if SMO is likely to be the quicker."""
        size = finish_size(survey.free)
        free = min(survey.free, size)
        pivoting = free**3 / 6 + (free / 5 + 20) * free * (size + 2 * free)
        budget = self._patience * (size * size * entry_cost + PIVOT_COST * pivoting)
        if self.work * math.log2(survey.spread / target) < budget:
            return 0.0
        self._patience, self._milestone = 1.5 * self._patience, math.inf
        return 2 * budget
