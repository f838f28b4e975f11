"""Symmetric matrices, held as upper triangles: sums of outer products, and Cholesky's method.

One register tile serves both. BLAS would bring threads of its own, and results that depend on them.
"""

import math

import numpy as np

from widemargin.runtime import cholesky
from widemargin.runtime.arrays import DOUBLE, Floats, Reals
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.loops import add_multiple
from widemargin.runtime.registers import STRIP, add_products, zero_tile
from widemargin.runtime.simd import lanes, load, new_lines, store

DEPTH = 64  # outer products at a time
BAND = 8 * STRIP  # rows of a factor at a time
# A pivot below the first share of its diagonal entry is lost in rounding, and becomes the second.
LOST_PIVOT, STAND_IN = 1e-13, 1e-11
_MINUS_ONES = -np.ones(BAND)


def zero_lines(parts: int, count: int, width: int) -> Reals:
    """[part, line, column], with room for tiles that overhang the edges."""
    lines = new_lines(parts * (count + STRIP), width, DOUBLE)
    lines.fill(0.0)
    return lines.reshape(parts, count + STRIP, -1)


@helper
def add_outer_products(lines: Reals, weights: Floats, first: int, end: int, matrix: Reals) -> None:
    """matrix += sum(weight line line'), from row `first` to row and column `end`."""
    for i in range(first, end, STRIP):
        strip = lines.T[i:]
        for j in range(i - i % lanes(lines), end, lanes(lines)):
            tile = zero_tile(lines)
            for k in range(len(weights)):
                tile = add_products(load(lines, (k, j)) * weights[k], strip, k, tile)
            for c in range(STRIP):
                store(matrix, (i + c, j), load(matrix, (i + c, j)) + tile[c])


class Factor:
    """Solves with `matrix` plus a diagonal. Where that is singular, its pivots are raised."""

    def __init__(self, matrix: Reals, added: Floats) -> None:
        self._factor = zero_lines(1, len(added), len(added))[0]
        self.is_exact = _factorise(matrix, added, _MINUS_ONES, self._factor)

    def solve(self, vector: Floats) -> Floats:
        solution = vector.copy()
        _solve(self._factor, solution)
        return solution


@compiled
def _factorise(matrix: Reals, added: Floats, minus_ones: Floats, factor: Floats) -> bool:
    size, is_exact = len(added), True
    for i in range(size):
        add_multiple(factor[i, i:size], 1.0, matrix[i, i:])
        factor[i, i] += added[i]
    for first in range(0, size, BAND):
        end = min(first + BAND, size)
        for i in range(first, end):
            line = factor[i, i:size]
            for k in range(first, i):
                add_multiple(line, -factor[k, i], factor[k, i:])
            diagonal = abs(matrix[i, i]) + added[i]
            if not line[0] > LOST_PIVOT * diagonal:
                line[0], is_exact = STAND_IN * diagonal, False
            scale = 1 / math.sqrt(line[0])
            for j in range(len(line)):
                line[j] *= scale
        add_outer_products(factor[first:], minus_ones[: end - first], end, size, factor)
    return is_exact


@compiled
def _solve(factor: Floats, vector: Floats) -> None:
    cholesky.solve_transposed(factor, vector)
    cholesky.solve(factor, vector)
