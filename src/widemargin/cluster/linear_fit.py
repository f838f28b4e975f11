"""One linear fit on a cluster: Newton's method, on sums over the workers. No row is needed here."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from widemargin.cluster.losses import ShardedLosses
from widemargin.cluster.rows import Rows
from widemargin.cluster.tasks import OnWorkers
from widemargin.kernels.matrices import as_matrix
from widemargin.linear import gaps, plan
from widemargin.linear.design import Design, Sizes
from widemargin.linear.driver import Method, Verdict
from widemargin.linear.frame import Frame
from widemargin.linear.l1 import L1Newton
from widemargin.linear.newton import Newton
from widemargin.linear.problem import HIGH, LOW, TARGET, total_gaps
from widemargin.linear.smoothed import BETA, Rounded
from widemargin.runtime.arrays import Floats
from widemargin.runtime.threads import Team
from widemargin.solvers.control import Control
from widemargin.training.linear import BaseTrainer, LossesOf, Objective, Result, middle_of
from widemargin.training.rows import Examples

NOTCHES, NARROWINGS = 1025, 6  # together they find a quantile to float64's last digit


class ClusterTrainer(BaseTrainer):
    def __init__(self, rows: Rows, objective: Objective, control: Control) -> None:
        sample = rows.sample()
        intercept = objective.intercept_scaling, objective.penalize_intercept
        frame = Frame(sample, np.arange(sample.shape[0]), rows.shape[1], slice(None), *intercept)
        super().__init__(frame, rows.counts.sum(axis=0), objective, control)
        control.report(f"{self._counts.sum():,} rows in {len(rows.X):,} chunks")
        self._examples = rows.examples
        self._designs = rows.X.map(_design, rows.examples, rows.X.everywhere(frame))
        shares = rows.counts.sum(axis=1) / self._counts.sum()
        norms = np.array(self._designs.map(_norms).gather())
        squares = self._designs.map(_mean_squares, shares.tolist()).total()
        self._sizes = Sizes(squares, float(shares @ norms[:, 0]), float(norms[:, 1].max()))

    def _solve_class(self, losses_of: LossesOf, output: int, number: int, name: str) -> Result:
        ridge, control, middle = self._frame.ridge, self._control, 0.0
        if self._frame.is_free:  # a row for each class tells as much as all of them
            labels = self._counts.nonzero()[0]
            middle = middle_of(losses_of(labels, np.ones(len(labels))), is_regression=False)[0]
        sizes = self._examples.everywhere(None if self._objective.l1 else self._sizes)
        rounded = self._examples.map(_rounded, sizes, losses_of=losses_of, middle=middle)
        losses = ShardedLosses(self._designs, rounded, self._sizes, ridge, control)
        zeros = np.zeros_like(ridge)
        method: Method
        if self._objective.l1:
            method = L1Newton(losses, ridge, zeros, control)
        else:
            method = Newton(losses, ridge, zeros, None, pointwise=False)
        return self._run(iter([method]), partial(self._judge, 1 + abs(middle)), name, middle)

    def _judge(self, largest_target: float, theta: Floats, rounded: Any) -> Verdict:
        """As `gaps.judge`, with each pass over the rows taken where they are."""
        (squared, l1, *_), ridge, theta = self._objective, self._frame.ridge, theta.copy()
        residuals, shift = rounded.map(_residuals, self._designs, rounded.everywhere(theta)), 0.0
        if not (squared or ridge[-1]):
            shift = _best_shift(rounded, residuals)
            theta[-1] += shift / math.sqrt(self._sizes.mean_squares[-1])
        pull = rounded.map(_pull, self._designs).total()
        share = gaps.feasible_share(pull, ridge, l1)
        blur = -1.0 if squared else gaps.score_noise(theta[None], self._sizes, largest_target)
        sums = rounded.map(_sums, residuals, shift=shift, share=share, blur=blur).total()
        # One row with all the mass, and all the price of those at their corners, stands for them.
        (loss, gap), mass, price, at_corner = sums[:2], sums[2:3], sums[3:], np.zeros(1)
        fit = gaps.Fit(
            theta[None], mass, share * pull[None], loss, gap, at_corner, price, largest_target
        )
        return gaps.verdict_on(fit, self._sizes, ridge, l1, self._aim)._replace(theta=theta)


def _best_shift(rounded: OnWorkers, residuals: OnWorkers) -> float:
    """As in `gaps.py`. With no sort of all the rows, each end is found by narrowing a range."""
    least, most, balance = np.array(rounded.map(_range, residuals).gather()).T
    lows, highs = np.full(2, least.min() - 1), np.full(2, most.max())
    for _ in range(NARROWINGS):
        notches = np.linspace(lows, highs, NOTCHES, axis=1)
        passed = rounded.map(_passed, residuals, notches=notches).total()
        is_short = passed < balance.sum() * gaps.EITHER_SIDE[:, None]
        short = is_short.sum(axis=1).clip(1, NOTCHES - 1)
        lows, highs = notches[[0, 1], short - 1], notches[[0, 1], short]
    return float(highs.mean())


def _design(chunk: Any, examples: Examples, frame: Frame) -> Design:
    return frame.design(as_matrix(chunk), examples.penalties.nonzero()[0], Team(1))


def _norms(design: Design) -> tuple[float, float]:
    return design.sizes[1:]


def _mean_squares(design: Design, share: float) -> Floats:
    return share * design.mean_squares


def _rounded(
    examples: Examples, sizes: Sizes | None, losses_of: Callable[..., Floats], middle: float
) -> Rounded:
    """With no sizes, the corners are not rounded further."""
    used = examples.penalties > 0
    losses = losses_of(examples.labels[used], examples.penalties[used])
    losses[TARGET] -= middle
    ease = plan.first_ease(sizes, losses, 1.0) if sizes else np.zeros(losses.shape[1])
    return Rounded(np.arange(len(ease)), losses, ease)


def _residuals(rounded: Rounded, design: Design, theta: Floats) -> Floats:
    return rounded.losses[TARGET] - design.scores(rounded.rows, theta)  # type: ignore[no-any-return]


def _pull(rounded: Rounded, design: Design) -> Floats:
    return design.sums(rounded.rows, rounded.state[BETA])


def _sums(rounded: Rounded, residuals: Floats, shift: float, share: float, blur: float) -> Floats:
    """The loss, its gap, sum|beta|, and the price of the rows within `blur` of their corners."""
    losses, residuals, beta = rounded.losses, residuals - shift, share * rounded.state[BETA]
    price = (losses[HIGH] - losses[LOW])[np.abs(residuals) <= blur].sum()
    return np.array([*total_gaps(losses, residuals, beta)[:2], np.abs(beta).sum(), price])


def _range(rounded: Rounded, residuals: Floats) -> tuple[float, float, float]:
    return residuals.min(), residuals.max(), rounded.losses[HIGH].sum()


def _passed(rounded: Rounded, residuals: Floats, notches: Floats) -> Floats:
    """The price of the rows whose residual is at most each notch."""
    order, prices = residuals.argsort(), rounded.losses[HIGH] - rounded.losses[LOW]
    passed = np.append(0.0, prices[order].cumsum())
    return passed[residuals[order].searchsorted(notches, "right")]
