"""The exact finish: an active-set method on one float64 block.

A basis F of free variables moves together while the others stay put. Newton's step d makes the
gradient equal on F:

    K[F, F] d + b = g[F],   sum(d) = 0,   with a b and a sum for each side.

It is solved with the Cholesky factor of M[i, j] = K[i, j] - K[i, a] - K[a, j] + K[a, a], plus a
shift if i and j are on one side. For any anchor a, this acts as K does where the sums are zero,
and is positive definite if K is so there.

A variable that meets its bound leaves the basis. Once the gradient is level on F, the worst
violator enters. If it would make M singular, it moves without joining: the step then follows the
flat direction to a bound. So one pivot does what takes SMO a number of steps that grows with C.
Every step is an exact line search on K itself, so the objective rises however ill-conditioned M is.

Where C is infinite, a flat direction may meet no bound. The step is then a leap, as long as the
least curvature that float64 can resolve would make it, and it is the last.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.runtime import cholesky
from widemargin.runtime.arrays import EPSILON, RESOLUTION, Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.loops import add_multiple, dot
from widemargin.solvers.problem import BETA, GRADIENT, HIGH, LINEAR, LOW, extremes, side_of
from widemargin.solvers.smo import LONGEST, moved

SINGULAR = 1e-13  # a pivot below this share of its diagonal entry is taken as zero
REFINEMENTS = 2  # Newton steps in a row on one basis, after which rounding is all that is left
COUNT, EXAMINED, REFINED = range(3)
STUCK, STEPPED, LEAPT = range(3)
Anchor = tuple[Reals, float, float]  # K[a, :], K[a, a], and shift


class Basis(NamedTuple):
    """The method's memory, so that a long run can be taken in slices."""

    factor: Floats
    members: Indices
    progress: Indices  # COUNT members; EXAMINED variables at the start; REFINED since a change
    vectors: Floats


def new_basis(size: int) -> Basis:
    members, progress = np.empty(size, np.intp), np.zeros(3, np.intp)
    return Basis(np.empty((size, size | 1)), members, progress, np.empty((4, size)))


@compiled
def pivot(
    block: Reals, table: Floats, split: int, basis: Basis, goal: float, budget: float
) -> bool:
    """Improve table[BETA] and table[GRADIENT] for about `budget` multiply-adds.

    Returns True once the spread is within `goal`, or rounding allows no further step.
    """
    _, members, progress, _ = basis
    size, high = table.shape[1], table[HIGH]
    anchor = _anchor(block, size)
    while budget > 0:
        count = progress[COUNT]
        budget -= count * count / 2 + 50
        if progress[EXAMINED] < size:
            t = progress[EXAMINED]
            if table[LOW, t] < table[BETA, t] < high[t]:
                progress[COUNT] += _append(block, high, split, basis, anchor, t)
            progress[EXAMINED] += 1
            continue

        budget -= (count + 8) * (size + count)
        side, top, bottom = _worst_side(table, split)
        if top - bottom <= goal:
            return True
        levels, unevenness = _levels(table, split, members[:count])
        if unevenness > goal / 4 and progress[REFINED] < REFINEMENTS:
            moving, even, joins = count, 0, False
            progress[REFINED] += 1
        else:
            if math.isnan(levels[side]):  # a side needs a member to trade with
                _append(block, high, split, basis, anchor, _movable(table, split, side, top, 1.0))
                count = progress[COUNT] = count + 1
                levels, _ = _levels(table, split, members[:count])
            above, below = top - levels[side], levels[side] - bottom
            if max(above, below) <= 1.5 * unevenness:
                return True
            worst, direction = (top, 1.0) if above > below else (bottom, -1.0)
            entering = _movable(table, split, side, worst, direction)
            moving, even = count + 1, count
            joins = _append(block, high, split, basis, anchor, entering)
            progress[REFINED] = 0
        outcome = _step(block, table, split, basis, moving, even, levels)
        if outcome == LEAPT or (outcome == STUCK and moving > count):
            return True
        progress[COUNT] += joins
        drop_bounded(table, basis)
    return False


@helper
def _anchor(block: Reals, size: int) -> Anchor:
    """Anchor at the smallest point, and shift by a typical size: outliers would take all digits."""
    anchor, logarithms, count = 0, 0.0, 0
    for t in range(size):
        if abs(block[t, t]) < abs(block[anchor, anchor]):
            anchor = t
        if block[t, t] != 0:
            logarithms, count = logarithms + math.log(abs(block[t, t])), count + 1
    shift = 0.01 * math.exp(logarithms / count) if count else 1.0
    return block[anchor], block[anchor, anchor], shift


@helper
def _worst_side(table: Floats, split: int) -> tuple[int, float, float]:
    """The side with the widest spread, and its top and bottom."""
    worst = 0, -np.inf, np.inf
    for side in range(split + 1):
        top, bottom = extremes(table, split, side)
        if top - bottom > worst[1] - worst[2]:
            worst = side, top, bottom
    return worst


@helper
def _levels(table: Floats, split: int, members: Indices) -> tuple[tuple[float, float], float]:
    """Each side's first member's gradient, or NaN, and the farthest that another is from it."""
    levels, unevenness = (np.nan, np.nan), 0.0
    for t in members:
        g, side = table[GRADIENT, t], side_of(table[HIGH, t], split)
        if math.isnan(levels[side]):
            levels = (levels[0], g) if side else (g, levels[1])
        unevenness = max(unevenness, abs(g - levels[side]))
    return levels, unevenness


@helper
def _movable(table: Floats, split: int, side: int, gradient: float, direction: float) -> int:
    """A variable of this side, with this gradient, that can move in this direction."""
    bound = table[HIGH if direction > 0 else LOW]
    for t in range(len(bound)):
        fits = table[GRADIENT, t] == gradient and side_of(table[HIGH, t], split) == side
        if fits and table[BETA, t] != bound[t]:
            return t
    return 0


@helper
def _append(
    block: Reals, high: Floats, split: int, basis: Basis, anchor: Anchor, variable: int
) -> bool:
    """Place a variable after the last member. Return whether it can stay there."""
    factor, members, progress, vectors = basis
    anchor_line, corner, shift = anchor
    column, offset = vectors[0, : progress[COUNT]], corner - anchor_line[variable]
    side = side_of(high[variable], split)
    for k in range(len(column)):
        t = members[k]
        column[k] = (block[variable, t] - anchor_line[t]) + offset
        column[k] += shift * (side_of(high[t], split) == side)
    members[len(column)] = variable
    own = block[variable, variable]
    diagonal = own - anchor_line[variable] + offset + shift
    return cholesky.append(factor, column, diagonal, SINGULAR * (abs(own) + shift))


@helper
def _keep_sums(high: Floats, split: int, basis: Basis, direction: Floats) -> None:
    """Turn the gradient of the first members into Newton's step, with a zero sum on each side."""
    factor, members, _, vectors = basis
    count = len(direction)
    cholesky.solve_transposed(factor, direction)
    for side in range(split + 1):  # Gram-Schmidt, in the space where M is the identity
        ones, earlier = vectors[2 + side, :count], vectors[2, :count]
        for k in range(count):
            ones[k] = side_of(high[members[k]], split) == side
        cholesky.solve_transposed(factor, ones)
        if side:
            _project_out(ones, earlier)
        _project_out(direction, ones)
    cholesky.solve(factor, direction)
    for side in range(split + 1):  # and again, for what rounding has left
        ones = vectors[2, :count]
        for k in range(count):
            ones[k] = side_of(high[members[k]], split) == side
        _project_out(direction, ones)


@helper
def _project_out(vector: Floats, along: Floats) -> None:
    squared_length = dot(along, along)
    if squared_length > 0:
        add_multiple(vector, -dot(vector, along) / squared_length, along)


@helper
def _step(
    block: Reals,
    table: Floats,
    split: int,
    basis: Basis,
    count: int,
    even: int,
    levels: tuple[float, float],
) -> int:
    """Move the first `count` members, of which the first `even` are taken to be at their levels.

    It is STUCK if rounding has left no way up.
    """
    _, members, _, vectors = basis
    high, beta, g = table[HIGH], table[BETA], table[GRADIENT]
    direction, change = vectors[0, :count], vectors[1, : len(g)]
    for k in range(count):
        t = members[k]
        direction[k] = g[t] - levels[side_of(high[t], split)] if k >= even else 0.0
    _keep_sums(high, split, basis, direction)

    scale = 0.0
    for k in range(count):
        scale = max(scale, abs(direction[k]))
    if not 0 < scale < np.inf:
        return STUCK
    for t in range(len(change)):
        change[t] = 0.0
    for k in range(count):
        direction[k] /= scale
        add_multiple(change, direction[k], block[members[k]])
    slope, curvature, length = 0.0, 0.0, LONGEST
    for k in range(count):
        t = members[k]
        slope += direction[k] * (g[t] - levels[side_of(high[t], split)])
        curvature += direction[k] * change[t]
        if direction[k] != 0:
            length = min(
                length, (table[HIGH if direction[k] > 0 else LOW, t] - beta[t]) / direction[k]
            )
    if not slope > 0:
        return STUCK
    outcome = STEPPED
    if high[0] - table[LOW, 0] == np.inf:
        least_slope, least_curvature = _resolvable(block, table, members, direction)
        if curvature < least_curvature and (length == LONGEST or slope < length * least_curvature):
            if slope < least_slope:
                return STUCK
            outcome, curvature = LEAPT, least_curvature
    if curvature > 0:
        length = min(length, slope / curvature)
    for k in range(count):
        t = members[k]
        if direction[k] != 0:
            beta[t] = moved(
                beta[t], length * direction[k], table[HIGH if direction[k] > 0 else LOW, t]
            )
    add_multiple(g, -length, change)
    return outcome


@helper
def _resolvable(
    block: Reals, table: Floats, members: Indices, direction: Floats
) -> tuple[float, float]:
    """The least slope and curvature along a direction that are more than rounding."""
    linear = reach = mass = 0.0
    for k in range(len(direction)):
        t = members[k]
        radius = math.sqrt(abs(block[t, t]))
        linear += abs(direction[k] * table[LINEAR, t])
        reach += abs(direction[k]) * radius
        mass += abs(table[BETA, t]) * radius
    return RESOLUTION * linear + EPSILON * reach * mass, EPSILON * (reach * reach or 1e-100)


@helper
def drop_bounded(table: Floats, basis: Basis) -> None:
    factor, members, progress, _ = basis
    for k in range(progress[COUNT] - 1, -1, -1):
        if not table[LOW, members[k]] < table[BETA, members[k]] < table[HIGH, members[k]]:
            cholesky.remove(factor, progress[COUNT], k)
            progress[COUNT] -= 1
            progress[REFINED] = 0
            for later in range(k, progress[COUNT]):
                members[later] = members[later + 1]
