"""From the scores of all pairs to a verdict on each class. Arrays have a column for each row."""

from typing import NamedTuple

import numpy as np

from widemargin.prediction.pairs import pairs_of
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled

UNSURE = -1


class Tally(NamedTuple):
    """For each class. A pair is open if its score is within its error of zero."""

    wins: Floats
    open_as_first: Floats
    open_as_second: Floats
    confidence: Floats  # the summed scores, signed in the class's favour


def winners(scores: Floats, class_count: int) -> Indices:
    """The class with the most votes; the lowest, if tied. A zero votes for its second class.

    A model without classes gives 1 to an inlier, whose score is at least zero, and 0 to the rest.
    """
    if class_count == 1:
        return np.where(scores[0] >= 0, 1, 0)
    if class_count == 2:
        return np.where(scores[0] > 0, 1, 0)  # with two classes, positive favours the second
    tally = _tally(scores, np.zeros_like(scores), class_count)
    best: Indices = (tally.wins + tally.open_as_second).argmax(axis=0)
    return best


def sure_winners(scores: Floats, errors: Floats, class_count: int) -> Indices:
    """As `winners`, but UNSURE where the scores' errors could change the result."""
    if class_count <= 2:
        is_sure = (np.abs(scores[0]) > errors[0]) & np.isfinite(scores[0])
        return np.where(is_sure, scores[0] > 0, UNSURE)
    tally = _tally(scores, errors, class_count)
    best = tally.wins.argmax(axis=0)
    possible = tally.wins + tally.open_as_first + tally.open_as_second
    possible[best, np.arange(len(best))] = -1
    return np.where(tally.wins.max(axis=0) > possible.max(axis=0), best, UNSURE)


def one_against_rest(scores: Floats, class_count: int) -> Floats:
    """scikit-learn's "ovr" values: the votes, plus a confidence squeezed within +-1/3.

    Here, as there, a zero votes for its first class.
    """
    tally = _tally(scores, np.zeros_like(scores), class_count)
    squeezed = tally.confidence / (3 * (np.abs(tally.confidence) + 1))
    values: Floats = tally.wins + tally.open_as_first + squeezed
    return values


def decisions(scores: Floats, class_count: int, shape: str = "ovr") -> Floats:
    """What `decision_function` gives, with the rows first."""
    if class_count <= 2:
        return scores.ravel()
    return (scores if shape == "ovo" else one_against_rest(scores, class_count)).T


def _tally(scores: Floats, errors: Floats, class_count: int) -> Tally:
    totals = np.zeros((len(Tally._fields), class_count, scores.shape[1]))
    _count(scores, errors, pairs_of(class_count).classes, totals)
    return Tally(*totals)


@compiled
def _count(scores: Floats, errors: Floats, classes: Indices, totals: Floats) -> None:
    for pair in range(len(classes)):
        score, error = scores[pair], errors[pair]
        for side in range(2):
            label, sign = classes[pair, side], 1.0 - 2 * side
            wins, still_open, confidence = (
                totals[0, label],
                totals[1 + side, label],
                totals[3, label],
            )
            for t in range(len(score)):
                wins[t] += sign * score[t] > error[t]
                still_open[t] += not abs(score[t]) > error[t]
                confidence[t] += sign * score[t]
