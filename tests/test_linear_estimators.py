"""LinearSVC and LinearSVR: against a QP solver, scikit-learn and closed forms."""

import itertools
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

from benchmarks.corners import one_hot
from benchmarks.objectives import objective
from tests.helpers import answers_for, column, overlapping, scores, words
from tests.linear_qp import qp_optimum
from widemargin import SVC, SVR, LinearSVC, LinearSVR, l1_min_c
from widemargin.linear import column_descent, hessian, joint_hessian, l1, plan
from widemargin.solvers import control

MODELS = [
    LinearSVC(),
    LinearSVC(loss="hinge"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer"),
    LinearSVR(),
    LinearSVR(epsilon=0.2),
    LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.2),
]
INTERCEPTS = [{}, {"penalize_intercept": False}, {"fit_intercept": False}, {"intercept_scaling": 9}]
each_model = pytest.mark.parametrize("prototype", MODELS, ids=repr)


def varied(prototype, **changes):
    return clone(prototype).set_params(**changes)


def assert_optimal(model, X, y, weights=1.0):
    """The primal is the model's true objective, and the dual is below the QP solver's."""
    certificate = model.certificate_
    assert (certificate.converged, model.fit_status_) == (True, 0)
    assert certificate.primal == pytest.approx(objective(model, X, y, weights), rel=1e-9)
    assert certificate.dual <= qp_optimum(model, X, y, weights) * (1 + 1e-9)
    assert 0 <= certificate.duality_gap <= model.tol * certificate.dual


@each_model
@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    rows=st.integers(6, 60),
    features=st.integers(1, 12),
    classes=st.integers(2, 4),
    seed=st.integers(0, 10**6),
    log_C=st.floats(-2, 2),
    log_scale=st.floats(0, 4),
    intercept=st.sampled_from(INTERCEPTS),
)
def test_random_problems(prototype, rows, features, classes, seed, log_C, log_scale, intercept):
    rng = np.random.default_rng(seed)
    X, model = rng.normal(size=(rows, features)), varied(prototype, C=10**log_C, **intercept)
    y, weights = answers_for(model, X, classes, seed), rng.uniform(0.1, 3, rows)
    X = (X + 1) * 10 ** rng.uniform(0, log_scale, features)
    if is_classifier(model):
        model.class_weight = {0: 2.5}
    assert_optimal(model.fit(X, y, weights), X, y, weights)
    with mock.patch.object(plan, "WALK_ROWS", 0):  # as it goes on where the walk has failed
        assert_optimal(model.fit(X, y, weights), X, y, weights)


@pytest.mark.parametrize("prototype", MODELS[:3] + MODELS[4:], ids=repr)
def test_the_walk_alone_solves_a_small_problem(prototype):
    X, _ = overlapping(200, features=8)
    model, y = clone(prototype), answers_for(prototype, X)
    assert_optimal(model.fit(X, y), X, y)
    assert model.n_iter_ == 1
    assert model.certificate_.kkt_violation < 1e-11


@each_model
@pytest.mark.parametrize("intercept", INTERCEPTS[:2], ids=["penalised", "free"])
@pytest.mark.parametrize("route", ["as planned", "factors", "iterations"])
def test_every_method_reaches_the_optimum_on_sparse_rows(prototype, intercept, route, monkeypatch):
    if route != "as planned":
        monkeypatch.setattr(plan, "newton_work", lambda *_: 0.0)
        monkeypatch.setattr(column_descent, "MOST_STEPS", 1)
    if route == "iterations":
        for module in hessian, joint_hessian:
            monkeypatch.setattr(module, "WIDEST", 10)
        monkeypatch.setattr(l1, "WIDEST", 60)
    X = words(520, 150)
    model, y = varied(prototype, C=0.3, **intercept), answers_for(prototype, X)
    assert_optimal(model.fit(X, y), X, y)


@pytest.mark.parametrize("intercept", INTERCEPTS[:3], ids=["penalised", "free", "none"])
def test_leaps_alone_solve_l1_on_dependent_columns(intercept, monkeypatch):
    """Each category's columns add up to the intercept's. Sweeps alone would take hundreds."""
    monkeypatch.setattr(column_descent, "WIDEST", 0)
    monkeypatch.setattr(plan, "L1Newton", None)
    X, y = one_hot(1500, 4, 50)
    model = LinearSVC(penalty="l1", **intercept).fit(X, y)
    assert_optimal(model, X, y)
    assert model.n_iter_ < 20


@each_model
def test_many_unscaled_rows(prototype, monkeypatch):
    monkeypatch.setattr(plan, "WALK_ROWS", 0)
    X, _ = overlapping(900, features=6)
    y, X = answers_for(prototype, X), (X + 5) * np.logspace(-2, 4, 6)
    assert_optimal(clone(prototype).fit(X, y), X, y)


@each_model
def test_a_year_and_a_price_among_thousands_of_words(prototype):
    rng, X = np.random.default_rng(0), words(300, 2500)
    y, figures = answers_for(prototype, X), rng.normal([2000, 1e5], [10, 3e4], (300, 2))
    X = sparse.hstack([X, figures], "csr")
    assert_optimal(varied(prototype, C=0.1).fit(X, y), X, y)


@pytest.mark.parametrize("prototype", MODELS[:3], ids=repr)
def test_separable_rows_with_many_unscaled_features(prototype):
    X = 1000 * np.random.default_rng(0).random((50, 160))
    y = answers_for(prototype, X, classes=2)
    assert_optimal(clone(prototype).fit(X, y), X, y)


@each_model
@pytest.mark.parametrize("classes", [2, 3])
def test_the_objective_is_scikit_learns(prototype, classes):
    X, _ = overlapping(80, features=3)
    y, weights = answers_for(prototype, X, classes), np.linspace(0.5, 2, len(X))
    model = varied(prototype, intercept_scaling=2, C=0.4)
    if is_classifier(model):
        model.class_weight = {0: 3, 1: 0.5}
    theirs = getattr(svm, type(model).__name__)()
    theirs.set_params(**{name: getattr(model, name) for name in theirs.get_params()})
    theirs.set_params(tol=1e-9, max_iter=10**6, random_state=0).fit(X, y, weights)
    model.fit(X, y, weights)
    assert_allclose(model.coef_, theirs.coef_, atol=1e-5, strict=True)
    assert_allclose(model.intercept_, theirs.intercept_, atol=1e-5, strict=True)
    assert_allclose(scores(model, X), scores(theirs, X), atol=1e-4, strict=True)


def test_the_intercept_is_penalised_unless_told_otherwise():
    X, y = column(100, 101, 103, 104), [0, 0, 1, 1]
    model = LinearSVC().fit(X, y)
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [0.0012946, -0.11738], rtol=1e-4)
    assert model.predict(X).tolist() == [1, 1, 1, 1]
    model = LinearSVC(penalize_intercept=False).fit(X, y)
    assert -model.intercept_[0] / model.coef_[0, 0] == pytest.approx(102, abs=1e-9)


def test_unscaled_regression_is_exact():
    model = LinearSVR(C=100, random_state=0).fit(column(1000, 1100, 1200, 1300), [1, 2, 3, 4])
    assert_allclose([model.coef_[0], model.intercept_[0]], [0.01, -9], rtol=1e-10)


@pytest.mark.parametrize("C", [0.001, 0.1, 10])
def test_a_free_intercept_gives_the_kernel_estimators_model(C):
    """At the smallest C no row is on the margin, and the intercept is a midpoint."""
    X, y = overlapping(40)
    X, free = X + 1e4, {"C": C, "penalize_intercept": False}
    for ours, kernel in (
        (LinearSVC(loss="hinge", **free), SVC),
        (LinearSVR(epsilon=0.1, **free), SVR),
    ):
        expected = scores(kernel(kernel="linear", C=C).fit(X, y), X)
        assert_allclose(scores(ours.fit(X, y), X), expected, atol=1e-8)


def test_a_tube_that_holds_every_row_is_centred():
    model = LinearSVR(epsilon=5, penalize_intercept=False).fit(column(0, 1, 2), [10, 11, 14])
    assert (model.coef_[0], model.intercept_[0], model.certificate_.primal) == (0, 12, 0)


@each_model
def test_a_weight_is_as_many_copies(prototype):
    X, _ = overlapping(700)
    y, counts = answers_for(prototype, X), np.arange(len(X)) % 4
    model = clone(prototype)
    if is_classifier(model):
        model.class_weight = "balanced"
    repeated = scores(model.fit(X.repeat(counts, axis=0), y.repeat(counts)), X)
    assert_array_equal(scores(model.fit(X, y, counts), X), repeated)


@pytest.mark.parametrize("prototype", MODELS[:4], ids=repr)
def test_a_class_with_no_weight_never_wins(prototype):
    X, y = column(0, 1, 4, 5, 8, 9), [0, 0, 1, 1, 2, 2]
    model = varied(prototype, penalize_intercept=False).fit(X, y, [0, 0, 1, 1, 1, 1])
    assert model.decision_function(X).shape == (6, 3)
    assert model.predict(np.vstack([X, [[-1e6], [1e6]]])).tolist() == [1, 1, 1, 1, 2, 2, 1, 2]


@each_model
def test_containers_mix_and_are_left_alone(prototype):
    X = words(200, 300)
    y, before = answers_for(prototype, X), X.toarray()
    expected = scores(varied(prototype, tol=1e-12).fit(X.toarray(), y), X)
    for variant in X, X.tocsc(), sparse.coo_matrix(X):
        found = scores(varied(prototype, tol=1e-12).fit(variant, y), X.toarray())
        assert_allclose(found, expected, atol=1e-4)
    assert_array_equal(X.toarray(), before)


@each_model
@pytest.mark.parametrize("classes", [2, 4])
def test_threads_do_not_change_a_bit(prototype, classes):
    X, _ = overlapping(12_000, features=30)
    y = answers_for(prototype, X, classes)
    one, three = (varied(prototype, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert_array_equal(one.coef_, three.coef_)


def test_fits_side_by_side_do_not_disturb_each_other():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 10))
    y = X[:, 0] + rng.normal(size=300)

    def fit(_):
        return LinearSVR(C=5, max_iter=3000, random_state=0).fit(X, y).coef_

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit, range(8))), [fit(0)] * 8)


@each_model
def test_a_warm_start_reaches_the_same_optimum(prototype):
    X, _ = overlapping(700)
    y, model = answers_for(prototype, X), varied(prototype, warm_start=True, tol=1e-9)
    cold = varied(prototype, C=2, tol=1e-9).fit(X, y)
    assert_allclose(model.fit(X, y).set_params(C=2).fit(X, y).coef_, cold.coef_, atol=1e-3)
    assert model.fit(X[:, :2], y).certificate_.converged


@each_model
def test_fits_cut_short_can_be_resumed(prototype):
    X = words(600, 3000)
    y, model = answers_for(prototype, X), varied(prototype, C=0.1, warm_start=True, max_iter=5)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        assert any(model.fit(X, y).certificate_.converged for _ in range(60))


@pytest.mark.parametrize("prototype", MODELS[:4], ids=repr)
@pytest.mark.parametrize("intercept", INTERCEPTS[:2], ids=["penalised", "free"])
def test_all_the_weight_on_one_of_two_classes(prototype, intercept):
    X, y = np.random.default_rng(0).random((10, 10)), np.arange(10) % 2
    for label in 0, 1:
        model = varied(prototype, **intercept).fit(X, y, y == label)
        assert (model.predict(X) == label).all()
        if model.multi_class == "crammer_singer" or not model.penalize_intercept:
            assert not model.coef_.any()


@each_model
def test_empty_columns_change_nothing(prototype):
    X = words(200, 300)
    hashed = sparse.csr_array((X.data, 1000 * X.indices + 7, X.indptr), (200, 300_000))
    y, model = answers_for(prototype, X), varied(prototype, tol=1e-12, warm_start=True)
    expected = scores(clone(model).fit(X, y), X)
    assert_allclose(scores(model.fit(hashed, y).fit(hashed, y), hashed), expected, atol=1e-4)


@pytest.mark.parametrize("descent", [True, False])
def test_crammer_singer_with_many_classes(descent, monkeypatch):
    if not descent:
        monkeypatch.setattr(plan.JointDescent, "_is_too_slow", lambda *_: True)
    rng, y = np.random.default_rng(0), np.arange(210) % 70
    X = rng.normal(size=(70, 32))[y] + rng.normal(size=(210, 32))
    ours = LinearSVC(multi_class="crammer_singer", C=0.01).fit(X, y)
    theirs = svm.LinearSVC(multi_class="crammer_singer", C=0.01, random_state=0).fit(X, y)
    assert ours.certificate_.dual <= objective(theirs, X, y)
    assert objective(ours, X, y) <= ours.certificate_.dual * (1 + 1e-4)


def test_a_model_can_be_put_together_by_hand():
    model = LinearSVC()
    model.coef_, model.intercept_, model.classes_ = np.eye(1), np.array([-1]), np.array([3, 7])
    assert model.predict(column(0, 1, 2)).tolist() == [3, 3, 7]


def test_a_warm_start_saves_steps():
    X, y = overlapping(5000, noise=0.1)
    model = LinearSVC(warm_start=True)
    assert model.fit(X, y).n_iter_ > model.set_params(C=1.1).fit(X, y).n_iter_


@each_model
@pytest.mark.parametrize("max_iter", [0, 1])
def test_a_fit_cut_short_has_a_true_certificate(prototype, max_iter):
    X, _ = overlapping(300)
    y = answers_for(prototype, X)
    with pytest.warns(ConvergenceWarning, match="increase the number of iterations"):
        model = varied(prototype, max_iter=max_iter).fit(X, y)
    assert (model.n_iter_, model.fit_status_, model.certificate_.converged) == (max_iter, 1, False)
    assert model.certificate_.primal == pytest.approx(objective(model, X, y), rel=1e-9)
    assert model.certificate_.dual <= qp_optimum(model, X, y)


def test_max_time_returns_a_usable_model(monkeypatch):
    ticks = itertools.count()  # a clock that gains a second at each look
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    X, y = overlapping(5000, noise=0.1)
    with pytest.warns(ConvergenceWarning, match="max_time=4"):
        model = LinearSVC(loss="hinge", max_time=4).fit(X, y)
    assert model.fit_status_ == 1
    assert model.score(X, y) > 0.75


def test_ctrl_c_stops_the_fit_and_leaves_the_estimator_usable():
    X, y = overlapping(4000, features=1000, classes=20)
    model, before = LinearSVC(loss="hinge", C=1e4, n_jobs=2), threading.enumerate()
    clone(model).fit(X[:300, :300], y[:300])  # so that the signal meets the solver
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    timer.join()
    assert threading.enumerate() == before
    assert not hasattr(model, "classes_")
    assert model.fit(X[:, :2], y).certificate_.converged


def test_progress_is_printed_only_when_asked_for(capsys, monkeypatch):
    monkeypatch.setattr(control, "REPORT_INTERVAL", 0.0)
    X, y = overlapping(3000, classes=3)
    assert len(LinearSVC().fit(X, y).certificate_.parts) == 3
    assert capsys.readouterr() == ("", "")
    LinearSVC(verbose=1).fit(X, y)
    first, *middle, last = capsys.readouterr().out.splitlines()
    assert "3,000 distinct rows" in first
    assert any("class 2 of 3: " in line for line in middle)
    assert "relative duality gap" in last


def test_rounding_that_hides_the_gap_is_reported():
    X = 1e9 * np.random.default_rng(0).normal(size=(5, 9))
    with pytest.warns(ConvergenceWarning, match="Float64 resolves"):
        LinearSVR().fit(X, np.arange(5.0))


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (LinearSVC(C=np.inf), column(0, 1), [0, 1], "'C' parameter"),
        (LinearSVC(penalty="l1", loss="hinge"), column(0, 1), [0, 1], "Unsupported"),
        (LinearSVR(dual=False), column(0, 1), [0, 1], "Unsupported"),
        (LinearSVR(epsilon=-1), column(0, 1), [0, 1], "'epsilon' parameter"),
        (LinearSVC(class_weight={0: 0, 1: 0}), column(0, 1), [0, 1], "all zero"),
        (LinearSVC(), column(0, 1e200), [0, 1], "Scale X"),
        (LinearSVR(penalize_intercept=False), column(0, 1e200), [0, 1], "Scale X"),
        (LinearSVC(), sparse.csr_array((2, 2 * 10**9)), [0, 1], "limit"),
    ],
)
def test_bad_input_is_refused(model, X, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("intercept", [{}, {"fit_intercept": False}, {"intercept_scaling": 90}])
def test_l1_min_c_is_where_the_first_weight_appears(classes, intercept):
    X = words(150, 40)
    y = answers_for(LinearSVC(), X, classes)
    C = l1_min_c(X, y, **intercept)
    assert pytest.approx(svm.l1_min_c(X, y, **intercept), rel=1e-12) == C
    for factor, used in (1, False), (1.001, True):
        model = LinearSVC(penalty="l1", C=factor * C, **intercept).fit(X, y)
        assert np.append(model.coef_, model.intercept_).any() == used
