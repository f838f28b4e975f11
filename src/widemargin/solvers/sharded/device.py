"""A GPU as a site: its one shard is the whole problem, and its operators serve active sets too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from widemargin.kernels.operator import DeviceOperator, Operators
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.device import Device
from widemargin.solvers.hulls import is_unbounded
from widemargin.solvers.problem import BETA
from widemargin.solvers.rows import RowState
from widemargin.solvers.sharded.site import Spread
from widemargin.solvers.state import State

# Variables in an active set. With fewer, this machine ranks them before the device could begin.
CAPACITY = 1 << 15


@contextmanager
def on_its_device(state: RowState) -> Iterator[State]:
    """The state where its operators are, and afterwards its result back in its problem."""
    (ids, table, totals, form), device = state.problem, state.operator.device
    if device is None or state.size <= CAPACITY or is_unbounded(table):
        yield state
        return
    from widemargin.solvers.sharded.shard import Shard
    from widemargin.solvers.sharded.state import ShardedState

    shard = _OnDevice(device, Shard(*map(device.put, (np.arange(len(ids)), ids, table))))
    site = _DeviceSite(state.operators)
    placed = ShardedState(site, shard, [state.size], totals[0], form, state.is_exact)
    yield placed
    table[BETA:] = placed.shards.map(lambda whole: whole.table[BETA:]).gather()[0]


class _OnDevice:
    def __init__(self, device: Device, value: Any) -> None:
        self._device, self._value = device, value

    def __getitem__(self, shard: int) -> Any:
        return self._value

    def map(self, function: Callable[..., Any], *others: Any, **constants: Any) -> Spread:
        return self.everywhere(function(self._value, *(each[0] for each in others), **constants))

    def everywhere(self, value: Any) -> Spread:
        return _OnDevice(self._device, value)

    def gather(self) -> list[Any]:
        value, get = self._value, self._device.get
        return [type(value)(*map(get, value)) if isinstance(value, tuple) else get(value)]


class _DeviceSite:
    def __init__(self, operators: Operators) -> None:
        self._operators, self.capacity = operators, CAPACITY
        self.has_rough = operators.rough is not operators.exact

    def cost(self, exact: bool) -> float:
        return self._operator(exact).cost

    def admit(self, support: int) -> None:
        """The rows are on this machine already."""

    def operators(self, ids: list[Indices]) -> tuple[Operators, Indices]:
        return self._operators, ids[0]

    def columns(self, ids: list[Indices], weights: Floats) -> tuple[Indices, Floats]:
        return ids[0], weights[None]

    def product(self, rows: Spread, counts: list[int], columns: Any, exact: bool) -> Spread:
        operator = self._operator(exact)
        return rows.map(lambda ids: operator.sums(operator.rows(ids, reuse=False), *columns))

    def _operator(self, exact: bool) -> DeviceOperator:
        return cast(DeviceOperator, self._operators.exact if exact else self._operators.rough)
