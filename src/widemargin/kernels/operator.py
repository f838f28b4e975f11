"""The seam between solvers and data. A solver sees the kernel matrix only through an Operator."""

from typing import Any, NamedTuple, Protocol

from widemargin.runtime.arrays import Array, Floats, Indices, Reals
from widemargin.runtime.device import Device


class Rows(Protocol):
    """Rows of the kernel matrix, made ready for many products."""

    @property
    def cached(self) -> bool:
        """Whether kernel values are kept, so that a column costs little after its first use."""


class Operator(Protocol):
    """The kernel matrix K of a fixed set of points, which are named by ids, in one precision."""

    @property
    def cost(self) -> float:
        """The work of computing one entry, in float32 multiply-adds."""

    @property
    def baseline(self) -> float:
        """What has been taken from every entry. It is zero unless all betas sum to zero."""

    @property
    def device(self) -> Device | None:
        """Where its points are, if it is a `DeviceOperator`."""

    def block(self, ids: Indices, among: Any = None) -> Reals:
        """K[ids, ids], its rows padded with finite values to a whole number of vectors.

        `among` may be rows that include the ids, and may already know some of the values.
        """

    def rows(self, ids: Indices, reuse: bool) -> Rows:
        """Prepare rows for one product or, with `reuse`, for many."""

    def product(
        self, rows: Any, ids: Indices, weights: Floats, sums: Floats, errors: Floats
    ) -> None:
        """sums += weights @ K[ids, rows], for a matrix of weights with a column for each id.

        `errors` grows by a sound bound on the rounding in float32. In float64 it grows by what
        that precision can resolve: a small multiple of eps |weights| @ |K|.
        """


class DeviceOperator(Operator, Protocol):
    """Its `rows` also take ids that are on the device."""

    def sums(self, rows: Any, ids: Indices, weights: Floats) -> Array:
        """What `product` adds to its sums, above what it adds to its errors, on the device."""


class Operators(NamedTuple):
    """One matrix in two precisions."""

    exact: Operator  # float64
    rough: Operator  # float32 where that can be trusted to steer a search; else `exact` itself
