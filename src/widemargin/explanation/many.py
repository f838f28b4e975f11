"""What `explain` returns for more than two classes."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import MISCLASSIFIED
from widemargin.explanation.fits.fit import Fit
from widemargin.explanation.printing.page import Page, Printable, Section, formatted
from widemargin.explanation.report import Explanation

PRINTED, CHECKED_TO_PRINT = 15, 5000  # parts


class Explanations(Printable, Mapping[Any, Explanation]):
    """An ``Explanation`` for each pair of classes, as ``report["cat", "dog"]``.

    ``LinearSVC`` sets each class against the rest, so its parts are ``report["cat"]``. A part in
    which one side has no weight is left out.

    Attributes
    ----------
    summary : DataFrame
        A row for each part.
    table : DataFrame
        The parts' tables, one under another.
    primal, dual, duality_gap : float
        Summed over the parts.
    optimal : bool
    """

    def __init__(self, fit: Fit, source: str) -> None:
        self._fit, self._source, self._are_pairs = fit, source, fit.parts.shape[1] == 2

    def __len__(self) -> int:
        return len(self._fit.present)

    def __iter__(self) -> Iterator[Any]:
        return map(self._fit.key_of, self._fit.present)

    def __getitem__(self, key: Any) -> Explanation:
        return Explanation(self._fit.check(self._fit.part_of(key)), self._source)

    def _checks(self) -> Iterator[Check]:
        return map(self._fit.check, self._fit.present)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._summary(len(self))

    @cached_property
    def table(self) -> pd.DataFrame:
        tables = (Explanation(check, self._source).table for check in self._checks())
        return pd.DataFrame(pd.concat(tables, keys=list(self), names=self._levels))

    @property
    def primal(self) -> float:
        return float(self.summary["primal"].sum())

    @property
    def dual(self) -> float:
        return float(self.summary["dual"].sum())

    @property
    def duality_gap(self) -> float:
        return self.primal - self.dual

    @property
    def optimal(self) -> bool:
        return bool(self.summary["optimal"].all())

    @cached_property
    def way_to_one(self) -> str:
        """The line of the printed report that says how to see one part."""
        example = repr(next(iter(self))).removeprefix("(").removesuffix(")")
        return f"For one, print report[{example}]."

    @property
    def _levels(self) -> list[str]:
        return ["y = +1", "y = -1"] if self._are_pairs else ["y = +1"]

    def _summary(self, count: int) -> pd.DataFrame:
        lines = [
            {
                "rows": len(check.alpha),
                "free": np.count_nonzero(check.free),
                "bounded": np.count_nonzero(check.bounded),
                "misclassified": np.count_nonzero(check.roles == MISCLASSIFIED),
                "margin_width": check.margin_width,
                "primal": check.primal().value,
                "dual": check.dual().value,
                "optimal": check.holds,
            }
            for check in islice(self._checks(), count)
        ]
        return pd.DataFrame(lines, pd.Index(list(islice(self, count))).set_names(self._levels))

    def _page(self) -> Page:
        summary = self.summary if len(self) <= CHECKED_TO_PRINT else self._summary(CHECKED_TO_PRINT)
        parts = "pairs" if self._are_pairs else "classes against the rest"
        among = f"the first {len(summary):,} of " * (len(summary) < len(self))
        failed = np.count_nonzero(~summary["optimal"])
        verdict = f"Not optimal in {failed:,} of" if failed else "Every KKT condition holds in"
        lines = [
            f"{verdict} {among or 'the '}{len(self):,} {parts}.",
            self.way_to_one,
        ]
        lines += [self._fit.advice] * bool(failed)
        heading = "The parts"
        if len(summary) > PRINTED:
            heading = f"The {PRINTED} parts that fail or misclassify most; .summary has them all"
            ranked = summary.sort_values(["optimal", "misclassified"], ascending=[True, False])
            summary = ranked.head(PRINTED)
        title = f"{self._source}: {len(self._fit.classes):,} classes"
        return [Section(title, lines, verdict=not failed), Section(heading, [], formatted(summary))]
