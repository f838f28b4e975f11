"""Names for array types, and allocation that suits vector loads."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from widemargin.runtime.compiler import brief

Floats = NDArray[np.float64]
Reals = NDArray[np.floating[Any]]  # float32 or float64
Indices = NDArray[np.intp]
Labels = NDArray[np.int16]  # each row's class
Mask = NDArray[np.bool_]
Array = Any  # of a library that follows the array API, on any device
Element = TypeVar("Element", bound=np.generic)
Precision = np.dtype[np.floating[Any]]

SINGLE: Precision = np.dtype(np.float32)
DOUBLE: Precision = np.dtype(np.float64)
EPSILON = float(np.finfo(np.float64).eps)
RESOLUTION = 8 * EPSILON  # a float64 sum resolves this share of the sum of its terms' sizes
CACHE_LINE = 64


def aligned(shape: tuple[int, ...], precision: Precision) -> Reals:
    """An uninitialised array that starts on a cache line."""
    raw = np.empty(math.prod(shape) * precision.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, precision, raw, _bytes_to_cache_line(raw))


def read_only(array: NDArray[Element]) -> NDArray[Element]:
    """A read-only view. Numba compiles anew for each flag, and some callers' data is read-only."""
    view = array.view()
    view.flags.writeable = False
    return view


@brief
def _bytes_to_cache_line(raw: NDArray[np.uint8]) -> int:
    return -np.intp(raw.ctypes.data) & (CACHE_LINE - 1)  # type: ignore[return-value]
