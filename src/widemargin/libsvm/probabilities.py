"""Probabilities as LIBSVM finds them from a model file, to its own digits."""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from widemargin.prediction.probabilities import coupling_matrices
from widemargin.runtime.arrays import Floats

LEAST = 1e-7  # of a pair's probabilities
TOLERANCE, SWEEPS = 0.005, 100  # of the coupling
MARKS, LEAST_ON_A_SIDE, LEAST_FOR_INLIERS = 10, 5, 0.001
OUTLYING = 5  # standard deviations


def of_classes(values: Floats, A: Any, B: Any, class_count: int) -> Floats:
    """[row, label], from values[row, pair]."""
    wins = expit(-(values * A + B)).clip(LEAST, 1 - LEAST)
    if class_count <= 2:
        return np.column_stack([wins, 1 - wins.sum(axis=1)])
    return _coupled(coupling_matrices(wins, class_count))


def _coupled(Q: Floats) -> Floats:
    """Coordinate descent on p.Q.p, stopped where LIBSVM stops it: well short of the optimum."""
    count = Q.shape[1]
    found, rows = np.full(Q.shape[:2], 1 / count), np.arange(len(Q))
    for _ in range(max(SWEEPS, count)):
        p = found[rows]
        slopes = np.einsum("rij,rj->ri", Q, p)
        errors = np.abs(slopes - (p * slopes).sum(axis=1, keepdims=True))
        unsettled = errors.max(axis=1) >= TOLERANCE / count
        if not unsettled.any():
            break
        rows, Q, p, slopes = rows[unsettled], Q[unsettled], p[unsettled], slopes[unsettled]
        for k in range(count):
            step = (((p * slopes).sum(axis=1) - slopes[:, k]) / Q[:, k, k])[:, None]
            p[:, k] += step[:, 0]
            p, slopes = p / (1 + step), (slopes + step * Q[:, k]) / (1 + step)
        found[rows] = p
    return found


def density_marks(values: Floats) -> Floats | None:
    """Marks that part the training rows' values, on each side of zero, into equal shares."""
    ordered, half = np.sort(values), np.arange(MARKS // 2)
    outside = np.count_nonzero(ordered < 0)
    if min(outside, len(ordered) - outside) < LEAST_ON_A_SIDE:
        return None
    below = ordered[half * outside // len(half)]
    above = ordered[outside - 1 + (half + 1) * (len(ordered) - outside) // len(half)]
    edges = np.concatenate([below, [0.0], above])
    return np.asarray((edges[:-1] + edges[1:]) / 2)


def of_inliers(values: Floats, marks: Any) -> Floats:
    """[row, inlier or outlier]: the share of the marks that a value has passed."""
    shares = (values[:, None] >= marks).mean(axis=1).clip(LEAST_FOR_INLIERS, 1 - LEAST_FOR_INLIERS)
    return np.column_stack([shares, 1 - shares])


def laplace_scale(residuals: Floats) -> float:
    """The mean size of the held-out residuals, less those far beyond such a distribution."""
    sizes = np.abs(residuals)
    return float(sizes[sizes <= OUTLYING * math.sqrt(2) * sizes.mean()].mean())
