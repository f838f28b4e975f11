"""One fit: from rows to a model, with a certificate for the model as it is published."""

import math
from typing import Any

import numpy as np

from widemargin.formulations import Members, classification
from widemargin.kernels.definitions import Kernel
from widemargin.kernels.operator import Operators
from widemargin.kernels.supplied import SuppliedKernel
from widemargin.prediction.pairs import pairs_of, sign_for
from widemargin.prediction.scoring import Scorer
from widemargin.runtime.arrays import RESOLUTION, Floats, Indices
from widemargin.solvers.control import Control
from widemargin.solvers.subsets.margin import SLACK
from widemargin.training.fit import Model, distinct_rows, scorer_for, solve_pairs
from widemargin.training.problems import Solution
from widemargin.training.rows import DistinctRows, Examples
from widemargin.zero_one.audit import audit, margins_of
from widemargin.zero_one.certificate import ZeroOneCertificate
from widemargin.zero_one.proof import is_semidefinite, telling_rows
from widemargin.zero_one.search import Search, limited
from widemargin.zero_one.stages import improve


def train_zero_one(
    kernel: Kernel | SuppliedKernel, X: Any, examples: Examples, control: Control, effort: float
) -> Model:
    rows = distinct_rows(kernel, X, examples, control)
    pairs = _Pairs(kernel, X, rows, control, effort)
    scorer, support = pairs.published(X)
    margins = margins_of(scorer, X, examples.labels, control.team)
    if pairs.lengthen(margins, scorer.expansion.intercepts):
        scorer, support = pairs.published(X)
        margins = margins_of(scorer, X, examples.labels, control.team)
    evidence = audit(scorer, support, margins, examples, pairs.bounds, pairs.floors)
    certificate = ZeroOneCertificate(evidence)
    control.report(
        f"objective {certificate.primal:.6g}, {len(certificate.given_up):,} rows given up, "
        + ("proved optimal" if certificate.converged else f"lower bound {certificate.dual:.6g}")
    )
    return Model(scorer, support, pairs.steps, certificate, np.empty(0, np.intp))


class _Pairs:
    """Every pair's model: first that of the hinge loss, then the best that its search finds."""

    def __init__(
        self,
        kernel: Kernel | SuppliedKernel,
        X: Any,
        rows: DistinctRows,
        control: Control,
        effort: float,
    ) -> None:
        self._kernel, self._rows, self._control, self._effort = kernel, rows, control, effort
        # The rest of the time is for the search, and for scoring what it starts from and finds.
        with limited(control, max_time=control.max_time / 3) as hasty:
            hinge = Solution(rows, classification, None, hasty)
            operators, self._centre = solve_pairs(kernel, X, rows, hinge, hasty)
        self._layout, self.steps, self._name = pairs_of(len(hinge.sizes)), hinge.steps, hinge.name
        self._labels = np.arange(len(hinge.sizes)).repeat(hinge.sizes)
        self._coefficients, self._intercepts = hinge.coefficients, hinge.measures.intercept
        self._kept = np.zeros(self._coefficients.shape, np.bool_)
        self.bounds, self.floors = np.zeros((2, len(self.steps)))
        self._present = np.flatnonzero(hinge.sizes[self._layout.classes].all(axis=1)).tolist()
        control.team.map(lambda pair: self._search(pair, operators), self._present)

    def published(self, X: Any) -> tuple[Scorer, Indices]:
        """The model, and its support vectors' positions in X. A row stands for its copies."""
        supporting, class_count = self._coefficients.any(axis=0), len(self._rows.starts) - 1
        support = self._rows.index[supporting]
        counts = np.bincount(self._labels[supporting], minlength=class_count)
        # Pairs favour their first class, but with two classes the second is the positive one.
        sign = sign_for(class_count)
        model = sign * self._coefficients.compress(supporting, axis=1), sign * self._intercepts
        return scorer_for(self._kernel, X, support, counts, *model, self._centre), support

    def lengthen(self, margins: Floats, intercepts: Floats) -> bool:
        """Scale up any pair whose kept rows could round to inside its margin, as published.

        That takes data far from the origin. Returns whether there was one.
        """
        pair_of, rounding = self._layout.of_class[self._labels].T, np.zeros(len(intercepts))
        np.maximum.at(rounding, pair_of[self._kept], 1 - margins[self._rows.index].T[self._kept])
        rounding += RESOLUTION * np.abs(intercepts)
        scales = np.where(rounding > SLACK / 4, 1 + 2 * rounding, 1.0)
        self._coefficients *= scales[pair_of]
        self._intercepts *= scales
        self.floors = np.maximum(self.floors, 3 * rounding)
        return bool((scales > 1).any())

    def _search(self, pair: int, operators: Operators) -> None:
        starts, classes = self._rows.starts, self._layout.classes[pair]
        sizes = starts[classes + 1] - starts[classes]
        ids = np.concatenate([np.arange(starts[label], starts[label + 1]) for label in classes])
        y, places = np.repeat([1.0, -1.0], sizes), (self._layout.slots[pair].repeat(sizes), ids)
        members = Members(ids, y, self._rows.penalties[ids], np.array([0, len(ids)]))
        search = Search(members, operators, self._control, self._name(pair), int(self.steps[pair]))
        if not self._has_bounds(search):
            search.bound = -math.inf
        hinge = self._coefficients[places], self._intercepts[pair]
        with np.errstate(over="ignore", invalid="ignore"):  # a candidate that overflows loses
            improve(search, *hinge, self._effort, len(self._present))
        best = search.best
        self._coefficients[places], self._intercepts[pair] = best.beta, best.intercept
        self._kept[places], self.floors[pair] = ~best.given_up, best.floor
        self.bounds[pair], self.steps[pair] = search.bound, search.steps

    def _has_bounds(self, search: Search) -> bool:
        """Whether the kernel is positive semidefinite. A supplied one is tested on one block."""
        if isinstance(self._kernel, Kernel):
            return self._kernel.is_semidefinite
        return is_semidefinite(search.operators.exact.block(search.ids[telling_rows(search)]))
