"""The evidence that a solution is optimal, from the float64 gradient.

With each side's level b, and the notation of `problem.py`:

    violation = max(top - b, b - bottom, 0), or the effect of a wrong sum(beta) if that is more
    gap       = sum((high - beta) max(g - b, 0) + (beta - low) max(b - g, 0))
    primal    = dual + gap

The intercept is the mean of the levels. Then g - b is how far a row's score is from its target,
so the violation is in the units of the decision function.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from widemargin.runtime.arrays import EPSILON, RESOLUTION, Floats
from widemargin.runtime.compiler import brief, helper
from widemargin.solvers.problem import (
    BETA,
    ERROR,
    FIXED,
    FRONTIER,
    GRADIENT,
    HIGH,
    LINEAR,
    LOW,
    MARGIN,
    Form,
    extremes,
    level_between,
    side_of,
    total_of,
    unit_of,
)

ALLOWANCE = 4  # floors: how far rounding can move a score between training and prediction
FLAT = 8  # floors


class Measures(NamedTuple):
    """What `measure` finds. Each field is a number, or an array with one for each problem."""

    intercept: Any
    spread: Any
    violation: Any
    floor: Any
    gap: Any
    unit: Any  # the size of the scores, by the problem's gauge
    linear: Any  # p.beta
    quadratic: Any  # beta.K.beta, as exact as the gradient of the support vectors is

    def flat(self, tol: float) -> Any:
        """A frontier's scores may all be zero, and a violation this small is then no fault."""
        return np.clip(FLAT * self.floor, 1e-300, tol)

    def allowed_violation(self, tol: float, gauge: int = FIXED) -> Any:
        """Up to this, the published certificate holds."""
        allowed = np.maximum(tol * self.unit, self.floor)
        return np.maximum(allowed, self.flat(tol)) if gauge == FRONTIER else allowed

    def __reduce__(self) -> tuple[Any, ...]:
        return Measures._make, (np.array(self),)  # one array pickles faster than eight


class Certificate:
    """How close a fit is to the optimum.

    With several pairs of classes, these are the worst violation and floor, and the summed
    objectives.

    Attributes
    ----------
    converged : bool
        Whether ``kkt_violation <= max(tol, floor)``, for every part.
    kkt_violation : float
        The worst violation of the optimality conditions over all training rows, in float64 and
        in the units of the scores. Where the scores are smaller than 1, it is relative to them.
    floor : float
        The least violation that float64 can resolve for this problem.
    primal, dual : float
        The objectives. If the kernel is positive semidefinite, the optimum lies between them.
        Their first use can cost as much as scoring the support vectors.
    duality_gap : float
        ``primal - dual``, summed row by row so that it keeps its digits.
    parts : tuple of Certificate
        One for each pair of classes, in the order of ``intercept_``.
    """

    def __init__(
        self, measures: Measures, tol: float, quadratics: Callable[[], Floats] | None
    ) -> None:
        """`quadratics` recomputes the measures' own, where those may be from float32."""
        self._measures, self._tol, self._find_quadratics = measures, tol, quadratics
        self.converged = bool((measures.violation <= np.maximum(measures.floor, tol)).all())
        self.kkt_violation = float(measures.violation.max())
        self.floor = float(measures.floor.max())
        self.duality_gap = float(measures.gap.sum())

    @cached_property
    def _quadratics(self) -> Floats:
        return self._find_quadratics() if self._find_quadratics else self._measures.quadratic

    @property
    def dual(self) -> float:
        return float((self._measures.linear - self._quadratics / 2).sum())

    @property
    def primal(self) -> float:
        return self.dual + self.duality_gap

    @cached_property
    def parts(self) -> tuple["Certificate", ...]:
        each = enumerate(np.array(self._measures).T[:, :, None])
        return tuple(
            Certificate(Measures(*part), self._tol, partial(self._quadratic_of, k))
            for k, part in each
        )

    def _quadratic_of(self, part: int) -> Floats:
        return self._quadratics[part : part + 1]

    def __repr__(self) -> str:
        return (
            f"Certificate(converged={self.converged}, kkt_violation={self.kkt_violation:.3g}, "
            f"floor={self.floor:.3g}, primal={self.primal:.10g}, dual={self.dual:.10g}, "
            f"duality_gap={self.duality_gap:.3g})"
        )


@brief
def measure(table: Floats, form: Form, total: float) -> Measures:
    """For a table whose gradient is from float64 wherever it is `in_doubt`."""
    low, high, beta, g, p = table[LOW], table[HIGH], table[BETA], table[GRADIENT], table[LINEAR]
    first = last = _examine(table, form.split, 0 * form.split, total)
    if form.split:
        last = _examine(table, form.split, form.split, total)
    floor = max(first.floor, last.floor)
    spread = max(first.top - first.bottom, last.top - last.bottom)
    intercept, tilt = (first.level + last.level) / 2, (last.level - first.level) / 2
    if abs(intercept) < min(floor / 8, 1e-12):  # as on symmetric data, whose ties are exact
        intercept = 0.0
    linear = quadratic = size = 0.0
    for t in range(len(beta)):
        linear += p[t] * beta[t]
        quadratic += (p[t] - g[t]) * beta[t]
        size += abs(beta[t])

    if form.gauge == FRONTIER:  # no row below its bound may score under zero, even by rounding
        intercept = max(intercept, first.top + ALLOWANCE * floor)
        spread, floor = spread + ALLOWANCE * floor, 2 * ALLOWANCE * floor
    elif form.gauge == MARGIN:  # short of the optimum there may be no margin but the mean one
        tilt = tilt if tilt < 0 else -max(quadratic / size, 0.0)
        linear = -tilt * size  # as in the soft margin that has this solution
    elif form.split and (tilt < 0 or _has_overlap(beta, form.copies)):  # a tube of no width
        top, bottom = max(first.top, last.top), min(first.bottom, last.bottom)
        intercept, tilt = (top + bottom) / 2, 0.0
    levels = intercept - tilt, intercept + tilt

    gap = violation = 0.0
    for t in range(len(beta)):
        excess = g[t] - levels[side_of(high[t], form.split)]
        gap += ((high[t] if excess > 0 else low[t]) - beta[t]) * excess
    for side, level in (first, levels[0]), (last, levels[1]):
        violation = max(violation, side.top - level, level - side.bottom, side.imbalance)
    unit = unit_of(table, form, levels[0], levels[1])
    return Measures(intercept, spread, violation, floor, gap, unit, linear, quadratic)


@helper
def _has_overlap(beta: Floats, copies: int) -> bool:
    """Whether both of some row's variables are in use, so that part of the total is idle."""
    points, found = len(beta) // copies, False
    for t in range(points, len(beta)):
        found |= beta[t] != 0 and beta[t - points] != 0
    return found


class _Side(NamedTuple):
    top: float
    bottom: float
    level: float
    floor: float
    imbalance: float  # the effect on the scores of missing the side's total


@helper
def _examine(table: Floats, split: int, side: int, total: float) -> _Side:
    low, high, beta, g, error = table[LOW], table[HIGH], table[BETA], table[GRADIENT], table[ERROR]
    top, bottom = extremes(table, split, side)
    free_weight = free_sum = resolution = floor = 0.0
    for t in range(len(beta)):
        if side_of(high[t], split) != side:
            continue
        if low[t] < beta[t] < high[t]:
            weight = 1 / (error[t] + 1e-6)  # equal, unless rounding has blurred a row
            free_weight, free_sum = free_weight + weight, free_sum + weight * g[t]
        if in_doubt(table, t, top, bottom, 1.0):
            resolution = max(resolution, error[t])
            floor = max(floor, error[t] + RESOLUTION * abs(table[LINEAR, t]))
    surplus, size = _sums(table, split, side, total)
    level = level_between(top, bottom, free_sum, free_weight)
    return _Side(top, bottom, level, floor, abs(surplus) / size * resolution / RESOLUTION)


@helper
def in_doubt(table: Any, t: int | slice, top: float, bottom: float, caution: float) -> Any:
    """Whether, within `caution` times its error, it could be a violator, or top or bottom."""
    beta, g, error = table[BETA, t], table[GRADIENT, t], caution * table[ERROR, t]
    clear_below = (beta == table[HIGH, t]) | (g + error < min(top, bottom))
    clear_above = (beta == table[LOW, t]) | (g - error > max(top, bottom))
    return ~(clear_below & clear_above)


@brief
def tidy(table: Floats, split: int, total: float) -> None:
    """Undo what rounding has done to beta. The gradient must be recomputed afterwards.

    If a side's variables are free by rounding alone, they go to their bounds: otherwise they would
    pin its level to one end of its interval. If not, the freest one restores the side's sum.
    """
    low, high, beta = table[LOW], table[HIGH], table[BETA]
    for side in range(split + 1):
        freest, most_room = 0, 0.0
        for t in range(len(beta)):
            room = min(high[t] - beta[t], beta[t] - low[t])
            if room > most_room and side_of(high[t], split) == side:
                freest, most_room = t, room
        surplus, size = _sums(table, split, side, total)
        if most_room > abs(surplus) + 4 * EPSILON * size:
            beta[freest] -= surplus
        elif most_room > 0:
            for t in range(len(beta)):
                if side_of(high[t], split) == side:
                    beta[t] = low[t] if beta[t] - low[t] < high[t] - beta[t] else high[t]


@helper
def _sums(table: Floats, split: int, side: int, total: float) -> tuple[float, float]:
    """A side's sum(beta) less its total, with what each addition loses put back; and sum|beta|."""
    high, beta = table[HIGH], table[BETA]
    surplus, lost, size = -total_of(total, split, side), 0.0, 1e-300
    for t in range(len(beta)):
        value = beta[t] if side_of(high[t], split) == side else 0.0
        new_surplus = surplus + value
        part = new_surplus - surplus
        lost += (surplus - (new_surplus - part)) + (value - part)
        surplus, size = new_surplus, size + abs(value)
    return surplus + lost, size
