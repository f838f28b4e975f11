"""A model's objective, from the scores that its user will see."""

from typing import Any

import numpy as np

from widemargin.prediction.pairs import pairs_of
from widemargin.prediction.scoring import CHUNK_NUMBERS, Scorer
from widemargin.runtime.arrays import Floats, Indices, Labels
from widemargin.runtime.threads import Team
from widemargin.solvers.subsets.margin import SLACK
from widemargin.training.rows import Examples
from widemargin.zero_one.certificate import Evidence


def margins_of(scorer: Scorer, X: Any, labels: Labels, team: Team) -> Floats:
    """y f as [row, coefficient]: in each pair that the row's class is part of."""
    class_count = len(scorer.expansion.counts)
    of_class, size = pairs_of(class_count).of_class, 1 + CHUNK_NUMBERS // class_count**2
    margins = np.empty((len(labels), class_count - 1))
    for first in range(0, len(labels), size):
        some = slice(first, first + size)
        scores = scorer.pair_scores(X[some], team)
        margins[some] = np.take_along_axis(scores, of_class[labels[some]], axis=1)
    is_first = np.arange(class_count - 1) >= labels[:, None]
    return np.negative(margins, out=margins, where=is_first == (class_count == 2))


def audit(
    scorer: Scorer,
    support: Indices,
    margins: Floats,
    examples: Examples,
    bounds: Floats,
    floors: Floats,
) -> list[Evidence]:
    _, _, counts, coefficients, intercepts, normals = scorer.expansion
    of_class, pair_count = pairs_of(len(counts)).of_class, len(intercepts)
    their_pairs, beta = of_class[examples.labels[support]], coefficients.T
    if normals is None:  # |w|^2 = sum(beta (f - b))
        terms = np.abs(beta) * margins[support] - beta * intercepts[their_pairs]
        squared_norms = np.bincount(their_pairs.ravel(), terms.ravel(), pair_count).astype(float)
    else:
        squared_norms = scorer.squared_norms(1)
    violations = np.zeros(pair_count)
    np.maximum.at(violations, their_pairs, np.abs(margins[support] - 1) * (beta != 0))

    rows, slots = ((margins < 1 - SLACK) & (examples.penalties > 0)[:, None]).nonzero()
    pairs = of_class[examples.labels[rows], slots]
    objectives = squared_norms / 2 + np.bincount(pairs, examples.penalties[rows], pair_count)
    ends = np.bincount(pairs, minlength=pair_count).cumsum()
    given_up = np.split(rows[pairs.argsort(kind="stable")], ends[:-1])
    numbers = np.array([objectives, np.minimum(bounds, objectives), violations, floors]).tolist()
    return list(map(Evidence._make, zip(*numbers, given_up, strict=True)))
