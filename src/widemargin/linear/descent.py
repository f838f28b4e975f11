"""Coordinate descent on a dual: sweeps in random order, which leave out the rows that have settled.

On well-scaled data it ends in a few sweeps. On other data it crawls, so it watches its own rate
and gives way to Newton's method.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect

import numpy as np

from widemargin.linear.design import Design
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.threads import SLICE

MOST_STEPS = 600  # so that the default `max_iter` leaves some for Newton's method
STEP_SHARE = 0.5
SLACK = 0.1  # of the last violation: a coordinate this far from moving is left out
CALL_WORK, BARE_CALL_WORK = 2.5e5, 4e4  # the Python around one sweep, with and without accounts
REPEATS = 2
AHEAD = 4  # visits by which a row is fetched early; in a random order, each would wait for memory
# Coordinates left out are tried again once the estimate has fallen by this, or after such work.
RECALL, RECALL_SWEEPS = 1e-2, 12
Sweep = tuple[int, float, float]  # the end of the kept coordinates, the gap and the violation


class Descent(ABC):
    """A `Method` that stalls if it seems to need more work than `budget`."""

    theta: Floats

    def __init__(
        self, design: Design, size: int, cost: float, budget: float, pointwise: bool
    ) -> None:
        """There are `size` coordinates, and each visit has this `cost`."""
        self._design, self._cost, self._pointwise = design, cost, pointwise
        self._budget, self._steps = budget, 0
        self._order, self._random = np.arange(size), np.random.default_rng(0)
        self._spent, self._estimates = [0.0], [math.inf]
        self.estimate, self.stalled = math.inf, False
        self.resume()

    @abstractmethod
    def _sweep(self, order: Indices, first: int, end: int, kept: int, slack: float) -> Sweep:
        """Visit order[first:end], and list from order[kept] on those within `slack` of moving."""

    @abstractmethod
    def _after_sweep(self) -> None: ...

    @abstractmethod
    def _objective(self) -> float: ...

    def resume(self) -> None:
        self.active, self._slack, self._recalled_at = len(self._order), math.inf, self.estimate
        self._spent_at_recall = self._spent[-1]

    def advance(self, goal: float) -> bool:
        """A step is as many sweeps as it takes to visit a good share of the coordinates."""
        visits, self._steps = 0, self._steps + 1
        while visits < STEP_SHARE * len(self._order) and not self.stalled:
            visits += self.active
            if self._sweep_once(goal):
                return True
        return False

    def _sweep_once(self, goal: float) -> bool:
        count, step = self.active, 1 + int(SLICE / self._cost)
        # Sweeps that cost less than the accounts kept here are first repeated without them.
        affordable = int(REPEATS * CALL_WORK / (count * self._cost + BARE_CALL_WORK))
        repeats = min(len(self._spent) - 1, affordable)
        for _ in range(repeats):
            count = self._sweep(self._order, 0, count, 0, self._slack)[0]
        self._random.shuffle(self._order[:count])
        kept, gap, violation = 0, 0.0, 0.0
        for first in range(0, count, step):
            self._design.team.check()
            kept, more, worst = self._sweep(
                self._order, first, min(first + step, count), kept, self._slack
            )
            gap, violation = gap + more, max(violation, worst)
        self.active, self._slack = kept, SLACK * violation
        self._after_sweep()
        self.estimate = violation if self._pointwise else gap / (abs(self._objective()) + 1e-300)
        work = (1 + repeats) * (count * self._cost + BARE_CALL_WORK) + CALL_WORK
        self._spent.append(self._spent[-1] + work)
        self._estimates.append(min(self.estimate, self._estimates[-1]))
        self.stalled = self._steps >= MOST_STEPS or self._is_too_slow(goal)
        is_due = (
            self._spent[-1] - self._spent_at_recall
            > RECALL_SWEEPS * len(self._order) * self._cost + 20 * CALL_WORK
        )
        if self.estimate > goal and (
            is_due or self.estimate < RECALL * min(self._recalled_at, 1.0)
        ):
            self.resume()
        return self.estimate <= goal

    def _is_too_slow(self, goal: float) -> bool:
        """By the rate over the second half of the sweeps so far."""
        spent, now = self._spent[-1], self._estimates[-1]
        if spent < self._budget / 8 or len(self._spent) < 5 or now <= goal:
            return spent > self._budget
        half = max(1, bisect(self._spent, spent / 2) - 1)
        gained = math.log(self._estimates[half] / now)
        needed = math.log(now / goal) * (spent - self._spent[half])
        return spent > self._budget or not needed < 2 * gained * self._budget
