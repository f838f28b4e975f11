"""The outcomes of a search: choosing among them, and laying them out as a table."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from widemargin.runtime.arrays import Floats
from widemargin.search.space import Point

DIGITS = 12  # of a mean score; the rest depend on the order of summing, and must not break a tie


class Outcome(NamedTuple):
    """Of one point on one fold. A fold that could not be used has NaN throughout."""

    test_score: float = math.nan
    train_score: float = math.nan
    n_support: float = math.nan
    fit_time: float = math.nan
    score_time: float = math.nan
    converged: bool = True


class Results:
    """The points that are finished on every fold."""

    def __init__(self) -> None:
        self._outcomes: dict[Point, Floats] = {}  # [field, fold]
        self.means: dict[Point, float] = {}  # of the test scores, with -inf for none

    def add(self, point: Point, outcomes: Sequence[Outcome]) -> None:
        self._outcomes[point] = np.array(outcomes, np.float64).reshape(-1, len(Outcome._fields)).T
        mean = _mean(self._outcomes[point][0])
        self.means[point] = -math.inf if math.isnan(mean) else float(f"{mean:.{DIGITS}g}")

    def keep(self, points: Sequence[Point]) -> None:
        self.means = {point: self.means[point] for point in points}

    def best(self, kernel: str | None = None, slack: float = 0.0) -> Point:
        """The simplest point, of one kernel or any, that scores within `slack` of the highest."""
        means = {p: mean for p, mean in self.means.items() if kernel in (None, p.kernel)}
        enough = max(means.values()) - slack
        return min((p for p in means if means[p] >= enough), key=lambda point: point.complexity)

    def closest_fit(self) -> Point:
        """The point with the best training scores. A larger gamma leaves room for more rows."""
        scores = {p: np.nan_to_num(_mean(self._outcomes[p][1]), nan=-np.inf) for p in self.means}
        return max(scores, key=lambda p: (float(f"{scores[p]:.{DIGITS}g}"), p.complexity[::-1]))

    def standard_error(self, point: Point) -> float:
        scores = self._outcomes[point][0]
        scores = scores[np.isfinite(scores)]
        return float(scores.std() / math.sqrt(len(scores) - 1)) if len(scores) > 1 else 0.0

    def table(self, points: Sequence[Point], params: list[dict[str, Any]]) -> dict[str, Any]:
        """As scikit-learn's searches lay it out."""
        table: dict[str, Any] = {}
        for name in dict.fromkeys(name for each in params for name in each):
            values, absent = (
                [each.get(name, 0.0) for each in params],
                [name not in each for each in params],
            )
            is_numeric = all(isinstance(value, float) for value in values)
            table[f"param_{name}"] = np.ma.array(
                values, float if is_numeric else object, mask=absent
            )
        table["params"] = params
        *columns, converged = np.stack([self._outcomes[point] for point in points], axis=1)
        for name, values in zip(Outcome._fields, columns, strict=False):
            if not name.endswith("time"):
                table |= {f"split{k}_{name}": column for k, column in enumerate(values.T)}
            table[f"mean_{name}"] = mean = _mean(values)
            with np.errstate(invalid="ignore"):
                table[f"std_{name}"] = np.sqrt(_mean((values - mean[:, None]) ** 2))
        ranks = rankdata([-self.means[point] for point in points], method="min")
        return table | {
            "rank_test_score": ranks.astype(np.int32),
            "converged": converged.all(axis=1),
        }


@np.errstate(invalid="ignore")
def _mean(values: Floats) -> Any:
    """Over the folds that have a value."""
    return np.nansum(values, axis=-1) / (~np.isnan(values)).sum(axis=-1)
