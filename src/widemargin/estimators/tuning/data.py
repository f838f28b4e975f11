"""The rows that a search is given."""

from typing import Any, NamedTuple

from sklearn.utils import _safe_indexing

from widemargin.runtime.arrays import Floats, Indices, Labels
from widemargin.search.scales import spread_of


class Data(NamedTuple):
    X: Any  # a `Matrix`, unless a preprocessor is to read it
    y: Any
    labels: Labels  # all zero in regression
    targets: Floats | None
    weights: Floats
    is_weighted: bool

    def take(self, rows: Indices) -> Any:
        return _safe_indexing(self.X, rows)

    def spread(self, rows: Indices) -> float:
        """The standard deviation of these rows' targets. Without targets it is zero."""
        return 0.0 if self.targets is None else spread_of(self.targets[rows], self.weights[rows])
