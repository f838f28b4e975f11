"""The exact finish: an active-set method on one float64 block.

A basis F of free variables moves together while the others stay put. Newton's step d makes the
gradient equal on F:

    K[F, F] d + b = g[F],   sum(d) = 0.

It is solved with the Cholesky factor of M[i, j] = K[i, j] - K[i, a] - K[a, j] + K[a, a] + shift.
For any anchor a, this acts as K does where sum(d) = 0, and is positive definite if K is so there.
A variable that meets its bound leaves the basis. Once the gradient is level on F, the worst
violator enters. If it would make M singular, it moves without joining: the step then follows the
flat direction to a bound. So one pivot does what takes SMO a number of steps that grows with C.
Every step is an exact line search on K itself, so the objective rises however ill-conditioned M is.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.loops import add_multiple, dot
from widemargin.solvers import cholesky
from widemargin.solvers.problem import BETA, GRADIENT, HIGH, LOW, extremes
from widemargin.solvers.smo import moved

SINGULAR = 1e-13  # a pivot below this share of its diagonal entry is taken as zero
REFINEMENTS = 2  # Newton steps in a row on one basis, after which rounding is all that is left
COUNT, EXAMINED, REFINED = range(3)
Form = tuple[Reals, float, float]  # K[a, :], K[a, a] + shift, and shift


class Basis(NamedTuple):
    """The method's memory, so that a long run can be taken in slices."""

    factor: Floats
    members: Indices
    progress: Indices  # COUNT members; EXAMINED variables at the start; REFINED since a change
    vectors: Floats


def new_basis(size: int) -> Basis:
    members, progress = np.empty(size, np.intp), np.zeros(3, np.intp)
    return Basis(np.empty((size, size | 1)), members, progress, np.empty((3, size)))


@compiled
def pivot(block: Reals, table: Floats, basis: Basis, goal: float, budget: float) -> bool:
    """Improve table[BETA] and table[GRADIENT] for about `budget` multiply-adds.

    Returns True once the spread is within `goal`, or rounding allows no further step.
    """
    _, members, progress, _ = basis
    size, g = table.shape[1], table[GRADIENT]
    form = _form(block, size)
    while budget > 0:
        count = progress[COUNT]
        budget -= count * count / 2 + 50
        if progress[EXAMINED] < size:
            t = progress[EXAMINED]
            if table[LOW, t] < table[BETA, t] < table[HIGH, t] and _append(block, basis, form, t):
                progress[COUNT] += 1
            progress[EXAMINED] += 1
            continue

        budget -= (count + 8) * (size + count)
        top, bottom = extremes(table)
        if top - bottom <= goal:
            return True
        if count == 0:
            _append(block, basis, form, _movable_with(table, top, 1.0))
            count = progress[COUNT] = 1
        intercept, unevenness = g[members[0]], 0.0
        for k in range(count):
            unevenness = max(unevenness, abs(g[members[k]] - intercept))
        if unevenness > goal / 4 and progress[REFINED] < REFINEMENTS:
            moving, level, joins = count, 0, False
            progress[REFINED] += 1
        else:
            rising = top - intercept > intercept - bottom
            if max(top - intercept, intercept - bottom) <= 1.5 * unevenness:
                return True
            entering = _movable_with(table, top if rising else bottom, 1.0 if rising else -1.0)
            moving, level, joins = count + 1, count, _append(block, basis, form, entering)
            progress[REFINED] = 0
        if not _step(block, table, basis, moving, level, intercept) and moving > count:
            return True
        progress[COUNT] += joins
        _drop_bounded(table, basis)
    return False


@helper
def _form(block: Reals, size: int) -> Form:
    """Anchor at the smallest point, and shift by a typical size: outliers would take all digits."""
    anchor, logarithms, count = 0, 0.0, 0
    for t in range(size):
        if abs(block[t, t]) < abs(block[anchor, anchor]):
            anchor = t
        if block[t, t] != 0:
            logarithms, count = logarithms + math.log(abs(block[t, t])), count + 1
    shift = 0.01 * math.exp(logarithms / count) if count else 1.0
    return block[anchor], block[anchor, anchor] + shift, shift


@helper
def _movable_with(table: Floats, gradient: float, direction: float) -> int:
    """A variable with this gradient that can move in this direction."""
    bound, t = table[HIGH if direction > 0 else LOW], 0
    while t < len(bound) - 1 and (table[GRADIENT, t] != gradient or table[BETA, t] == bound[t]):
        t += 1
    return t


@helper
def _append(block: Reals, basis: Basis, form: Form, variable: int) -> bool:
    """Place a variable after the last member. Return whether it can stay there."""
    factor, members, progress, vectors = basis
    anchor_line, constant, shift = form
    column, offset = vectors[0, : progress[COUNT]], constant - anchor_line[variable]
    for k in range(len(column)):
        column[k] = (block[variable, members[k]] - anchor_line[members[k]]) + offset
    members[len(column)] = variable
    diagonal = block[variable, variable]
    least_pivot = SINGULAR * (abs(diagonal) + shift)
    return cholesky.append(factor, column, diagonal - anchor_line[variable] + offset, least_pivot)


@helper
def _step(
    block: Reals, table: Floats, basis: Basis, count: int, level: int, intercept: float
) -> bool:
    """Move the first `count` members, of which the first `level` are taken to have g = intercept.

    Returns False if rounding has left no way up.
    """
    factor, members, _, vectors = basis
    beta, g = table[BETA], table[GRADIENT]
    direction, ones, change = vectors[0, :count], vectors[1, :count], vectors[2, : len(g)]
    for k in range(count):
        direction[k], ones[k] = (g[members[k]] - intercept if k >= level else 0.0), 1.0
    cholesky.solve_transposed(factor, direction)
    cholesky.solve_transposed(factor, ones)
    add_multiple(direction, -dot(direction, ones) / dot(ones, ones), ones)
    cholesky.solve(factor, direction)

    drift, scale = 0.0, 0.0
    for k in range(count):
        drift, scale = drift + direction[k] / count, max(scale, abs(direction[k]))
    if not 0 < scale < np.inf:
        return False
    for t in range(len(change)):
        change[t] = 0.0
    for k in range(count):
        direction[k] = (direction[k] - drift) / scale
        add_multiple(change, direction[k], block[members[k]])
    slope, curvature, length = 0.0, 0.0, np.inf
    for k in range(count):
        t = members[k]
        slope += direction[k] * (g[t] - intercept)
        curvature += direction[k] * change[t]
        if direction[k] != 0:
            length = min(
                length, (table[HIGH if direction[k] > 0 else LOW, t] - beta[t]) / direction[k]
            )
    if not slope > 0:
        return False
    if curvature > 0:
        length = min(length, slope / curvature)
    for k in range(count):
        t = members[k]
        if direction[k] != 0:
            beta[t] = moved(
                beta[t], length * direction[k], table[HIGH if direction[k] > 0 else LOW, t]
            )
    add_multiple(g, -length, change)
    return True


@helper
def _drop_bounded(table: Floats, basis: Basis) -> None:
    factor, members, progress, _ = basis
    for k in range(progress[COUNT] - 1, -1, -1):
        if not table[LOW, members[k]] < table[BETA, members[k]] < table[HIGH, members[k]]:
            cholesky.remove(factor, progress[COUNT], k)
            progress[COUNT] -= 1
            progress[REFINED] = 0
            for later in range(k, progress[COUNT]):
                members[later] = members[later + 1]
