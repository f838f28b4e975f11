"""What the caller asks of a solver: how exact, for how long, and how talkative."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

REPORT_INTERVAL = 1.0  # seconds


@dataclass
class Control:
    """Shared by all the problems of one fit."""

    tol: float
    max_steps: int  # for each problem
    max_time: float
    shrinking: bool
    check: Callable[[], None]  # raises if the fit has been abandoned
    write: Callable[[str], None] | None
    start: float
    last_report: float = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    @property
    def limited(self) -> bool:
        return self.max_steps < sys.maxsize or self.max_time < math.inf

    def out_of_time(self) -> bool:
        self.check()
        return self.elapsed > self.max_time

    def report_due(self) -> bool:
        return self.write is not None and self.elapsed > self.last_report + REPORT_INTERVAL

    def report(self, message: str) -> None:
        if self.write is not None:
            self.last_report = self.elapsed
            self.write(f"[widemargin {self.last_report:5.1f} s] {message}")
