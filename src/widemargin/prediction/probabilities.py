"""From the scores of all pairs to the probability of each class.

A pair's score f, positive for its first class i, gives Platt's r[i, j] = 1 / (1 + exp(-a f - b)),
the probability of i given that the class is i or j. With more classes, these are coupled by the
second method of Wu, Lin and Weng (2004):

    minimise  sum((r[j, i] p[i] - r[i, j] p[j])^2)   subject to   sum(p) = 1.

That sum is 2 p.Q.p, with Q[i, i] = sum(r[:, i]^2) and Q[i, j] = -r[i, j] r[j, i]. So Q p is the
same in every entry, and p is in proportion to the solution of (Q + 1) p = 1.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from widemargin.prediction.pairs import pairs_of, sign_for
from widemargin.runtime.arrays import Floats, Mask

SUREST = 700.0  # log odds beyond which a probability would round to zero
SUREST_COUPLED = 16.0  # the same, for one that the coupling can still resolve
LEAST = 1e-14


class Sigmoids(NamedTuple):
    slopes: Floats  # a, for each pair
    offsets: Floats  # b
    present: Mask  # the classes that had any weight; the others have no probability

    def probabilities(self, scores: Floats) -> Floats:
        """[row, class], from a model's scores[pair, row]."""
        with np.errstate(over="ignore"):
            odds = scores.T * (sign_for(len(self.present)) * self.slopes) + self.offsets
        if len(self.present) == 2:
            return np.asarray(expit(odds.clip(-SUREST, SUREST) * [1, -1]))
        in_play = self.present[pairs_of(len(self.present)).classes].all(axis=1)
        probabilities = np.zeros((len(odds), len(self.present)))
        probabilities[:, self.present] = _coupled(odds[:, in_play], int(self.present.sum()))
        return probabilities


def coupling_matrices(wins: Floats, class_count: int) -> Floats:
    """Each row's Q, from wins[row, pair], which is r for the pair's first class."""
    (first, second), each = pairs_of(class_count).classes.T, np.arange(class_count)
    r = np.zeros((len(wins), class_count, class_count))
    r[:, first, second], r[:, second, first] = wins, 1 - wins
    Q = -r * r.swapaxes(1, 2)
    Q[:, each, each] = np.einsum("rji,rji->ri", r, r)
    return Q


def _coupled(odds: Floats, class_count: int) -> Floats:
    system = coupling_matrices(expit(odds.clip(-SUREST_COUPLED, SUREST_COUPLED)), class_count)
    system += 1
    p = np.linalg.solve(system, np.ones(class_count))
    p = np.maximum(p, LEAST * p.max(axis=1, keepdims=True))  # rounding can leave a zero or less
    shares: Floats = p / p.sum(axis=1, keepdims=True)
    return shares
