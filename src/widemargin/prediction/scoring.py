"""Prediction: the score of every pair of classes, for new rows, in bounded memory."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from widemargin.kernels.supplied import SuppliedKernel
from widemargin.prediction import votes
from widemargin.prediction.expansion import Expansion
from widemargin.prediction.linear import Hyperplanes
from widemargin.prediction.pairs import pairs_of
from widemargin.prediction.rules import Rule
from widemargin.prediction.sums import FEW_ROWS, DeviceSums, FormulaSums, SuppliedSums
from widemargin.runtime.arrays import EPSILON, Floats, Indices
from widemargin.runtime.device import Device
from widemargin.runtime.simd import MAX_LANES
from widemargin.runtime.threads import WORTH_SHARING, WORTH_STARTING, Team

Value = TypeVar("Value", np.float64, np.intp)

CHUNK_ROWS = 4096
CHUNK_NUMBERS = 1 << 19  # a chunk's scores or features, to bound memory
DEVICE_CHUNKS = 16  # a device takes so many at once
Sums = Hyperplanes | FormulaSums | DeviceSums | SuppliedSums | None
UNDERFLOW = 1e-18  # more than float32 can lose of a score by underflow


class Scorer:
    """Scores the rows of X with an `Expansion`. What it prepares on first use is not pickled."""

    def __init__(self, expansion: Expansion) -> None:
        self.expansion = expansion
        self._class_count, self._intercepts = len(expansion.counts), expansion.intercepts[:, None]
        self._prepared: dict[Device | None, Sums] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.expansion,)

    def map(
        self, function: Callable[[Floats], NDArray[Value]], X: Any, team: Team
    ) -> NDArray[Value]:
        """Each row's answer, by a function of some rows' float64 scores[pair, row]."""
        return self._in_chunks(
            lambda rows: function(self._exact_scores(X, rows, team)), X.shape[0], team
        )

    def pair_scores(self, X: Any, team: Team) -> Floats:
        """[row, pair]."""
        return self.map(np.transpose, X, team)

    def winners(self, X: Any, team: Team, rule: Rule | None = None) -> Indices:
        """The classes that the float64 scores elect. Float32 finds them wherever it is sure."""
        sums, count, rule = self._sums(team), X.shape[0], rule or Rule(self._class_count)

        def exactly(rows: Indices) -> Indices:
            return rule.winners(self._exact_scores(X, rows, team))

        worthwhile = (
            rule.can_be_sure and count > FEW_ROWS and _work(sums, count) >= 4 * WORTH_SHARING
        )
        if not (worthwhile and isinstance(sums, FormulaSums) and sums.suits_single):
            return self._in_chunks(exactly, count, team)

        def quickly(rows: Indices) -> Indices:
            scores, errors = sums.rough(X, rows, team)
            scores += self._intercepts
            errors += UNDERFLOW + EPSILON * np.abs(self._intercepts)
            return rule.sure_winners(scores, errors)

        best = self._in_chunks(quickly, count, team)
        unsure = (best == votes.UNSURE).nonzero()[0]
        if len(unsure):
            best[unsure] = self._in_chunks(lambda some: exactly(unsure[some]), len(unsure), team)
        return best

    def squared_norms(self, n_jobs: int | None) -> Floats:
        """Each pair's |w|^2 = sum(beta (f - b)) over its support. For built-in kernels."""
        _, vectors, counts, coefficients, intercepts, normals = self.expansion
        if normals is not None:
            return np.asarray((normals * normals).sum(axis=1))
        pairs = pairs_of(len(counts)).of_class.repeat(counts, axis=0)

        def own_sums(rows: Indices) -> Floats:
            return np.take_along_axis(self._exact_sums(vectors, rows, team).T, pairs[rows], axis=1)

        with Team(n_jobs) as team:
            terms = coefficients.T * self._in_chunks(own_sums, len(pairs), team)
        return np.bincount(pairs.ravel(), terms.ravel(), len(intercepts)).astype(np.float64)

    def _sums(self, team: Team) -> Sums:
        if team.device not in self._prepared:
            self._prepared[team.device] = _sums_for(self.expansion, team.device)
        return self._prepared[team.device]

    def _in_chunks(
        self, function: Callable[[Indices], NDArray[Value]], count: int, team: Team
    ) -> NDArray[Value]:
        """Apply a function to the row numbers below `count`, in bounded memory."""
        sums = self._sums(team)
        width = max(sums.width if sums else 0, len(self._intercepts))
        size = max(FEW_ROWS, min(CHUNK_ROWS, CHUNK_NUMBERS // width) // MAX_LANES * MAX_LANES)
        size *= DEVICE_CHUNKS if team.device else 1
        if count <= size:
            return function(np.arange(count))
        chunks = [np.arange(first, min(first + size, count)) for first in range(0, count, size)]
        if _work(sums, count) > WORTH_STARTING and len(chunks) >= 3 * team.size:
            return np.concatenate(team.map(function, chunks))
        return np.concatenate([function(rows) for rows in chunks])

    def _exact_sums(self, X: Any, rows: Indices, team: Team) -> Floats:
        if (sums := self._sums(team)) is None:
            return np.zeros((len(self._intercepts), len(rows)))
        return sums.exact(X, rows, team)

    def _exact_scores(self, X: Any, rows: Indices, team: Team) -> Floats:
        """[pair, row]."""
        with np.errstate(all="ignore"):
            scores = self._exact_sums(X, rows, team) + self._intercepts
        if not np.isfinite(scores).all():
            raise ValueError("X holds values so large that the decision function overflows.")
        return scores


def _sums_for(expansion: Expansion, device: Device | None) -> Sums:
    kernel, _, counts, _, _, normals = expansion
    if not counts.any():
        return None
    if isinstance(kernel, SuppliedKernel):
        return SuppliedSums(kernel, expansion)
    if normals is not None:
        return Hyperplanes(normals)
    return DeviceSums(kernel, expansion, device) if device else FormulaSums(kernel, expansion)


def _work(sums: Sums, rows: int) -> float:
    return rows * sums.cost if sums else 0.0
