"""The certificate means what it says, on every route through the solver."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import hinge_loss

from benchmarks.reference import audit
from tests.helpers import assert_certified, assert_truthful, column, overlapping
from widemargin import SVC

KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 3, "coef0": 1},
    {"kernel": "sigmoid", "gamma": 0.05, "coef0": -0.5},
]
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda k: k["kernel"])
# One block with the exact finish; a few blocks; shrinking, several levels deep.
every_size = pytest.mark.parametrize("rows", [150, 900, 6000])


@every_kernel
@every_size
def test_default_settings(kernel, rows):
    X, y = overlapping(rows)
    assert_certified(SVC(**kernel).fit(X, y), X, y)


@every_kernel
@pytest.mark.parametrize("rows", [150, 2500])
def test_large_C(kernel, rows):
    X, y = overlapping(rows, features=3)
    assert_certified(SVC(C=32768, **kernel).fit(X, y), X, y)


@every_kernel
@every_size
def test_tight_tolerance(kernel, rows):
    X, y = overlapping(rows, features=3)
    model = SVC(tol=1e-10, C=0.5, **kernel).fit(X, y)
    assert model.certificate_.floor < 1e-10
    assert_certified(model, X, y)


@every_size
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_shifted_features_give_the_same_scores(kernel, rows):
    X, y = overlapping(rows)
    shifted = X + np.array([1e6, -3e4, 0, 1e5, 7])
    model = SVC(kernel=kernel, gamma=0.2, tol=1e-6).fit(shifted, y)
    assert audit(model, shifted, y).violation <= 1e-6
    plain = SVC(kernel=kernel, gamma=0.2, tol=1e-6).fit(X, y)
    assert_allclose(model.decision_function(shifted), plain.decision_function(X), atol=1e-4)


@every_size
@pytest.mark.parametrize(
    "settings",
    [{"kernel": "linear"}, {"gamma": "scale"}, {"gamma": 0.25}, {"kernel": "poly", "degree": 2}],
    ids=str,
)
def test_unscaled_features(settings, rows):
    X, y = overlapping(rows)
    X = X * [1, 1000, 0.01, 30, 200] + [0, 5000, 0, 100, 0]
    assert_certified(SVC(**settings).fit(X, y), X, y)


def test_an_outlier_does_not_blur_the_other_rows():
    X, y = overlapping(2000)
    X[0] = 1e9
    assert_certified(SVC(gamma=0.3, tol=1e-8).fit(X, y), X, y)


@pytest.mark.parametrize("rows", [400, 2000])
@pytest.mark.parametrize(("kernel", "far"), [("poly", [1e5, 0]), ("linear", [0, -1e10])])
def test_a_far_row_on_its_own_side_changes_nothing(kernel, far, rows):
    X, y = make_moons(rows, noise=0.3, random_state=0)
    model = SVC(kernel=kernel, gamma=1, coef0=1, tol=1e-6)
    scores = model.fit(X, y).decision_function(X)
    label = model.predict([far])
    model.fit(np.vstack([X, far]), np.append(y, label))
    assert_allclose(model.decision_function(X), scores, atol=1e-4)
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        assert (
            model.set_params(max_iter=3).fit(np.vstack([X, far]), np.append(y, label)).fit_status_
        )


@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize(
    "kernel", [{"kernel": "poly", "degree": 1}, {"kernel": "sigmoid"}], ids=str
)
def test_large_C_with_a_negative_constant_in_the_kernel(kernel, rows):
    X, y = overlapping(rows, features=4)
    assert_certified(SVC(C=1e5, gamma=0.003, coef0=-1, **kernel).fit(X, y), X, y)


@pytest.mark.parametrize("cache_size", [0.01, 2, 200])
@pytest.mark.parametrize("classes", [2, 4])
def test_wide_data_with_any_cache(cache_size, classes):
    X, y = overlapping(1500, features=150, classes=classes)
    assert_certified(SVC(C=3, cache_size=cache_size).fit(X, y), X, y)


def test_without_shrinking():
    X, y = overlapping(4000)
    assert_certified(SVC(shrinking=False).fit(X, y), X, y)


@pytest.mark.parametrize("rare", [0, 1])
def test_one_row_against_thousands(rare):
    X, _ = overlapping(8000)
    y = np.where(np.arange(8000) == 4321, rare, 1 - rare)
    assert_certified(SVC(C=10).fit(X, y), X, y)


@pytest.mark.parametrize(("rows", "classes"), [(90, 3), (600, 70), (3000, 4), (2500, 12)])
def test_many_classes_and_their_parts(rows, classes):
    X, y = overlapping(rows, classes=classes)
    model = SVC().fit(X, y)
    assert_certified(model, X, y)
    whole = pickle.loads(pickle.dumps(model.certificate_))
    assert len(whole.parts) == classes * (classes - 1) // 2
    assert whole.kkt_violation == max(part.kkt_violation for part in whole.parts)
    assert whole.primal == pytest.approx(sum(part.primal for part in whole.parts))
    alone = SVC(gamma=model.gamma_).fit(X[y >= classes - 2], y[y >= classes - 2])
    assert whole.parts[-1].dual == pytest.approx(alone.certificate_.dual, rel=1e-5)


@pytest.mark.parametrize("rows", [100, 3000])
def test_with_no_free_support_vector_the_intercept_is_the_midpoint(rows):
    X, y = overlapping(rows)
    y[: rows // 5] = 0  # the balanced weights then cancel only up to rounding
    model = SVC(C=1e-4, class_weight="balanced").fit(X, y)
    assert len(model.support_) == rows
    gradient = np.where(y == 1, 1, -1) - model.decision_function(X) + model.intercept_
    midpoint = (gradient[y == 0].max() + gradient[y == 1].min()) / 2
    assert model.intercept_[0] == pytest.approx(midpoint, abs=1e-12)


def test_a_tolerance_below_the_floor_warns_and_converges_to_the_floor():
    X, y = overlapping(1500, features=3)
    with pytest.warns(ConvergenceWarning, match="Float64 resolves"):
        model = SVC(C=100, tol=1e-30).fit(X, y)
    assert_certified(model, X, y)


@every_size
@pytest.mark.parametrize("max_iter", [0, 1, 20])
def test_an_early_stop_is_measured_truthfully(rows, max_iter):
    X, y = overlapping(rows)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = SVC(max_iter=max_iter).fit(X, y)
    assert not model.certificate_.converged
    assert (model.fit_status_, model.n_iter_[0]) == (1, max_iter)
    assert_truthful(model.certificate_, audit(model, X, y))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@every_kernel
@pytest.mark.parametrize("rows", [40, 1200])
@pytest.mark.parametrize(
    "change",
    [
        {"C": 1e-300},
        {"C": 1e18},
        {"C": 1e100},
        {"gamma": 0},
        {"gamma": 1e-12},
        {"gamma": 1e12},
        {"degree": 0},
        {"degree": 15},
        {"tol": 1e300},
        {"scale": 0},
        {"scale": 1e-150},
        {"scale": 1e30},
    ],
    ids=str,
)
def test_extreme_settings_end_without_a_false_claim(kernel, rows, change):
    X, y = overlapping(rows, features=2)
    settings = kernel | change
    X = (X.round(1) + 0.0123) * settings.pop("scale", 1)
    model = SVC(**settings).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    found, claimed = audit(model, X, y), model.certificate_
    hopeless = claimed.floor >= max(1, model.tol)  # rounding is as large as the margin
    if hopeless and model.kernel == "linear" and model.fit_status_ == 0:  # w is found directly
        milder = SVC(kernel="linear", C=1e6 / X.var()).fit(X, y)
        losses = [hinge_loss(y, each.decision_function(X)) for each in (model, milder)]
        assert losses[0] <= losses[1] * (1 + 1e-4)
    else:
        assert model.fit_status_ == hopeless
    assert claimed.converged or hopeless
    assert found.violation <= max(model.tol, 2 * claimed.floor) or not claimed.converged


def test_equal_rows_with_opposite_labels_are_both_at_their_bound():
    model = SVC(C=7).fit(column(1, 1), [0, 1])
    assert_allclose(model.dual_coef_, [[-7, 7]])
    assert model.intercept_ == 0
