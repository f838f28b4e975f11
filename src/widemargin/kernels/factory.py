"""The operators for a training set."""

import math

import numpy as np

from widemargin.kernels.cache import CachingOperator
from widemargin.kernels.definitions import Kernel
from widemargin.kernels.dense import DenseOperator
from widemargin.kernels.operator import Operator, Operators
from widemargin.kernels.packing import Packer
from widemargin.kernels.points import Points
from widemargin.kernels.rounding import COMFORTABLE
from widemargin.runtime.arrays import DOUBLE, SINGLE, Floats, Indices
from widemargin.runtime.threads import Team

LARGEST_SCORE = 1e290


def training_operators(
    kernel: Kernel,
    points: Points,
    starts: Indices,
    bounds: Floats,
    searching: bool,
    cache_bytes: float,
    team: Team,
) -> Operators:
    """Operators for points in classes that begin at `starts`, and weights within `bounds`.

    Only `searching` has any use for float32.
    """
    _check_range(kernel, float(points.squared_norms.max()), float(bounds.max()) * len(bounds))

    def caching(packer: Packer, budget: float) -> Operator:
        return CachingOperator(DenseOperator(packer, team), budget, starts)

    double = Packer(kernel, points, DOUBLE)
    if searching and bounds.max() < COMFORTABLE[1]:
        single = Packer(kernel, points, SINGLE)
        if single.rounding.is_bounded:
            # With several pairs, float32's caches are still in use when one pair needs float64.
            share = 1.0 if len(starts) == 3 else 0.25
            return Operators(caching(double, share * cache_bytes), caching(single, cache_bytes))
    exact = caching(double, cache_bytes)
    return Operators(exact, exact)


def _check_range(kernel: Kernel, squared_norm: float, total_weight: float) -> None:
    with np.errstate(all="ignore"):
        ceiling = float(kernel.ceiling(np.array([squared_norm]))[0])
    if not (math.isfinite(4 * kernel.scale * squared_norm) and ceiling < LARGEST_SCORE):
        raise ValueError(
            "Kernel values are not finite in float64: X has large values, or gamma or degree is "
            "too large. Scale the features."
        )
    if not total_weight * max(ceiling, 1.0) < LARGEST_SCORE:
        raise ValueError("C times the weights and kernel values is too large for float64.")
