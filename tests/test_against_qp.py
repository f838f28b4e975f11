"""Random problems, against an interior-point solver that shares nothing with ours."""

import clarabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from benchmarks.reference import kernel_matrix
from tests.helpers import assert_certified, overlapping
from widemargin import SVC


def optimal_dual(K, signs, bounds):
    """max sum(alpha) - alpha.Q.alpha / 2 over 0 <= alpha <= bounds with signs.alpha = 0."""
    count = len(signs)
    Q = sparse.csc_matrix(np.triu(K * np.outer(signs, signs)))
    A = sparse.vstack([signs, -sparse.eye(count), sparse.eye(count)], format="csc")
    limits = np.concatenate([np.zeros(count + 1), bounds])
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-10
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(2 * count)]
    return -clarabel.DefaultSolver(Q, -np.ones(count), A, limits, cones, options).solve().obj_val


def check_against_qp(rows, features, seed, kernel, log_C, log_gamma, weighted, decimals):
    X, y = overlapping(rows, features, seed=seed)
    X = X.round(decimals)  # coarse values make ties and copies
    weights = np.random.default_rng(seed).uniform(0.1, 3, rows) if weighted else np.ones(rows)
    gamma = 10.0**log_gamma / features
    model = SVC(kernel=kernel, C=10.0**log_C, gamma=gamma, degree=2, coef0=1, tol=1e-7)
    model.fit(X, y, sample_weight=weights)
    assert_certified(model, X, y, weights)
    best = optimal_dual(kernel_matrix(model, gamma, X, X), 2.0 * y - 1, model.C * weights)
    assert model.certificate_.dual == pytest.approx(best, rel=1e-6)
    assert model.certificate_.primal == pytest.approx(best, rel=1e-4)


problems = {
    "features": st.integers(1, 12),
    "seed": st.integers(0, 2**32 - 1),
    "kernel": st.sampled_from(["rbf", "linear", "poly"]),
    "log_C": st.floats(-2, 3),
    "log_gamma": st.floats(-2, 1),
    "weighted": st.booleans(),
    "decimals": st.sampled_from([0, 1, 12]),
}


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(rows=st.integers(2, 80), **problems)
def test_small_problems(**problem):
    check_against_qp(**problem)


@pytest.mark.filterwarnings("ignore:Float64 resolves")
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(rows=st.integers(520, 700), **problems)
def test_problems_of_several_blocks(**problem):
    check_against_qp(**problem)
