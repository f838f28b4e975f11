"""The rows that a search is given."""

from typing import Any, NamedTuple

from widemargin.runtime.arrays import Floats, Indices, Labels
from widemargin.search.scales import spread_of


class Data(NamedTuple):
    X: Any  # a `Matrix`, unless a preprocessor is to read it
    given: Any  # the same or, if X came as a frame, that frame, for its columns' names
    y: Any
    labels: Labels  # all zero in regression
    targets: Floats | None
    weights: Floats
    is_weighted: bool

    def spread(self, rows: Indices) -> float:
        """The standard deviation of these rows' targets. Without targets it is zero."""
        return 0.0 if self.targets is None else spread_of(self.targets[rows], self.weights[rows])
