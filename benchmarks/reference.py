"""The certificate recomputed in plain float64 NumPy, from a fitted SVC's public attributes.

It shares no code with widemargin, and works on scikit-learn's models too. The tests use it.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass
class Audit:
    violation: float = 0.0
    resolution: float = 0.0  # eps * max(|K| |beta|)
    primal: float = 0.0
    dual: float = 0.0
    slop: float = 0.0  # how far rounding in the scores, times C, can move the primal


def kernel_matrix(model, gamma, A, B):
    if model.kernel == "rbf":
        return np.exp(-gamma * squared_distances(A, B, gamma))
    if model.kernel == "linear":
        return A @ B.T
    inner = gamma * (A @ B.T) + model.coef0
    return inner**model.degree if model.kernel == "poly" else np.tanh(inner)


def squared_distances(A, B, gamma):
    """From differences, unless there are many features and dot products would lose nothing."""
    if A.shape[1] <= 32 or gamma * B.var(axis=0).sum() > 4:
        return sum((a[:, None] - b) ** 2 for a, b in zip(A.T, B.T, strict=True))
    A, B = A - B.mean(axis=0), B - B.mean(axis=0)
    return np.maximum((A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1) - 2 * A @ B.T, 0)


def audit(model, X, y, sample_weight=1.0, gamma=None, bound_slack=0.0):
    """The worst violation and summed objectives over all pairs of classes.

    An alpha within the share `bound_slack` of its bound counts as on it, for float32 peers.
    """
    X, labels = np.asarray(X, float), np.searchsorted(model.classes_, y)
    gamma = model.gamma_ if gamma is None else gamma
    penalties = sample_weight * (model.C * np.asarray(model.class_weight_))[labels]
    coefficients = np.zeros((len(model.classes_) - 1, len(X)))
    coefficients[:, model.support_] = model.dual_coef_
    orientation = -1.0 if len(model.classes_) == 2 else 1.0
    result = Audit()
    for pair, (first, second) in enumerate(combinations(range(len(model.classes_)), 2)):
        rows = np.flatnonzero(((labels == first) | (labels == second)) & (penalties > 0))
        in_first = labels[rows] == first
        if in_first.all() or not in_first.any():
            continue
        sign = np.where(in_first, orientation, -orientation)
        beta = np.where(in_first, coefficients[second - 1, rows], coefficients[first, rows])
        points, intercept = X[rows], float(model.intercept_[pair])
        if model.kernel == "linear":
            centre = points.mean(axis=0)
            points, intercept = points - centre, intercept + model.coef_[pair] @ centre
        product, mass = _products(model, gamma, points, beta)

        alpha, bound = sign * beta, penalties[rows]
        slack = 1 - sign * (product + intercept)
        result.violation = max(
            result.violation,
            slack[alpha < bound * (1 - bound_slack)].max(initial=0),
            (-slack[alpha > 0]).max(initial=0),
            abs(beta.sum()) / max(alpha.sum(), 1e-300) * mass,
            np.inf if (alpha < 0).any() or (alpha > bound * (1 + bound_slack)).any() else 0,
        )
        result.resolution = max(result.resolution, np.finfo(float).eps * mass)
        result.primal += beta @ product / 2 + bound @ np.maximum(slack, 0)
        result.slop += 16 * np.finfo(float).eps * (mass + 1) * bound.sum()
        result.dual += alpha.sum() - beta @ product / 2
    return result


def _products(model, gamma, points, beta):
    """K beta, and max(|K| |beta|)."""
    support, weights = points[beta != 0], beta[beta != 0]
    product, mass = np.zeros(len(points)), 0.0
    step = 16 if points.shape[1] <= 32 else 512
    for first in range(0, len(points) if len(support) else 0, step):
        K = kernel_matrix(model, gamma, points[first : first + step], support)
        product[first : first + step] = K @ weights
        mass = max(mass, (np.abs(K) @ np.abs(weights)).max())
    return product, mass
