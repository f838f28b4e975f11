"""The evidence that a solution is optimal, from the float64 gradient.

With the intercept b, and the notation of `problem.py`:

    violation = max(top - b, b - bottom, 0), or the effect of sum(beta) != 0 if that is more
    gap       = sum((high - beta) max(g - b, 0) + (beta - low) max(b - g, 0))
    primal    = dual + gap

For a classifier g - b is y - f(x), so the violation is in the units of the decision function.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from widemargin.runtime.arrays import EPSILON, RESOLUTION, Floats
from widemargin.runtime.compiler import brief, helper
from widemargin.solvers.problem import BETA, ERROR, GRADIENT, HIGH, LINEAR, LOW, extremes


class Measures(NamedTuple):
    """What `measure` finds. Each field is a number, or an array with one for each problem."""

    intercept: Any
    spread: Any
    violation: Any
    floor: Any
    gap: Any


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
        in the units of ``decision_function``.
    floor : float
        The least violation that float64 can resolve for this problem.
    primal, dual : float
        The objectives. If the kernel is positive semidefinite, the optimum lies between them.
        They are computed on first use, which costs as much as scoring the support vectors.
    duality_gap : float
        ``primal - dual``, summed row by row so that it keeps its digits.
    parts : tuple of Certificate
        One for each pair of classes, in the order of ``intercept_``.
    """

    def __init__(self, measures: Measures, tol: float, duals: Callable[[], Floats]) -> None:
        self._measures, self._tol, self._find_duals = measures, tol, duals
        self.converged = bool((measures.violation <= np.maximum(measures.floor, tol)).all())
        self.kkt_violation = float(measures.violation.max())
        self.floor = float(measures.floor.max())
        self.duality_gap = float(measures.gap.sum())

    @cached_property
    def _duals(self) -> Floats:
        return self._find_duals()

    @property
    def dual(self) -> float:
        return float(self._duals.sum())

    @property
    def primal(self) -> float:
        return self.dual + self.duality_gap

    @cached_property
    def parts(self) -> tuple["Certificate", ...]:
        each = enumerate(np.array(self._measures).T[:, :, None])
        return tuple(
            Certificate(Measures(*part), self._tol, partial(self._dual_of, k)) for k, part in each
        )

    def _dual_of(self, part: int) -> Floats:
        return self._duals[part : part + 1]

    def __repr__(self) -> str:
        return (
            f"Certificate(converged={self.converged}, kkt_violation={self.kkt_violation:.3g}, "
            f"floor={self.floor:.3g}, primal={self.primal:.10g}, dual={self.dual:.10g}, "
            f"duality_gap={self.duality_gap:.3g})"
        )


@brief
def measure(table: Floats) -> tuple[float, float, float, float, float]:
    """The `Measures` of a table whose gradient is from float64 wherever it is `in_doubt`."""
    low, high, beta, g, error = table[LOW], table[HIGH], table[BETA], table[GRADIENT], table[ERROR]
    top, bottom = extremes(table)
    free_weight = free_sum = resolution = floor = 0.0
    for t in range(len(beta)):
        if low[t] < beta[t] < high[t]:
            weight = 1 / (error[t] + 1e-6)  # equal, unless rounding has blurred a row
            free_weight, free_sum = free_weight + weight, free_sum + weight * g[t]
        if in_doubt(table, t, top, bottom):
            resolution = max(resolution, error[t])
            floor = max(floor, error[t] + RESOLUTION * abs(table[LINEAR, t]))
    intercept = (top + bottom) / 2
    if free_weight:
        intercept = min(max(free_sum / free_weight, bottom), top)
    if abs(intercept) < min(floor / 8, 1e-12):  # as on symmetric data, whose ties are exact
        intercept = 0.0
    gap = 0.0
    for t in range(len(beta)):
        gap += ((high[t] if g[t] > intercept else low[t]) - beta[t]) * (g[t] - intercept)
    imbalance, size = _sums(beta)
    unbalanced = abs(imbalance) / size * resolution / RESOLUTION
    violation = max(top - intercept, max(intercept - bottom, unbalanced))
    return intercept, top - bottom, violation, floor, gap


@helper
def in_doubt(table: Floats, t: int, top: float, bottom: float) -> bool:
    """Whether, within its error, this variable could be a violator, or top or bottom."""
    beta, g, error = table[BETA, t], table[GRADIENT, t], table[ERROR, t]
    clear_below = (beta == table[HIGH, t]) | (g + error < min(top, bottom))
    clear_above = (beta == table[LOW, t]) | (g - error > max(top, bottom))
    return not (clear_below & clear_above)


@brief
def tidy(table: Floats) -> None:
    """Undo what rounding has done to beta. The gradient must be recomputed afterwards.

    If variables are free by rounding alone, they go to their bounds: otherwise they would pin the
    intercept to one end of its interval. If not, the freest one brings sum(beta) back to zero.
    """
    low, high, beta = table[LOW], table[HIGH], table[BETA]
    freest, most_room = 0, 0.0
    for t in range(len(beta)):
        room = min(high[t] - beta[t], beta[t] - low[t])
        if room > most_room:
            freest, most_room = t, room
    imbalance, size = _sums(beta)
    if most_room > abs(imbalance) + 4 * EPSILON * size:
        beta[freest] -= imbalance
    elif most_room > 0:
        for t in range(len(beta)):
            beta[t] = low[t] if beta[t] - low[t] < high[t] - beta[t] else high[t]


@helper
def _sums(beta: Floats) -> tuple[float, float]:
    """sum(beta), with what each addition loses put back, and sum(|beta|)."""
    total, lost, size = 0.0, 0.0, 1e-300
    for value in beta:
        new_total = total + value
        part = new_total - total
        lost += (total - (new_total - part)) + (value - part)
        total, size = new_total, size + abs(value)
    return total + lost, size
