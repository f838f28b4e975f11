"""Random problems, against an interior-point solver that shares nothing with ours."""

import clarabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from benchmarks.reference import kernel_matrix
from tests.helpers import FAMILY, assert_certified, overlapping
from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM


def optimum(K, p, low, high, equalities, totals):
    """max p.beta - beta.K.beta / 2 within the bounds, with equalities @ beta = totals."""
    count = len(p)
    A = sparse.vstack(
        [np.array(equalities, float), -sparse.eye(count), sparse.eye(count)], format="csc"
    )
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-10
    cones = [clarabel.ZeroConeT(len(totals)), clarabel.NonnegativeConeT(2 * count)]
    limits = np.concatenate([totals, -low, high])
    Q = sparse.csc_matrix(np.triu(K))
    return -clarabel.DefaultSolver(Q, -p, A, limits, cones, options).solve().obj_val


def textbook_optimum(model, K, y, weights):
    """The dual as it is usually written, in alphas that are all positive."""
    bounds, signs = getattr(model, "C", 1) * weights, 2.0 * y - 1
    if isinstance(model, OneClassSVM):
        return optimum(K, 0 * y, 0 * y, bounds, [np.ones(len(y))], [model.nu * bounds.sum()])
    p = np.ones(len(y)) * isinstance(model, SVC)
    if isinstance(model, SVR | NuSVR):
        signs, bounds = np.repeat([1.0, -1.0], len(y)), np.tile(bounds, 2)
        K, p = np.tile(K, (2, 2)), signs * np.tile(y, 2) - getattr(model, "epsilon", 0)
    equalities, totals = [signs], [0.0]
    if isinstance(model, NuSVC | NuSVR):
        equalities.append(np.ones(len(signs)))
        totals.append(model.nu * bounds.sum() * len(y) / len(signs))
    return optimum(K * np.outer(signs, signs), p, 0 * p, bounds, equalities, totals)


def check_against_qp(
    estimator, rows, features, seed, kernel, log_C, log_gamma, share, weighted, decimals
):
    X, y = overlapping(rows, features, seed=seed)
    X = X.round(decimals)  # coarse values make ties and copies
    y = (y + X[:, 0] / 3).round(decimals) if estimator in (SVR, NuSVR) else 1.0 * y
    weights = np.random.default_rng(seed).uniform(0.1, 3, rows) if weighted else np.ones(rows)
    gamma = 10.0**log_gamma / features
    largest_nu = (
        2 * np.bincount(y > 0, weights, 2).min() / weights.sum() if estimator is NuSVC else 1
    )
    settings = {"C": 10.0**log_C, "nu": min(share * largest_nu, 1), "epsilon": (1 - share) / 2}
    model = estimator(kernel=kernel, gamma=gamma, degree=2, coef0=1, tol=1e-7)
    model.set_params(**{name: settings[name] for name in settings.keys() & model.get_params()})
    K = kernel_matrix(model, gamma, X, X)
    best = textbook_optimum(model, K, y, weights)
    if estimator is NuSVC and -best < 1e-5:  # hardly any margin: the reference is all rounding
        return
    model.fit(X, y, sample_weight=weights)
    assert_certified(model, X, y, weights)
    if estimator is NuSVC:
        beta = model.dual_coef_[0] * model.nu * weights.sum() / np.abs(model.dual_coef_).sum()
        found = -beta @ K[np.ix_(model.support_, model.support_)] @ beta / 2
        assert found == pytest.approx(best, rel=1e-5, abs=1e-8)
    else:
        assert model.certificate_.dual == pytest.approx(best, rel=1e-6, abs=1e-7)
        assert model.certificate_.primal == pytest.approx(best, rel=1e-4, abs=1e-5)


problems = {
    "features": st.integers(1, 12),
    "seed": st.integers(0, 2**32 - 1),
    "kernel": st.sampled_from(["rbf", "linear", "poly"]),
    "log_C": st.floats(-2, 3),
    "log_gamma": st.floats(-2, 1),
    "share": st.floats(0.02, 1),
    "weighted": st.booleans(),
    "decimals": st.sampled_from([0, 1, 12]),
}


@pytest.mark.parametrize("estimator", FAMILY)
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(rows=st.integers(2, 80), **problems)
def test_small_problems(estimator, **problem):
    check_against_qp(estimator, **problem)


@pytest.mark.filterwarnings("ignore:Float64 resolves")
@pytest.mark.parametrize("estimator", FAMILY)
@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(rows=st.integers(520, 700), **problems)
def test_problems_of_several_blocks(estimator, rows, **problem):
    check_against_qp(estimator, rows // 2 if estimator in (SVR, NuSVR) else rows, **problem)
