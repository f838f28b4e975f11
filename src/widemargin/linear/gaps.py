"""Verdicts by the relative duality gap, which is what `tol` bounds for the linear estimators.

With no ridge on an intercept, a beta whose pull on it is not zero is not quite feasible. But some
optimal intercept is within a known reach, so that pull times the reach is added to the gap.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.linear.design import Sizes
from widemargin.linear.driver import Judge, Verdict
from widemargin.linear.passes import inner
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, TARGET, LinearProblem, total_gaps
from widemargin.runtime.arrays import RESOLUTION, Floats
from widemargin.solvers.certificate import Measures

HEADROOM = 1e-10
EITHER_SIDE = np.array([1 - 1e-12, 1 + 1e-12])


class Fit(NamedTuple):
    """A primal and a dual point. theta and pull are [output, column]."""

    theta: Floats
    beta: Floats
    pull: Floats
    loss: float
    gap: float  # the losses' part
    corners: Floats  # each row's distance from the corner of its loss
    prices: Floats  # and the slope that it gains there
    largest_target: float


def judge(problem: LinearProblem, l1: bool, aim: float, theta: Floats, beta: Floats) -> Verdict:
    design, rows, losses, ridge, _ = problem
    theta, residuals = theta.copy(), losses[TARGET] - design.scores(rows, theta)
    has_corners = not losses[SOFTNESS, 0]
    if has_corners and not ridge[-1]:
        shift = _best_shift(losses, residuals)
        theta[-1] += shift / math.sqrt(design.mean_squares[-1])
        residuals -= shift
    pull = design.sums(rows, beta)
    share = feasible_share(pull, ridge, l1)
    beta, pull = share * beta, share * pull
    loss, gap, _ = total_gaps(losses, residuals, beta)
    prices = losses[HIGH] - losses[LOW] if has_corners else np.empty(0)
    corners, largest_target = residuals[: len(prices)], np.abs(losses[TARGET]).max()
    fit = Fit(theta[None], beta, pull[None], loss, gap, corners, prices, largest_target)
    return verdict_on(fit, design.sizes, ridge, l1, aim)._replace(theta=theta)


def with_headroom(judge: Judge, theta: Floats, beta: Floats) -> Verdict:
    """Where classes are separable and C is huge, it prices even the rounding of rows on the margin.

    A slightly longer theta clears them.
    """
    verdict = judge(theta, beta)
    doubt = max(verdict.measures.floor, verdict.measures.violation)
    if verdict.measures.floor < max(100 * HEADROOM, doubt / 100):
        return verdict
    longer = judge((1 + HEADROOM) * theta, beta)
    if max(longer.measures.floor, longer.measures.violation) < min(doubt, 1.0) / 2:
        return longer._replace(excess=min(longer.excess, verdict.excess))
    return verdict


def verdict_on(fit: Fit, design: Sizes, ridge: Floats, l1: bool, aim: float) -> Verdict:
    """Add the penalty's share of the gap, and find what rounding leaves of it."""
    sizes, width = np.sqrt(design.mean_squares), int(ridge.sum())  # only the last has no ridge
    w, pull = fit.theta[:, :width].ravel(), fit.pull[:, :width].ravel()
    mass = float(np.abs(fit.beta).sum())
    pull_noise = RESOLUTION * mass * sizes[:width]
    if l1:
        penalty = float(np.abs(w).sum())
        gap, noise = penalty - inner(w, pull), penalty * pull_noise.max(initial=0)
    else:
        penalty, mismatch = inner(w, w) / 2, w - pull
        gap, noise = inner(mismatch, mismatch) / 2, inner(pull_noise, pull_noise) / 2
    primal, gap = fit.loss + penalty, fit.gap + gap
    if not ridge[-1]:
        largest_score = (primal if l1 else math.sqrt(2 * primal)) * math.sqrt(design.largest_norm)
        reach = len(fit.theta) * (2 * largest_score + fit.largest_target)
        imbalance = (np.abs(fit.pull[:, -1]) / sizes[-1] - RESOLUTION * mass).clip(0)
        gap += float((imbalance * (reach + np.abs(fit.theta[:, -1]) * sizes[-1])).sum())
    blur = score_noise(fit.theta, design, fit.largest_target)
    noise += blur * (mass + fit.prices[np.abs(fit.corners) <= blur].sum())
    gap = min(max(gap, 0.0), primal)  # zero is a lower bound too
    share, floor = (gap / primal, noise / primal) if primal else (0.0, 0.0)
    measures = Measures(
        intercept=0.0,
        spread=share,
        violation=share,
        floor=floor,
        gap=gap,
        unit=1.0,
        linear=primal - gap,
        quadratic=0.0,
    )
    return Verdict(share / max(aim, floor / 8), measures, fit.theta, fit.beta)


def score_noise(theta: Floats, design: Sizes, largest_target: float) -> float:
    """What float64 resolves of a typical residual. theta is [output, column]."""
    typical_score = float((np.abs(theta) * np.sqrt(design.mean_squares)).sum(axis=1).max())
    return RESOLUTION * (largest_target + typical_score)


def feasible_share(pull: Floats, ridge: Floats, l1: bool) -> float:
    """What to multiply beta by. With the l1 penalty, the dual's constraint is |pull| <= 1."""
    return 1 / max(1.0, float(np.abs(ridge * pull).max())) if l1 else 1.0


def _best_shift(losses: Floats, residuals: Floats) -> float:
    """The change of intercept that makes hinges least: the middle one, if there are several."""
    order = residuals.argsort()
    passed, balance = (losses[HIGH] - losses[LOW])[order].cumsum(), losses[HIGH].sum()
    ends = passed.searchsorted(balance * EITHER_SIDE)
    return float(residuals[order.take(ends, mode="clip")].mean())
