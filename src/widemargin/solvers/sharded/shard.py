"""What is done where a shard is. It is written on the array API, for NumPy and for PyTorch."""

import math
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace, device

from widemargin.runtime.arrays import Array, Floats, Indices
from widemargin.solvers.certificate import in_doubt
from widemargin.solvers.problem import BETA, ERROR, FAR, GRADIENT, HIGH, LINEAR, LOW
from widemargin.solvers.start import GOLDEN_SECTION

KEEPS_FREE = 0.5  # of the spread: a free variable is drawn as if it violated by this much more


class Shard(NamedTuple):
    keys: Array  # ascending: each variable's position in the shard of the whole problem
    ids: Array
    table: Array


class Census(NamedTuple):
    """Of one side. Over shards, the first `PEAKS` combine by maximum, and the rest by sums."""

    top: Any
    minus_bottom: Any
    noise: Any
    highest: Any  # gradient of a variable at a bound
    minus_lowest: Any
    free: Any
    free_sum: Any
    support: Any


PEAKS = Census._fields.index("free")


class Side(NamedTuple):
    top: float
    bottom: float
    level: float


def census(shard: Shard, split: int) -> Array:
    """[side, field of `Census`]."""
    xp, table, found = array_namespace(shard.table), shard.table, []
    if table.shape[1] == 0:
        return _beside(table, np.tile([-FAR, -FAR, 0, -FAR, -FAR, 0, 0, 0], (split + 1, 1)))
    g, rises, falls = table[GRADIENT], table[BETA] < table[HIGH], table[BETA] > table[LOW]
    for member in _sides(table, split):
        free = rises & falls & member
        which = xp.stack([rises & member, falls & member, free, ~free, ~free])
        peaks = xp.max(xp.where(which, xp.stack([g, -g, table[ERROR], g, -g]), -FAR), axis=1)
        counted = xp.astype(xp.stack([free, free, (table[BETA] != 0) & member]), g.dtype)
        counted[1] *= g
        found.append(xp.concat([peaks, xp.sum(counted, axis=1)]))
    return xp.stack(found)


def violations(shard: Shard, sides: list[Side]) -> Array:
    """How far each gradient is from its level, in a direction that it can move. Else negative."""
    xp, table = array_namespace(shard.table), shard.table
    excess = table[GRADIENT] - sides[0].level
    if len(sides) > 1:
        excess = xp.where(table[HIGH] > 0, table[GRADIENT] - sides[1].level, excess)
    rising = xp.where(table[BETA] < table[HIGH], excess, -FAR)
    return xp.maximum(rising, xp.where(table[BETA] > table[LOW], -excess, -FAR))


def count_violators(violation: Array) -> Array:
    return array_namespace(violation).count_nonzero(violation >= 0)


def priorities(shard: Shard, violation: Array, spread: float, turn: int) -> Array:
    """The least come first: a sample of the violators, weighted by how bad, and then the nearest.

    The worst of many violators lie together, so they alone would teach a part too little.
    """
    xp, table = array_namespace(violation), shard.table
    luck = (xp.astype(shard.keys, table.dtype) * GOLDEN_SECTION + turn * math.pi) % 1 + 1e-9
    is_free = (table[LOW] < table[BETA]) & (table[BETA] < table[HIGH])
    weight = xp.where(is_free, violation + KEEPS_FREE * spread, violation)
    drawn = xp.where(violation > 0, weight, 0.0) / luck
    return xp.where(violation >= 0, -drawn, -violation) + 1e-9 * spread * luck


def with_extremes_first(priority: Array, shard: Shard, sides: list[Side]) -> Array:
    """A part must have a top and a bottom, or it might have no step to take."""
    xp, priority = array_namespace(priority), _copy(priority)
    for is_extreme in _extremes(shard.table, sides):
        first = xp.argmax(xp.astype(is_extreme, xp.int8), keepdims=True) if len(priority) else []
        priority[first] = xp.where(is_extreme[first], -math.inf, priority[first])
    return priority


def sketch(priority: Array, size: int, stride: int) -> Array:
    """The first of every `stride` among its `size` least priorities."""
    return array_namespace(priority).sort(priority, stable=False)[:size:stride]


def foremost(shard: Shard, priority: Array, count: int) -> Shard:
    xp = array_namespace(priority)
    return _some(shard, xp.sort(xp.argsort(priority)[:count]))


def supporting(shard: Shard) -> Shard:
    return _some(shard, _where(shard.table[BETA] != 0))


def decisive(shard: Shard, sides: list[Side]) -> Array:
    """The table of the variables that set the levels: the support, and any top and bottom."""
    xp, table = array_namespace(shard.table), shard.table
    idle = table[BETA] == 0
    ends = [_where(is_extreme & idle)[:1] for is_extreme in _extremes(table, sides)]
    return table[:, xp.concat([_where(~idle), *ends])]


def moved(after: Shard, before: Shard) -> Shard:
    """The variables that have moved. Their table has only their new beta and their old."""
    both = array_namespace(after.table).stack([after.table[BETA], before.table[BETA]])
    return _some(after._replace(table=both), _where(both[0] != both[1]))


def with_beta(shard: Shard, keys: Indices, beta: Floats) -> Shard:
    xp, table = array_namespace(shard.table), _copy(shard.table)
    table[BETA, xp.searchsorted(shard.keys, _beside(table, keys))] = _beside(table, beta)
    return shard._replace(table=table)


def points(shard: Shard, copies: int) -> Array:
    return shard.ids[: len(shard.ids) // copies]


def without_gradient(shard: Shard) -> Shard:
    """As it would be at beta = 0."""
    table = _copy(shard.table)
    table[GRADIENT], table[ERROR] = table[LINEAR], 0.0
    return shard._replace(table=table)


def with_product(shard: Shard, product: Array, copies: int) -> Shard:
    xp, table = array_namespace(shard.table), _copy(shard.table)
    table[GRADIENT:] += xp.tile(product, (1, copies))
    return shard._replace(table=table)


def all_stale(shard: Shard) -> Array:
    return shard.keys >= 0


def doubtful(shard: Shard, stale: Array, sides: list[Side], caution: float) -> Array:
    """The positions of the stale variables that are in doubt."""
    table, found = shard.table, array_namespace(stale).zeros_like(stale)
    for member, (top, bottom, _) in zip(_sides(table, len(sides) - 1), sides, strict=True):
        found = found | (member & stale & in_doubt(table, slice(None), top, bottom, caution))
    return _where(found)


def less(stale: Array, positions: Array) -> Array:
    stale = _copy(stale)
    stale[positions] = False
    return stale


def ids_at(shard: Shard, positions: Array) -> Array:
    return shard.ids[positions]


def with_fresh(shard: Shard, positions: Array, product: Array) -> Shard:
    table = _copy(shard.table)
    table[GRADIENT, positions] = table[LINEAR, positions] + product[0]
    table[ERROR, positions] = product[1]
    return shard._replace(table=table)


def _sides(table: Array, split: int) -> list[Array]:
    """Which variables are on each side."""
    return [table[HIGH] <= 0, table[HIGH] > 0] if split else [table[HIGH] >= 0]


def _extremes(table: Array, sides: list[Side]) -> list[Array]:
    """Which variables are at the top of each side, and which at its bottom."""
    g, rises, falls = table[GRADIENT], table[BETA] < table[HIGH], table[BETA] > table[LOW]
    return [
        member & end
        for member, side in zip(_sides(table, len(sides) - 1), sides, strict=True)
        for end in (rises & (g >= side.top), falls & (g <= side.bottom))
    ]


def _some(shard: Shard, positions: Array) -> Shard:
    table = array_namespace(shard.table).take(shard.table, positions, axis=1)
    return Shard(shard.keys[positions], shard.ids[positions], table)


def _copy(values: Array) -> Array:
    return array_namespace(values).asarray(values, copy=True)


def _where(mask: Array) -> Array:
    return array_namespace(mask).nonzero(mask)[0]


def _beside(table: Array, values: Any) -> Array:
    """Values from NumPy, on the table's device."""
    return array_namespace(table).asarray(values, device=device(table))
