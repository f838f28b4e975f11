"""The one quadratic program.

    maximise  p.beta - beta.K.beta / 2   subject to   low <= beta <= high,   sum(beta) = total

Its gradient is g = p - K beta. A variable can rise if beta < high, can fall if beta > low, and is
free if it can do both. At the optimum some number b, the level, has

    g <= b for every variable that can rise,    g >= b for every variable that can fall.

So with top = max(g that can rise) and bottom = min(g that can fall), the spread top - bottom is
at most zero exactly at the optimum.

The nu forms split the variables into two sides, each with its own sum, level and spread. Side 0
has beta <= 0 and sums to -total; side 1 has beta >= 0 and sums to total. Without a split, every
variable is on side 0.

Solvers keep their variables in a table with a column for each, and the rows named below.
"""

from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import helper, inlined, larger, reduction

LINEAR, LOW, HIGH, BETA, GRADIENT, ERROR = range(6)  # ERROR bounds the rounding in GRADIENT
FAR = 1e300  # stands for infinity, which would keep LLVM from vectorising

# The gauge says how large the scores are, and so what `tol` is a share of.
FIXED = 0  # known beforehand
MARGIN = 1  # half the distance from side 1's level up to side 0's
FRONTIER = 2  # the level or the range of g, if either is below 1


class Form(NamedTuple):
    split: int = 0  # 1 for two sides
    gauge: int = FIXED
    unit: float = 1.0  # for the FIXED gauge
    copies: int = 1  # 2 if the second half of the variables has the points of the first


class Problem(NamedTuple):
    """One problem or, with several totals, as many laid end to end."""

    ids: Indices  # each variable's point, as the kernel operator names it
    table: Floats
    totals: Floats
    form: Form


def new_table(linear: Floats | float, bounds: Floats) -> Floats:
    """Variables with this p, each between zero and its bound, at beta = 0."""
    table = np.zeros((6, len(bounds)))
    table[LINEAR] = table[GRADIENT] = linear
    np.minimum(bounds, 0, out=table[LOW])
    np.maximum(bounds, 0, out=table[HIGH])
    return table


@inlined
def side_of(high: float, split: int) -> int:
    return split & (high > 0)


@inlined
def total_of(total: float, split: int, side: int) -> float:
    return total if side == split else -total


@reduction
def extremes(table: Floats, split: int, side: int) -> tuple[float, float]:
    """A side's top and bottom."""
    low, high, beta, gradient = table[LOW], table[HIGH], table[BETA], table[GRADIENT]
    top = minus_bottom = -FAR
    for t in range(len(beta)):
        g, counts = gradient[t], side_of(high[t], split) == side
        top = larger(top, g if counts & (beta[t] < high[t]) else -FAR)
        minus_bottom = larger(minus_bottom, -g if counts & (beta[t] > low[t]) else -FAR)
    return top, -minus_bottom


@helper
def level_between(top: float, bottom: float, free_sum: float, free_weight: float) -> float:
    """The mean gradient of the free variables; failing that, the middle or only end of the gap."""
    if free_weight:
        return min(max(free_sum / free_weight, bottom), top)
    if top == -FAR:
        return bottom
    return top if bottom == FAR else (top + bottom) / 2


@reduction
def unit_of(table: Floats, form: Form, first_level: float, last_level: float) -> float:
    """The size of the scores by the problem's gauge, given the levels of its sides."""
    low, high, beta, g = table[LOW], table[HIGH], table[BETA], table[GRADIENT]
    farthest = -FAR
    for t in range(len(g) if form.gauge == FRONTIER else 0):
        is_free = (low[t] < beta[t]) & (beta[t] < high[t])
        farthest = larger(farthest, -FAR if is_free else abs(g[t] - first_level))
    return unit_by(form, first_level, last_level, farthest)


@inlined
def unit_by(form: Form, first_level: float, last_level: float, farthest: float) -> float:
    """Free variables all score zero, so the range is that of the `farthest` of the others."""
    if form.gauge == FIXED:
        return form.unit
    if form.gauge == MARGIN:
        return max((first_level - last_level) / 2, 0.0)
    return min(1.0, abs(first_level), abs(farthest))
