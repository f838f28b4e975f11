"""The two loops that compiled code would otherwise ask of BLAS."""

from widemargin.runtime.arrays import Floats, Reals
from widemargin.runtime.compiler import reduction


@reduction
def dot(a: Floats, b: Reals) -> float:
    """Over the length of a."""
    total = 0.0
    for t in range(len(a)):
        total += a[t] * b[t]
    return total


@reduction
def add_multiple(a: Floats, multiple: float, b: Reals) -> None:
    """a += multiple * b, over the length of a."""
    for t in range(len(a)):
        a[t] += multiple * b[t]
