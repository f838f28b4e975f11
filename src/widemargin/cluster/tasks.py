"""The Dask tasks of one fit.

Every task is a pure function of earlier tasks and of arguments that the scheduler keeps. Nothing
is scattered. So Dask can make again whatever a lost worker held, and the fit goes on.
"""

import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial, reduce
from operator import add
from typing import Any, Self
from uuid import uuid4

import dask
from distributed import Client, Future, get_client, worker_client
from distributed.system import MEMORY_LIMIT

from widemargin.runtime.interrupts import interruptible

FAN_IN = 8  # values that one task adds up
# Dask warns of large arguments and advises scattering them, but they would not outlive a worker.
QUIET = {"distributed.admin.large-graph-warning-threshold": "1 PB"}


def current_client() -> Client | None:
    try:
        return get_client()
    except ValueError:
        return None


class Tasks:
    """A context manager. Leaving it, by Ctrl-C too, drops its results and its waiting tasks."""

    def __init__(self) -> None:
        client = current_client()
        if client is None:
            raise RuntimeError(
                "A fit to a Dask array runs on the current client, and there is none. Call "
                "dask.distributed.Client() for this machine, or Client(address) for a cluster."
            )
        self._client, self._exits = client, ExitStack()
        self._futures = weakref.WeakValueDictionary[int, Future]()

    def __enter__(self) -> Self:
        # If this fit is itself a task, it must leave the worker's thread to its own tasks.
        with suppress(ValueError):  # there is no worker here
            self._exits.enter_context(worker_client())
        self._raise_dropped = self._exits.enter_context(interruptible())  # futures have finalisers
        return self

    def __exit__(self, *exception: Any) -> None:
        for future in list(self._futures.values()):
            future.release()  # cancelling would also take chunks that the caller has persisted
        self._exits.__exit__(*exception)

    def threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def least_memory(self) -> float:
        """Bytes, on the smallest of this machine and the workers."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [worker["memory_limit"] for worker in workers]  # zero stands for none
        return float(min([MEMORY_LIMIT, *filter(None, limits)]))

    def chunks(self, array: Any) -> "OnWorkers":
        """An array's chunks of rows. If it is persisted they are the same ones, and not copies."""
        with dask.config.set(QUIET):
            persisted = self._client.persist(array)
        keys = [key if array.ndim == 1 else key[0] for key in persisted.__dask_keys__()]
        return OnWorkers(self, self._kept(Future(key, self._client) for key in keys))

    def holders(self, futures: list[Future]) -> list[Sequence[str]]:
        """The workers that have each value now."""
        found = self._client.who_has(futures)
        return [found.get(future.key, ()) for future in futures]

    def map(
        self, function: Callable[..., Any], *columns: Sequence[Any], near: Sequence[str] = ()
    ) -> list[Future]:
        """A task for each row of the columns, for the workers `near` unless others are idle."""
        place = {"workers": list(near), "allow_other_workers": True} if near else {}
        name = getattr(function, "func", function).__name__.strip("_")
        keys = [f"{name}-{uuid4().hex}" for _ in columns[0]]
        with dask.config.set(QUIET):
            return self._kept(self._client.map(function, *columns, key=keys, **place))

    def call(self, function: Callable[..., Any], *arguments: Any) -> Future:
        return self.map(function, *([each] for each in arguments))[0]

    def shared(self, value: Any) -> Future:
        """A value that is sent once, however many tasks use it."""
        return self.call(partial(_constant, value), None)

    def gather(self, futures: list[Future]) -> list[Any]:
        self._raise_dropped()
        return list(self._client.gather(futures))

    def _kept(self, futures: Iterable[Future]) -> list[Future]:
        futures = list(futures)
        self._futures.update({id(future): future for future in futures})
        return futures


class OnWorkers:
    """A `solvers.sharded.site.Spread`."""

    def __init__(self, tasks: Tasks, futures: list[Future]) -> None:
        self.tasks, self.futures = tasks, futures

    def __len__(self) -> int:
        return len(self.futures)

    def map(self, function: Callable[..., Any], *others: Any, **constants: Any) -> "OnWorkers":
        columns = [
            each.futures if isinstance(each, OnWorkers) else each for each in (self, *others)
        ]
        return OnWorkers(self.tasks, self.tasks.map(partial(function, **constants), *columns))

    def everywhere(self, value: Any) -> "OnWorkers":
        return OnWorkers(self.tasks, [self.tasks.shared(value)] * len(self))

    def only(self, shards: Iterable[int]) -> "OnWorkers":
        return OnWorkers(self.tasks, [self.futures[k] for k in shards])

    def gather(self) -> list[Any]:
        return self.tasks.gather(self.futures)

    def total(self) -> Any:
        """The sum of the values. Most of it is taken on the workers, and always in one order."""
        futures = self.futures
        while len(futures) > FAN_IN:
            groups = [futures[k : k + FAN_IN] for k in range(0, len(futures), FAN_IN)]
            futures = self.tasks.map(_sum, groups)
        return _sum(self.tasks.gather(futures))


def _constant(value: Any, _: None) -> Any:
    return value


def _sum(values: list[Any]) -> Any:
    return reduce(add, values)
