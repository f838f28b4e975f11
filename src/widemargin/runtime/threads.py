"""The threads of one call to `fit` or `predict`.

They start when first needed and end with the call, so nothing is shared between fits or left
behind for a fork. Work is split so that no result depends on which thread computed it.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cached_property
from typing import Any, Self, TypeVar

import joblib

from widemargin.runtime import tickets

Job = TypeVar("Job")
Result = TypeVar("Result")

# Work is counted in float32 multiply-adds, of which a core does some 1e10 to 1e11 a second.
WORTH_SHARING = 4e6
SLICE = 3e9  # the most that one thread does before Python can notice Ctrl-C


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs` as joblib reads it, except that None means the cores that are ours to use."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, int(joblib.cpu_count()) + 1 + n_jobs)
    # joblib tells each worker process its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    limit = int(share) if share.isdecimal() and int(share) > 0 else None
    in_worker = bool(joblib.parallel.get_active_backend()[0].nesting_level)
    if in_worker and (limit is None or threading.current_thread() is not threading.main_thread()):
        return 1
    cores = int(joblib.cpu_count())
    return min(cores, limit or cores)


class Team:
    """The calling thread and its helpers. Use it as a context manager."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._pool: ThreadPoolExecutor | None = None
        self._cancelled = False
        self.jobs_at_once = 1

    @cached_property
    def size(self) -> int:
        return thread_count(self._n_jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cancelled = True
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def check(self) -> None:
        """End a helper's work if the caller has left, by Ctrl-C or an error."""
        if self._cancelled:
            raise CancelledError

    def share(self, task: Callable[..., bool], units: int, work: float, *arguments: Any) -> None:
        """Run the compiled `task(tickets, *arguments)` until all its units are finished."""
        if work < WORTH_SHARING:
            task(tickets.issue(0, units), *arguments)
            return
        threads = self.size if self.jobs_at_once == 1 else 1
        step = threads * max(1, int(units * SLICE / work))
        for first in range(0, units, step):
            self.check()
            count = min(step, units - first)
            shared = tickets.issue(first, first + count)
            helping = [
                self._helpers().submit(task, shared, *arguments)
                for _ in range(min(threads, count, int(2 * work / WORTH_SHARING)) - 1)
            ]
            if not task(shared, *arguments):
                for future in helping:
                    future.result()

    def map(self, function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        """Run whole jobs, one to a thread. Inside them `share` stays on that thread."""
        threads = min(self.size, len(jobs)) if len(jobs) > 1 else 1
        waiting = iter(list(enumerate(jobs)))
        results: dict[int, Result] = {}

        def work() -> None:
            for number, job in waiting:
                self.check()
                results[number] = function(job)

        self.jobs_at_once = threads
        helping = [self._helpers().submit(work) for _ in range(threads - 1)]
        work()
        for future in helping:
            future.result()
        self.jobs_at_once = 1
        return [results[number] for number in range(len(jobs))]

    def _helpers(self) -> ThreadPoolExecutor:
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.size - 1, "widemargin")
        return self._pool
