"""The driver's seam: all that it asks of a set of variables, wherever they are kept."""

from typing import Any, NamedTuple, Protocol

from widemargin.solvers.certificate import Measures

CAUTION = 1e6  # float64's errors are estimates and not bounds, so they are multiplied by this


class Survey(NamedTuple):
    spread: float
    unit: float  # the size of the scores
    noise: float  # the largest error bound of a free variable
    violators: int  # the free included
    free: int
    support: int


class State(Protocol):
    """Beta, bounds and gradient. It is a `RowState` here, or a `ShardedState` elsewhere."""

    size: int
    capacity: int  # the most variables that a part can have, and be here
    cached: bool  # whether kernel values are kept, so that a column costs little after one use
    is_exact: bool  # whether products are in float64
    column_cost: float  # the work of one column's product

    def use(self, exact: bool) -> None:
        """Take all further products in float64 or, if that can be trusted, in float32."""

    def begin(self) -> None:
        """Compute the gradient afresh."""

    def survey(self) -> Survey:
        """Take stock, and rank the variables for one choice among them."""

    def part(self, size: int, evenly: bool) -> "State":
        """A copy of the worst violators, or an even sample of them, and then those nearest."""

    def merge(self, part: Any) -> int:
        """Adopt the last part's beta, and update the gradient. Return how many have moved."""

    def keep_if_best(self) -> None:
        """Remember this point if its duality gap is the least so far."""

    def return_to_best(self) -> None: ...

    def certify(self, tidy: bool) -> Measures:
        """Recompute the gradient in float64 wherever rounding could affect the measures."""
