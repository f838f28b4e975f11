"""Verdicts by the relative duality gap, which is what `tol` bounds for the linear estimators.

With no ridge on an intercept, a beta whose pull on it is not zero is not quite feasible. But some
optimal intercept is within a known reach, so that pull times the reach is added to the gap.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.linear.design import Design
from widemargin.linear.driver import Verdict
from widemargin.linear.passes import inner
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, TARGET, LinearProblem, total_gaps
from widemargin.runtime.arrays import RESOLUTION, Floats
from widemargin.solvers.certificate import Measures


class Fit(NamedTuple):
    """A primal and a dual point. theta and pull are [output, column]."""

    theta: Floats
    beta: Floats
    pull: Floats
    loss: float
    gap: float  # the losses' part
    mass: float  # sum(|beta|)
    steepness: float  # how much the losses can grow if every score moves by a small unit
    largest_target: float


def judge(problem: LinearProblem, l1: bool, aim: float, theta: Floats, beta: Floats) -> Verdict:
    design, rows, losses, ridge, _ = problem
    theta, residuals = theta.copy(), losses[TARGET] - design.scores(rows, theta)
    has_corners = not losses[SOFTNESS, 0]
    if has_corners and not ridge[-1]:
        shift = _best_shift(losses, residuals)
        theta[-1] += shift / math.sqrt(design.sizes[1][-1])
        residuals -= shift
    pull, beta = design.sums(rows, beta), beta.copy()
    if l1:  # the dual's constraint is |pull| <= 1
        shrink = 1 / max(1.0, np.abs(ridge * pull).max())
        beta, pull = shrink * beta, shrink * pull
    loss, gap, _ = total_gaps(losses, residuals, beta)
    steepness = mass = float(np.abs(beta).sum())
    if has_corners:
        steepness = inner(losses[HIGH] - losses[LOW], (beta != 0).astype(np.float64))
    fit = Fit(
        theta[None], beta, pull[None], loss, gap, mass, steepness, np.abs(losses[TARGET]).max()
    )
    return verdict_on(fit, design, ridge, l1, aim)._replace(theta=theta)


def verdict_on(fit: Fit, design: Design, ridge: Floats, l1: bool, aim: float) -> Verdict:
    """Add the penalty's share of the gap, and find what rounding leaves of it."""
    norms, mean_squares = design.sizes
    width = len(ridge) - (not ridge[-1])
    w, pull, sizes = (
        fit.theta[:, :width].ravel(),
        fit.pull[:, :width].ravel(),
        np.sqrt(mean_squares),
    )
    pull_noise = RESOLUTION * fit.mass * sizes[:width]
    if l1:
        penalty = float(np.abs(w).sum())
        gap, noise = penalty - inner(w, pull), penalty * pull_noise.max(initial=0)
    else:
        penalty, mismatch = inner(w, w) / 2, w - pull
        gap, noise = inner(mismatch, mismatch) / 2, inner(pull_noise, pull_noise) / 2
    primal, gap = fit.loss + penalty, fit.gap + gap
    if not ridge[-1]:
        largest_score = (primal if l1 else math.sqrt(2 * primal)) * math.sqrt(norms.max())
        reach = len(fit.theta) * (2 * largest_score + fit.largest_target)
        imbalance = (np.abs(fit.pull[:, -1]) / sizes[-1] - RESOLUTION * fit.mass).clip(0)
        gap += float((imbalance * (reach + np.abs(fit.theta[:, -1]) * sizes[-1])).sum())
    typical_score = float((np.abs(fit.theta) * sizes).sum(axis=1).max())
    noise += RESOLUTION * (fit.largest_target + typical_score) * fit.steepness
    gap = min(max(gap, 0.0), primal)  # zero is a lower bound too
    share, floor = (gap / primal, noise / primal) if primal else (0.0, 0.0)
    measures = Measures(0.0, share, share, floor, gap, 1.0, primal - gap, 0.0)
    return Verdict(share / max(aim, floor / 8), measures, fit.theta, fit.beta)


def _best_shift(losses: Floats, residuals: Floats) -> float:
    """The change of intercept that makes hinges least: the middle one, if there are several."""
    order = residuals.argsort()
    passed, balance = (losses[HIGH] - losses[LOW])[order].cumsum(), losses[HIGH].sum()
    ends = passed.searchsorted(balance * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(residuals[order.take(ends, mode="clip")].mean())
