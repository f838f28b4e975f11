"""The CPU's operator: an evaluator, and a cache that keeps lines of its values where that pays.

What a cache holds changes how long a block or product takes, never its value.
"""

import threading
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.kernels.evaluator import WORTH_KEEPING, Evaluator, Panels
from widemargin.kernels.summing import STREAMS
from widemargin.runtime.arrays import Floats, Indices, Mask, Reals
from widemargin.runtime.compiler import brief, compiled
from widemargin.runtime.simd import new_lines
from widemargin.runtime.threads import Team

LEAST_SHARE = 0.25  # of the columns; a cache with room for fewer would thrash
ABSENT = -1


class LineCache:
    """Recently used lines over one set of rows. Threads take turns at it."""

    def __init__(self, evaluator: Evaluator, team: Team, ids: Indices, budget: float) -> None:
        self._evaluator, self._team, self.panels = evaluator, team, evaluator.rows(ids, team)
        self.lock = threading.Lock()
        points = len(evaluator.rounding.reach)
        affordable = budget / (len(ids) * evaluator.precision.itemsize)
        # Whole groups of streams, so that sums are taken in the same order at any capacity.
        capacity = max(1, int(min(affordable, points + STREAMS)) // STREAMS) * STREAMS
        self._lines = new_lines(capacity, len(ids), evaluator.precision)
        self.slot_of, self._row_of = np.full((2, points + 1), ABSENT, np.int32)
        self._row_of[ids] = np.arange(len(ids))
        self._holder = np.full(capacity, points)  # that extra id holds the empty slots
        self._last_use = np.zeros(capacity, np.intp)
        self._clock = np.zeros(2, np.intp)

    def product(self, ids: Indices, weights: Floats, sums: Floats, errors: Floats) -> None:
        capacity, books = len(self._holder), (self._holder, self._last_use, self._clock)
        with self.lock:
            for first in range(0, len(ids), capacity):
                some = ids[first : first + capacity]
                slots, missing = np.empty((2, len(some)), np.intp)
                missing = missing[: _assign_slots(self.slot_of, *books, some, slots, missing)]
                if len(missing):
                    new = some[missing], slots[missing]
                    self._evaluator.fill(self.panels, *new, self._lines, self._team)
                their_weights = np.ascontiguousarray(weights[:, first : first + capacity])
                self._evaluator.stored_product(
                    self.panels, some, their_weights, sums, errors, self._team, slots, self._lines
                )

    def copy_to(self, block: Reals, ids: Indices, held: Mask) -> None:
        """Set block[i, j] and block[j, i], where i's line is `held` and j is one of these rows."""
        rows = self._row_of[ids]
        places = (rows != ABSENT).nonzero()[0]
        _copy_lines(self._lines, self.slot_of[ids], held, rows[places], places, block)


class CachedRows(NamedTuple):
    parts: list[LineCache]
    cached: bool = True


class CachingOperator:
    """An `Operator` that keeps up to `budget` bytes of an evaluator's values.

    `starts` divides the ids into classes. If there is room, each class has one cache, so it is
    packed once and its lines serve every pair that it is part of. Rows for reuse must then be two
    whole classes. If not, any set of rows that is small enough gets a cache of its own.
    """

    device = None

    def __init__(self, evaluator: Evaluator, team: Team, budget: float, starts: Indices) -> None:
        self._evaluator, self._team, self._budget, self._starts = evaluator, team, budget, starts
        self.cost, self._sharers = evaluator.cost, team.jobs_at_once  # each job has an operator
        self.baseline = evaluator.baseline
        self._entries = budget / evaluator.precision.itemsize
        self._classes: dict[int, LineCache] = {}
        self._own_blocks: dict[int, Reals] = {}
        self._lock = threading.Lock()

    def rows(self, ids: Indices, reuse: bool) -> Panels | CachedRows:
        if reuse and self._evaluator.effort >= WORTH_KEEPING:
            if self._by_class:
                pair = self._starts.searchsorted(ids[[0, -1]], "right") - 1
                return CachedRows([self._class_cache(label) for label in pair.tolist()])
            if self._entries >= LEAST_SHARE * len(ids) ** 2:
                share = self._budget / self._team.jobs_at_once
                return CachedRows([LineCache(self._evaluator, self._team, ids, share)])
        return self._evaluator.rows(ids, self._team)

    def block(self, ids: Indices, among: Panels | CachedRows | None = None) -> Reals:
        if among is None and (pair := self._pair_to_join(ids)):
            return self._joined(*pair)
        if not isinstance(among, CachedRows):
            return self._evaluator.block(ids, self._team)
        with ExitStack() as locks:
            held = np.ones(len(ids), np.bool_)
            for part in among.parts:
                locks.enter_context(part.lock)
                held &= part.slot_of[ids] != ABSENT
            new = (~held).nonzero()[0]
            if 4 * len(new) > 3 * len(ids):
                block = None
            else:
                block = new_lines(len(ids), len(ids), self._evaluator.precision)
                block[:, len(ids) :] = 0
                for part in among.parts:
                    part.copy_to(block, ids, held)
        if block is None:
            return self._evaluator.block(ids, self._team)
        if len(new):
            _scatter(self._evaluator.block(ids[new], self._team), new, block)
        return block

    def product(
        self, rows: Panels | CachedRows, ids: Indices, weights: Floats, sums: Floats, errors: Floats
    ) -> None:
        if isinstance(rows, Panels):
            self._evaluator.product(rows, ids, weights, sums, errors, self._team)
            return
        first = 0
        for part in rows.parts:
            end = first + len(part.panels.reach)
            part.product(ids, weights, sums[:, first:end], errors[:, first:end])
            first = end

    @cached_property
    def _by_class(self) -> bool:
        sizes, points = np.sort(np.diff(self._starts)), int(self._starts[-1])
        # A class cache needs lines for part of any pair, and its index must not outweigh them.
        lines_needed = max(LEAST_SHARE * sizes[-2:].sum(), 8 * len(sizes))
        return bool(len(sizes) > 2 and self._entries / points >= lines_needed)

    def _pair_to_join(self, ids: Indices) -> list[int]:
        """The two classes that these ascending ids are, if every class's own block can be kept."""
        if not self._evaluator.prefers_whole or len(self._starts) <= 3:
            return []
        sizes, pair = np.diff(self._starts), self._starts.searchsorted(ids[[0, -1]], "right") - 1
        is_pair = pair[0] < pair[1] and sizes[pair].sum() == len(ids)
        return list(pair) if is_pair and sizes @ sizes <= self._entries else []

    def _joined(self, first: int, second: int) -> Reals:
        """A pair's matrix. Only the part between its two classes is new."""
        evaluator, team = self._evaluator, self._team
        a, b = (np.arange(*self._starts[label : label + 2]) for label in (first, second))
        for label, ids in (first, a), (second, b):
            if label not in self._own_blocks:  # two threads may both make it, and both alike
                self._own_blocks[label] = evaluator.block(ids, team)[:, : len(ids)]
        between = new_lines(len(a), len(b), evaluator.precision)
        evaluator.fill(evaluator.rows(b, team), a, np.arange(len(a)), between, team)
        middle, end = len(a), len(a) + len(b)
        block, between = new_lines(end, end, evaluator.precision), between[:, : len(b)]
        block[:middle, :middle], block[:middle, middle:end] = self._own_blocks[first], between
        block[middle:, :middle], block[middle:, middle:end] = between.T, self._own_blocks[second]
        block[:, end:] = 0
        return block

    def _class_cache(self, label: int) -> LineCache:
        with self._lock:
            if label not in self._classes:
                ids = np.arange(self._starts[label], self._starts[label + 1])
                share = self._budget / self._sharers * len(ids) / self._starts[-1]
                self._classes[label] = LineCache(self._evaluator, self._team, ids, share)
            return self._classes[label]


@brief
def _assign_slots(
    slot_of: NDArray[np.int32],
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
        if slots[t] != ABSENT:
            last_use[slots[t]] = now
    for t in range(len(ids)):
        if slots[t] != ABSENT:
            continue
        while last_use[hand] > 0:
            if last_use[hand] != now:
                last_use[hand] = 0
            hand = (hand + 1) % len(holder)
        slot_of[holder[hand]] = ABSENT
        holder[hand], last_use[hand] = ids[t], now
        slot_of[ids[t]] = slots[t] = hand
        missing[count] = t
        count += 1
    clock[1] = hand
    return count


@compiled
def _copy_lines(
    lines: Reals,
    slots: NDArray[np.int32],
    held: Mask,
    rows: NDArray[np.int32],
    places: Indices,
    block: Reals,
) -> None:
    for i in range(len(slots)):
        if held[i]:
            line, target = lines[slots[i]], block[i]
            for k in range(len(rows)):
                target[np.uintp(places[k])] = line[np.uintp(rows[k])]
    for j in places:
        if not held[j]:
            for i in range(len(slots)):
                if held[i]:
                    block[j, i] = block[i, j]


@compiled
def _scatter(small: Reals, places: Indices, block: Reals) -> None:
    for i in range(len(places)):
        source, target = small[i], block[places[i]]
        for j in range(len(places)):
            target[np.uintp(places[j])] = source[j]
