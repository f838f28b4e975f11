"""One fit of one of scikit-learn's estimators, against a float64 audit or a QP solver."""

import re
import warnings

import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning

from benchmarks.objectives import objective
from benchmarks.reference import audit, dense, kernel_matrix
from tests.differential.problems import trial
from tests.helpers import LINEAR, assert_sound
from tests.linear_qp import qp_optimum

# Refusals that a legal problem can deserve.
DESERVED = re.compile(r"nu is infeasible|[Ii]ncrease nu|belong to the same class")


def plain(seed):
    return outcome(*trial(seed))


def outcome(model, X, y, weights, container):
    """A word for how the fit ended. It raises if anything that the model says is untrue."""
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
    if len(model.intercept_) == 1 and model.kernel not in ("linear", "precomputed"):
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
