"""An active-set method in the primal, which solves a small and narrow problem in one call.

Each row is on one side of its corner, or is pinned to it. With the pinned rows as Z, Newton's step
d and the change e in their beta solve

    H d - Z'e = -gradient,    Z d = their residuals,    H = ridge + sum(x x' / softness),

where the sum is over the rows on their curved side. theta goes to the lowest point along d, and
pins any row whose corner stops it. Once it is level, a pinned row whose beta is out of bounds is
released. If there is none, that is the optimum.

The l1 penalty is a hinge on each weight, so it is only more rows: those of the identity matrix.
"""

from typing import NamedTuple

import numpy as np

from widemargin.linear.crossings import BEND, JUMP, NO_ROW, THERE, lowest_point
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, TARGET, LinearProblem, clipped
from widemargin.runtime import cholesky
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.loops import add_multiple, dot

TRIES, STEPS_EACH = 3, 30  # calls, and the steps in one for each column
PROP = 1e-9  # of a column's curvature at one row: what stands in for the ridge where there is none
SINGULAR = 1e-14  # a pivot below this share of its diagonal entry is taken as zero
SLACK = 1e-13  # of its range: a beta that is out of bounds by less is so by rounding
TRACE = 1e-13  # of a score: an l1 weight that adds less was left by rounding
PINNED = 0.0  # the other sides are -1 and 1, as the residual is

SIDE, RESIDUAL, BETA, CURVATURE, RATE, CROSSINGS = range(6)  # a table of the rows
THETA, RIDGE, PROPS, PULL, STEP, CHANGE = range(6)  # and one of the columns


class Room(NamedTuple):
    gram: Floats
    factor: Floats  # U, where H = U'U
    images: Floats  # Z / U
    schur: Floats  # the factor of their products
    pinned: Indices
    crossing: Indices


class Walk:
    """A `Method` for a dense design. With hinges, every column must have a ridge."""

    def __init__(self, problem: LinearProblem, l1: bool, guess: Floats | None) -> None:
        design, rows, self._losses, ridge, _ = problem
        self._X, self._columns = design.matrix.take(rows, axis=0), np.zeros((6, design.width))
        self._design, self._columns[RIDGE] = design, 0.0 if l1 else ridge
        if l1 or not ridge[-1]:
            curvatures = design.mean_squares / self._losses[SOFTNESS].min()
            self._columns[PROPS] = PROP * curvatures + (curvatures == 0)
            self._columns[PROPS] *= 1 - self._columns[RIDGE]
        if l1:
            penalties = np.zeros((4, np.count_nonzero(ridge)))
            penalties[LOW], penalties[HIGH] = -1.0, 1.0
            self._X = np.concatenate([self._X, np.eye(penalties.shape[1], design.width)])
            self._losses = np.concatenate([self._losses, penalties], axis=1)
        self._rows = np.zeros((CROSSINGS + 3, len(self._X)))
        self._rows[SIDE] = 1.0
        self.theta, self.beta = self._columns[THETA], self._rows[BETA, : len(rows)]
        self.theta[:] = 0.0 if guess is None else guess
        self.estimate, self.stalled, self._tries = np.inf, False, 0

    def advance(self, goal: float) -> bool:
        count, width = self._X.shape
        room = Room(*np.zeros((4, width, width)), *np.empty((2, count), np.intp))
        has_arrived = _walk(self._X, self._losses, self._rows, self._columns, room)
        if count > len(self.beta):
            w = self.theta[: count - len(self.beta)]
            is_trace = w * w * self._design.mean_squares[: len(w)] < TRACE**2
            w[is_trace | (self._rows[SIDE, len(self.beta) :] == PINNED)] = 0.0
        self._tries += 1
        self.stalled = self._tries == TRIES or not has_arrived
        return has_arrived

    def resume(self) -> None:
        """Each call begins with fresh residuals, and so mends what rounding did to the last."""


@compiled
def _walk(X: Floats, losses: Floats, rows: Floats, columns: Floats, room: Room) -> bool:
    """Returns False if it lost its way, as it can where many rows meet at one point."""
    side, beta, theta, pinned = rows[SIDE], rows[BETA], columns[THETA], room.pinned
    count = _begin(X, losses, rows, columns, pinned)
    known, is_level = 0 * count, False  # how many pinned rows have their image
    for step in range(STEPS_EACH * len(theta)):
        if _take_sides(X, losses, rows, columns[PULL], room.gram) or step == 0:
            known = 0
            if not _factorise(columns, room):
                return False
        if not _solve(X, rows, columns, room, count, known):
            return False
        known = count
        if not is_level and count < len(theta):
            passed, stopper = _move(X, losses, rows, columns, room.crossing)
            is_level = passed == 0 and stopper == NO_ROW
            if stopper != NO_ROW:
                side[stopper], pinned[count], count = PINNED, stopper, count + 1
            continue
        worst = _worst(losses, beta, pinned[:count])
        if worst == NO_ROW:
            _end(X, losses, beta, columns)
            return True
        t, known, count, is_level = pinned[worst], worst, count - 1, False
        side[t], pinned[worst] = 1.0 if beta[t] > losses[HIGH, t] else -1.0, pinned[count]
    return False


@helper
def _begin(X: Floats, losses: Floats, rows: Floats, columns: Floats, pinned: Indices) -> int:
    """List the pinned rows, and return their number."""
    count = 0
    for j in range(X.shape[1]):
        columns[PULL, j] = 0.0
    for t in range(len(X)):
        r = rows[RESIDUAL, t] = losses[TARGET, t] - dot(X[t], columns[THETA])
        rows[CURVATURE, t] = 0.0
        if rows[SIDE, t] == PINNED:
            pinned[count], count = t, count + 1
            add_multiple(columns[PULL], rows[BETA, t], X[t])
        else:
            rows[BETA, t] = 0.0
            rows[SIDE, t] = -rows[SIDE, t] if rows[SIDE, t] * r < 0 else rows[SIDE, t]
    return count


@helper
def _end(X: Floats, losses: Floats, beta: Floats, columns: Floats) -> None:
    """The last step is all rounding, so it is taken whole."""
    add_multiple(columns[THETA], 1.0, columns[STEP])
    for t in range(len(X)):
        if losses[SOFTNESS, t]:
            beta[t] = (losses[TARGET, t] - dot(X[t], columns[THETA])) / losses[SOFTNESS, t]
        beta[t] = clipped(beta[t], losses[LOW, t], losses[HIGH, t])


@helper
def _piece(losses: Floats, t: int, side: float) -> tuple[float, float]:
    """On this side of its corner, a row's beta is the first plus the second times its residual."""
    bound, softness = losses[HIGH if side > 0 else LOW, t], losses[SOFTNESS, t]
    return (0.0, (bound != 0) / softness) if softness else (bound, 0.0)


@helper
def _take_sides(X: Floats, losses: Floats, rows: Floats, pull: Floats, gram: Floats) -> bool:
    """Give each row the beta and curvature of its side. Returns whether `gram` has changed."""
    has_changed = False
    for t in range(len(X)):
        if rows[SIDE, t] == PINNED:
            continue
        base, curvature = _piece(losses, t, rows[SIDE, t])
        beta = base + curvature * rows[RESIDUAL, t]
        if beta != rows[BETA, t]:
            add_multiple(pull, beta - rows[BETA, t], X[t])
        if curvature != rows[CURVATURE, t]:
            has_changed = True
            for j in range(len(gram)):
                add_multiple(gram[j], (curvature - rows[CURVATURE, t]) * X[t, j], X[t])
        rows[BETA, t], rows[CURVATURE, t] = beta, curvature
    return has_changed


@helper
def _factorise(columns: Floats, room: Room) -> bool:
    line = columns[STEP]
    for j in range(len(line)):
        for k in range(j):
            line[k] = room.gram[j, k]
        diagonal = room.gram[j, j] + columns[RIDGE, j] + columns[PROPS, j]
        if not cholesky.append(room.factor, line[:j], diagonal, SINGULAR * abs(diagonal)):
            return False
    return True


@helper
def _solve(X: Floats, rows: Floats, columns: Floats, room: Room, count: int, known: int) -> bool:
    """Find d, and add e to beta. Returns False if the pinned rows are not independent."""
    _, factor, images, schur, pinned, _ = room
    step, change = columns[STEP], columns[CHANGE, :count]
    for k in range(known, count):
        for j in range(len(step)):
            images[k, j] = X[pinned[k], j]
        cholesky.solve_transposed(factor, images[k])
        for other in range(k + 1):
            change[other] = dot(images[other], images[k])
        if not cholesky.append(schur, change[:k], change[k], SINGULAR * change[k]):
            return False
    for j in range(len(step)):
        step[j] = columns[PULL, j] - columns[RIDGE, j] * columns[THETA, j]
    cholesky.solve_transposed(factor, step)
    for k in range(count):
        change[k] = rows[RESIDUAL, pinned[k]] - dot(images[k], step)
    cholesky.solve_transposed(schur, change)
    cholesky.solve(schur, change)
    for k in range(count):
        add_multiple(step, change[k], images[k])
        add_multiple(columns[PULL], change[k], X[pinned[k]])
        rows[BETA, pinned[k]] += change[k]
    cholesky.solve(factor, step)
    return True


@helper
def _worst(losses: Floats, beta: Floats, pinned: Indices) -> int:
    """The place among the pinned rows of the one whose beta is farthest out of bounds, if any."""
    worst, most = NO_ROW, SLACK
    for k in range(len(pinned)):
        low, high, value = losses[LOW, pinned[k]], losses[HIGH, pinned[k]], beta[pinned[k]]
        excess = max(value - high, low - value) / (high - low)
        if excess > most:
            worst, most = k, excess
    return worst


@helper
def _move(
    X: Floats, losses: Floats, rows: Floats, columns: Floats, crossing: Indices
) -> tuple[int, int]:
    """Go to the lowest point along d. Returns how many rows it passed, and any that stopped it."""
    side, r, rates, step = rows[SIDE], rows[RESIDUAL], rows[RATE], columns[STEP]
    slope, curvature, count, crossings = 0.0, 0.0, 0, rows[CROSSINGS:]
    for j in range(len(step)):
        slope += (columns[RIDGE, j] * columns[THETA, j] - columns[PULL, j]) * step[j]
        curvature += columns[RIDGE, j] * step[j] * step[j]
    for t in range(len(X)):
        rates[t] = dot(X[t], step)
        curvature += rows[CURVATURE, t] * rates[t] * rates[t]
        crossing[count] = t
        count += side[t] * rates[t] > 0
    for t in crossing[:count]:
        base, next_curvature = _piece(losses, t, -side[t])
        crossings[THERE, t] = max(r[t] / rates[t], 0.0)
        crossings[JUMP, t] = (_piece(losses, t, side[t])[0] - base) * rates[t]
        crossings[BEND, t] = (next_curvature - rows[CURVATURE, t]) * rates[t] * rates[t]
    length, passed, stopper = lowest_point(slope, curvature, crossings, crossing[:count])
    for t in crossing[:passed]:
        side[t] = -side[t]
    add_multiple(columns[THETA], length, step)
    add_multiple(r, -length, rates)
    return passed, stopper
