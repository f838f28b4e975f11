"""Legal settings at the ends of their ranges give the right model or a clear error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from tests.helpers import FAMILY, answers_for, assert_certified, column, overlapping, scores, words
from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.solvers import driver

sizes = pytest.mark.parametrize("rows", [80, 900])
containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def never_called(A, B):
    raise AssertionError("no kernel value is needed")


@pytest.mark.parametrize("kernel", ["linear", never_called])
def test_an_infeasible_nu_is_refused_with_its_limit(kernel):
    X, model = np.arange(10.0)[:, None], NuSVC(kernel=kernel, nu=0.5)
    with pytest.raises(ValueError, match=r"specified nu is infeasible.*limit is 0\.4\b"):
        model.fit(X, [0] * 8 + [1] * 2)
    with pytest.raises(ValueError, match=r"limit is 0\.25\b"):  # totals of 2, 4 and 14
        model.fit(X, [0, 0, 1, 1, 1, 1, 2, 2, 2, 2], sample_weight=[1] * 6 + [3.5] * 4)


def test_an_infeasible_nu_is_refused_before_a_whole_matrix_is_computed():
    with pytest.raises(ValueError, match="infeasible"):
        NuSVC(kernel=never_called, nu=0.9).fit(["a", "b", "c"], [0, 0, 1])


def test_nu_just_within_its_limit_and_on_it():
    X, y = np.arange(10.0)[:, None], [0] * 8 + [1] * 2
    model = NuSVC(kernel="linear", nu=0.39).fit(X, y)
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [2 / 3, -5])
    assert_certified(model.set_params(nu=0.4).fit(X, y), X, y)
    assert_certified(model.set_params(nu=0.9, class_weight="balanced").fit(X, y), X, y)


@containers
def test_a_nu_that_leaves_no_margin_is_refused(container):
    with pytest.raises(ValueError, match=r"[Ii]ncrease nu"):
        NuSVC(kernel="linear", nu=0.1).fit(container(column(0, 1, 2, 3)), [0, 1, 0, 1])
    X, y = overlapping(3000)
    with pytest.raises(ValueError, match=r"[Ii]ncrease nu"):
        NuSVC(kernel="linear", nu=0.1).fit(container(X), y)


@pytest.mark.parametrize("rows", [100, 900])
def test_an_empty_row_in_each_class_leaves_a_tiny_nu_no_margin(rows):
    X, y = words(rows, 1100), np.arange(rows) // 50 % 2
    with pytest.raises(ValueError, match="Increase nu"):
        NuSVC(kernel="poly", degree=2, nu=1e-4).fit(X, y)


def test_a_margin_that_sinks_into_rounding_ends_the_fit(monkeypatch):
    verdicts, has_lost = [], driver._has_lost_its_margin
    monkeypatch.setattr(
        driver, "_has_lost_its_margin", lambda *a: verdicts.append(has_lost(*a)) or verdicts[-1]
    )
    with pytest.raises(ValueError, match="Increase nu"):
        NuSVC(nu=0.02, gamma=0.05).fit(*overlapping(900, 3, noise=5))
    assert verdicts[-1]


def test_one_pair_without_a_margin_leaves_the_others_their_models():
    X, y = column(0, 1, 2, 3, 10, 11), list("ababcc")
    with pytest.warns(ConvergenceWarning, match=r"\['a', 'b'\].*Increase nu"):
        model = NuSVC(kernel="linear", nu=0.1, decision_function_shape="ovo").fit(X, y)
    assert (model.fit_status_, model.certificate_.converged) == (1, False)
    assert_allclose(model.decision_function([[2], [3]]), [[0, 1, 9 / 7], [0, 3 / 4, 1]])


@sizes
@pytest.mark.parametrize("nu", [1e-4, 1e-30, 5e-324])
def test_a_tiny_nu_gives_the_hard_margin(rows, nu):
    X, _ = overlapping(rows)
    y = X[:, 0] > 0
    X[y, 0] += 0.5
    hard = SVC(C=1e6, tol=1e-6).fit(X, y).decision_function(X)
    assert_allclose(NuSVC(nu=nu).fit(X, y).decision_function(X), hard, atol=5e-3)


@sizes
@pytest.mark.parametrize("estimator", [NuSVC, NuSVR, OneClassSVM])
def test_a_nu_of_one(estimator, rows):
    X, y = overlapping(rows)
    y = y if estimator is NuSVC else X[:, 0] + y
    assert_certified(estimator(nu=1.0).fit(X, y), X, y)


@sizes
@pytest.mark.parametrize("factor", [1e-100, 1e-9, 1e6])
def test_a_frontier_scales_with_the_weights(rows, factor):
    X, _ = overlapping(rows)
    expected = OneClassSVM(nu=0.2, tol=1e-8).fit(X).decision_function(X)
    found = OneClassSVM(nu=0.2).fit(X, sample_weight=np.full(rows, factor)).decision_function(X)
    assert_allclose(found / factor, expected, atol=2e-3 * np.ptp(expected))


@sizes
def test_a_tiny_nu_encloses_every_row(rows):
    X, _ = overlapping(rows)
    expected = OneClassSVM(nu=1 / rows, tol=1e-9).fit(X).decision_function(X) * rows
    model = OneClassSVM(nu=1e-40).fit(X)
    assert_allclose(model.decision_function(X) / 1e-40, expected, atol=2e-3 * np.ptp(expected))
    assert (model.predict(X) == 1).all()


@sizes
def test_a_tiny_gamma_gives_the_frontier_of_a_ball(rows):
    X, _ = overlapping(rows)
    expected = OneClassSVM(gamma=1e-5, tol=1e-9).fit(X).decision_function(X) / 1e-5
    found = OneClassSVM(gamma=1e-9).fit(X).decision_function(X) / 1e-9
    assert_allclose(found, expected, atol=5e-3 * np.ptp(expected))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("nu", [0.001, 0.05, 0.5])
@pytest.mark.parametrize("layout", ["small", "large", "sparse"])
def test_rows_on_the_frontier_are_inliers(kernel, nu, layout):
    X = (
        abs(words(700, 1200))
        if layout == "sparse"
        else overlapping(60 if layout == "small" else 1500)[0] + 2
    )
    model = OneClassSVM(kernel=kernel, nu=nu, coef0=1).fit(X)
    alpha = np.zeros(X.shape[0])
    alpha[model.support_] = sparse.csr_array(model.dual_coef_).toarray()[0]
    assert (model.predict(X)[alpha < 1] == 1).all()
    assert all(
        model.predict(X[[row]]) == 1 for row in np.flatnonzero((alpha > 0) & (alpha < 1))[:20]
    )
    assert (model.predict(X) == -1).mean() <= nu <= (alpha > 0).mean()


@sizes
@pytest.mark.parametrize("estimator", [SVR, NuSVR])
@pytest.mark.parametrize("unit", [1e-100, 1e-30, 1e-6, 1e6])
def test_regression_in_any_units(estimator, rows, unit):
    X, _ = overlapping(rows)
    y, tube = answers_for(estimator(), X), {"epsilon": 0.1 * unit} if estimator is SVR else {}
    expected = estimator(tol=1e-8).fit(X, y).predict(X)
    assert_allclose(
        estimator(C=unit, **tube).fit(X, unit * y).predict(X) / unit, expected, atol=2e-2
    )


@sizes
@pytest.mark.parametrize("unit", [1e-9, 1e-30])
def test_tiny_targets_at_the_default_C_are_fitted_exactly(rows, unit):
    X, _ = overlapping(rows)
    y = answers_for(SVR(), X)
    for model in NuSVR(gamma=2), SVR(gamma=2, epsilon=0):
        assert_allclose(model.fit(X, unit * y).predict(X) / unit, y, atol=1e-2)


@pytest.mark.parametrize("estimator", [SVR, NuSVR])
def test_tiny_targets_that_rounding_swamps_are_not_certified(estimator):
    X, _ = overlapping(40)
    model = estimator(kernel="linear", **{"epsilon": 0} if estimator is SVR else {})
    with pytest.warns(ConvergenceWarning):
        assert model.fit(X, 1e-16 * answers_for(model, X)).fit_status_ == 1


def test_one_row_of_vast_weight_does_not_swamp_the_rest():
    X, _ = overlapping(40)
    y, weights = answers_for(SVR(), X), np.append(1e18, np.ones(39))
    expected = SVR(gamma=0.3, epsilon=0).fit(X, y, weights).predict(X)
    assert_allclose(NuSVR(gamma=0.3).fit(X, y, weights).predict(X), expected)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_a_steep_sigmoid_is_zero_for_orthogonal_rows(layout):
    X = words(300, 1100).rint() if layout == "sparse" else (2 * overlapping(40)[0]).round()
    y = answers_for(SVC(), X, classes=2)
    assert_certified(SVC(kernel="sigmoid", gamma=1e17).fit(X, y), X, y)


@sizes
def test_targets_too_large_for_tol_warn_and_are_still_right(rows):
    X, _ = overlapping(rows)
    y = answers_for(SVR(), X)
    with pytest.warns(ConvergenceWarning, match="certified only to that"):
        model = SVR(C=1e40, epsilon=1e39).fit(X, 1e40 * y)
    assert model.fit_status_ == 0
    assert_allclose(model.predict(X) / 1e40, SVR(tol=1e-9).fit(X, y).predict(X), atol=1e-6)


@sizes
@pytest.mark.parametrize("epsilon", [0.0, 1e-300, 1e-5])
def test_a_tube_of_almost_no_width(rows, epsilon):
    X, _ = overlapping(rows)
    y = answers_for(SVR(), X)
    assert_certified(SVR(epsilon=epsilon).fit(X, y), X, y)


@sizes
@containers
@pytest.mark.parametrize("kernel", ["rbf", "linear", lambda A, B: A @ B.T])
@pytest.mark.parametrize("epsilon", [100, 1e300])
def test_a_tube_wider_than_the_targets_predicts_their_middle(rows, container, kernel, epsilon):
    X, _ = overlapping(rows)
    y = answers_for(SVR(), X)
    model = SVR(kernel=kernel, epsilon=epsilon).fit(container(X), y)
    assert (len(model.support_), model.certificate_.primal) == (0, 0)
    assert_allclose(model.predict(X), (y.min() + y.max()) / 2)


@sizes
@pytest.mark.parametrize("estimator", [SVR, NuSVR])
def test_a_constant_target(estimator, rows):
    X, _ = overlapping(rows)
    assert_allclose(estimator().fit(X, np.full(rows, 7.0)).predict(X + 1), 7)


@pytest.mark.parametrize("estimator", [SVR, NuSVR, OneClassSVM])
def test_one_row(estimator):
    assert_array_equal(estimator().fit([[3.0]], [1.0]).predict([[3.0]]), [1])


@pytest.mark.parametrize("estimator", FAMILY)
@pytest.mark.parametrize("layout", ["small", "large", "sparse"])
@pytest.mark.parametrize("gamma", [1e8, 1e200])
def test_a_huge_gamma_makes_the_kernel_the_identity(estimator, layout, gamma):
    X = (
        words(700, 1200)[np.arange(700) % 50 > 0]
        if layout == "sparse"
        else overlapping(50 if layout == "small" else 700)[0]
    )
    y, identity = answers_for(estimator(), X, classes=2), np.eye(X.shape[0])
    expected = scores(estimator(kernel="precomputed", tol=1e-8).fit(identity, y), identity)
    assert_allclose(scores(estimator(gamma=gamma).fit(X, y), X), expected, atol=2e-3)


@sizes
@pytest.mark.parametrize("factor", [1e-300, 1e280])
def test_only_the_proportions_of_weights_matter_to_nu_svc(rows, factor):
    X, y = overlapping(rows)
    weights = np.random.default_rng(0).uniform(1, 2, rows)
    expected = NuSVC().fit(X, y, weights).decision_function(X)
    assert_allclose(NuSVC().fit(X, y, factor * weights).decision_function(X), expected, atol=5e-3)


@pytest.mark.parametrize(
    ("model", "y", "weight", "cause"),
    [
        (SVR(), [0, 1e200], 1, "y has values beyond the limit"),
        (SVR(), [0, 1e-200], 1, "range of y"),
        (SVR(), [0, np.nan], 1, "y contains NaN"),
        (SVR(), ["a", "b"], 1, "could not convert"),
        (SVR(C=1e200), [0, 1], 1e200, "too large"),
        (SVR(C=1e-200), [0, 1], 1e-200, "all zero"),
        (NuSVR(nu=1e-300), [0, 1], 1, "nu times"),
        (OneClassSVM(nu=1e-300), None, 1, "nu times"),
        (OneClassSVM(), None, 1e200, "nu times"),
        (NuSVC(gamma=0), [0, 1], 1, "margin is zero"),
    ],
)
def test_what_float64_cannot_hold_is_refused(model, y, weight, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(column(0, 1), y, sample_weight=np.full(2, weight))
