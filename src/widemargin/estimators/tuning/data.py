"""The rows that a search is given."""

from typing import Any, NamedTuple

from sklearn.utils import _safe_indexing

from widemargin.runtime.arrays import Floats, Indices, Labels


class Data(NamedTuple):
    X: Any  # a `Matrix`, unless a preprocessor is to read it
    y: Any
    labels: Labels  # all zero in regression
    targets: Floats | None
    weights: Floats
    is_weighted: bool

    def take(self, rows: Indices) -> Any:
        return _safe_indexing(self.X, rows)
