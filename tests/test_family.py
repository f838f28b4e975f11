"""Every estimator, with every kind of kernel, dense and sparse."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

from benchmarks.reference import audit, dense
from tests.helpers import FAMILY, answers_for, assert_certified, scores, words
from widemargin import SVC, NuSVC
from widemargin.solvers import control


def quadratic(A, B):
    return (dense(A @ B.T) / 8 + 1) ** 2


KERNELS = {
    "rbf": "rbf",
    "linear": "linear",
    "poly": "poly",
    "matrix": "precomputed",
    "function": quadratic,
}
SETUPS = [(kernel, "dense") for kernel in KERNELS]
SETUPS += [(kernel, "sparse") for kernel in ("rbf", "linear", "function")]
family = pytest.mark.parametrize("estimator", FAMILY)
setups = pytest.mark.parametrize(("kernel", "layout"), SETUPS)


def problem(estimator, kernel, layout, rows, **settings):
    """A model, its X and its y. The data is off the origin, or a linear frontier would be void."""
    model = estimator(kernel=KERNELS[kernel], coef0=1, **settings)
    if estimator is NuSVC:
        model.set_params(nu=0.613)
    X = (
        words(rows, 1200)
        if layout == "sparse"
        else np.random.default_rng(0).normal(1, 1, (rows, 4))
    )
    return model, quadratic(X, X) if kernel == "matrix" else X, answers_for(model, X)


@family
@setups
@pytest.mark.parametrize("rows", [90, 900])
def test_weighted_fits_are_certified(estimator, kernel, layout, rows):
    model, X, y = problem(estimator, kernel, layout, rows)
    weights = np.random.default_rng(0).uniform(-0.3, 3, rows)
    assert_certified(model.fit(X, y, sample_weight=weights), X, y, weights)
    assert (weights[model.support_] > 0).all()
    assert_array_equal(scores(pickle.loads(pickle.dumps(model)), X), scores(model, X))
    assert_allclose(scores(model, X[:3]), scores(model, X)[:3], atol=1e-9)


@family
@setups
def test_scores_and_attributes_are_scikit_learns(estimator, kernel, layout):
    ours, X, y = problem(estimator, kernel, layout, 120, tol=1e-6)
    theirs = getattr(svm, estimator.__name__)()
    theirs.set_params(
        **{name: getattr(ours, name) for name in theirs.get_params() if name != "probability"}
    )
    ours.fit(X, y), theirs.fit(X, y)
    assert_allclose(scores(ours, X), scores(theirs, X), atol=2e-3, strict=True)
    public = {name for name in vars(theirs) if name.endswith("_") and not name.startswith("_")}
    for name in public | {"n_support_"} | ({"coef_"} if kernel == "linear" else set()):
        mine, other = getattr(ours, name), getattr(theirs, name)
        assert (type(mine), getattr(mine, "dtype", 0)) == (
            type(other),
            getattr(other, "dtype", 0),
        ), name
        assert np.shape(mine) == np.shape(other), name
    assert_array_equal(ours.support_, theirs.support_)


@family
@setups
@pytest.mark.parametrize("rows", [60, 700])
def test_a_weight_of_k_is_k_copies(estimator, kernel, layout, rows):
    model, X, y = problem(estimator, kernel, layout, rows, tol=1e-9)
    weights = np.random.default_rng(0).integers(0, 4, rows)
    copies = np.arange(rows).repeat(weights)
    queries = X[:, copies] if kernel == "matrix" else X
    copied = clone(model).fit(queries[copies], y[copies])
    weighted = model.fit(X, y, sample_weight=weights)
    assert_allclose(scores(weighted, X), scores(copied, queries), atol=1e-6)
    assert_certified(copied, queries[copies], y[copies])


@pytest.mark.parametrize("estimator", [SVC, NuSVC])
@setups
@pytest.mark.parametrize("absent", [0, 1, 2])
def test_a_class_without_weight_keeps_its_column_and_never_wins(estimator, kernel, layout, absent):
    model, X, y = problem(estimator, kernel, layout, 60)
    rest = np.flatnonzero(y != absent)
    queries = X[:, rest] if kernel == "matrix" else X
    expected = clone(model).fit(queries[rest], y[rest]).predict(queries)
    model.fit(X, y, sample_weight=y != absent)
    assert_array_equal(model.classes_, [0, 1, 2])
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.decision_function(X).argmax(axis=1), expected)


@family
@pytest.mark.parametrize(
    ("kernel", "layout"), [("rbf", "dense"), ("rbf", "sparse"), ("function", "dense")]
)
def test_threads_change_nothing(estimator, kernel, layout):
    model, X, y = problem(estimator, kernel, layout, 2000 if kernel == "rbf" else 900)
    with ThreadPoolExecutor(3) as pool:
        fits = list(
            pool.map(lambda jobs: clone(model).set_params(n_jobs=jobs).fit(X, y), [1, 2, 3])
        )
    for other in fits[1:]:
        assert_array_equal(dense(other.dual_coef_), dense(fits[0].dual_coef_))
        assert_array_equal(scores(other, X), scores(fits[0], X))


@family
@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"max_iter": 10}, {"max_time": 1e-9}], ids=str)
def test_a_fit_cut_short_says_so_and_is_truthful(estimator, rows, limit):
    model, X, y = problem(estimator, "rbf", "dense", rows, tol=1e-6, **limit)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model.fit(X, y)
    assert (model.fit_status_, model.certificate_.converged) == (1, False)
    assert "max_iter" not in limit or np.max(model.n_iter_) == model.max_iter
    assert model.certificate_.kkt_violation >= audit(model, X, y).violation - 1e-9


@family
def test_progress(estimator, capsys, monkeypatch):
    monkeypatch.setattr(control, "REPORT_INTERVAL", 0.0)
    model, X, y = problem(estimator, "rbf", "dense", 1500, verbose=True)
    model.fit(X, y)
    first, *middle, last = capsys.readouterr().out.splitlines()
    assert "1,500 distinct rows" in first
    assert all("violation" in line for line in middle or [""])
    assert f"{len(model.support_):,} support vectors" in last


@family
@pytest.mark.parametrize("kernel", ["rbf", "matrix"])
@pytest.mark.parametrize("rows", [150, 1500])
def test_a_warm_start_reaches_the_same_optimum_sooner(estimator, kernel, rows):
    cold, X, y = problem(estimator, kernel, "dense", rows, tol=1e-5)
    warm = clone(cold).set_params(warm_start=True).fit(X, y)
    steps = np.sum(warm.n_iter_)
    assert np.sum(warm.fit(X, y).n_iter_) <= steps / 20

    change = {"C": 1.3} if "C" in cold.get_params() else {"nu": 0.65}
    assert_certified(warm.set_params(**change).fit(X, y), X, y)
    assert_allclose(scores(warm, X), scores(cold.set_params(**change).fit(X, y), X), atol=1e-2)


@family
@pytest.mark.parametrize("rows", [100, 800, 1200])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_warm_start_from_other_data_is_still_right(estimator, rows, classes):
    model, X, y = problem(estimator, "rbf", "dense", 800, warm_start=True)
    model.fit(X, y)
    rng = np.random.default_rng(1)
    X, weights = rng.normal(size=(rows, 3)).round(1), rng.integers(0, 3, rows)
    y = answers_for(model, X, classes)
    if classes == 3 and is_classifier(model):
        weights[y == 1] = 0
    assert_certified(model.fit(X, y, sample_weight=weights), X, y, weights)
