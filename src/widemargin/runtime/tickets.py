"""Lock-free sharing of numbered units of work among threads that run the same compiled function.

    unit = claim(tickets)
    while unit >= 0:
        ...
        unit = finish_and_claim(tickets)
    return all_finished(tickets)

A thread that wakes late simply finds less to do, and the caller need not sleep to join it.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from widemargin.runtime.arrays import Indices
from widemargin.runtime.compiler import helper

_NEXT, _FINISHED, _END = range(3)
_SPINS = 20_000  # about 0.1 ms; past that, sleeping is kinder


def issue(first: int, end: int) -> Indices:
    """Tickets for the units in range(first, end)."""
    return np.array((first, first, end), np.intp)


@helper
def claim(tickets: Indices) -> int:
    """The next unit that no thread has taken, or -1."""
    unit: int = _fetch_and_add(tickets, _NEXT, 1)
    return unit if unit < tickets[_END] else -1


@helper
def finish_and_claim(tickets: Indices) -> int:
    _fetch_and_add(tickets, _FINISHED, 1)
    return claim(tickets)


@helper
def all_finished(tickets: Indices) -> bool:
    """Wait briefly for the other threads' last units."""
    spins = 0
    while spins < _SPINS and _fetch_and_add(tickets, _FINISHED, 0) != tickets[_END]:
        spins += 1
    return spins < _SPINS


def _define_fetch_and_add(typing: Any, array: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        data = context.make_array(array)(context, builder, operands[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [operands[1]]), operands[2], "seq_cst")

    return types.intp(array, types.intp, types.intp), emit


_fetch_and_add: Any = intrinsic(_define_fetch_and_add)
