"""Random problems, each from one seed, with every fit checked by code that shares none of ours.

Usage: python -m tests.differential FIRST LAST. The tests run some of the first seeds.
"""

import collections
import re
import signal
import sys
import time
import traceback
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning

from benchmarks.objectives import objective
from benchmarks.reference import audit, dense, kernel_matrix
from tests.helpers import FAMILY, LINEAR, assert_sound
from tests.linear_qp import qp_optimum
from widemargin import SVC, SVR, LinearSVC

# Refusals that a legal problem can deserve.
DESERVED = re.compile(r"nu is infeasible|[Ii]ncrease nu|belong to the same class")
CONTAINERS = (
    np.asarray,
    np.asfortranarray,
    np.ndarray.tolist,
    pd.DataFrame,
    sparse.csr_array,
    sparse.csc_matrix,
    sparse.coo_array,
)
HANG = 60  # seconds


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


def _kernel_model(rng, X):
    model, spread = _one_of(rng, SVC, SVR, *FAMILY)(), X.var(axis=0).sum() or 1.0
    kernel = _one_of(rng, "rbf", "rbf", "rbf", "linear", "poly", "sigmoid")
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


def outcome(seed):
    """A word for how the fit ended. It raises if anything that the model says is untrue."""
    model, X, y, weights, container = trial(seed)
    with warnings.catch_warnings(record=True, action="error") as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            model.fit(container(X), y, weights)
        except ValueError as error:
            if DESERVED.search(str(error)):
                return "refused"
            raise
    assert caught or (model.certificate_.converged and model.fit_status_ == 0)
    (_check_linear if type(model) in LINEAR else _check_kernel)(model, X, y, weights, container)
    if caught and DESERVED.search(str(caught[0].message)):
        return "a pair has no margin"
    return "gave up" if not model.certificate_.converged else "coarse" if caught else "certified"


def _check_kernel(model, X, y, weights, container):
    claimed, found = model.certificate_, audit(model, X, y, weights)
    most_copies = np.unique(X, axis=0, return_counts=True)[1].max()
    found.resolution *= 1 + np.sqrt(most_copies - 1) / 16  # their penalties are summed into one
    if model.kernel == "linear":  # far from the origin, the intercept has only so many digits
        found.resolution += np.spacing((np.abs(dense(model.coef_)) @ np.abs(X.mean(axis=0))).max())
    if claimed.converged:
        assert found.violation <= max(model.tol, claimed.floor) + 16 * found.resolution
    if claimed.floor < model.tol:
        assert_sound(claimed, found)
    if len(model.intercept_) == 1 and model.kernel != "linear":
        K, beta = kernel_matrix(model, model.gamma, X[:40], X[model.support_]), model.dual_coef_
        expected, mass = K @ dense(beta)[0] + model.intercept_, np.abs(K) @ abs(dense(beta)[0])
        score = model.predict if is_regressor(model) else model.decision_function
        assert score(container(X[:40])) == pytest.approx(expected, abs=1e-9 * mass.max() + 1e-12)


def _check_linear(model, X, y, weights, container):
    claimed, found = model.certificate_, objective(model, X, y, weights)
    if len(np.unique(y[weights > 0])) < len(np.unique(y)) and is_classifier(model):
        return  # a class with no weight has no problem, which `objective` does not know
    slop = 1e-11 * model.C * weights @ (1 + y**2 * is_regressor(model))  # of the objective at 0
    assert claimed.primal == pytest.approx(found, rel=1e-7 + claimed.floor, abs=slop)
    if claimed.converged:
        assert found - claimed.dual <= max(model.tol, 2 * claimed.floor) * found + slop
    if X.size < 3000:
        assert claimed.dual <= qp_optimum(model, X, y, weights) * (1 + 1e-9 + claimed.floor) + slop


def _time_out(*_):
    raise TimeoutError


def main(first, last):
    tally = collections.Counter()
    signal.signal(signal.SIGALRM, _time_out)
    for seed in range(first, last + 1):
        signal.alarm(HANG)
        began = time.monotonic()
        try:
            word = outcome(seed)
        except Exception:
            word = "FAILED"
            traceback.print_exc(-1, sys.stdout)
        tally[word] += 1
        if word in ("FAILED", "gave up") or time.monotonic() - began > 5:
            model, X, *_ = trial(seed)
            print(seed, word, f"{time.monotonic() - began:.1f} s", X.shape, *repr(model).split())
    print(dict(tally))
    return tally["FAILED"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
