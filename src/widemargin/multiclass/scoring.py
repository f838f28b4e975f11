"""Prediction: the score of every pair of classes, for new rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from widemargin.kernels.dense import FUNCTION_COST, DenseOperator
from widemargin.kernels.packing import Packer, Panels
from widemargin.kernels.points import Points, centre_for, find_copies
from widemargin.kernels.rounding import COMFORTABLE
from widemargin.multiclass import votes
from widemargin.multiclass.expansion import Expansion
from widemargin.multiclass.pairs import pairs_of
from widemargin.runtime.arrays import DOUBLE, SINGLE, Floats, Indices, Precision, Reals, read_only
from widemargin.runtime.compiler import compiled
from widemargin.runtime.loops import dot
from widemargin.runtime.simd import MAX_LANES, new_lines
from widemargin.runtime.threads import WORTH_SHARING, WORTH_STARTING, Team

Value = TypeVar("Value", np.float64, np.intp)

FEW_ROWS = 10  # too few to fill a vector: the support vectors take the lanes instead
CHUNK_ROWS = 4096
CHUNK_NUMBERS = 1 << 19  # a chunk's scores or features, to bound memory
UNDERFLOW = 1e-18  # more than float32 can lose of a score by underflow


class _Groups(NamedTuple):
    """Runs of support vectors that serve the same pairs."""

    starts: Indices
    pairs: Indices  # [group, coefficient]


class _Support(NamedTuple):
    """The distinct support vectors."""

    points: Points
    coefficients: Floats
    groups: _Groups


class Scorer:
    """Scores rows with an `Expansion`. What it prepares on first use is not pickled."""

    def __init__(self, expansion: Expansion) -> None:
        self.expansion = expansion
        self._class_count = len(expansion.counts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.expansion,)

    def pair_scores(self, X: Floats, team: Team) -> Floats:
        """[row, pair], in float64."""
        return self._in_chunks(lambda rows: self._exact_scores(X, rows, team).T, len(X), team)

    def class_scores(self, X: Floats, team: Team) -> Floats:
        """[row, class], in float64."""

        def score(rows: Indices) -> Floats:
            return votes.one_against_rest(self._exact_scores(X, rows, team), self._class_count).T

        return self._in_chunks(score, len(X), team)

    def winners(self, X: Floats, team: Team) -> Indices:
        """The classes that the float64 scores elect. Float32 finds them wherever it is sure."""

        def exactly(rows: Indices) -> Indices:
            return votes.winners(self._exact_scores(X, rows, team), self._class_count)

        def quickly(rows: Indices) -> Indices:
            scores, errors = self._products(X, rows, self._single, team)
            return votes.sure_winners(scores, errors + UNDERFLOW, self._class_count)

        if len(X) <= FEW_ROWS or self._work(len(X)) < 4 * WORTH_SHARING or not self._suits_single:
            return self._in_chunks(exactly, len(X), team)
        best = self._in_chunks(quickly, len(X), team)
        unsure = (best == votes.UNSURE).nonzero()[0]
        if len(unsure):
            best[unsure] = self._in_chunks(lambda some: exactly(unsure[some]), len(unsure), team)
        return best

    def dual_objectives(self, n_jobs: int | None) -> Floats:
        """Each pair's sum(alpha) - |w|^2 / 2, with |w|^2 = sum(beta (f - b)) over its support."""
        _, vectors, counts, coefficients, intercepts, normals = self.expansion
        pairs = pairs_of(len(counts)).of_class.repeat(counts, axis=0)

        def by_pair(terms: Floats) -> Floats:
            return np.bincount(pairs.ravel(), terms.ravel(), len(intercepts)).astype(np.float64)

        def own_scores(rows: Indices) -> Floats:
            scores = self._exact_scores(vectors, rows, team) - intercepts[:, None]
            return np.take_along_axis(scores.T, pairs[rows], axis=1)

        if normals is not None:
            squared_norms = (normals * normals).sum(axis=1)
        else:
            with Team(n_jobs) as team:
                squared_norms = by_pair(
                    coefficients.T * self._in_chunks(own_scores, len(vectors), team)
                )
        duals: Floats = by_pair(np.abs(coefficients.T)) - squared_norms / 2
        return duals

    def _work(self, rows: int) -> float:
        _, vectors, _, _, _, normals = self.expansion
        if normals is not None:
            return 0.0  # BLAS brings its own threads
        return rows * len(vectors) * float(vectors.shape[1] + FUNCTION_COST)

    def _in_chunks(
        self, function: Callable[[Indices], NDArray[Value]], count: int, team: Team
    ) -> NDArray[Value]:
        """Apply a function to the row numbers below `count`, in bounded memory."""
        width = max(self.expansion.support_vectors.shape[1], len(self.expansion.intercepts))
        size = max(FEW_ROWS, min(CHUNK_ROWS, CHUNK_NUMBERS // width) // MAX_LANES * MAX_LANES)
        if count <= size:
            return function(np.arange(count))
        chunks = [np.arange(first, min(first + size, count)) for first in range(0, count, size)]
        if self._work(count) > WORTH_STARTING and len(chunks) >= 3 * team.size:
            return np.concatenate(team.map(function, chunks))
        return np.concatenate([function(rows) for rows in chunks])

    def _exact_scores(self, X: Floats, rows: Indices, team: Team) -> Floats:
        """[pair, row]."""
        _, support_vectors, _, _, intercepts, normals = self.expansion
        with np.errstate(all="ignore"):
            if normals is not None:
                scores = normals @ X[rows].T + intercepts[:, None]
            elif len(support_vectors) == 0:
                scores = intercepts[:, None].repeat(len(rows), axis=1)
            elif len(rows) <= FEW_ROWS:
                scores = self._few_scores(X, rows, team)
            else:
                scores = self._products(X, rows, self._double, team)[0]
        if not np.isfinite(scores).all():
            raise ValueError("X holds values so large that the decision function overflows.")
        return scores

    def _products(self, X: Floats, rows: Indices, columns: Packer, team: Team) -> Floats:
        """The scores and their errors, as [2, pair, row]."""
        panels = self._packer(X, rows, columns.precision).panels(np.arange(len(rows)), team)
        operator = DenseOperator(columns, team)
        totals = np.zeros((2, len(self.expansion.intercepts), len(rows)))
        totals[0] = self.expansion.intercepts[:, None]
        _, coefficients, groups = self._support
        for pairs, first, end in zip(groups.pairs, groups.starts, groups.starts[1:], strict=False):
            if first < end:
                weights, theirs = coefficients[:, first:end].copy(), totals.take(pairs, axis=1)
                operator.product(panels, np.arange(first, end), weights, theirs[0], theirs[1])
                totals[:, pairs] = theirs
        return totals

    def _few_scores(self, X: Floats, rows: Indices, team: Team) -> Floats:
        operator, ids = DenseOperator(self._packer(X, rows, DOUBLE), team), np.arange(len(rows))
        lines = new_lines(len(rows), len(self._support_panels.reach), DOUBLE)
        operator.fill(self._support_panels, ids, ids, lines)
        scores = self.expansion.intercepts[:, None].repeat(len(rows), axis=1)
        _, coefficients, groups = self._support
        _add_weighted_lines(lines, coefficients, groups.starts, groups.pairs, scores)
        return scores

    def _packer(self, X: Floats, rows: Indices, precision: Precision) -> Packer:
        support = self._support.points
        return Packer(self.expansion.kernel, Points(X, rows, support.centre), precision, support)

    @cached_property
    def _support(self) -> _Support:
        kernel, vectors, counts, coefficients, _, _ = self.expansion
        labels = np.arange(len(counts)).repeat(counts)
        index, copies = find_copies(vectors, np.arange(len(vectors)), labels)
        if len(index) < len(vectors):
            coefficients = np.array([np.bincount(copies, row) for row in coefficients])
        groups = _Groups(
            labels[index].searchsorted(np.arange(len(counts) + 1)), pairs_of(len(counts)).of_class
        )
        if len(counts) == 2:  # both classes serve the one pair, so they take one pass
            groups = _Groups(np.array([0, len(index)]), groups.pairs[:1])
        points = Points(vectors, index, centre_for(kernel, vectors, index))
        return _Support(points, read_only(coefficients), groups)

    @cached_property
    def _double(self) -> Packer:
        return Packer(self.expansion.kernel, self._support.points, DOUBLE)

    @cached_property
    def _single(self) -> Packer:
        return Packer(self.expansion.kernel, self._support.points, SINGLE)

    @cached_property
    def _suits_single(self) -> bool:
        moderate = np.abs(self.expansion.coefficients).max() < COMFORTABLE[1]
        return bool(moderate and self._single.rounding.is_bounded)

    @cached_property
    def _support_panels(self) -> Panels:
        with Team(1) as alone:
            return self._double.panels(np.arange(len(self._support.points.index)), alone)


@compiled
def _add_weighted_lines(
    lines: Reals, coefficients: Floats, starts: Indices, pairs: Indices, scores: Floats
) -> None:
    for row in range(len(lines)):
        for group in range(len(pairs)):
            first, end = starts[group], starts[group + 1]
            for r in range(len(coefficients)):
                scores[pairs[group, r], row] += dot(coefficients[r, first:end], lines[row, first:])
