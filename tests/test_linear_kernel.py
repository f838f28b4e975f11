"""The linear kernel's primal route, against its kernel route and plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from benchmarks.corners import one_hot
from benchmarks.reference import audit, dense
from tests.helpers import (
    FAMILY,
    answers_for,
    assert_certified,
    assert_sound,
    column,
    overlapping,
    scores,
    words,
)
from widemargin import SVC, SVR, NuSVC, OneClassSVM
from widemargin.linear import newton
from widemargin.training import fit


@pytest.fixture
def primal_only(monkeypatch):
    """The fit must choose the primal route, and finish on it."""
    monkeypatch.delattr(fit, "solve_pairs")


def by_route(primal, model, X, y, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fit, "prefers_primal", lambda *_: primal)
        if primal:
            patch.delattr(fit, "solve_pairs")
        return model.fit(X, y)


@pytest.mark.parametrize("estimator", FAMILY)
@pytest.mark.parametrize("data", ["few rows", "dense", "sparse"])
def test_the_routes_agree(estimator, data, monkeypatch):
    X = abs(words(900, 1500)) if data == "sparse" else overlapping(900)[0].round(1) + 2
    X = X[:40] if data == "few rows" else X
    y, settings = answers_for(estimator(), X), {"kernel": "linear", "tol": 1e-7}
    ours, other = (by_route(p, estimator(**settings), X, y, monkeypatch) for p in (True, False))
    assert ours.certificate_.converged
    assert_sound(ours.certificate_, audit(ours, X, y))
    assert_allclose(scores(ours, X), scores(other, X), rtol=1e-5, atol=1e-5)
    assert type(ours.coef_) is type(other.coef_)
    assert_allclose(dense(ours.coef_), dense(other.coef_), rtol=1e-5, atol=1e-5)


@pytest.mark.usefixtures("primal_only")
@pytest.mark.parametrize("estimator", [SVC, SVR])
@pytest.mark.parametrize("scale", [1, 300])
def test_many_rows_take_few_steps_and_keep_their_support(estimator, scale):
    X, y = overlapping(4000)
    X = scale * X + 1000
    model = estimator(kernel="linear").fit(X, y)
    assert_certified(model, X, y)
    assert np.max(model.n_iter_) < 60
    centred = model.support_vectors_ - X.mean(axis=0)
    assert_allclose(model.dual_coef_ @ centred, model.coef_, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(("rows", "features"), [(3000, 20), (700, 400)])
def test_separable_rows_are_held_to_the_objective_too(rows, features):
    """Here a slack of tol costs more than all of |w|^2 / 2."""
    X = 30 * np.random.default_rng(0).normal(size=(rows, features))
    y = X[:, 0] > X[:, 1]
    X[:, 0] += 20 * y
    found = audit(SVC(kernel="linear").fit(X, y), X, y)
    assert found.primal - found.dual < 1e-4 * found.primal


@pytest.mark.parametrize("scale", [1e8, 1e11])
def test_huge_features_still_give_the_optimal_w(scale):
    X = scale * column(0, 1, 2, 3)
    with pytest.warns(ConvergenceWarning, match="uses coef_, which the duality gap shows"):
        model = SVC(kernel="linear").fit(X, [0, 1, 0, 1])
    assert model.fit_status_ == 0
    assert_allclose(model.decision_function(X), [-1, -1 / 3, 1 / 3, 1], atol=1e-6)


@pytest.mark.usefixtures("primal_only")
def test_threads_and_a_class_with_no_weight():
    X, y = overlapping(9000, classes=4)
    one, three = (SVC(kernel="linear", n_jobs=n).fit(X, y, y != 1) for n in (1, 3))
    assert_array_equal(one.dual_coef_, three.dual_coef_)
    assert_certified(one, X, y, y != 1)
    assert 1 not in one.predict(X)


@pytest.mark.usefixtures("primal_only")
def test_a_warm_start_reaches_the_same_optimum():
    X, y = overlapping(4000)
    model = SVC(kernel="linear", tol=1e-8, warm_start=True).fit(X, y).set_params(C=0.01).fit(X, y)
    assert_allclose(model.coef_, SVC(kernel="linear", tol=1e-8, C=0.01).fit(X, y).coef_, atol=1e-6)


@pytest.mark.usefixtures("primal_only")
def test_a_nu_that_leaves_no_margin_is_refused():
    with pytest.raises(ValueError, match="Increase nu"):
        NuSVC(kernel="linear", nu=0.05).fit(*overlapping(4000))


def test_a_linear_frontier_around_the_origin():
    X, _ = overlapping(4000)
    assert OneClassSVM(kernel="linear").fit(X).certificate_.converged


def test_the_kernel_route_takes_over_where_the_primal_stalls(monkeypatch):
    monkeypatch.setattr(newton, "MOST_ROUNDS", 1)
    X, y = overlapping(2500)
    assert_certified(SVC(kernel="linear").fit(X, y), X, y)


def test_a_small_max_iter_still_counts_smo_steps():
    with pytest.warns(ConvergenceWarning, match="max_iter=100"):
        assert SVC(kernel="linear", max_iter=100).fit(*overlapping(4000)).n_iter_ == [100]


@pytest.mark.usefixtures("primal_only")
def test_a_fit_out_of_time_says_how_far_off_it_is():
    X, y = overlapping(4000)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = SVC(kernel="linear", max_time=1e-9).fit(X, y)
    assert model.certificate_.kkt_violation >= audit(model, X, y).violation - 1e-9


@pytest.mark.parametrize(("rows", "nu"), [(1900, 0.1), (4000, 0.1), (4000, 0.5)])
def test_a_frontier_with_every_row_on_it(rows, nu):
    """One-hot rows lie in a plane, and w points to the middle of it."""
    X = one_hot(rows, 8, 100)[0]
    model = OneClassSVM(kernel="linear", nu=nu, max_iter=5000).fit(X)
    assert_allclose(model.coef_.toarray(), nu * rows / 100)
    assert_allclose(model.decision_function(X), 0, atol=1e-9)
    assert (model.predict(X) == -1).mean() <= nu
    assert model.n_iter_ < 1000
