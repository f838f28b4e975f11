"""The `State` of variables that are elsewhere, in shards.

Only sums, active sets and support vectors come here. Each step makes new shards from the old, so
a cluster can make a lost one again, and the best point so far costs nothing to keep.
"""

import itertools
from typing import Any

import numpy as np

from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers import certificate
from widemargin.solvers.certificate import Measures
from widemargin.solvers.problem import BETA, FAR, Form, Problem, level_between, unit_by
from widemargin.solvers.rows import RowState
from widemargin.solvers.sharded import shard
from widemargin.solvers.sharded.shard import PEAKS, Census, Shard, Side
from widemargin.solvers.sharded.site import Site, Spread
from widemargin.solvers.state import CAUTION, State, Survey

FINENESS = 64  # entries in a sketch, for each shard's share of a part


class ShardedState:
    """`sizes` count each shard's variables, and `total` is what they all sum to."""

    cached = False
    _sides: list[Side]  # these three are what `survey` leaves for `part`
    _spread: float
    _violations: Spread
    _lent: Any  # and this is what `part` leaves for `merge`

    def __init__(
        self, site: Site, shards: Spread, sizes: list[int], total: float, form: Form, exact: bool
    ) -> None:
        self.shards, self.size, self.capacity = shards, sum(sizes), site.capacity
        self._site, self._sizes, self._total, self.form = site, sizes, total, form
        self._best, self._turns = (np.inf, shards), itertools.count()
        self.use(exact)

    def use(self, exact: bool) -> None:
        self.is_exact = exact or not self._site.has_rough
        self.column_cost = self.size * self._site.cost(self.is_exact)

    def begin(self) -> None:
        support = self.support()
        self.shards = self.shards.map(shard.without_gradient)
        self._add_columns([each.ids for each in support], -_joined(support)[BETA])

    def survey(self) -> Survey:
        self._sides, found = self._census()
        first, last = self._sides[0].level, self._sides[-1].level
        self._site.admit(support := int(found.support.sum()))
        self._spread = max(side.top - side.bottom for side in self._sides)
        self._violations = self.shards.map(shard.violations, sides=self._sides)
        violators = int(sum(self._violations.map(shard.count_violators).gather()))
        farthest = max(found.highest[0] - first, first + found.minus_lowest[0])
        unit, noise = unit_by(self.form, first, last, farthest), max(found.noise.max(), 0.0)
        return Survey(self._spread, unit, noise, violators, int(found.free.sum()), support)

    def part(self, size: int, evenly: bool) -> State:
        """Where violators are too many for it, it always has a sample of them."""
        turn = next(self._turns) + self.size % 1000  # a part must not draw as its whole just did
        priority = self.shards.map(
            shard.priorities, self._violations, spread=self._spread, turn=turn
        )
        priority = priority.map(shard.with_extremes_first, self.shards, sides=self._sides)
        sizes = self._sizes if size >= self.size else self._quotas(priority, size)
        chosen = self.shards.map(shard.foremost, priority, sizes)
        self._lent = chosen
        form = self.form._replace(copies=1)
        if size > self.capacity:
            return ShardedState(self._site, chosen, sizes, self._total, form, self.is_exact)
        self._lent = chosen.gather()
        operators, ids = self._site.operators([each.ids for each in self._lent])
        problem = Problem(ids, _joined(self._lent), np.array([self._total]), form)
        return RowState(problem, operators, self.is_exact)

    def merge(self, part: "RowState | ShardedState") -> int:
        if isinstance(part, RowState):
            solved = _with_table(self._lent, part.problem.table)
            moves = list(map(shard.moved, solved, self._lent))
        else:
            moves = part.shards.map(shard.moved, self._lent).gather()
        new, old = _joined(moves)
        self._set_beta([each.keys for each in moves], [each.table[0] for each in moves])
        self._add_columns([each.ids for each in moves], old - new)
        return len(new)

    def keep_if_best(self) -> None:
        gap = self.measure().gap
        if gap < self._best[0]:
            self._best = gap, self.shards

    def return_to_best(self) -> None:
        self.keep_if_best()
        self.shards = self._best[1] if self._best[0] < np.inf else self.shards

    def certify(self, tidy: bool) -> Measures:
        support = self.support()
        table = _joined(support)
        if tidy:
            certificate.tidy(table, self.form.split, self._total)
            support = _with_table(support, table)
            self._set_beta([each.keys for each in support], [each.table[BETA] for each in support])
        if table[BETA].any():
            self._recompute(self._site.columns([each.ids for each in support], -table[BETA]))
        else:
            self.shards = self.shards.map(shard.without_gradient)
        return self.measure()

    def measure(self) -> Measures:
        """`certificate.measure`, over every variable.

        Each shard is measured where it is, beside the variables of the others that set the
        levels. So all find the same levels, and the gap that those few do not have is its own.
        """
        form, total = self.form, self._total
        if len(self._sizes) == 1:
            return certificate.measure(_joined(self.shards.gather()), form, total)
        tables = self.shards.map(shard.decisive, sides=self._census()[0]).gather()
        core, ends = np.hstack(tables), np.cumsum([table.shape[1] for table in tables])
        spans = [range(end - table.shape[1], end) for table, end in zip(tables, ends, strict=True)]
        each = self.shards.map(
            _measure, self.shards.everywhere(core), spans, form=form, total=total
        )
        found, common = np.array(each.gather()), _measure(None, core, range(0), form, total).gap
        gap = common + (Measures(*found.T).gap - common).clip(0).sum()
        return Measures(*found.max(axis=0))._replace(gap=gap)

    def support(self) -> list[Shard]:
        """Each shard's variables that are not zero."""
        self._site.admit(int(self._census()[1].support.sum()))
        return self.shards.map(shard.supporting).gather()

    def _census(self) -> tuple[list[Side], Census]:
        """Each field of the census has a number for each side."""
        each = np.array(self.shards.map(shard.census, split=self.form.split).gather())
        found = np.hstack([each[..., :PEAKS].max(axis=0), each[..., PEAKS:].sum(axis=0)])
        sides = []
        for side in itertools.starmap(Census, found.tolist()):
            ends = max(side.top, -FAR), -side.minus_bottom
            sides.append(Side(*ends, level_between(*ends, side.free_sum, side.free)))
        return sides, Census(*found.T)

    def _quotas(self, priority: Spread, size: int) -> list[int]:
        """How many of about `size` least priorities each shard has. They sum to no more."""
        stride = max(1, size // (FINENESS * len(self._sizes)))
        sketches = priority.map(shard.sketch, size=size, stride=stride).gather()
        owners = np.arange(len(sketches)).repeat(list(map(len, sketches)))
        least = np.concatenate(sketches).argsort(kind="stable")[: size // stride]
        quotas = stride * np.bincount(owners[least], minlength=len(sketches))
        return list(np.minimum(quotas, self._sizes).tolist())

    def _set_beta(self, keys: list[Indices], beta: list[Floats]) -> None:
        self.shards = self.shards.map(shard.with_beta, keys, beta)

    def _add_columns(self, ids: list[Indices], weights: Floats) -> None:
        if len(weights):
            copies, columns = self.form.copies, self._site.columns(ids, weights)
            rows = self.shards.map(shard.points, copies=copies)
            counts = [size // copies for size in self._sizes]
            product = self._site.product(rows, counts, columns, self.is_exact)
            self.shards = self.shards.map(shard.with_product, product, copies=copies)

    def _recompute(self, support: Any) -> None:
        """Compute the gradient afresh where it is in doubt, which may put others in doubt."""
        stale, caution = self.shards.map(shard.all_stale), CAUTION if self.is_exact else 1.0
        while True:
            positions = self.shards.map(
                shard.doubtful, stale, sides=self._census()[0], caution=caution
            )
            if not any(counts := positions.map(len).gather()):
                return
            rows, stale = self.shards.map(shard.ids_at, positions), stale.map(shard.less, positions)
            product = self._site.product(rows, counts, support, exact=True)
            self.shards = self.shards.map(shard.with_fresh, positions, product)


def _measure(own: Shard | None, core: Floats, span: range, form: Form, total: float) -> Measures:
    """`span` is where the shard's own variables are in the core."""
    others = np.delete(core, span, axis=1)
    table = others if own is None else np.hstack([own.table, others])
    return certificate.measure(np.ascontiguousarray(table), form, total)


def _joined(shards: list[Shard]) -> Floats:
    return np.ascontiguousarray(np.hstack([each.table for each in shards]))


def _with_table(shards: list[Shard], joined: Floats) -> list[Shard]:
    tables = np.split(
        joined, np.cumsum([len(each.keys) for each in shards[:-1]], dtype=int), axis=1
    )
    return [each._replace(table=table) for each, table in zip(shards, tables, strict=True)]
