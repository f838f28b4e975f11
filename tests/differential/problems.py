"""The problem of each seed."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

from tests.helpers import FAMILY, LINEAR
from widemargin import SVC, SVR, LinearSVC

CONTAINERS = (
    np.asarray,
    np.asfortranarray,
    np.ndarray.tolist,
    pd.DataFrame,
    sparse.csr_array,
    sparse.csc_matrix,
    sparse.coo_array,
)


DRAWN = "kernel", "gamma", "degree", "coef0", "C", "nu", "epsilon", "cache_size"


class Trial(NamedTuple):
    model: Any
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    container: Any


def trial(seed):
    rng = np.random.default_rng(seed)
    X = _rows(rng)
    model = (_linear_model if rng.random() < 0.3 else _kernel_model)(rng, X)
    y, weights = _answers(rng, model, X), _weights(rng, len(X))
    if is_classifier(model) and rng.random() < 0.25:
        model.class_weight = {label: 10 ** rng.uniform(-1, 1) for label in np.unique(y)[:2]}
    return Trial(model, X, y, weights, _one_of(rng, *CONTAINERS))


def variant(seed, estimator, most_rows, kernels=("rbf", "linear", "poly"), **settings):
    """Another problem, for this estimator. It takes those of a random model's settings that fit."""
    rng = np.random.default_rng([seed, most_rows])
    X = _rows(rng)[:most_rows]
    drawn, model = _kernel_model(rng, X, kernels).get_params(), estimator()
    model.set_params(**{k: drawn[k] for k in DRAWN if k in drawn and k in model.get_params()})
    y, weights = _answers(rng, model, X), _weights(rng, len(X))
    return Trial(model.set_params(**settings), X, y, weights, _one_of(rng, *CONTAINERS))


def _one_of(rng, *options):
    return options[rng.integers(len(options))]


def _rows(rng):
    """Sizes are on both sides of each at which the solvers change their route."""
    count = rng.integers(*_one_of(rng, (4, 12), (12, 100), (12, 100), (100, 700), (700, 3500)))
    width = _one_of(rng, 1, 2, 3, 5, 12, 33, 70, 300 if count < 700 else 8)
    X = rng.normal(size=(count, width))
    match rng.integers(9):
        case 0:
            X = X.round()
        case 1:
            X *= rng.random(X.shape) < 0.1
        case 2:
            X = X[rng.integers(count // 2, size=count)]
        case 3:
            X = rng.standard_t(1.5, X.shape)
        case 4:
            X = X[:, :2] @ rng.normal(size=(min(2, width), width))
        case 5:
            X += 6 * rng.normal(size=(4, width))[rng.integers(4, size=count)]
    match rng.integers(7):
        case 0:
            X *= 10 ** rng.uniform(-4, 4)
        case 1:
            X *= 10 ** rng.uniform(-2, 2, width)
        case 2:
            X += 10 ** rng.uniform(0, 3)
        case 3:
            X[:, 0] = 3.0
    return X.astype(np.float32).astype(float)


def _kernel_model(rng, X, kernels=("rbf", "rbf", "rbf", "linear", "poly", "sigmoid")):
    model, spread = _one_of(rng, SVC, SVR, *FAMILY)(), X.var(axis=0).sum() or 1.0
    kernel = _one_of(rng, *kernels)
    size = spread if kernel == "rbf" else (X**2).sum(axis=1).mean() or 1.0
    options = {
        "kernel": kernel,
        "gamma": 10 ** rng.uniform(-3, 2 if kernel == "rbf" else 0.5) / size,
        "degree": int(rng.integers(1, 5)),
        "coef0": _one_of(rng, 0.0, 1.0),
        "C": 10 ** rng.uniform(-3, 4),
        "nu": _one_of(rng, 0.02, 0.2, 0.5, rng.random()),
        "epsilon": _one_of(rng, 0.0, 0.01, 0.1, 1.0),
        "tol": _one_of(rng, 1e-3, 1e-3, 1e-6),
        "shrinking": rng.random() < 0.8,
        "cache_size": _one_of(rng, 200, 1),
    }
    return model.set_params(**{k: v for k, v in options.items() if k in model.get_params()})


def _linear_model(rng, X):
    model = _one_of(rng, LinearSVC, *LINEAR)(C=10 ** rng.uniform(-3, 3))
    intercepts = {"fit_intercept": False}, {"penalize_intercept": False}, {"intercept_scaling": 10}
    if type(model) is LinearSVC:
        kinds = {"loss": "hinge"}, {"penalty": "l1"}, {"multi_class": "crammer_singer"}
    else:
        kinds = {"loss": "squared_epsilon_insensitive"}, {"epsilon": 0.3}
    return model.set_params(**_one_of(rng, {}, *kinds), **_one_of(rng, {}, {}, *intercepts))


def _answers(rng, model, X):
    trend = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300) @ rng.normal(size=X.shape[1])
    trend = _one_of(rng, np.asarray, np.sin, np.abs)(trend / (trend.std() or 1.0))
    trend += _one_of(rng, 1e-9, 0.2, 0.2, 5.0) * rng.normal(size=len(X))
    if not is_classifier(model):
        return trend * _one_of(rng, 1, 1, 1e-3, 1e3) + _one_of(rng, 0, 0, 100)
    shares = _one_of(rng, [0.5], [0.5], [0.03], [0.3, 0.6], [0.1, 0.3, 0.5, 0.9])
    return np.searchsorted(np.quantile(trend, shares), trend) * 3 - 1


def _weights(rng, count):
    whole = np.append(1.0, rng.integers(0, 3, count - 1))
    return _one_of(rng, *[np.ones(count)] * 2, whole, 10 ** rng.uniform(-2, 2, count))
