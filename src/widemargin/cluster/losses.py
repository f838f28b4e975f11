"""The `Smoothed` losses of rows on the workers. Newton's method sees only their sums."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin.cluster.tasks import OnWorkers
from widemargin.linear.design import Design, Sizes
from widemargin.linear.hessian import NARROW, WIDEST, Step, propped
from widemargin.linear.iteration import (
    MENDING,
    MOST_ITERATIONS,
    TIGHT,
    conjugate_gradients,
    scaling,
)
from widemargin.linear.problem import Gaps
from widemargin.linear.smoothed import CURVATURE, Rounded
from widemargin.linear.symmetric import Factor
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.solvers.control import Control


class ShardedLosses:
    """Its `beta` is no array, but the workers' `Rounded`, which a judge there can read."""

    def __init__(
        self, designs: OnWorkers, rounded: OnWorkers, sizes: Sizes, ridge: Floats, control: Control
    ) -> None:
        self.beta: Any = rounded
        self._designs, self._sizes, self._ridge, self._control = designs, sizes, ridge, control
        self.pull, self._iterating = np.zeros(len(ridge)), len(ridge) > NARROW
        self.begin_round(1.0)

    def begin_round(self, cut: float) -> None:
        self._typical = float(np.median(self._change(_begin_round, cut).gather()))
        self.move(0.0)

    def refresh(self, theta: Floats) -> None:
        self.pull = self._change(Rounded.refresh, theta).total()

    def aim(self, direction: Floats) -> None:
        self._change(Rounded.aim, direction)

    def bend(self, length: float) -> tuple[float, float]:
        growth, curvature = np.sum(self.beta.map(Rounded.bend, length=length).gather(), axis=0)
        return growth, curvature

    def move(self, length: float) -> int:
        sums = self._change(_move, length).total()
        self.pull, (crossed, loss, gap, self._drift) = self.pull + sums[4:], sums[:4]
        self._gaps = Gaps(loss, gap, np.inf)  # a linear estimator has no use for the violation
        return int(crossed)

    def gaps(self) -> Gaps:
        return self._gaps

    def drift(self) -> float:
        return float(self._drift)

    def gram(self, columns: Indices | None) -> Reals:
        return np.asarray(self._ask(_gram, columns))

    def direction(self, gradient: Floats, accuracy: float) -> Step:
        """A factor takes one round of tasks, as does one iteration, but far more work."""
        of_one_row, width = self._typical * self._sizes.mean_squares, len(self._ridge)
        if self._iterating:
            sums = self._ask(_diagonal, None)
            ridge, is_wide = propped(self._ridge, sums[1:], of_one_row), width > WIDEST
            limits = accuracy, MOST_ITERATIONS if is_wide else MENDING
            scales = scaling(ridge, sums[1:], int(sums[0]))
            step, reached = self._iterate(ridge, scales, -gradient, *limits)
            self._iterating = reached or is_wide
            return step, accuracy <= TIGHT
        gram = self.gram(None)
        ridge = propped(self._ridge, gram.diagonal()[:width], of_one_row)
        factor = Factor(gram, ridge)
        if factor.is_exact:
            return factor.solve(-gradient), True
        return self._iterate(ridge, factor.solve, -gradient, TIGHT / 10, MENDING)[0], True

    def _iterate(self, ridge: Floats, *arguments: Any) -> tuple[Floats, bool]:
        def multiply(v: Floats) -> Floats:
            return ridge * v + self._ask(_times, v)  # type: ignore[no-any-return]

        precondition, vector, accuracy, most = arguments
        return conjugate_gradients(multiply, precondition, vector, accuracy, most, self._control)

    def _ask(self, function: Callable[..., Any], argument: Any) -> Any:
        return self.beta.map(function, self._designs, self._designs.everywhere(argument)).total()

    def _change(self, method: Callable[..., Any], argument: Any) -> OnWorkers:
        """Call a method on a copy of each shard's losses, which replaces them."""
        both = self.beta.map(_changed, self._designs, self.beta.everywhere(argument), method=method)
        self.beta = both.map(_item, place=0)
        return both.map(_item, place=1)  # type: ignore[no-any-return]


def _changed(rounded: Rounded, design: Design, argument: Any, method: Any) -> tuple[Rounded, Any]:
    rounded = copy.copy(rounded)
    rounded.state = rounded.state.copy()
    return rounded, method(rounded, design, argument)


def _item(both: tuple[Any, ...], place: int) -> Any:
    return both[place]


def _begin_round(rounded: Rounded, design: Design, cut: float) -> float:
    return rounded.begin_round(cut)


def _move(rounded: Rounded, design: Design, length: float) -> Floats:
    change, crossed = rounded.move(design, length)
    return np.concatenate([[crossed, *rounded.gaps()[:2], rounded.drift()], change])


def _curved(rounded: Rounded) -> tuple[Indices, Floats]:
    curved = rounded.state[CURVATURE].nonzero()[0]
    return rounded.rows[curved], rounded.state[CURVATURE, curved]


def _gram(rounded: Rounded, design: Design, columns: Indices | None) -> Reals:
    if columns is not None and len(columns) < design.width:
        design = design.some_columns(columns)
    width, gram = design.width, design.gram(*_curved(rounded))
    return np.ascontiguousarray(gram[:width, :width])  # its padding depends on the CPU


def _diagonal(rounded: Rounded, design: Design, _: None) -> Floats:
    """After the count of the curved rows."""
    rows, weights = _curved(rounded)
    return np.append(len(rows), design.squares(rows, weights)[1])


def _times(rounded: Rounded, design: Design, v: Floats) -> Floats:
    rows, weights = _curved(rounded)
    return design.sums(rows, weights * design.scores(rows, v))
