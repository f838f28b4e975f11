"""Newton's method inside the method of multipliers. It is indifferent to the features' scales.

Each round adds  -blur (beta - last beta)^2 / (2 price)  to the losses of `problem.py`. That rounds
a hinge's corner over a stretch of `blur` in the residual, and leaves the optimum where it was if
the last beta was optimal. The objective is then piecewise quadratic, with

    gradient = ridge theta + totals - pull,      Hessian = ridge + sum(slope x x'),

where the sum is over the curved rows, whose beta is inside its bounds and changes with the residual
at that slope. A few Newton steps with a line search solve the round, and the next has less blur.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from widemargin.linear.hessian import Step
from widemargin.linear.iteration import ROUGH, TIGHT
from widemargin.linear.passes import inner
from widemargin.linear.problem import Gaps
from widemargin.runtime.arrays import Floats

SEARCHES = 60
FLAT_ENOUGH = 0.02  # of the slope at the start of a line
ROUND_ENOUGH = 0.05  # a step that promises less than this share of the drift ends a round
MOST_ROUNDS, LONGEST_ROUND = 100, 500  # past either it gives up, so that every fit ends
BRISK = 1e-3  # a round that leaves less than this share of the error needs no cut


class Smoothed(Protocol):
    """The rounded losses at the current theta."""

    @property
    def beta(self) -> Floats: ...

    @property
    def pull(self) -> Floats: ...

    def begin_round(self, cut: float) -> None:
        """Divide the blur by `cut`, and round the losses about the current beta."""

    def refresh(self, theta: Floats) -> None:
        """Recompute what has been kept up by increments."""

    def direction(self, gradient: Floats, accuracy: float) -> Step: ...

    def aim(self, direction: Floats) -> None:
        """Prepare to move along a line."""

    def bend(self, length: float) -> tuple[float, float]:
        """How much the losses' derivative has grown this far along it, and their second."""

    def move(self, length: float) -> int:
        """Returns how many rows have changed from one piece of their loss to another."""

    def gaps(self) -> Gaps: ...

    def drift(self) -> float:
        """The size of the round's added term: about what the round has gained in the dual."""


class Newton:
    """A `Method`. Its estimate is the violation if `pointwise`, and else the relative gap."""

    # What the blur is divided by after a round of 1, 2, ... steps.
    cuts: tuple[float, ...] = 16.0, 10.0, 6.0, 6.0, 4.0, 4.0, 3.0, 3.0, 3.0, 2.0

    def __init__(
        self, losses: Smoothed, ridge: Floats, totals: Floats, guess: Floats | None, pointwise: bool
    ) -> None:
        self._losses, self._ridge, self._totals, self._pointwise = losses, ridge, totals, pointwise
        self.theta, self.estimate, self.stalled = np.zeros(len(ridge)), math.inf, False
        self._rounds, self._steps = 0, 0
        self._error = self._last_error = self._worst_error = 0.0
        self._round_is_over, self._accuracy = False, ROUGH
        if guess is not None:  # as a direction, a bad guess can do no harm
            self._follow_smoothly(guess, self._gradient())

    @property
    def beta(self) -> Floats:
        return self._losses.beta

    def advance(self, goal: float) -> bool:
        if self._round_is_over:
            self._begin_round()
        gain, settled = self._step()
        self._steps += 1
        self.stalled = self._rounds >= MOST_ROUNDS or self._steps >= LONGEST_ROUND

        (loss, gap, violation), (penalty, penalty_gap) = self._losses.gaps(), self._penalty()
        primal = loss + penalty + 1e-300
        error = violation if self._pointwise else gap / primal  # what more rounds can mend
        self.estimate = error if self._pointwise else min((gap + penalty_gap) / primal, 1.0)
        self._error, self._worst_error = error, max(self._worst_error, error)
        has_gained_enough = settled or gain < ROUND_ENOUGH * self._losses.drift()
        self._round_is_over = error > goal and has_gained_enough
        if error <= goal:
            return settled or (self.estimate <= goal and not self._pointwise)
        # Once rounds stop gaining, far below where they began, rounding may be all that is left.
        has_stopped_gaining = 0 < self._last_error <= 1.2 * error
        return settled and has_stopped_gaining and error < self._worst_error / 100

    def resume(self) -> None:
        self._losses.refresh(self.theta)

    def _begin_round(self) -> None:
        """Less blur makes rounds harder, so it is cut only while they gain too little."""
        slow = self._error > BRISK * self._last_error
        self._losses.begin_round(self.cuts[min(self._steps, len(self.cuts)) - 1] if slow else 1.0)
        self._rounds, self._steps, self._last_error = self._rounds + 1, 0, self._error

    def _penalty(self) -> tuple[float, float]:
        """Its value, and its share of the duality gap."""
        gradient = self._gradient()
        return inner(self._ridge * self.theta, self.theta) / 2, inner(gradient, gradient) / 2

    def _gradient(self) -> Floats:
        return self._ridge * self.theta + self._totals - self._losses.pull

    def _step(self) -> tuple[float, bool]:
        """Returns the gain that the step promised, and whether it has solved the round."""
        gradient = self._gradient()
        direction, is_exact = self._losses.direction(gradient, self._accuracy)
        gain, unchanged = self._follow_smoothly(direction, gradient)
        self._accuracy = TIGHT if unchanged else ROUGH
        return gain, unchanged and is_exact

    def _follow_smoothly(self, direction: Floats, gradient: Floats) -> tuple[float, bool]:
        stiffness = inner(self._ridge * direction, direction)
        return self._follow(direction, inner(gradient, direction), stiffness, math.inf)

    def _follow(
        self, direction: Floats, slope: float, stiffness: float, longest: float
    ) -> tuple[float, bool]:
        """Go to a line's lowest point, given the slope here and the penalty's stiffness."""
        if not -math.inf < slope < 0:
            return 0.0, True

        def derivatives(length: float) -> tuple[float, float]:
            growth, curvature = self._losses.bend(length)
            return slope + length * stiffness + growth, stiffness + curvature

        self._losses.aim(direction)
        length = _root(derivatives, -FLAT_ENOUGH * slope, longest)
        self.theta = self.theta + length * direction
        return -slope / 2, self._losses.move(length) == 0


def _root(
    derivatives: Callable[[float], tuple[float, float]], tolerance: float, longest: float
) -> float:
    """Where a rising function that is negative at 0 is nearly zero. It gives its slope too."""
    short, long, length = 0.0, math.inf, 1.0
    for _ in range(SEARCHES):
        value, slope = derivatives(length)
        if abs(value) <= tolerance or (value < 0 and length >= longest):
            return length
        short, long = (length, long) if value < 0 else (short, length)
        length = length - value / slope if slope > 0 else math.nan
        if not short < length < min(long, 1000 * short or math.inf):
            length = min(math.sqrt(short * long), 16 * short) if short else long / 16
    return short
