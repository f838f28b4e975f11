"""When to give up on SMO for the exact finish. Work is counted, not timed, so fits are repeatable.

The unit of work is a float32 multiply-add in a SIMD tile, as in `runtime/threads.py`.
"""

import math

from widemargin.solvers.state import Survey

PIVOT_COST = 15  # of one multiply-add in the active-set method, which waits for memory
REVISITS = 8  # moves per variable, without progress, that count as going in circles
HOPELESS = 1000  # the same count, at which a fit gives up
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
        self._milestone = self._record = math.inf
        self._moves_since_record = self._moves = 0
        self._work = 0.0
        self._shrunk_at, self.misled = math.inf, False

    def expect_a_solution(self, survey: Survey) -> None:
        """A part is about to be solved, which should leave little of this spread."""
        self._shrunk_at = survey.spread

    def spend(self, moves: int, work: float) -> None:
        self._moves += moves
        self._moves_since_record += moves
        self._work += work

    def observe(self, survey: Survey) -> None:
        if self._shrunk_at < math.inf:
            self.misled, self._shrunk_at = survey.spread > self._shrunk_at / 5, math.inf
        if survey.spread < self._milestone / 2:
            self._milestone, self._moves, self._work = survey.spread, 0, 0.0
        if survey.spread < self._record / 2:
            self._record, self._moves_since_record = survey.spread, 0

    def has_circled(self, variables: int) -> bool:
        """Whether this many variables have each moved often since the last halving or finish."""
        return self._moves > REVISITS * variables

    def is_hopeless(self, survey: Survey) -> bool:
        """Whether even finishes have long failed to halve the least spread seen."""
        return self._moves_since_record > HOPELESS * (survey.support + 100)

    def finish_budget(self, survey: Survey, target: float, entry_cost: float) -> float:
        """The work to grant the exact finish, or zero if SMO is likely to be the quicker."""
        if not self.has_circled(survey.support):
            return 0.0
        size = finish_size(survey.free)
        free = min(survey.free, size)
        pivots = 20 + free / 5 + 2 * min(survey.violators - survey.free, size)
        pivoting = free**3 / 6 + max(pivots, 0) * free * (size + 2 * free)
        budget = self._patience * (size * size * entry_cost + PIVOT_COST * pivoting)
        if self._work * math.log2(survey.spread / target) < budget:
            return 0.0
        self._patience, self._milestone = 1.5 * self._patience, math.inf
        return 2 * budget
