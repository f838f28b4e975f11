"""The cluster's operator: a `Site` whose workers run the CPU's own tiles on their chunks.

Columns go from worker to worker. Only an active set's rows come here.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from distributed import Future

from widemargin.cluster.rows import Rows, rows_of, stacked
from widemargin.cluster.tasks import OnWorkers
from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.kernels.dense.points import centre_for
from widemargin.kernels.evaluator import FUNCTION_COST
from widemargin.kernels.factory import training_evaluators, training_operators
from widemargin.kernels.matrices import Matrix, arranged
from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.threads import Team
from widemargin.solvers.control import Control
from widemargin.solvers.state import CAUTION

ROWS_SHARE = 0.75  # of the cache, for an active set; the rest is for its kernel values
COPIES, SOLVER_BYTES = 3, 200  # of each row, while it is in an active set
SMALLEST_ACTIVE_SET = 64
MODEL_SHARE = 1 / 8  # of a machine's memory: it is sent, stacked and packed
# Dask cannot end a task that has begun, so none does much more than a second's work.
TASK_WORK, FEWEST_ROWS, MOST_ROWS = 6e10, 1024, 1 << 16


class ClusterSite:
    has_rough = True  # each task sees for itself whether float32 can be trusted

    def __init__(self, kernel: Kernel, rows: Rows, control: Control) -> None:
        self._kernel, self._rows, self._control, self._tasks = kernel, rows, control, rows.X.tasks
        room = ROWS_SHARE * control.cache_bytes / (COPIES * rows.row_bytes + SOLVER_BYTES)
        self.capacity = max(int(min(room, 2**31)), SMALLEST_ACTIVE_SET)
        self._effort = rows.row_bytes / 8 + FUNCTION_COST
        self._share = control.team.size / self._tasks.threads()
        self._model_bytes = MODEL_SHARE * self._tasks.least_memory()
        # A linear kernel's values shift with the centre, so every task must use the same one.
        self.origin: Floats | None = None
        if kernel.kind == LINEAR and isinstance(sample := rows.sample(), np.ndarray):
            self.origin = centre_for(kernel, sample, np.arange(len(sample)))
        theirs = replace(kernel, balanced=False) if kernel.kind == LINEAR else kernel
        self._seen: dict[str, Any] = {"kernel": theirs, "origin": self.origin}
        rows.X.map(_check_range, rows.examples, **self._seen).gather()

    def cost(self, exact: bool) -> float:
        return self._effort * (1 + exact) * self._share

    def admit(self, support: int) -> None:
        if (size := support * self._rows.row_bytes) > self._model_bytes:
            raise MemoryError(
                f"The model is too large for one machine. It has reached {support:,} support "
                f"vectors, or {size / 1e6:,.0f} MB. The limit is an eighth of the memory of the "
                f"client or of the smallest worker: {self._model_bytes / 1e6:,.0f} MB. Use fewer "
                "rows or LinearSVC; or a smaller nu, or a larger epsilon."
            )

    def operators(self, ids: list[Indices]) -> tuple[Operators, Indices]:
        X, control = arranged(self._rows.fetch(ids)), self._control
        index, starts = np.arange(X.shape[0]), np.array([0, X.shape[0]])
        bounds = np.array([self._rows.largest_penalty])
        room = (1 - ROWS_SHARE) * control.cache_bytes
        made = training_operators(self._kernel, X, index, bounds, True, starts, room, control.team)
        return made[0], index

    def columns(self, ids: list[Indices], weights: Floats) -> tuple[Future, int]:
        parts, theirs = self._rows.take(ids).futures, self._tasks.shared(weights)
        return self._tasks.call(partial(_columns, self.origin), parts, theirs), len(weights)

    def product(
        self, rows: Any, counts: list[int], columns: tuple[Future, int], exact: bool
    ) -> OnWorkers:
        work_each = columns[1] * self._effort * (1 + exact)
        step = int(np.clip(TASK_WORK / work_each, FEWEST_ROWS, MOST_ROWS))
        chunks, by_shard = self._rows.X.futures, []
        product = partial(_product, exact=exact, **self._seen)
        # Left to itself, Dask would share out each chunk's pieces, and copy the chunk for them.
        homes = self._tasks.holders(chunks)
        for chunk, ids, count, home in zip(chunks, rows.futures, counts, homes, strict=True):
            spans = [slice(first, first + step) for first in range(0, count, step)]
            shared = ([each] * len(spans) for each in (chunk, ids, columns[0]))
            by_shard.append(self._tasks.map(product, spans, *shared, near=home))
        return OnWorkers(self._tasks, self._tasks.map(_end_to_end, by_shard))


def _from(origin: Floats | None, X: Matrix) -> Matrix:
    return X if origin is None else X - origin


def _check_range(chunk: Any, examples: Any, kernel: Kernel, origin: Floats | None) -> None:
    """Refuse rows whose kernel values would overflow."""
    used = examples.penalties.nonzero()[0]
    for some in np.array_split(used, 1 + len(used) // MOST_ROWS):
        X, bounds = _from(origin, rows_of(chunk, some)), examples.penalties[some]
        training_evaluators(kernel, X, np.arange(len(some)), bounds, searching=False)


def _columns(origin: Floats | None, parts: list[Matrix], weights: Floats) -> tuple[Matrix, Floats]:
    return arranged(_from(origin, stacked(parts))), weights


def _product(
    span: slice,
    chunk: Any,
    ids: Indices,
    columns: tuple[Matrix, Floats],
    exact: bool,
    kernel: Kernel,
    origin: Floats | None,
) -> Floats:
    (points, weights), X = columns, _from(origin, rows_of(chunk, ids[span]))
    every, some = np.arange(len(weights)), np.arange(X.shape[0])
    both: Any = training_evaluators(kernel, points, every, np.abs(weights), searching=not exact)
    double, evaluator, _ = both
    rows, found = evaluator.matching(X, some), np.zeros((2, len(some)))
    if not rows.rounding.is_bounded:
        evaluator, rows = double, double.matching(X, some)
    with Team(1) as alone:  # the worker's other threads have tasks of their own
        evaluator.product(
            rows.rows(some, alone), every, weights[None].copy(), found[:1], found[1:], alone
        )
    found[1] *= CAUTION if evaluator is double and not exact else 1.0  # as if it were a bound
    return found


def _end_to_end(pieces: list[Floats]) -> Floats:
    return np.hstack([np.empty((2, 0)), *pieces])
