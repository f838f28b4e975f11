"""Lock-free sharing of numbered units of work among threads that run one compiled function.

    unit = start(tickets)
    while unit >= 0:
        ...
        unit = finish_and_claim(tickets)

A team has one board, which counts the units claimed and finished over all its tasks.

Waking a sleeping thread takes longer than many tasks do, and a thread that finds the GIL taken
goes to sleep. So with nothing left to claim, each spins until the GIL is likely to be free:

    LEAD    the caller of a shared task, until the last unit is finished
    HELP    a helper, until the lead has claimed a unit of the next task
    ALONE   a thread with a job of its own, until it holds the team's baton, which it passes on
            whenever it starts a task
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from widemargin.runtime.arrays import Indices
from widemargin.runtime.compiler import helper

# The board; its count at which unit 0 would be; its count at the task's end; a role; and the
# board that has the baton.
Tickets = tuple[Indices, int, int, int, Indices]
CLAIMED, FINISHED, HELD = 8, 9, 10  # amid padding, so that nothing else shares their cache line
LEAD, HELP, ALONE = range(3)
_HELPER_SPINS, _BATON_SPINS = 3000, 300  # a spin takes about 0.3 microseconds


def new_board() -> Indices:
    return np.zeros(HELD + 8, np.intp)


@helper
def start(tickets: Tickets) -> int:
    """The first unit for this thread, or -1."""
    if tickets[3] == ALONE:
        pass_baton(tickets[4])
    return _claim(tickets)


@helper
def finish_and_claim(tickets: Tickets) -> int:
    """The next unit for this thread, or -1."""
    count = _read(tickets[0], FINISHED)
    while not _swap(tickets[0], FINISHED, count, count + 1):
        count = _read(tickets[0], FINISHED)
    return _claim(tickets)


@helper
def _claim(tickets: Tickets) -> int:
    board, origin, end, role, baton = tickets
    count: int = _read(board, CLAIMED)
    while count < end:
        if _swap(board, CLAIMED, count, count + 1):
            return count - origin
        count = _read(board, CLAIMED)
    if role == ALONE:
        await_baton(baton)
    spins = 0
    while (role == LEAD and _read(board, FINISHED) < end) or (
        role == HELP and spins < _HELPER_SPINS and _read(board, CLAIMED) == end
    ):
        spins += _yield_core()
    return -1


@helper
def pass_baton(board: Indices) -> None:
    _swap(board, HELD, 1, 0)


@helper
def await_baton(board: Indices) -> None:
    spins = 0
    while spins < _BATON_SPINS and (_read(board, HELD) or not _swap(board, HELD, 0, 1)):
        spins += _yield_core()


def _address(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, operands[0])
    return builder.gep(board.data, [operands[1]])


def _define_read(typing: Any, board: Any, slot: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, operands), "acquire", 8)

    return types.intp(board, types.intp), emit


def _define_swap(typing: Any, board: Any, slot: Any, old: Any, new: Any) -> Any:
    """Write the new value if the old one is still there, and say whether it was."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address = _address(context, builder, signature, operands)
        outcome = builder.cmpxchg(address, operands[2], operands[3], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(board, types.intp, types.intp, types.intp), emit


def _define_yield_core(typing: Any) -> Any:
    """Let any other thread that wants this core run. Returns 1."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])
        return cgutils.intp_t(1)

    return types.intp(), emit


_read: Any = intrinsic(_define_read)
_swap: Any = intrinsic(_define_swap)
_yield_core: Any = intrinsic(_define_yield_core)
