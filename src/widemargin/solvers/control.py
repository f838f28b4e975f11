"""What the caller asks of a solver: how exact, for how long, and how talkative."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from widemargin.runtime.threads import Team
from widemargin.solvers.certificate import Measures

REPORT_INTERVAL = 1.0  # seconds


@dataclass
class Control:
    """Shared by all the problems of one fit."""

    tol: float
    max_steps: int  # for each problem
    max_time: float
    team: Team
    write: Callable[[str], None] | None
    start: float
    cache_bytes: float = 0.0
    shrinking: bool = True
    gap_share: float = math.inf  # of the objective: a duality gap to reach as well as `tol`
    polish: bool = True  # whether small problems end exactly, even where SMO has reached `tol`
    signs_only: bool = False  # of the scores that a gradient gives, nothing else will be read
    last_report: float = 0.0
    timed_out: bool = False

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    @property
    def limited(self) -> bool:
        return self.max_steps < sys.maxsize or self.max_time < math.inf

    def out_of_time(self, reserve: float = 0.0) -> bool:
        """Whether to stop now, given the seconds that stopping would take."""
        self.team.check()
        late = self.elapsed + reserve > self.max_time
        self.timed_out |= late
        return late

    def gap_excess(self, measures: Measures) -> Any:
        """The duality gap as a multiple of what is allowed, or 0 if it is all rounding."""
        if self.gap_share == math.inf:
            return 0.0
        primal = abs(measures.linear - measures.quadratic / 2) + measures.gap
        return (
            (measures.spread > 4 * measures.floor)
            * measures.gap
            / (self.gap_share * primal + 1e-300)
        )

    def report_due(self) -> bool:
        return self.write is not None and self.elapsed > self.last_report + REPORT_INTERVAL

    def report(self, message: str) -> None:
        if self.write is not None:
            self.last_report = self.elapsed
            self.write(f"[widemargin {self.last_report:5.1f} s] {message}")


class Closing:
    """Estimates how long stopping takes: every row must be brought up to date and certified."""

    def __init__(self, work_per_support_vector: float) -> None:
        self._work_each = work_per_support_vector
        self._support, self._best_rate = 0, 1.0

    def observe(self, work: float, seconds: float) -> None:
        self._best_rate = max(self._best_rate, work / max(seconds, 1e-6))

    def seconds(self, support: int) -> float:
        self._support = max(self._support, support)
        return self._support * self._work_each / self._best_rate
