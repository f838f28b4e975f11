"""Lock-free sharing of numbered units of work among threads that run one compiled function.

    unit = claim(tickets)
    while unit >= 0:
        ...
        unit = finish_and_claim(tickets)

A team has one board, which counts the units claimed and finished over all its tasks. Waking a
sleeping thread takes longer than many tasks do, so with nothing left to claim nobody sleeps at
once: the caller spins until the last unit is finished, and a helper until the next task's first
unit is claimed. The caller is then in compiled code, so the helper finds the GIL free.
"""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from widemargin.runtime.arrays import Indices
from widemargin.runtime.compiler import helper

# The board; its count at which unit 0 would be; its count at the task's end; whether for a helper.
Tickets = tuple[Indices, int, int, bool]
CLAIMED, FINISHED = range(2)
_PATIENCE = 3000  # a helper's spins before it sleeps: about a millisecond


@helper
def claim(tickets: Tickets) -> int:
    """The next unit that no thread has taken. With none left, wait as above and return -1."""
    board, origin, end, is_helper = tickets
    count: int = _read(board, CLAIMED)
    while count < end:
        if _increment(board, CLAIMED, count):
            return count - origin
        count = _read(board, CLAIMED)
    if is_helper:
        spins = 0
        while spins < _PATIENCE and _read(board, CLAIMED) == end:
            spins += _yield_core()
    else:
        while _read(board, FINISHED) < end:
            _yield_core()
    return -1


@helper
def finish_and_claim(tickets: Tickets) -> int:
    board = tickets[0]
    while not _increment(board, FINISHED, _read(board, FINISHED)):
        pass
    return claim(tickets)


def _address(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, operands[0])
    return builder.gep(board.data, [operands[1]])


def _define_read(typing: Any, board: Any, slot: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, operands), "acquire", 8)

    return types.intp(board, types.intp), emit


def _define_increment(typing: Any, board: Any, slot: Any, expected: Any) -> Any:
    """Add one if the count is still as expected, and say whether it was."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address, old = _address(context, builder, signature, operands), operands[2]
        outcome = builder.cmpxchg(address, old, builder.add(old, old.type(1)), "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(board, types.intp, types.intp), emit


def _define_yield_core(typing: Any) -> Any:
    """Let any other thread that wants this core run. Returns 1."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])
        return cgutils.intp_t(1)

    return types.intp(), emit


_read: Any = intrinsic(_define_read)
_increment: Any = intrinsic(_define_increment)
_yield_core: Any = intrinsic(_define_yield_core)
