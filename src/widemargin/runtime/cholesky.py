"""A Cholesky factor that gains and loses one variable at a time.

The factor of M is the upper triangle R with R'R = M, in the first `count` rows and columns of a
square array. No BLAS is involved, so results do not depend on anyone's thread settings.
"""

import math

from widemargin.runtime.arrays import Floats
from widemargin.runtime.compiler import helper
from widemargin.runtime.loops import add_multiple, dot


@helper
def solve_transposed(factor: Floats, vector: Floats) -> None:
    """vector = inverse(R') vector."""
    for k in range(len(vector)):
        if vector[k] == 0:
            continue
        vector[k] /= factor[k, k]
        add_multiple(vector[k + 1 :], -vector[k], factor[k, k + 1 :])


@helper
def solve(factor: Floats, vector: Floats) -> None:
    """vector = inverse(R) vector."""
    for k in range(len(vector) - 1, -1, -1):
        vector[k] = (vector[k] - dot(vector[k + 1 :], factor[k, k + 1 :])) / factor[k, k]


@helper
def append(factor: Floats, column: Floats, diagonal: float, least_pivot: float) -> bool:
    """Extend M by a column, which is overwritten, and a diagonal entry.

    Returns False if M is then not safely positive definite; its new diagonal is raised until it is.
    """
    count = len(column)
    solve_transposed(factor, column)
    for k in range(count):
        factor[k, count] = column[k]
    pivot = diagonal - dot(column, column)
    factor[count, count] = math.sqrt(max(pivot, least_pivot))
    return pivot > least_pivot


@helper
def remove(factor: Floats, count: int, position: int) -> None:
    """Delete a row and column of M. Givens rotations bring R back to a triangle."""
    for k in range(count):
        row = factor[k, max(position, k - 1) : count]
        for t in range(len(row) - 1):
            row[t] = row[t + 1]
    for k in range(position, count - 1):
        upper, lower = factor[k, k : count - 1], factor[k + 1, k : count - 1]
        length = math.hypot(upper[0], lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for t in range(len(upper)):
            a, b = upper[t], lower[t]
            upper[t], lower[t] = cosine * a + sine * b, cosine * b - sine * a
