"""Vectors for compiled code, as wide as the host CPU likes them.

A `Vector` is a generic LLVM vector that spans a few registers, so that one line of source gives
several independent instructions. `+ - * /` work on it, and scalars are broadcast.
"""

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from widemargin.runtime.arrays import CACHE_LINE, Precision, Reals, aligned


def vector_bytes(features: str) -> int:
    """The widest vector of which five accumulators and their operands fit the CPU's registers."""
    enabled = set(features.split(","))
    if "+avx512f" in enabled:
        return 4 * 64  # of 32 registers
    if "+neon" in enabled:
        return 4 * 16  # of 32
    return 2 * (32 if "+avx" in enabled else 16)  # of 16


_FEATURES: str | None = vars(config)["CPU_FEATURES"]  # set when compiling for another CPU
VECTOR_BYTES = vector_bytes(get_host_cpu_features() if _FEATURES is None else _FEATURES)
MAX_LANES = 64
LANES = -1
TAG_BITS = 11


def new_lines(count: int, length: int, precision: Precision) -> Reals:
    """Room for lines of whole vectors, and a bit more, lest they all share a few sets of L1."""
    size = length * precision.itemsize
    size += -size % VECTOR_BYTES + CACHE_LINE
    return aligned((count, size // precision.itemsize), precision)


class Vector(types.Type):
    """The Numba type of VECTOR_BYTES of float32 or float64."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.bits: int = dtype.bitwidth
        self.lanes = VECTOR_BYTES * 8 // self.bits
        element = ir.FloatType() if self.bits == 32 else ir.DoubleType()
        self.floats = ir.VectorType(element, self.lanes)
        self.integers = ir.VectorType(ir.IntType(self.bits), self.lanes)
        super().__init__(f"vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.floats)  # type: ignore[no-untyped-call]


class Emitter:
    """Writes LLVM instructions for one operation, in the precision of its first operand."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any) -> None:
        self.context, self.builder, self.signature = context, builder, signature
        self.vector = vector_of(*signature.args)

    def real(self, value: float) -> ir.Value:
        return ir.Constant(self.vector.floats, [float(value)] * self.vector.lanes)

    def integer(self, value: int) -> ir.Value:
        return ir.Constant(self.vector.integers, [value] * self.vector.lanes)

    def as_bits(self, value: ir.Value) -> ir.Value:
        return self.builder.bitcast(value, self.vector.integers)

    def from_bits(self, value: ir.Value) -> ir.Value:
        return self.builder.bitcast(value, self.vector.floats)

    def call(self, name: str, *operands: ir.Value) -> ir.Value:
        """Call one of LLVM's elementwise functions."""
        signature = ir.FunctionType(self.vector.floats, [self.vector.floats] * len(operands))
        name = f"llvm.{name}.v{self.vector.lanes}f{self.vector.bits}"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, operands)

    def larger(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), a, b)

    def shuffle(self, value: ir.Value, lanes: Sequence[int]) -> ir.Value:
        order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        return self.builder.shuffle_vector(value, value, order)

    def repeat(self, scalar: ir.Value, count: int = 0) -> ir.Value:
        empty = ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined)
        single = self.builder.insert_element(empty, scalar, ir.IntType(32)(0))
        return self.shuffle(single, [0] * (count or self.vector.lanes))

    def broadcast(self, value: ir.Value, kind: Any) -> ir.Value:
        if isinstance(kind, Vector):
            return value
        return self.repeat(self.context.cast(self.builder, value, kind, self.vector.dtype))

    def element(self, operand: int, array: ir.Value, *indices: ir.Value) -> ir.Value:
        """The address of an element of the array that is this operation's `operand`-th operand."""
        context, kind = self.context, self.signature.args[operand]
        view, check = (
            context.make_array(kind)(context, self.builder, array),
            context.enable_boundscheck,
        )
        return cgutils.get_item_pointer(
            context, self.builder, kind, view, indices, boundscheck=check
        )

    def address(self, array: ir.Value, index: ir.Value) -> ir.Value:
        """The address of the vector at array[index]; these are the first two operands."""
        several = isinstance(self.signature.args[1], types.BaseTuple)
        *outer, last = cgutils.unpack_tuple(self.builder, index) if several else [index]
        if self.context.enable_boundscheck:
            self.element(0, array, *outer, self.builder.add(last, last.type(self.vector.lanes - 1)))
        first = self.element(0, array, *outer, last)
        return self.builder.bitcast(first, self.vector.floats.as_pointer())


def vector_of(*kinds: Any) -> Vector:
    """The vector type that goes with the first array or vector among these Numba types."""
    return Vector(next(kind.dtype for kind in kinds if hasattr(kind, "dtype")))


def primitive(
    result: Callable[..., Any] = vector_of,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(emitter, *operands)` into a function for compiled code: `emit(*operands)`.

    `result` maps the Numba types of the operands to that of the result.
    """

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        def typer(*kinds: Any) -> Any:
            return result(*kinds)

        # Numba binds operands by the typer's signature: that of `emit`, less the emitter.
        _, *operands = inspect.signature(emit).parameters.values()
        vars(typer)["pysig"] = inspect.Signature(operands)
        type_callable(emit)(lambda _: typer)

        def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
            value = emit(Emitter(context, builder, signature), *operands)
            return context.get_dummy_value() if value is None else value

        lower_builtin(emit, types.VarArg(types.Any))(lower)
        return emit

    return register


def _register_arithmetic(function: Any, instruction: str) -> None:
    def result(a: Any, b: Any) -> Vector | None:
        return next((kind for kind in (a, b) if isinstance(kind, Vector)), None)

    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        emitter = Emitter(context, builder, signature)
        return getattr(builder, instruction)(*map(emitter.broadcast, operands, signature.args))

    type_callable(function)(lambda _: result)
    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *kinds)(lower)


_register_arithmetic(operator.add, "fadd")
_register_arithmetic(operator.sub, "fsub")
_register_arithmetic(operator.mul, "fmul")
_register_arithmetic(operator.truediv, "fdiv")


@primitive(lambda array: types.intp)
def lanes(e: Emitter, array: Any) -> Any:
    """How many of the array's elements make a vector."""
    return e.context.get_constant(types.intp, e.vector.lanes)


def stack_array(*shape: int) -> Callable[..., Any]:
    """A function `make(like)` that gives an uninitialised array on the stack.

    It has the precision of the array `like`. A length of LANES means that of one vector.
    """

    @primitive(lambda like: types.Array(like.dtype, len(shape), "C"))
    def make(e: Emitter, like: Any) -> Any:
        lengths = [e.vector.lanes if length == LANES else length for length in shape]
        itemsize = e.vector.bits // 8
        strides = [itemsize * math.prod(lengths[axis + 1 :]) for axis in range(len(shape))]
        with e.builder.goto_entry_block():
            data = e.builder.alloca(e.vector.floats.element, size=math.prod(lengths))
            data.align = CACHE_LINE
        array = e.context.make_array(e.signature.return_type)(e.context, e.builder)
        dims, steps = ([cgutils.intp_t(n) for n in numbers] for numbers in (lengths, strides))
        populate_array(array, data, dims, steps, itemsize, meminfo=None)
        return array._getvalue()

    return make


@primitive()
def load(e: Emitter, array: Any, index: Any) -> Any:
    """The vector that starts at `array[index]` and runs along the last axis."""
    return e.builder.load(e.address(array, index), align=4)


@primitive()
def load_column(e: Emitter, matrix: Any, column: Any) -> Any:
    """The vector that runs down a column of a matrix, from its top."""
    vector = ir.Constant(e.vector.floats, ir.Undefined)
    for lane in map(cgutils.intp_t, range(e.vector.lanes)):
        value = e.builder.load(e.element(0, matrix, lane, column))
        vector = e.builder.insert_element(vector, value, lane)
    return vector


@primitive(lambda array, index, vector: types.none)
def store(e: Emitter, array: Any, index: Any, vector: Any) -> None:
    """Write a vector where `load` would read it."""
    e.builder.store(vector, e.address(array, index), align=4)


@primitive(lambda array, index: types.none)
def prefetch(e: Emitter, array: Any, index: Any) -> None:
    """Start to bring array[index] into the cache. Any index is safe."""
    data = e.context.make_array(e.signature.args[0])(e.context, e.builder, array).data
    address = e.builder.bitcast(e.builder.gep(data, [index]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(e.builder.module, kind, "llvm.prefetch.p0")
    e.builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data


@primitive()
def full(e: Emitter, like: Any, scalar: Any) -> Any:
    """`scalar` in every lane, in the precision of an array or vector."""
    return e.broadcast(scalar, e.signature.args[1])


@primitive()
def fma(e: Emitter, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the CPU can."""
    return e.call("fmuladd", *map(e.broadcast, (a, b, c), e.signature.args))


@primitive()
def magnitude(e: Emitter, a: Any) -> Any:
    return e.call("fabs", a)


@primitive()
def maximum(e: Emitter, a: Any, b: Any) -> Any:
    """The larger, lane by lane; `b` where `a` is NaN."""
    return e.larger(*map(e.broadcast, (a, b), e.signature.args))


@primitive(lambda vector: vector.dtype)
def largest(e: Emitter, vector: Any) -> Any:
    """The largest lane."""
    while (count := vector.type.count) > 1:
        halves = range(count // 2), range(count // 2, count)
        vector = e.larger(*(e.shuffle(vector, half) for half in halves))
    return e.builder.extract_element(vector, ir.IntType(32)(0))


@primitive()
def tagged(e: Emitter, vector: Any, start: Any) -> Any:
    """Overwrite each lane's low bits with its position, so that a maximum is also an argmax."""
    first = e.builder.trunc(start, e.vector.integers.element)
    steps = ir.Constant(e.vector.integers, list(range(e.vector.lanes)))
    high_bits = e.builder.and_(e.as_bits(vector), e.integer(-(1 << TAG_BITS)))
    return e.from_bits(e.builder.or_(high_bits, e.builder.add(e.repeat(first), steps)))


@primitive(lambda like, scalar: types.intp)
def tag_of(e: Emitter, like: Any, scalar: Any) -> Any:
    """The position that `tagged` wrote into this lane of a vector like `like`."""
    bits = e.builder.bitcast(scalar, e.vector.integers.element)
    position = e.builder.and_(bits, bits.type((1 << TAG_BITS) - 1))
    return e.builder.zext(position, e.context.get_value_type(types.intp))
