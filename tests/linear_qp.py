"""The linear estimators' problems, solved in the primal by an interior-point QP solver."""

import clarabel
import numpy as np
from scipy import sparse

from benchmarks.objectives import objective_at
from benchmarks.reference import dense


def qp_optimum(model, X, y, sample_weight=1.0):
    """The objective at the QP solver's weights, so it is never below the true optimum."""
    settings, X, y = model.get_params(), dense(X), np.asarray(y)
    prices = settings["C"] * np.broadcast_to(sample_weight, len(y))
    column = settings["intercept_scaling"] * settings["fit_intercept"]
    A, each = np.column_stack([X, np.full(len(y), column)]), np.arange(len(y))
    ridge = np.append(np.ones(X.shape[1]), settings["penalize_intercept"])
    squared, l1 = settings["loss"].startswith("squared"), settings.get("penalty") == "l1"
    if "epsilon" in settings:
        needs = np.append(y, -y) - settings["epsilon"]
        theta = _solve(np.vstack([A, -A]), needs, np.tile(each, 2), prices, ridge, squared)[None]
    else:
        classes, labels = np.unique(y, return_inverse=True)
        weights = np.array([(settings["class_weight"] or {}).get(c, 1.0) for c in classes])
        if settings["multi_class"] == "crammer_singer":
            theta = _jointly(A, labels, prices * weights[labels], ridge)
        else:
            theta = []
            for label in range(len(classes) == 2, len(classes)):
                sign = np.where(labels == label, 1.0, -1.0)
                costs = prices * np.where((sign > 0) | (len(classes) == 2), weights[labels], 1)
                theta += [_solve(sign[:, None] * A, sign**2, each, costs, ridge, squared, l1)]
    theta = np.array(theta)
    return objective_at(theta[:, :-1], column * theta[:, -1], settings, X, y, sample_weight)


def _jointly(A, labels, prices, ridge):
    unit = np.eye(labels.max() + 1)
    rows, rivals = (unit[labels] == 0).nonzero()
    leads = np.einsum("tk,tj->tkj", unit[labels[rows]] - unit[rivals], A[rows])
    ridges = np.tile(ridge, len(unit))
    theta = _solve(leads.reshape(len(rows), -1), np.ones(len(rows)), rows, prices, ridges, False)
    theta = theta.reshape(len(unit), -1)
    return np.diff(theta, axis=0) if len(unit) == 2 else theta


def _solve(A, needs, slack_of, prices, ridge, squared, l1=False):
    """Least penalty plus priced slacks, with A theta + slack >= needs and size >= |theta|."""
    n, d = len(prices), len(ridge)
    slacks, eye = sparse.eye_array(n, format="csr"), sparse.eye_array(d)
    at_least = sparse.block_array(
        [[A, slacks[slack_of], None], [None, slacks, None], [eye, None, eye], [-eye, None, eye]]
    )
    quadratic = np.concatenate([ridge * (not l1), 2 * prices * squared, np.zeros(d)])
    linear = np.concatenate([np.zeros(d), prices * (not squared), ridge * l1])
    bounds = np.append(needs, np.zeros(n + 2 * d))
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-11
    problem = sparse.csc_matrix(sparse.diags_array(quadratic)), linear, sparse.csc_matrix(-at_least)
    cones = [clarabel.NonnegativeConeT(len(bounds))]
    return np.array(clarabel.DefaultSolver(*problem, -bounds, cones, options).solve().x[:d])
