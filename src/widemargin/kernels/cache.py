"""A row cache: an operator that keeps lines of the kernel matrix where that pays.

What a cache holds changes how long a product takes, never its value.
"""

import threading
from typing import NamedTuple

import numpy as np

from widemargin.kernels.dense import READING_COST, DenseOperator, Panels
from widemargin.kernels.tiles import STREAMS
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled

WORTH_KEEPING = 8 * READING_COST  # the cost of an entry from which on lines are kept
LEAST_SHARE = 0.25  # of the columns; a cache with room for fewer would thrash


class LineCache:
    """The lines most recently used, over one set of rows. Threads take turns at it."""

    def __init__(self, operator: DenseOperator, ids: Indices, budget: float) -> None:
        self._operator, self.panels = operator, operator.rows(ids, reuse=True)
        points = len(operator.columns.rounding.reach)
        line_bytes = len(ids) * operator.columns.precision.itemsize
        capacity = max(1, int(min(budget / line_bytes, points + STREAMS)) // STREAMS) * STREAMS
        self._lines = operator.new_lines(self.panels, capacity)
        self._slot_of = np.full(points + 1, -1)  # the extra one is for the holder of empty slots
        self._holder = np.full(capacity, points)
        self._last_use = np.zeros(capacity, np.intp)
        self._clock = np.zeros(2, np.intp)
        self._lock = threading.Lock()

    def product(self, ids: Indices, weights: Floats, sums: Floats, errors: Floats) -> None:
        capacity = len(self._holder)
        with self._lock:
            for first in range(0, len(ids), capacity):
                some = ids[first : first + capacity]
                slots, missing = np.empty((2, len(some)), np.intp)
                books = self._slot_of, self._holder, self._last_use, self._clock
                missing = missing[: _assign_slots(*books, some, slots, missing)]
                if len(missing):
                    self._operator.fill(self.panels, some[missing], slots[missing], self._lines)
                their_weights = np.ascontiguousarray(weights[:, first : first + capacity])
                self._operator.stored_product(
                    self.panels, some, their_weights, sums, errors, slots, self._lines
                )


class CachedRows(NamedTuple):
    parts: list[LineCache]
    cached: bool = True


class CachingOperator:
    """An `Operator` that keeps up to `budget` bytes of another's values.

    `starts` divides the ids into classes. Rows that are whole classes share one cache per class,
    so each class is packed once and its lines serve every pair that it is part of.
    """

    def __init__(self, operator: DenseOperator, budget: float, starts: Indices) -> None:
        self._operator, self._budget, self._starts = operator, budget, starts
        self.cost = operator.cost
        self._entries = budget / operator.columns.precision.itemsize
        self._classes: dict[int, LineCache] = {}
        self._lock = threading.Lock()

    def block(self, ids: Indices) -> Reals:
        return self._operator.block(ids)

    def rows(self, ids: Indices, reuse: bool) -> Panels | CachedRows:
        pays = reuse and self.cost >= WORTH_KEEPING
        if pays and self._entries / self._starts[-1] >= LEAST_SHARE * len(ids):
            first, last = np.searchsorted(self._starts, ids[[0, -1]], "right") - 1
            classes = sorted({int(first), int(last)})
            if sum(self._starts[c + 1] - self._starts[c] for c in classes) == len(ids):
                return CachedRows([self._class_cache(c) for c in classes])
        if pays and not self._classes and self._entries >= LEAST_SHARE * len(ids) ** 2:
            share = self._budget / self._operator.team.jobs_at_once
            return CachedRows([LineCache(self._operator, ids, share)])
        return self._operator.rows(ids, reuse)

    def product(
        self, rows: Panels | CachedRows, ids: Indices, weights: Floats, sums: Floats, errors: Floats
    ) -> None:
        if isinstance(rows, Panels):
            self._operator.product(rows, ids, weights, sums, errors)
            return
        first = 0
        for part in rows.parts:
            end = first + len(part.panels.reach)
            part.product(ids, weights, sums[:, first:end], errors[:, first:end])
            first = end

    def _class_cache(self, label: int) -> LineCache:
        with self._lock:
            if label not in self._classes:
                ids = np.arange(self._starts[label], self._starts[label + 1])
                share = self._budget * len(ids) / self._starts[-1]
                self._classes[label] = LineCache(self._operator, ids, share)
            return self._classes[label]


@compiled
def _assign_slots(
    slot_of: Indices,
    holder: Indices,
    last_use: Indices,
    clock: Indices,
    ids: Indices,
    slots: Indices,
    missing: Indices,
) -> int:
    """Give each id a slot. Return how many need filling; `missing` holds their positions.

    A hand circles the slots and takes those not used since it last passed (the clock algorithm).
    """
    clock[0] += 1
    now, hand, count = clock[0], clock[1], 0
    for t in range(len(ids)):
        slots[t] = slot_of[ids[t]]
        if slots[t] >= 0:
            last_use[slots[t]] = now
    for t in range(len(ids)):
        if slots[t] >= 0:
            continue
        while last_use[hand] > 0:
            if last_use[hand] != now:
                last_use[hand] = 0
            hand = (hand + 1) % len(holder)
        slot_of[holder[hand]] = -1
        holder[hand], last_use[hand] = ids[t], now
        slot_of[ids[t]] = slots[t] = hand
        missing[count] = t
        count += 1
    clock[1] = hand
    return count
