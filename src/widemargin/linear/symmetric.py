"""Symmetric matrices, held as upper triangles: sums of outer products, and Cholesky's method.

One register tile serves both. BLAS would bring threads of its own, and results that depend on them.
"""

import math

import numpy as np

from widemargin.runtime import cholesky
from widemargin.runtime.arrays import DOUBLE, Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.loops import add_multiple
from widemargin.runtime.registers import STRIP, add_products, zero_tile
from widemargin.runtime.simd import lanes, load, new_lines, store

DEPTH = 64  # outer products at a time
BAND = 8 * STRIP  # rows of a factor at a time
LOST_PIVOT = 1e-13  # of its diagonal entry: less than this is rounding
LIFTS = 0.0, 1e-12, 1e-9, 1e-6, 1e-3, 1.0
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


def bordered(matrix: Reals, places: Indices, scales: Floats) -> Floats:
    """Some rows and columns, scaled and with both triangles, after a row and column of zeros."""
    block = np.zeros((len(places) + 1, len(places) + 1))
    _gather(matrix, places, scales, block)
    return block


@compiled
def _gather(matrix: Reals, places: Indices, scales: Floats, block: Floats) -> None:
    for i in range(len(places)):
        for j in range(i + 1):
            entry = matrix[min(places[i], places[j]), max(places[i], places[j])]
            block[i + 1, j + 1] = block[j + 1, i + 1] = entry * scales[i] * scales[j]


class Factor:
    """Solves with `matrix` plus a diagonal, which it lifts if that is singular in float64."""

    def __init__(self, matrix: Reals, added: Floats) -> None:
        self._factor = zero_lines(1, len(added), len(added))[0]
        for lift in LIFTS:
            if _factorise(matrix, added, lift, _MINUS_ONES, self._factor):
                break
        self.is_exact = lift == 0

    def solve(self, vector: Floats) -> Floats:
        solution = vector.copy()
        _solve(self._factor, solution)
        return solution


@compiled
def _factorise(
    matrix: Reals, added: Floats, lift: float, minus_ones: Floats, factor: Floats
) -> bool:
    size = len(added)
    for i in range(size):
        line, source = factor[i, i:size], matrix[i, i:]
        for j in range(len(line)):
            line[j] = source[j]
        line[0] = (1 + lift) * (line[0] + added[i])
    for first in range(0, size, BAND):
        end = min(first + BAND, size)
        for i in range(first, end):
            line = factor[i, i:size]
            for k in range(first, i):
                add_multiple(line, -factor[k, i], factor[k, i:])
            if not line[0] > LOST_PIVOT * (matrix[i, i] + added[i]):
                return False
            scale = 1 / math.sqrt(line[0])
            for j in range(len(line)):
                line[j] *= scale
        add_outer_products(factor[first:], minus_ones[: end - first], end, size, factor)
    return True


@compiled
def _solve(factor: Floats, vector: Floats) -> None:
    cholesky.solve_transposed(factor, vector)
    cholesky.solve(factor, vector)
