"""The l1 penalty: sum(|theta|) in place of sum(theta^2) / 2, wherever the ridge is 1.

The dual then needs |pull| <= 1, and a weight is zero unless its pull is 1 or -1. Newton's step goes
to the least of the losses' quadratic model plus the penalty. With a variable for each sign of a
weight, that is a program with bounds alone. `finish.py` solves it, however singular the Hessian is.
"""

from typing import Protocol

import numpy as np

from widemargin.linear.finish import solve_box
from widemargin.linear.hessian import WIDEST
from widemargin.linear.newton import Newton, Smoothed
from widemargin.linear.passes import inner
from widemargin.linear.symmetric import bordered
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.solvers.control import Control

FEW_COLUMNS = 128  # so few are all kept in the Hessian
LEAST_NEWCOMERS = 32


class Factorable(Smoothed, Protocol):
    def gram(self, columns: Indices) -> Reals:
        """The losses' Hessian in these ascending columns, as `symmetric.py` holds it."""


def penalty_and_gap(theta: Floats, pull: Floats, prices: Floats) -> tuple[float, float]:
    """Its share of the gap is estimated, to first order in how far the pull overshoots 1."""
    penalty, overshoot = inner(prices, np.abs(theta)), float(np.abs(prices * pull).max()) - 1
    gap = abs(penalty - inner(theta, pull))
    return penalty, gap + (2 * overshoot * (penalty or np.inf) if overshoot > 0 else 0.0)


class L1Newton(Newton):
    """It begins at `start`, for which the losses must have been set."""

    cuts = 4.0, 3.0, 2.0, 2.0, 1.5

    def __init__(self, losses: Factorable, ridge: Floats, start: Floats, control: Control) -> None:
        super().__init__(losses, ridge, 0 * ridge, None, pointwise=False)
        self._gram, self._control, self.theta = losses.gram, control, start
        self._columns = np.arange(len(start) if len(start) <= FEW_COLUMNS else 0)

    def _penalty(self) -> tuple[float, float]:
        return penalty_and_gap(self.theta, self._losses.pull, self._ridge)

    def _step(self) -> tuple[float, bool]:
        theta, pull, prices = self.theta, self._losses.pull, self._ridge
        columns, signs = self._candidates()
        goal = theta.copy()
        goal[columns] = 0.0
        np.add.at(goal, columns, self._solve_model(columns, signs))
        direction = goal - theta
        # The penalty is convex, so along the way it is at most its chord.
        slope = inner(prices, np.abs(goal) - np.abs(theta)) - inner(pull, direction)
        gain, settled = self._follow(direction, min(slope, -1e-300), 0.0, longest=1.0)
        traces = (goal == 0) & (np.abs(self.theta) < 1e-12 * np.abs(theta))  # left by rounding
        self.theta = np.where(traces, 0.0, self.theta)
        newcomers = (self.theta == 0) & (np.abs(self._losses.pull) > (1 + 1e-9) * prices)
        return gain, settled and not newcomers.any()

    def _candidates(self) -> tuple[Indices, Floats]:
        """The weights in use and those that are pulled the hardest, each with a sign."""
        theta, pull = self.theta, self._losses.pull
        if len(theta) <= FEW_COLUMNS:
            return np.tile(self._columns, 2), np.repeat([1.0, -1.0], len(theta))
        used = ((theta != 0) | (self._ridge == 0)).nonzero()[0]
        if len(used) > WIDEST:  # the others are held for this step
            unrest = np.abs(pull - self._ridge * np.sign(theta))[used]
            used = used[np.argsort(-unrest, kind="stable")[:WIDEST]]
        pulled = ((np.abs(pull) > 0.9) & (theta == 0) & (self._ridge > 0)).nonzero()[0]
        pulled = pulled[np.argsort(-np.abs(pull[pulled]), kind="stable")]
        columns = np.union1d(used, pulled[: max(len(used) // 2, LEAST_NEWCOMERS)])
        leanings = np.where(theta[columns] != 0, theta[columns], pull[columns])
        return columns, np.where(leanings > 0, 1.0, -1.0)

    def _solve_model(self, columns: Indices, signs: Floats) -> Floats:
        """Each variable's value at the model's optimum."""
        if len(self.theta) > FEW_COLUMNS and not np.isin(columns, self._columns).all():
            self._columns = columns
        places = self._columns.searchsorted(columns)
        matrix = self._gram(self._columns)
        sizes = np.sqrt(matrix.diagonal()[places].clip(0))
        sizes[sizes == 0] = sizes.max() or 1.0
        slopes = (self._losses.pull[columns] - signs * self._ridge[columns]) / sizes
        bounds, start = signs * np.inf, signs * (signs * self.theta[columns]).clip(0) * sizes
        box = np.minimum(bounds, 0), np.maximum(bounds, 0), start
        block = bordered(matrix, places, 1 / sizes)
        solution = solve_box(block, slopes, *box, 1e-13 / sizes.max(), self._control)
        return np.asarray(solution / sizes)
