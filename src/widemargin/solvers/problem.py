"""The one quadratic program.

    maximise  p.beta - beta.K.beta / 2   subject to   low <= beta <= high,   sum(beta) = 0

Its gradient is g = p - K beta. A variable can rise if beta < high, can fall if beta > low, and is
free if it can do both. At the optimum some number b, the intercept, has

    g <= b for every variable that can rise,    g >= b for every variable that can fall.

So with top = max(g that can rise) and bottom = min(g that can fall), the spread top - bottom is
at most zero exactly at the optimum.

Solvers keep their variables in a table with a column for each, and the rows named below.
"""

from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import larger, reduction

LINEAR, LOW, HIGH, BETA, GRADIENT, ERROR = range(6)  # ERROR bounds the rounding in GRADIENT
FAR = 1e300  # stands for infinity, which would keep LLVM from vectorising


class Problem(NamedTuple):
    ids: Indices  # each variable's point, as the kernel operator names it
    table: Floats


def new_problem(ids: Indices, linear: Floats, low: Floats, high: Floats) -> Problem:
    """The problem with these p and bounds, starting from beta = 0."""
    table = np.zeros((6, len(ids)))
    table[LINEAR] = table[GRADIENT] = linear
    table[LOW], table[HIGH] = low, high
    return Problem(ids, table)


@reduction
def extremes(table: Floats) -> tuple[float, float]:
    """top and bottom."""
    low, high, beta, gradient = table[LOW], table[HIGH], table[BETA], table[GRADIENT]
    top = minus_bottom = -FAR
    for t in range(len(beta)):
        g = gradient[t]
        top = larger(top, g if beta[t] < high[t] else -FAR)
        minus_bottom = larger(minus_bottom, -g if beta[t] > low[t] else -FAR)
    return top, -minus_bottom
