"""The threads of one call to `fit` or `predict`.

They start when first needed and end with the call, so nothing is shared between fits or left
behind for a fork. Work is split so that no result depends on which thread computed it.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import cache, cached_property
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import joblib

from widemargin.runtime.device import device_named
from widemargin.runtime.tickets import ALONE, CLAIMED, FINISHED, HELP, LEAD, new_board

Job = TypeVar("Job")
Result = TypeVar("Result")

# Work is counted in float32 multiply-adds, of which a core does some 1e10 to 1e11 a second.
WORTH_SHARING = 1e6  # for each helper that is already running
WORTH_STARTING = 6e7
SLICE = 3e9  # the most that one thread does before Python can notice Ctrl-C
RUN = 1 << 21  # numbers; a thread repays its start if it has this many to read


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs` as joblib reads it, except that None means the cores that are ours to use."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _cores(os.getpid()) + 1 + n_jobs)
    # joblib tells each worker process its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    limit = int(share) if share.isdecimal() and int(share) > 0 else None
    in_worker = bool(joblib.parallel.get_active_backend()[0].nesting_level)
    if in_worker and (limit is None or threading.current_thread() is not threading.main_thread()):
        return 1
    return min(_cores(os.getpid()), limit or sys.maxsize)


@cache
def _cores(process: int) -> int:
    """Asked once for each process: counting is slow, and a forked child may have fewer."""
    return int(joblib.cpu_count())


class Team:
    """The calling thread, its helpers, and any device for kernel values. A context manager."""

    def __init__(self, n_jobs: int | None, device: str = "cpu") -> None:
        self.n_jobs, self.device = n_jobs, device_named(device)
        self._helpers: list[threading.Thread] = []
        self._inbox: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
        self.board = new_board()
        self._units = 0  # of all the tasks shared so far
        self._work = 0.0
        self._failure: BaseException | None = None
        self.jobs_at_once = 1

    @cached_property
    def size(self) -> int:
        return thread_count(self.n_jobs)

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process, it is a new team like this one."""
        return Team, (self.n_jobs, self.device.name if self.device else "cpu")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._helpers:
            self._failure = CancelledError()
            self.board[CLAIMED] = sys.maxsize  # no more claims, and no more spinning
            for _ in self._helpers:
                self._inbox.put(())
            for thread in self._helpers:
                if thread.ident is not None:
                    thread.join()

    def check(self) -> None:
        """End this thread's work if another has failed, or the caller has left by Ctrl-C."""
        if self._failure is not None:
            raise self._failure

    def share(self, task: Callable[..., None], units: int, work: float, *arguments: Any) -> None:
        """Run the compiled `task(tickets, *arguments)` until all its units are finished."""
        helpers = 0
        if self.jobs_at_once == 1:
            self._work += work
            if self._work > WORTH_STARTING:
                helpers = max(0, min(self.size, units, int(work / WORTH_SHARING)) - 1)
        step = (helpers + 1) * max(1, int(units * SLICE / (work + 1)))
        for first in range(0, units, step):
            self.check()
            count = min(step, units - first)
            if helpers:
                self._units += count
                origin = self._units - count - first
                tickets = self.board, origin, self._units  # as `tickets.Tickets` lays them out
                self._post(helpers, task, (*tickets, HELP, self.board), *arguments)
                task((*tickets, LEAD, self.board), *arguments)
            else:
                task((new_board(), -first, count, ALONE, self.board), *arguments)

    def map(
        self, function: Callable[[Job], Result], jobs: Sequence[Job], most: int = sys.maxsize
    ) -> list[Result]:
        """Run whole jobs, one to a thread and at `most` so many at once.

        Inside them, `share` and `map` stay on that thread.
        """
        threads = min(self.size, len(jobs), most) if len(jobs) > 1 else 1  # `size` is slow at first
        if threads < 2 or self.jobs_at_once > 1:
            return [function(job) for job in jobs]
        waiting = iter(list(enumerate(jobs)))
        results: dict[int, Result] = {}
        idle: SimpleQueue[None] = SimpleQueue()

        def work() -> None:
            try:
                for number, job in waiting:
                    self.check()
                    results[number] = function(job)
            except BaseException as failure:
                self._failure = self._failure or failure
            idle.put(None)

        self.jobs_at_once = threads
        self._post(threads - 1, work)
        self._units += 1  # an empty unit, which calls back the helpers that are spinning
        self.board[CLAIMED] = self.board[FINISHED] = self._units
        work()
        for _ in range(threads):
            idle.get()
        self.check()
        self.jobs_at_once = 1
        return [results[number] for number in range(len(jobs))]

    def sweep(self, function: Callable[[slice], Result], rows: int, numbers: int) -> list[Result]:
        """Call it on runs of the rows of a matrix, for a pass that is as quick as memory."""
        step = 1 + rows // max(1, numbers // RUN)
        return self.map(function, [slice(first, first + step) for first in range(0, rows, step)])

    def _post(self, helpers: int, *call: Any) -> None:
        while len(self._helpers) < helpers:
            self._helpers.append(
                threading.Thread(target=self._help, name="widemargin", daemon=True)
            )
            self._helpers[-1].start()
        for _ in range(helpers):
            self._inbox.put(call)

    def _help(self) -> None:
        while call := self._inbox.get():
            call[0](*call[1:])
            del call  # its arrays may be large
