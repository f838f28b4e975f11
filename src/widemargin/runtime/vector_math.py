"""Elementary functions of a `Vector`, named as in NumPy, good to a few units in the last place."""

import math
from functools import cache
from typing import Any, NamedTuple

from numba.core import cgutils
from numpy.polynomial import Chebyshev, Polynomial

from widemargin.runtime.simd import Emitter, primitive

# exp2 gives zero below 2 ** this. It is far above the subnormal range, where CPUs are slow.
SINGLE_CUTOFF = -60
LONGEST_CHAIN = 6  # multiply-adds that each wait for the last


class _Format(NamedTuple):
    mantissa_bits: int
    cutoff: int
    degree: int


_FORMATS = {32: _Format(23, SINGLE_CUTOFF, 5), 64: _Format(52, -900, 11)}


@primitive()
def exp2(e: Emitter, x: Any) -> Any:
    """2 ** x for x up to about zero. NaN gives zero."""
    whole, fraction = _split(e, x)
    slope = _polynomial(e, _secant_slope(_FORMATS[e.vector.bits].degree - 1), fraction)
    return _times_power(e, e.call("fmuladd", slope, fraction, e.real(1)), whole, x)


@primitive()
def exp2m1(e: Emitter, x: Any) -> Any:
    """2 ** x - 1 for x up to about zero, with all its digits where that is small."""
    return _exp2m1(e, x)


@primitive()
def tanh(e: Emitter, x: Any) -> Any:
    """With m = exp(-2|x|) - 1, tanh |x| = -m / (2 + m). Forming m directly keeps small x exact."""
    m = _exp2m1(e, e.builder.fmul(e.call("fabs", x), e.real(-2 / math.log(2))))
    return e.call("copysign", e.builder.fdiv(m, e.builder.fadd(m, e.real(2))), x)


@primitive()
def pow(e: Emitter, x: Any, degree: Any) -> Any:
    """x ** degree for a whole degree >= 0, by squaring."""
    b = e.builder
    result, base, left = (cgutils.alloca_once_value(b, v) for v in (e.real(1), x, degree))
    again, done = b.append_basic_block(), b.append_basic_block()
    b.branch(again)
    b.position_at_end(again)
    with b.if_then(b.trunc(b.load(left), cgutils.bool_t)):
        b.store(b.fmul(b.load(result), b.load(base)), result)
    b.store(b.fmul(b.load(base), b.load(base)), base)
    b.store(b.lshr(b.load(left), degree.type(1)), left)
    b.cbranch(cgutils.is_not_null(b, b.load(left)), again, done)
    b.position_at_end(done)
    return b.load(result)


def _exp2m1(e: Emitter, x: Any) -> Any:
    x = e.larger(x, e.real(SINGLE_CUTOFF + 1))
    whole, fraction = _split(e, x)
    slope = _polynomial(e, _secant_slope(_FORMATS[e.vector.bits].degree), fraction)
    power = _times_power(e, e.real(1), whole, x)
    rest = e.builder.fmul(slope, fraction)
    return e.call("fmuladd", power, rest, e.builder.fsub(power, e.real(1)))


def _split(e: Emitter, x: Any) -> tuple[Any, Any]:
    """The nearest integer to x, in the low bits of a float, and the rest, within +-1/2."""
    rounder = e.real(1.5 * 2 ** _FORMATS[e.vector.bits].mantissa_bits)
    whole = e.builder.fadd(x, rounder)
    return whole, e.builder.fsub(x, e.builder.fsub(whole, rounder))


def _times_power(e: Emitter, value: Any, whole: Any, x: Any) -> Any:
    """value * 2 ** whole, by adding to the exponent bits; zero where x is below the cutoff."""
    mantissa_bits, cutoff, _ = _FORMATS[e.vector.bits]
    exponent = e.builder.shl(e.as_bits(whole), e.integer(mantissa_bits))
    scaled = e.from_bits(e.builder.add(e.as_bits(value), exponent))
    return e.builder.select(e.builder.fcmp_ordered(">", x, e.real(cutoff)), scaled, e.real(0))


def _polynomial(e: Emitter, coefficients: list[float], x: Any) -> Any:
    if len(coefficients) > LONGEST_CHAIN:  # its even and odd terms can be summed side by side
        square = e.builder.fmul(x, x)
        even, odd = (_polynomial(e, coefficients[first::2], square) for first in (0, 1))
        return e.call("fmuladd", odd, x, even)
    value = e.real(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = e.call("fmuladd", value, x, e.real(coefficient))
    return value


@cache
def _secant_slope(degree: int) -> list[float]:
    """Coefficients of (2 ** f - 1) / f on [-1/2, 1/2]: its Taylor series, economised."""
    series = Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, 20)])
    shortened = series.convert(kind=Chebyshev, domain=[-0.5, 0.5]).cutdeg(degree)
    return [float(coefficient) for coefficient in shortened.convert(kind=Polynomial).coef]
