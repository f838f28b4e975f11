"""The certificate recomputed in plain float64 NumPy, from a fitted model's public attributes.

It shares no code with widemargin, and works on scikit-learn's models too. The tests use it.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse


@dataclass
class Audit:
    violation: float = 0.0
    resolution: float = 0.0  # eps * max(|K| |beta| + |y|)
    primal: float = 0.0
    dual: float = 0.0
    slop: float = 0.0  # how far rounding in the scores, times C, can move the primal


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix, float)


def kernel_matrix(model, gamma, A, B):
    if callable(model.kernel):
        return dense(model.kernel(A, B))
    if model.kernel == "rbf":
        return np.exp(-gamma * squared_distances(A, B, gamma))
    if model.kernel == "linear":
        return dense(A @ B.T)
    inner = gamma * dense(A @ B.T) + model.coef0
    return inner**model.degree if model.kernel == "poly" else np.tanh(inner)


def squared_distances(A, B, gamma):
    """From differences, unless there are many features and dot products would lose nothing."""
    if sparse.issparse(A):
        norms = [np.ravel(points.multiply(points).sum(axis=1)) for points in (A, B)]
        return np.maximum(norms[0][:, None] + norms[1] - 2 * dense(A @ B.T), 0)
    if A.shape[1] <= 32 or not len(B) or gamma * B.var(axis=0).sum() > 4:
        return sum((a[:, None] - b) ** 2 for a, b in zip(A.T, B.T, strict=True))
    A, B = A - B.mean(axis=0), B - B.mean(axis=0)
    return np.maximum((A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1) - 2 * A @ B.T, 0)


@dataclass
class Part:
    """One problem. A row wants a score of `target`, give or take `tube`."""

    rows: np.ndarray
    beta: np.ndarray
    target: np.ndarray
    low: np.ndarray
    high: np.ndarray
    total: float = 0.0  # of beta
    tube: float | None = 0.0  # None if the fit chose it


def audit(model, X, y=None, sample_weight=1.0, gamma=None, bound_slack=0.0):
    """The worst violation, in the units of the scores, and the objectives summed over all pairs.

    A coefficient within the share `bound_slack` of its bound counts as on it, for float32 peers.
    """
    X = sparse.csr_array(X) if sparse.issparse(X) and X.shape[1] > 5000 else dense(X)
    gamma = model.gamma_ if gamma is None else gamma
    coefficients = np.zeros((model.dual_coef_.shape[0], X.shape[0]))
    coefficients[:, model.support_] = dense(model.dual_coef_)
    weights = np.maximum(np.broadcast_to(sample_weight, X.shape[0]), 0.0)
    parts_of = _pairs if hasattr(model, "classes_") else _whole
    if "nu" in model.get_params():
        bound_slack = max(bound_slack, 1e-11)  # their bounds have been scaled
    result = Audit()
    for pair, part in parts_of(model, coefficients, y, weights):
        points, intercept = X[part.rows], float(model.intercept_[pair])
        if model.kernel == "linear" and part.total == 0 and not sparse.issparse(X):
            centre = points.mean(axis=0)
            points, intercept = points - centre, intercept + dense(model.coef_)[pair] @ centre
        if model.kernel == "precomputed":
            K = points[:, part.rows]
            product, mass = K @ part.beta, (np.abs(K) @ np.abs(part.beta)).max()
        else:
            product, mass = _products(model, gamma, points, part.beta)
        _judge(model, part, product, mass, intercept, bound_slack, result)
    return result


def _pairs(model, coefficients, y, weights):
    labels = np.searchsorted(model.classes_, y)
    penalties = weights * (model.get_params().get("C", 1) * np.asarray(model.class_weight_))[labels]
    orientation = -1.0 if len(model.classes_) == 2 else 1.0
    for pair, (first, second) in enumerate(combinations(range(len(model.classes_)), 2)):
        rows = np.flatnonzero(((labels == first) | (labels == second)) & (penalties > 0))
        in_first = labels[rows] == first
        if in_first.all() or not in_first.any():
            continue
        sign = np.where(in_first, orientation, -orientation)
        beta = np.where(in_first, coefficients[second - 1, rows], coefficients[first, rows])
        bound = penalties[rows]
        if "nu" in model.get_params():  # it is the soft margin whose C makes nu come true
            bound = bound / bound.sum() * np.abs(beta).sum() / model.nu
        yield pair, Part(rows, beta, sign, np.minimum(sign * bound, 0), np.maximum(sign * bound, 0))


def _whole(model, coefficients, y, weights):
    rows, parameters = np.flatnonzero(weights), model.get_params()
    beta, bound = coefficients[0, rows], parameters.get("C", 1) * weights[rows]
    if "C" in parameters:
        tube = parameters.get("epsilon")
        yield 0, Part(rows, beta, np.asarray(y, float)[rows], -bound, bound, tube=tube)
    else:
        yield 0, Part(rows, beta, 0 * beta, 0 * beta, bound, total=model.nu * bound.sum())


def _judge(model, part, product, mass, intercept, bound_slack, result):
    beta, low, high, tube = part.beta, part.low, part.high, part.tube
    shortfall, size = part.target - product - intercept, np.abs(beta).sum()
    can_rise, can_fall = beta < high * (1 - bound_slack), beta > low * (1 - bound_slack)
    # How far rows are outside a tube of no width, and how far support vectors are inside it.
    outside = np.append(shortfall[can_rise & (beta >= 0)], -shortfall[can_fall & (beta <= 0)])
    outside, inside = outside.max(initial=-np.inf), (-np.sign(beta) * shortfall)[beta != 0]
    inside = inside.max(initial=-1e300)
    price = 0.0  # in the primal, of the tube's width
    if tube is None:  # the width that suits the model best; it is zero if the budget is unspent
        price = model.nu * high.sum()
        overspent = size > price * (1 + bound_slack)
        tube = (
            np.nan
            if overspent
            else max((max(outside, 0) - inside) / 2, 0) * (size > price * (1 - bound_slack))
        )
    beyond = (beta < low * (1 + bound_slack)).any() or (beta > high * (1 + bound_slack)).any()
    result.violation = max(
        result.violation,
        outside - tube,
        inside + tube,
        abs(beta.sum() - part.total) / max(size, 1e-300) * mass,
        np.inf if beyond or np.isnan(tube) else 0,
    )
    if part.tube is None:  # the primal is least where that much weight is outside
        order = np.argsort(-np.abs(shortfall))
        tube = np.abs(shortfall)[order][
            min(high[order].cumsum().searchsorted(price), len(order) - 1)
        ] * (model.nu < 1)
    loss = high @ np.maximum(shortfall - tube, 0) - low @ np.maximum(-shortfall - tube, 0)
    result.primal += beta @ product / 2 + loss + price * tube + part.total * intercept
    result.dual += beta @ part.target - (part.tube or 0) * size - beta @ product / 2
    eps = np.finfo(float).eps
    result.resolution = max(result.resolution, eps * (mass + np.abs(part.target).max()))
    result.slop += 16 * eps * (mass + np.abs(part.target).max()) * (high - low).sum()


def _products(model, gamma, points, beta):
    """K beta, and max(|K| |beta|)."""
    support, weights = points[beta != 0], beta[beta != 0]
    product, mass = np.zeros(len(beta)), 0.0
    step = 16 if points.shape[1] <= 32 else 512
    for first in range(0, len(beta) if len(weights) else 0, step):
        K = kernel_matrix(model, gamma, points[first : first + step], support)
        product[first : first + step] = K @ weights
        mass = max(mass, (np.abs(K) @ np.abs(weights)).max())
    return product, mass
