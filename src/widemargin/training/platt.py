"""Platt's sigmoid for each pair of classes, fitted to held-out scores.

It minimises the weighted log loss of 1 / (1 + exp(-a f - b)), by Newton's method. So that a finite
slope is best even where the scores separate the classes, a class of N rows has the target
(N + 1) / (N + 2) in place of 1.

On tiny data the scores of one fold are not like those of the next, and a slope can be negative or
a matter of chance. Then b is zero and a is at least WEAK, which keeps the model's own boundary.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.prediction.pairs import pairs_of
from widemargin.prediction.probabilities import Sigmoids
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, helper

WEAK = 0.1
CONVINCING = 2.0  # standard errors of the slope
NEWTON_STEPS, RIDGE = 100, 1e-12


class _Side(NamedTuple):
    """One class's rows in a pair."""

    scores: Floats
    weights: Floats
    total: float  # of the weights of the rows that have a score
    count: float  # N: that total or, if it is more, their number


def fit_sigmoids(scores: Floats, weights: Floats, starts: Indices) -> Sigmoids:
    """From scores[coefficient, row], NaN where there is none. Classes begin at `starts`."""
    classes, slots, _ = pairs_of(len(starts) - 1)
    found = np.empty((2, len(classes)))
    _fit_each(scores, weights, starts, classes, slots, found)
    return Sigmoids(found[0], found[1], starts[1:] > starts[:-1])


@compiled
def _fit_each(
    scores: Floats,
    weights: Floats,
    starts: Indices,
    classes: Indices,
    slots: Indices,
    found: Floats,
) -> None:
    for pair in range(len(classes)):
        a, b = classes[pair, 0], classes[pair, 1]
        ours, theirs = slice(starts[a], starts[a + 1]), slice(starts[b], starts[b + 1])
        own, other = scores[slots[pair, 0], ours], scores[slots[pair, 1], theirs]
        sides = (
            _Side(own, weights[ours], *_size(own, weights[ours])),
            _Side(other, weights[theirs], *_size(other, weights[theirs])),
        )
        slope, offset = WEAK, 0.0
        if sides[0].total > 0 and sides[1].total > 0:
            slope, offset, precision = _newton(sides, 1.0)
            if not slope * math.sqrt(precision * (sides[0].count + sides[1].count)) > CONVINCING:
                slope, offset, _ = _newton(sides, 0.0)
                slope = max(slope, WEAK)
        found[0, pair], found[1, pair] = slope, offset


@helper
def _size(scores: Floats, weights: Floats) -> tuple[float, float]:
    total = rows = 0.0
    for t in range(len(scores)):
        if not math.isnan(scores[t]):
            total, rows = total + weights[t], rows + 1
    return total, max(total, rows)


@helper
def _newton(sides: tuple[_Side, _Side], one: float) -> tuple[float, float, float]:
    """The best a f + b `one`, as a and b, and what one row tells of a: its Fisher information."""
    a = b = step_a = step_b = information = 0.0
    best = math.inf
    for _ in range(NEWTON_STEPS):
        loss, by_a, by_b, aa, ab, bb = _derivatives(sides, a + step_a, b + step_b, one)
        if not loss <= best * (1 + 1e-12):
            step_a, step_b = step_a / 2, step_b / 2
            continue
        a, b, best, bb = a + step_a, b + step_b, loss, bb * (1 + RIDGE) + 1 - one + 1e-300
        information = aa * (1 + RIDGE) - ab * ab / bb + 1e-300
        step_a = (ab * by_b / bb - by_a) / information
        step_b = -(by_b + ab * step_a) / bb
        if -(by_a * step_a + by_b * step_b) < 1e-14 * loss:
            return a + step_a, b + step_b, information
    return a, b, information


@helper
def _derivatives(
    sides: tuple[_Side, _Side], a: float, b: float, one: float
) -> tuple[float, float, float, float, float, float]:
    """The mean loss, its gradient, and its Hessian."""
    loss = by_a = by_b = aa = ab = bb = 0.0
    for k in range(2):
        scores, weights, _, count = sides[k]
        target = (1 if k else count + 1) / (count + 2)
        for t in range(len(scores)):
            f, share = scores[t], weights[t] / (sides[0].total + sides[1].total)
            if not math.isnan(f):
                odds = a * f + b
                small = math.exp(-abs(odds))
                error = (1 if odds > 0 else small) / (1 + small) - target
                curvature = share * small / (1 + small) ** 2
                loss += share * (math.log1p(small) + max(odds, 0.0) - target * odds)
                by_a, by_b = by_a + share * error * f, by_b + share * error * one
                aa, ab, bb = aa + curvature * f * f, ab + curvature * f * one, bb + curvature * one
    return loss, by_a, by_b, aa, ab, bb
