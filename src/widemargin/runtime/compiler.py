"""The house decorators for Numba.

Compiled code allocates nothing: callers hand it its arrays. That keeps
compilation short, and leaves out reference counting.
"""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, register_jitable

from widemargin.runtime.interrupts import interruptible

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
# Enough for LLVM to vectorise sums and maxima. Infinities keep their meaning.
_REORDER = {"reassoc", "contract", "nsz", "nnan"}


def compiled(function: Function) -> Function:
    """Compile on first call, and keep the machine code on disk. It runs without the GIL."""
    return _compile(function, nogil=True)


def brief(function: Function) -> Function:
    """As `compiled`, for work so short that giving up the GIL would cost more than it frees."""
    return _compile(function, nogil=False)


def helper(function: Function) -> Function:
    """Make a plain function callable from compiled code too."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A helper that is always merged into its caller, so that vectors stay in registers."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def reduction(function: Function) -> Function:
    """A helper whose sums and maxima may be reordered. It must never meet a NaN."""
    return register_jitable(fastmath=_REORDER, **_OPTIONS)(function)


def _compile(function: Function, nogil: bool) -> Function:
    # Numba watches only the function's own file. With this in the name of its cache file, an
    # upgrade that changes a callee in another file cannot leave stale code in use.
    function.__qualname__ += "_" + _digest(function.__module__.split(".")[1])
    try:
        dispatcher: Any = njit(nogil=nogil, cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no cache folder is writable
        dispatcher = njit(nogil=nogil, **_OPTIONS)(function)
    dispatcher.compile = _compiling()(dispatcher.compile)
    return cast(Function, dispatcher)


@contextmanager
def _compiling() -> Iterator[None]:
    """Numba makes so many objects that looking for garbage among them takes a tenth of its time."""
    was_collecting = gc.isenabled()
    try:
        gc.disable()
        with interruptible():  # LLVM calls back by ctypes
            yield
    finally:
        if was_collecting:
            gc.enable()


def _define_larger(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, double])
        maxnum = builder.module.declare_intrinsic("llvm.maxnum", [double], kind)
        return builder.call(maxnum, operands, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), emit


# The larger of two floats. A loop over this vectorises, where one over `max` does not.
larger: Any = intrinsic(_define_larger)


@cache
def _digest(layer: str) -> str:
    """A fingerprint of all that a layer's compiled code may call: the layer and this package."""
    runtime = Path(__file__).parent
    sources = sorted({*runtime.with_name(layer).rglob("*.py"), *runtime.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
