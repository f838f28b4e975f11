"""What `explain` returns for one problem."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import TUBE
from widemargin.explanation.printing import layout
from widemargin.explanation.printing.page import Page, Printable
from widemargin.runtime.arrays import Floats, Indices

MOST_MATRIX_ROWS = 10_000  # 800 MB


class Explanation(Printable):
    """One SVM problem, recomputed from its data. Print it, or read its attributes.

    Attributes
    ----------
    table : DataFrame
        A row for each training row: ``alpha``, ``y_alpha``, ``score``, ``signed_score``, ``slack``,
        ``distance`` and ``role``.
    alpha, slack : Series
        Those columns of it.
    classes : tuple
        The classes for which y is -1 and +1. ``...`` stands for all the others.
    w : ndarray of shape (n_features,), or None unless the kernel is linear or a ``FeatureMap``
    b : float
    implied_b : Series
        The b that would put each free support vector exactly on its margin.
    margin_width : float
        ``2 / |w|``, in feature space. For regression, ``2 * epsilon``; for one class, the distance
        from the origin to the frontier.
    primal, dual, duality_gap : float
    kkt : DataFrame
        Each condition's ``violation``, ``tolerance`` and worst ``row``, and whether it ``holds``.
    optimal : bool
        Whether they all hold.
    rounded : bool
        Whether an answer of your own fails only by being the optimum rounded.
    kernel_matrix : DataFrame
    dual_terms : DataFrame
        ``y_alpha_i y_alpha_j K_ij`` for the support vectors. The dual takes away half of their sum.
    """

    def __init__(self, check: Check, source: str) -> None:
        """`source` says whose answer it is."""
        self._check, self._source = check, source
        self.classes, self.w, self.b = check.problem.classes, check.answer.w, check.answer.b

    @cached_property
    def _names(self) -> pd.Index:
        data, _, rows, *_ = self._check.problem
        return data.names if len(rows) == len(data.names) else data.names[rows]

    @cached_property
    def table(self) -> pd.DataFrame:
        check = self._check
        distances = np.abs(check.signed_scores)
        columns = {
            "alpha": check.alpha,
            "y_alpha": check.answer.y_alpha,
            "score": check.scores,
            "signed_score": check.signed_scores,
            "slack": check.slacks,
            "distance": distances if check.task is TUBE else check.distances(distances),
            "role": np.array(check.task.roles, object)[check.roles],
        }
        return pd.DataFrame(columns, self._names)

    @property
    def alpha(self) -> "pd.Series[float]":
        return self.table["alpha"]

    @property
    def slack(self) -> "pd.Series[float]":
        return self.table["slack"]

    @property
    def implied_b(self) -> "pd.Series[float]":
        check = self._check
        implied = self.b + check.sides * check.shortfalls
        return pd.Series(implied[check.pinned], self._names[check.pinned], name="b")

    @property
    def margin_width(self) -> float:
        return self._check.margin_width

    @property
    def primal(self) -> float:
        return self._check.primal().value

    @property
    def dual(self) -> float:
        return self._check.dual().value

    @property
    def duality_gap(self) -> float:
        return self.primal - self.dual

    @cached_property
    def kkt(self) -> pd.DataFrame:
        conditions = self._check.conditions
        statements, violations, tolerances, places = zip(*conditions, strict=True)
        rows = [None if place is None else self._names[place] for place in places]
        index = pd.Index(statements, name="condition")
        columns = {
            "violation": violations,
            "tolerance": tolerances,
            "row": pd.Series(rows, index, object),
            "holds": [condition.holds for condition in conditions],
        }
        return pd.DataFrame(columns, index)

    @property
    def optimal(self) -> bool:
        return self._check.holds

    @property
    def rounded(self) -> bool:
        return self._check.is_rounded

    @property
    def kernel_matrix(self) -> pd.DataFrame:
        return self._kernel_among(np.arange(len(self._names)))

    @property
    def dual_terms(self) -> pd.DataFrame:
        support = self._check.support
        y_alpha = self._check.answer.y_alpha[support]
        return self._kernel_among(support) * np.outer(y_alpha, y_alpha) + 0.0

    def contributions(self, point: Any) -> pd.DataFrame:
        """Each support vector's part in one new point's score, the largest first, and then b's.

        The ``contribution`` column sums to the score. The point is in the form of a row of X.
        """
        check, (data, _, rows, *_) = self._check, self._check.problem
        query, support = data.query(point), check.support
        y_alpha, values = check.answer.y_alpha[support], np.empty(0)
        if len(support):
            values = data.gram.between(query, np.zeros(1, np.intp), rows[support])[0]
        columns = {"y_alpha": y_alpha, "kernel": values, "contribution": y_alpha * values + 0.0}
        table = pd.DataFrame(columns, self._names[support].to_flat_index())
        others = {"b": self.b}
        if self.w is not None:
            whole = float((query @ self.w)[0])
            rest = whole - table["contribution"].sum()
            others = {"the rest of w": rest} | others if abs(rest) > check.rounding else others
        ranked = table.sort_values("contribution", key=np.abs, ascending=False, kind="stable")
        last = pd.DataFrame({"contribution": others})
        return pd.concat([ranked, last]).rename_axis("row")

    def _kernel_among(self, places: Indices) -> pd.DataFrame:
        if len(places) > MOST_MATRIX_ROWS:
            raise ValueError(
                f"That matrix would have {len(places):,} rows, and the limit is "
                f"{MOST_MATRIX_ROWS:,}. Call widemargin.kernel_matrix on the rows that you need."
            )
        data, _, rows, *_ = self._check.problem
        values: Floats = np.empty((0, 0))
        if len(places):
            values = data.gram.between(data.gram.data, rows[places], rows[places])
        return pd.DataFrame(values + 0.0, self._names[places], self._names[places])

    def _page(self) -> Page:
        return layout.page_for(self, self._check, self._source)


class PlaneExplanation(Explanation):
    """The same, for a w and b that were supplied.

    Attributes
    ----------
    rescaling : float
        What to multiply w and b by, so that the nearest row has ``|f| = 1``. That moves no
        boundary and changes no distance. It is infinite if a row lies on the boundary.
    """

    def __init__(self, check: Check, source: str, again: Callable[..., Check]) -> None:
        """`again` checks another w and b."""
        super().__init__(check, source)
        self._again = again
        nearest = float(np.abs(check.scores[check.used]).min())
        self.rescaling = 1 / nearest if nearest > check.rounding else np.inf

    def rescaled(self) -> "PlaneExplanation":
        """The report for w and b times ``rescaling``."""
        if self.w is None or self.rescaling == np.inf:
            raise ValueError("A row lies on the boundary, so no rescaling puts it at 1.")
        check = self._again(self.rescaling * self.w, self.rescaling * self.b)
        return PlaneExplanation(check, f"{self._source}, rescaled", self._again)

    def _page(self) -> Page:
        opening, *rest = super()._page()
        return [opening, layout.rescaling(self, self._check, self.rescaling), *rest]
