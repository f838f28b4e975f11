"""The settings that a search may try, and where it begins.

An axis that the caller has not fixed is a long ladder of values, each 4 times the last, whose
middle rung suits the data. So rescaling the features, the weights or the target by a power of 4
changes nothing but the values' names.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from operator import mul
from typing import Any, NamedTuple

from widemargin.search.scales import Scales

STEP, REACH = 4.0, 12  # rungs each way from the middle
BY_SIMPLICITY = "linear", "poly", "sigmoid", "rbf"
# The rungs of C and of gamma to try first. With an RBF kernel their sum is limited too: a large C
# with a large gamma is slow and overfits, and two small ones underfit.
FIRST_RUNGS = {
    "linear": (range(-5, 2), range(1)),
    "poly": (range(-2, 3), range(-2, 1)),
    "sigmoid": (range(-2, 4), range(-3, 1)),
    "rbf": (range(-2, 6), range(-4, 3)),
}
FIRST_SUMS = range(-3, 4)
# A point and its neighbours, in rungs of C, gamma and epsilon. Good settings lie along a ridge on
# which C falls as gamma rises, so only that diagonal is taken.
MOVES = (1, 0, 0), (0, 1, 0), (1, -1, 0), (0, 0, 1)
NEIGHBOURS = [(0, 0, 0), *MOVES, *((-a, -b, -c) for a, b, c in MOVES)]


class Point(NamedTuple):
    kernel: str
    C: float
    gamma: Any  # a number or a rule such as "scale"; None for the linear kernel
    epsilon: float | None

    @property
    def complexity(self) -> tuple[float, ...]:
        """Less is simpler: first by kernel, then a smaller C or gamma, or a wider tube."""
        gamma = self.gamma if isinstance(self.gamma, float) else 0.0
        return BY_SIMPLICITY.index(self.kernel), self.C, gamma, -(self.epsilon or 0.0)


class Axis(NamedTuple):
    values: Sequence[Any]
    is_given: bool = True

    @property
    def middle(self) -> Any:
        numbers = sorted(value for value in self.values if isinstance(value, float))
        return numbers[len(numbers) // 2] if numbers else self.values[0]

    def near(self, value: Any, rungs: int) -> Sequence[Any]:
        """The value so many rungs from this one, if any. A given axis is always tried whole."""
        if self.is_given:
            return self.values
        place = self.values.index(value) + rungs
        return self.values[place : place + 1] if place >= 0 else []


class Space:
    """For one kernel. The axes that are None are adaptive."""

    def __init__(
        self,
        kernel: str,
        scales: Scales,
        Cs: Sequence[float] | None,
        gammas: Sequence[Any] | None,
        epsilons: Sequence[float] | None,
    ) -> None:
        unit = float(f"{scales.target:.2g}") if scales.target else 1.0
        size = scales.variance if kernel in ("rbf", "linear") else scales.mean_square
        price = (scales.features / size if kernel == "linear" else 1.0) / scales.penalty
        self._axes = (
            _axis(Cs, unit * _rung_near(price)),
            Axis([None]) if kernel == "linear" else _axis(gammas, _rung_near(1 / size)),
            Axis([None]) if scales.target is None else _axis(epsilons, unit / 8),
        )
        self.kernel, self.is_given = kernel, all(axis.is_given for axis in self._axes)
        self.middle = Point(kernel, *(axis.middle for axis in self._axes))

    def first(self) -> list[Point]:
        rungs = list(product(*FIRST_RUNGS[self.kernel], [0]))
        if self.kernel == "rbf" and not any(axis.is_given for axis in self._axes[:2]):
            rungs = [each for each in rungs if sum(each) in FIRST_SUMS]
        return self._at(self.middle, rungs)

    def around(self, point: Point) -> list[Point]:
        return self._at(point, NEIGHBOURS)

    def in_order(self, points: Iterable[Point]) -> list[Point]:
        """Those of this kernel, as a grid with its parameters in alphabetical order has them."""

        def place(point: Point) -> tuple[int, ...]:
            C, gamma, epsilon = (
                axis.values.index(v) for axis, v in zip(self._axes, point[1:], strict=True)
            )
            return C, epsilon, gamma

        return sorted((point for point in points if point.kernel == self.kernel), key=place)

    def _at(self, point: Point, rungs: Sequence[Sequence[int]]) -> list[Point]:
        can_move = [not axis.is_given for axis in self._axes]
        moves = dict.fromkeys(tuple(map(mul, each, can_move)) for each in rungs)
        return [
            Point(self.kernel, *values)
            for move in moves
            for values in product(*map(Axis.near, self._axes, point[1:], move))
        ]


def _axis(given: Sequence[Any] | None, middle: float) -> Axis:
    if given is not None:
        return Axis(given)
    return Axis([middle * STEP**rung for rung in range(-REACH, REACH + 1)], is_given=False)


def _rung_near(value: float) -> float:
    """An odd power of two, as in the customary grid. No round value is near a step of this."""
    return 2.0 ** (2 * math.floor((math.log2(value) + 0.3) / 2) + 1)
