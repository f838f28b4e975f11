"""The settings that a search may try, and where it begins.

An axis that the caller has not fixed is a long ladder of values, each 4 times the last, whose
middle rung suits the data. So rescaling the features, the weights or the target by a power of 4
changes nothing but the values' names.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels.matrices import Matrix
from widemargin.runtime.arrays import Floats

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
NEIGHBOURS = [
    (0, 0, 0),
    *(
        (way * a, way * b, way * c)
        for way in (-1, 1)
        for a, b, c in [(1, 0, 0), (0, 1, 0), (1, -1, 0), (0, 0, 1)]
    ),
]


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


class Scales(NamedTuple):
    """What the middle rungs are made from."""

    variance: float  # summed over the features
    mean_square: float  # of the rows' lengths
    features: int
    penalty: float  # of a distinct row, on average, at C = 1
    target: float | None  # its standard deviation

    @staticmethod
    def of(X: Matrix, weights: Floats, penalties: Floats, targets: Floats | None) -> "Scales":
        shares = weights / weights.sum()
        if isinstance(X, np.ndarray):
            mean = shares @ X
            variance = shares @ np.square(X - mean).sum(axis=1)
        else:
            mean = np.bincount(
                np.unique(X.indices, return_inverse=True)[1],
                X.data * shares.repeat(np.diff(X.indptr)),
            )
            variance = max(shares.repeat(np.diff(X.indptr)) @ X.data**2 - mean @ mean, 0.0)
        spread = None if targets is None else math.sqrt(shares @ (targets - shares @ targets) ** 2)
        penalty = penalties.sum() / np.count_nonzero(penalties)
        return Scales(float(variance), float(variance + mean @ mean), X.shape[1], penalty, spread)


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
        size = (scales.variance if kernel in ("rbf", "linear") else scales.mean_square) or 1.0
        price = 1 / scales.penalty * (scales.features / size if kernel == "linear" else 1.0)
        self._kernel = kernel
        self._Cs = _axis(Cs, unit * _rung_near(price))
        self._gammas = Axis([None]) if kernel == "linear" else _axis(gammas, _rung_near(1 / size))
        self._epsilons = Axis([None]) if scales.target is None else _axis(epsilons, unit / 8)
        self.is_given = self._Cs.is_given and self._gammas.is_given and self._epsilons.is_given
        self.middle = Point(kernel, self._Cs.middle, self._gammas.middle, self._epsilons.middle)

    def first(self) -> list[Point]:
        rungs = list(product(*FIRST_RUNGS[self._kernel], [0]))
        if self._kernel == "rbf" and not (self._Cs.is_given or self._gammas.is_given):
            rungs = [each for each in rungs if sum(each) in FIRST_SUMS]
        return self._at(self.middle, rungs)

    def around(self, point: Point) -> list[Point]:
        return self._at(point, NEIGHBOURS)

    def order(self, point: Point) -> tuple[int, ...]:
        """Its place in a table: that of a grid with the parameters in alphabetical order."""
        axes, values = (
            (self._Cs, self._epsilons, self._gammas),
            (point.C, point.epsilon, point.gamma),
        )
        return tuple(axis.values.index(value) for axis, value in zip(axes, values, strict=True))

    def _at(self, point: Point, rungs: Sequence[Sequence[int]]) -> list[Point]:
        axes = self._Cs, self._gammas, self._epsilons
        moves = {
            tuple(0 if axis.is_given else rung for axis, rung in zip(axes, each, strict=True)): None
            for each in rungs
        }
        return [
            Point(self._kernel, *values)
            for move in moves
            for values in product(*map(Axis.near, axes, point[1:], move))
        ]


def _axis(given: Sequence[Any] | None, middle: float) -> Axis:
    if given is not None:
        return Axis(given)
    return Axis([middle * STEP**rung for rung in range(-REACH, REACH + 1)], is_given=False)


def _rung_near(value: float) -> float:
    """An odd power of two, as in the customary grid. No round value is near a step of this."""
    return 2.0 ** (2 * math.floor((math.log2(value) + 0.3) / 2) + 1)
