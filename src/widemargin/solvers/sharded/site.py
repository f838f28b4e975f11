"""What a GPU or a cluster must supply: a place for each shard, and the kernel's values there.

An id names a point within its own shard, so ids come as a list with an array for each shard.
"""

from collections.abc import Callable
from typing import Any, Protocol

from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Floats, Indices


class Spread(Protocol):
    """A value for each shard, kept where the shard is. No value is ever changed in place."""

    def map(self, function: Callable[..., Any], *others: Any, **constants: Any) -> "Spread":
        """Call it on each shard's value and that shard's entry in `others`, spreads or lists."""

    def everywhere(self, value: Any) -> "Spread":
        """One value for every shard, too large to send to each."""

    def gather(self) -> list[Any]:
        """The values, here and in NumPy."""


class Site(Protocol):
    @property
    def capacity(self) -> int:
        """The most variables in an active set."""

    @property
    def has_rough(self) -> bool:
        """Whether float32 is worth trying."""

    def cost(self, exact: bool) -> float:
        """As `Operator.cost`, in work that would take as long on an active set."""

    def admit(self, support: int) -> None:
        """Refuse a model of so many support vectors, if there is no room for it."""

    def operators(self, ids: list[Indices]) -> tuple[Operators, Indices]:
        """For an active set of these points, and what the operators call them."""

    def columns(self, ids: list[Indices], weights: Floats) -> Any:
        """Make these points ready for products."""

    def product(self, rows: Spread, counts: list[int], columns: Any, exact: bool) -> Spread:
        """weights @ K[columns, rows] and its errors, for spread ids of which there are `counts`."""
