"""The program of `problem.py` when C is infinite, so that beta has signs but no bounds.

Write beta = s (u - v), with weights u and v that each sum to 1. They name a point in the convex
hull of the rows with beta > 0, and one in the hull of those with beta < 0. With

    gain = p.(u - v),    distance^2 = (u - v).K.(u - v),

the objective at the best s is gain^2 / (2 distance^2). For two classes the gain is always 2, so
to maximise it is to find the nearest points of their hulls, and the distance is the margin's width.

A model whose rows all meet their constraints scores the two points at least the gain apart, so
|w| >= gain / distance. A positive gain at no distance is a witness that there is no such model.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import RESOLUTION, Floats
from widemargin.solvers.problem import BETA, ERROR, GRADIENT, HIGH, LINEAR, LOW

CAUTION = 4  # times the rounding of a sum, to cover that of the kernel values in it
STORAGE = 1e9  # times the same: what a kernel once held in float32 can be off by


class Hulls(NamedTuple):
    """The two points that beta names."""

    scale: float  # s
    gain: float
    squared_distance: float  # negative only by rounding, if K is positive semidefinite
    rounding: float  # in the squared distance

    def meet(self, tolerance: float) -> bool:
        """Whether they coincide in float64, though their scores must differ by over `tolerance`."""
        return self.squared_distance <= self.rounding and self.gain > tolerance

    def refute_kernel(self, tolerance: float) -> bool:
        """Whether they show that K is not positive semidefinite. A witness gets more leeway."""
        leeway = STORAGE if self.meet(tolerance) else CAUTION
        return self.squared_distance < -leeway * self.rounding

    def rule_out(self, tolerance: float) -> bool:
        """Whether they show that the objective has no maximum."""
        return self.meet(tolerance) or self.refute_kernel(tolerance)

    @property
    def loses_to_zero(self) -> bool:
        """Whether the objective is negative, by more than rounding."""
        return self.scale * (self.squared_distance - self.rounding) > 2 * self.gain


def is_unbounded(table: Floats) -> bool:
    return math.isinf(table[HIGH, 0] - table[LOW, 0])


def hulls_of(table: Floats, copies: int) -> Hulls:
    """For a whole problem, whose gradient is from float64 wherever beta is not zero."""
    support = table[BETA].nonzero()[0]
    scale = float(np.abs(table[BETA].reshape(copies, -1).sum(axis=0)).sum() / 2)
    if scale == 0:
        return Hulls(0.0, 0.0, math.inf, 0.0)
    p, beta, g, error = table[[LINEAR, BETA, GRADIENT, ERROR]].take(support, axis=1)
    weights, error = beta / scale, error + RESOLUTION * np.abs(p)
    gain, distance, rounding = (weights * [p, p - g, np.sign(beta) * error]).sum(axis=1).tolist()
    return Hulls(scale, gain, distance / scale, rounding / scale)
