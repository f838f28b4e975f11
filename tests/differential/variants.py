"""The other ways to fit. Each check gives a word for how it ended, or raises."""

import itertools
import warnings
from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from benchmarks.reference import dense, kernel_matrix
from tests.differential.plain import outcome
from tests.differential.problems import variant
from tests.helpers import FAMILY, scores
from widemargin import SVC, SVCCV, NotSeparableError, ZeroOneSVC

EPSILON = np.finfo(float).eps


def supplied(seed):
    """A built-in kernel's values, given as a matrix or by a function."""
    model, X, y, weights, _ = variant(seed, FAMILY[seed % len(FAMILY)], 700)
    function = partial(kernel_matrix, clone(model), model.gamma)
    if seed % 2:
        return outcome(model.set_params(kernel=function), X, y, weights, np.asarray)
    return outcome(model.set_params(kernel="precomputed"), function(X, X), y, weights, np.asarray)


def hard_margin(seed):
    """Either every row is outside the margin and w is the shortest, or the hulls meet."""
    model, X, y, weights, container = variant(seed, SVC, 300, C=np.inf)
    y, K = y > y.min(), _gram(model, X)
    if len(set(y[weights > 0])) < 2:
        return "refused"
    try:
        warned = _warns(model, container(X), y, weights)
    except NotSeparableError as error:
        _check_witness(error, K, y, weights)
        return "has a witness"
    beta, claimed = _coefficients(model, len(y)), model.certificate_
    margins = (2 * y - 1) * (K @ beta + _intercept(model, K, beta, y))
    slack = max(model.tol, claimed.floor) + 16 * EPSILON * (abs(K) @ abs(beta)).max()
    if claimed.converged:
        assert ((2 * y - 1) * beta >= 0).all()
        assert abs(beta.sum()) <= 1e-12 * abs(beta).sum()
        assert margins[weights > 0].min() >= 1 - 2 * slack
        assert margins[beta != 0].max() <= 1 + 2 * slack
    return "gave up" if not claimed.converged else "coarse" if warned else "certified"


def zero_one(seed):
    """The objective is the model's own, and no subset's hard margin is below the bound."""
    model, X, y, weights, container = variant(seed, ZeroOneSVC, 7 if seed % 2 else 60)
    y, K = y > y.min(), _gram(model, X)
    if len(set(y[weights > 0])) < 2:
        return "refused"
    _warns(model, container(X), y, weights)
    beta, claimed, prices = _coefficients(model, len(y)), model.certificate_, model.C * weights
    lost = (2 * y - 1) * model.decision_function(container(X)) < 1 - 1e-9
    rounding = 16 * EPSILON * (abs(beta) @ abs(K) @ abs(beta))
    found = beta @ K @ beta / 2 + prices @ lost
    assert claimed.primal == pytest.approx(found, rel=1e-9, abs=rounding)
    if len(y) <= 7:
        assert claimed.dual <= _least_over_subsets(K, 2.0 * y - 1, prices) * (1 + 1e-6)
    return "proved" if claimed.converged else "not proved"


def search(seed):
    """Each fold's score is that of a fit of its own, but for rows within tol of the boundary."""
    model, X, y, weights, _ = variant(seed, SVC, 900)
    weights = weights + 0.5
    folds = list(KFold(2, shuffle=True, random_state=seed).split(X))
    if any(len(set(y[train])) < len(set(y)) or len(set(y)) < 2 for train, _ in folds):
        return "refused"
    shared = {name: getattr(model, name) for name in ("kernel", "degree", "coef0", "cache_size")}
    Cs, gamma = [model.C / 300, model.C / 30], 10.0 ** (seed % 4 - 3)
    tuned = SVCCV(Cs=Cs, gammas=[gamma], cv=folds, **shared)
    warned = _warns(tuned, X, y, weights)
    for (k, (train, test)), (row, C) in itertools.product(enumerate(folds), enumerate(Cs)):
        with np.errstate(invalid="ignore"):
            Z = StandardScaler().fit(X[train], sample_weight=weights[train]).transform(X)
        alone = SVC(C=C, gamma=gamma, tol=1e-7, **shared)
        warned |= _warns(alone, Z[train], y[train], weights[train])
        near = np.abs(scores(alone, Z[test]).reshape(len(test), -1)).min(axis=1) < 0.02
        difference = tuned.cv_results_[f"split{k}_test_score"][row] - alone.score(
            Z[test], y[test], weights[test]
        )
        assert warned or abs(difference) <= np.average(near, weights=weights[test]) + 1e-12
    return "coarse" if warned else "agreed"


CHECKS = supplied, hard_margin, zero_one, search


def _check_witness(error, K, y, weights):
    v = error.witness * error.sides
    assert [abs(v[y]).sum(), v[y].sum(), abs(v[~y]).sum(), -v[~y].sum()] == pytest.approx([1] * 4)
    assert not v[weights == 0].any()
    assert v @ K @ v <= error.bound**2 + 16 * EPSILON * (abs(v) @ abs(K) @ abs(v))
    assert error.bound**2 <= 1e-9 * K.max()


def _warns(model, *data):
    with warnings.catch_warnings(record=True, action="error") as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model.fit(*data)
    return bool(caught)


def _gram(model, X):
    """For coefficients that sum to zero, the linear kernel may be centred. That keeps digits."""
    centred = X - X.mean(axis=0) * (model.kernel == "linear")
    return kernel_matrix(model, model.gamma, centred, centred)


def _coefficients(model, count):
    beta = np.zeros(count)
    beta[model.support_] = dense(model.dual_coef_)[0]
    return beta


def _intercept(model, K, beta, y):
    """The model's own or, as the linear kernel's K is centred, what its support vectors imply."""
    if model.kernel != "linear":
        return model.intercept_[0]
    return (2 * y - 1 - K @ beta)[beta != 0].mean()


def _least_over_subsets(K, signs, prices):
    """Over the models that put some rows exactly on the margin, which include an optimal one."""
    best = min(prices[signs > 0].sum(), prices[signs < 0].sum())
    for size in range(2, len(K) + 1):
        for rows in map(list, itertools.combinations(range(len(K)), size)):
            system = np.pad(K[np.ix_(rows, rows)], (0, 1), constant_values=1)
            system[-1, -1] = 0
            if np.linalg.cond(system) < 1e8:
                *beta, b = np.linalg.solve(system, np.append(signs[rows], 0))
                lost = signs * (K[:, rows] @ beta + b) < 1 - 1e-7
                best = min(best, beta @ system[:-1, :-1] @ beta / 2 + prices @ lost)
    return best
