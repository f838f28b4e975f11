"""Platt's sigmoid for each pair of classes, fitted to held-out scores.

It minimises the weighted log loss of 1 / (1 + exp(-a f - b)), by Newton's method. So that a finite
slope is best even where the scores separate the classes, a class of weight N has the target
(N + 1) / (N + 2) in place of 1.

On tiny data the scores of one fold are unlike those of the next, and a slope can be negative or a
matter of chance. Then a is kept above a weak slope, which shrinks as the rows grow in number. And b
is zero, which keeps the model's own boundary, unless that is plainly worse.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.prediction.pairs import pairs_of
from widemargin.prediction.probabilities import Sigmoids
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, helper

WEAK = 2.0  # over the root of the rows' weight or, if that is more, of their squared scores
CONVINCING = 2.0  # standard errors
NEWTON_STEPS, RIDGE = 100, 1e-12


class _Side(NamedTuple):
    """One class's rows in a pair. The totals are over the rows that have a score."""

    scores: Floats
    weights: Floats
    total_weight: float
    total_score: float  # weighted, as is the next
    total_square: float
    target: float


_Sides = tuple[_Side, _Side]


def fit_sigmoids(scores: Floats, weights: Floats, starts: Indices, distinct: int) -> Sigmoids:
    """From scores[coefficient, row], NaN where there is none. Classes begin at `starts`.

    Copies of a row count in N. But a slope's standard error is that of the `distinct` rows, and N
    is never less than for them.
    """
    classes, slots, _ = pairs_of(len(starts) - 1)
    found = np.empty((2, len(classes)))
    copies = float(weights.sum()) / distinct
    _fit_each(scores, weights / copies, max(copies, 1.0), starts, classes, slots, found)
    return Sigmoids(found[0], found[1], starts[1:] > starts[:-1])


@compiled
def _fit_each(
    scores: Floats,
    weights: Floats,
    copies: float,
    starts: Indices,
    classes: Indices,
    slots: Indices,
    found: Floats,
) -> None:
    for pair in range(len(classes)):
        i, j = classes[pair, 0], classes[pair, 1]
        first, second = slice(starts[i], starts[i + 1]), slice(starts[j], starts[j + 1])
        own, other = scores[slots[pair, 0], first], scores[slots[pair, 1], second]
        found[0, pair], found[1, pair] = _fit(
            (
                _Side(own, weights[first], *_totals(own, weights[first], copies)),
                _Side(other, weights[second], *_totals(other, weights[second], copies)),
            )
        )


@helper
def _totals(scores: Floats, weights: Floats, copies: float) -> tuple[float, float, float, float]:
    weight = score = square = 0.0
    for t in range(len(scores)):
        if not math.isnan(scores[t]):
            weight, score = weight + weights[t], score + weights[t] * scores[t]
            square += weights[t] * scores[t] ** 2
    return weight, score, square, (copies * weight + 1) / (copies * weight + 2)


@helper
def _fit(sides: _Sides) -> tuple[float, float]:
    weight = sides[0].total_weight + sides[1].total_weight
    weak = WEAK / math.sqrt(max(weight, sides[0].total_square + sides[1].total_square, 4.0))
    a, b, information = _newton(sides, 1.0)
    has_both = sides[0].total_weight > 0 and sides[1].total_weight > 0
    if has_both and a * math.sqrt(information) > CONVINCING:
        return a, b
    through_zero = max(_newton(sides, 0.0)[0], weak)
    if has_both:  # turn the line about the mean score
        a, b = (
            max(a, weak),
            b + min(a - weak, 0.0) * (sides[0].total_score + sides[1].total_score) / weight,
        )
        gain = _derivatives(sides, through_zero, 0.0, 0.0)[0] - _derivatives(sides, a, b, 0.0)[0]
        if 2 * gain > CONVINCING**2:
            return a, b
    return through_zero, 0.0


@helper
def _newton(sides: _Sides, one: float) -> tuple[float, float, float]:
    """The best a and b in a f + b `one`, and the Fisher information on a."""
    a = b = step_a = step_b = information = 0.0
    best = math.inf
    for _ in range(NEWTON_STEPS):
        loss, by_a, by_b, aa, ab, bb = _derivatives(sides, a + step_a, b + step_b, one)
        if not loss <= best * (1 + 1e-12):
            step_a, step_b = step_a / 2, step_b / 2
            continue
        a, b, best, bb = a + step_a, b + step_b, loss, bb * (1 + RIDGE) + 1e-300
        information = aa * (1 + RIDGE) - ab * ab / bb + 1e-300
        step_a = (ab * by_b / bb - by_a) / information
        step_b = -(by_b + ab * step_a) / bb
        if -(by_a * step_a + by_b * step_b) <= 1e-14 * loss:
            return a + step_a, b + step_b, information
    return a, b, information


@helper
def _derivatives(
    sides: _Sides, a: float, b: float, one: float
) -> tuple[float, float, float, float, float, float]:
    """The loss, its gradient, and its Hessian."""
    loss = by_a = by_b = aa = ab = bb = 0.0
    for k in range(2):
        scores, weights, _, _, _, target = sides[k]
        target = 1 - target if k else target
        for t in range(len(scores)):
            f, weight = scores[t], weights[t]
            if not math.isnan(f):
                odds = a * f + b
                small = math.exp(-abs(odds))
                error = weight * ((1 if odds > 0 else small) / (1 + small) - target)
                curvature = weight * small / (1 + small) ** 2
                loss += weight * (math.log1p(small) + max(odds, 0.0) - target * odds)
                by_a, by_b = by_a + error * f, by_b + error * one
                aa, ab, bb = aa + curvature * f * f, ab + curvature * f * one, bb + curvature * one
    return loss, by_a, by_b, aa, ab, bb
