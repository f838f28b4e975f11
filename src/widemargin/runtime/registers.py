"""A tile of sums held in registers: one vector of rows for each of STRIP columns.

These operations are written out column by column, as LLVM does not reliably unroll such loops.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from widemargin.runtime.simd import Emitter, primitive, vector_of

STRIP = 5  # with six, LLVM sometimes runs out of registers
RUN = 8


def _tile_of(*kinds: Any) -> Any:
    return types.UniTuple(vector_of(*kinds), STRIP)


@primitive(_tile_of)
def zero_tile(e: Emitter, like: Any) -> Any:
    return cgutils.pack_array(e.builder, [e.real(0)] * STRIP)


@primitive(_tile_of)
def add_products(e: Emitter, x: Any, columns: Any, k: Any, tile: Any) -> Any:
    """tile[c] + x * columns[c, k], for each column c."""
    sums = [e.call("fmuladd", x, z, total) for z, total in _each_column(e, columns, k, tile)]
    return cgutils.pack_array(e.builder, sums)


@primitive(_tile_of)
def add_squared_gaps(e: Emitter, x: Any, columns: Any, k: Any, tile: Any) -> Any:
    """tile[c] + (x - columns[c, k]) ** 2, for each column c."""
    gaps = ((e.builder.fsub(x, z), total) for z, total in _each_column(e, columns, k, tile))
    return cgutils.pack_array(e.builder, [e.call("fmuladd", g, g, total) for g, total in gaps])


@primitive(_tile_of)
def add_stored(e: Emitter, stored: Any, tile: Any) -> Any:
    """tile[c] + stored[c], for each column c."""
    sums = [e.builder.fadd(t, e.builder.load(at, align=4)) for at, t in _each_row(e, stored, tile)]
    return cgutils.pack_array(e.builder, sums)


@primitive(lambda stored, tile: types.none)
def store_tile(e: Emitter, stored: Any, tile: Any) -> None:
    """stored[c] = tile[c], for each column c."""
    for at, total in _each_row(e, stored, tile):
        e.builder.store(total, at, align=4)


@primitive(lambda target, point, centre, stretch, first: types.none)
def convert_run(e: Emitter, target: Any, point: Any, centre: Any, stretch: Any, first: Any) -> None:
    """target = stretch * (point - centre) for RUN features. LLVM leaves short loops scalar."""

    def run(operand: int, array: Any) -> Any:
        start = e.element(operand, array, first)
        element = e.context.get_data_type(e.signature.args[operand].dtype)
        return e.builder.bitcast(start, ir.VectorType(element, RUN).as_pointer())

    x, shift = e.builder.load(run(1, point), align=8), e.builder.load(run(2, centre), align=8)
    value = e.builder.fmul(e.builder.fsub(x, shift), e.repeat(stretch, RUN))
    if e.vector.bits == 32:
        value = e.builder.fptrunc(value, ir.VectorType(ir.FloatType(), RUN))
    e.builder.store(value, run(0, target), align=4)


def _each_column(e: Emitter, columns: Any, k: Any, tile: Any) -> Iterator[tuple[Any, Any]]:
    """Each is loaded only when it is asked for, so that few registers are in use at once."""
    for c, total in enumerate(cgutils.unpack_tuple(e.builder, tile)):
        yield e.repeat(e.builder.load(e.element(1, columns, cgutils.intp_t(c), k))), total


def _each_row(e: Emitter, stored: Any, tile: Any) -> list[tuple[Any, Any]]:
    first = e.element(0, stored, cgutils.intp_t(0), cgutils.intp_t(0))
    vectors = e.builder.bitcast(first, e.vector.floats.as_pointer())
    return [
        (cgutils.gep(e.builder, vectors, c), total)
        for c, total in enumerate(cgutils.unpack_tuple(e.builder, tile))
    ]
