"""Checking the values that a caller asks a search to try."""

import math
from numbers import Real
from typing import Any, NamedTuple

from sklearn.utils._param_validation import Interval, StrOptions

from widemargin.estimators.common import POSITIVE
from widemargin.kernels.definitions import KINDS

MAX_POINTS = 100_000
KERNELS, GAMMA_RULES = StrOptions(set(KINDS)), StrOptions({"scale", "auto"})
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")


class Grids(NamedTuple):
    """Lists without repeats, of floats and strings. None asks for an adaptive search."""

    kernels: list[str]
    Cs: list[float] | None
    gammas: list[float | str] | None
    epsilons: list[float] | None


def grids_of(search: Any) -> Grids:
    grids = Grids(
        _values(
            "kernel", [search.kernel] if isinstance(search.kernel, str) else search.kernel, KERNELS
        ),
        _values("Cs", search.Cs, POSITIVE),
        _values("gammas", search.gammas, NOT_NEGATIVE, GAMMA_RULES),
        _values("epsilons", getattr(search, "epsilons", None), NOT_NEGATIVE),
    )
    if (count := math.prod(len(grid) for grid in grids if grid)) > MAX_POINTS:
        raise ValueError(f"The grid has {count:,} points, and the limit is {MAX_POINTS:,}.")
    return grids


def _values(name: str, given: Any, *allowed: Any) -> Any:
    if given is None:
        return None
    if len(given) == 0:
        raise ValueError(f"{name} is empty.")
    for value in given:
        if not any(constraint.is_satisfied_by(value) for constraint in allowed):
            wanted = " or ".join(map(str, allowed))
            raise ValueError(f"Each entry of {name} must be {wanted}; got {value!r}.")
    return list(dict.fromkeys(str(v) if isinstance(v, str) else float(v) for v in given))
