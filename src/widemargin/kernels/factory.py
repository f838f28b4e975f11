"""The right points, evaluators and operators for a kernel and its data."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.kernels.cache import CachingOperator
from widemargin.kernels.definitions import RBF, Kernel
from widemargin.kernels.dense.evaluator import DenseEvaluator
from widemargin.kernels.dense.points import Points, centre_for, dense_variance
from widemargin.kernels.device.operator import TiledOperator
from widemargin.kernels.device.points import DevicePoints, device_points
from widemargin.kernels.evaluator import Evaluator
from widemargin.kernels.matrices import Matrix
from widemargin.kernels.operator import Operators
from widemargin.kernels.rounding import COMFORTABLE
from widemargin.kernels.sparse.evaluator import SparseEvaluator
from widemargin.kernels.sparse.points import SparsePoints, frame_for, sparse_variance
from widemargin.kernels.supplied import LARGEST_VALUE, SuppliedEvaluator, SuppliedKernel
from widemargin.runtime.arrays import DOUBLE, SINGLE, Floats, Indices, Precision
from widemargin.runtime.threads import Team

LARGEST_SCORE = 1e290
# For RBF arguments of about this size, K is so near 1 that float32 keeps more digits of K - 1.
FLAT = 1e-8, 0.25


def variance(X: Matrix, weights: Floats) -> float:
    return dense_variance(X, weights) if isinstance(X, np.ndarray) else sparse_variance(X, weights)


def points_for(kernel: Kernel, X: Matrix, index: Indices) -> Points | SparsePoints:
    if isinstance(X, np.ndarray):
        return Points(X, index, centre_for(kernel, X, index))
    return SparsePoints(X, index, frame_for(kernel, X, index))


def evaluator_for(
    kernel: Kernel, points: Points | SparsePoints, precision: Precision
) -> DenseEvaluator | SparseEvaluator:
    if isinstance(points, Points):
        return DenseEvaluator(kernel, points, precision)
    return SparseEvaluator(kernel, points, precision)


def training_operators(
    kernel: Kernel | SuppliedKernel,
    X: Any,
    index: Indices,
    bounds: Floats,
    searching: bool,
    starts: Indices,
    cache_bytes: float,
    team: Team,
) -> tuple[Operators, bool, Any]:
    """On the team's device if it has one. The arguments are those of the two functions below.

    Also returns whether a modest matrix is best asked for whole, and the points' centre.
    """
    if team.device is None or isinstance(kernel, SuppliedKernel):
        exact, rough, centre = training_evaluators(kernel, X, index, bounds, searching)
        return operators_for(exact, rough, starts, cache_bytes, team), exact.prefers_whole, centre
    points = device_points(kernel, X, index, team.device)
    searching = searching and team.device.rounds_single_properly()
    both = _in_two_precisions(TiledOperator, kernel, points, bounds, searching)
    return Operators(*both), True, points.centre


def training_evaluators(
    kernel: Kernel | SuppliedKernel, X: Any, index: Indices, bounds: Floats, searching: bool
) -> tuple[Evaluator, Evaluator, Any]:
    """The exact and the rough evaluator of X[index], and the centre from which they see it.

    Weights will be within `bounds`. Only `searching` has any use for float32.
    """
    if isinstance(kernel, SuppliedKernel):
        _check_scores(bounds, LARGEST_VALUE)
        supplied = SuppliedEvaluator(kernel, X, index)
        return supplied, supplied, None
    points = points_for(kernel, X, index)
    return *_in_two_precisions(evaluator_for, kernel, points, bounds, searching), points.centre


def _in_two_precisions(
    make: Callable[[Kernel, Any, Precision], Any],
    kernel: Kernel,
    points: Points | SparsePoints | DevicePoints,
    bounds: Floats,
    searching: bool,
) -> tuple[Any, Any]:
    _check_scores(bounds, _ceiling(kernel, float(points.squared_norms.max())))
    double = make(kernel, points, DOUBLE)
    if searching and bounds.max() < COMFORTABLE[1]:
        is_flat = FLAT[0] < kernel.scale * points.squared_norms.mean() < FLAT[1]
        less_one = bool(is_flat and kernel.kind == RBF and kernel.balanced)
        single = make(replace(kernel, less_one=less_one), points, SINGLE)
        if single.rounding.is_bounded:
            return double, single
    return double, double


def operators_for(
    exact: Evaluator, rough: Evaluator, starts: Indices, cache_bytes: float, team: Team
) -> Operators:
    """For points in classes that begin at `starts`."""
    searching = CachingOperator(rough, team, cache_bytes, starts)
    if rough is exact:
        return Operators(searching, searching)
    # With several pairs, float32's caches are still in use when one pair needs float64.
    share = 1.0 if len(starts) <= 3 else 0.25
    return Operators(CachingOperator(exact, team, share * cache_bytes, starts), searching)


def _ceiling(kernel: Kernel, squared_norm: float) -> float:
    with np.errstate(all="ignore"):
        ceiling = float(kernel.ceiling(np.array([squared_norm]))[0])
    if not (math.isfinite(4 * kernel.scale * squared_norm) and ceiling < LARGEST_SCORE):
        raise ValueError(
            "The dual coefficients or intercepts are not finite where kernel values overflow: "
            "X has large values, or gamma or degree is too large. Scale the features."
        )
    return ceiling


def _check_scores(bounds: Floats, ceiling: float) -> None:
    if not float(bounds.max()) * len(bounds) * max(ceiling, 1.0) < LARGEST_SCORE:
        raise ValueError("C times the weights and kernel values is too large for float64.")
