"""Platt's sigmoids, their coupling, and the folds that they are fitted on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit

from tests.helpers import column, overlapping, words
from widemargin import SVC, FeatureMap, NuSVC
from widemargin.prediction.pairs import pairs_of
from widemargin.prediction.probabilities import Sigmoids
from widemargin.training.folds import FOLDS, deal, units_of
from widemargin.training.series import Series


def assert_consistent(model, X):
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X))
    assert_allclose(np.exp(model.predict_log_proba(X)), probabilities)
    if len(model.classes_) == 2:
        assert (np.diff(probabilities[model.decision_function(X).argsort(), 1]) >= 0).all()


@pytest.mark.parametrize("seed", [None, *range(1, 12)])
@pytest.mark.parametrize(
    ("C", "y"), [(0.01, [0] * 6 + [1] * 6), (1, [0, 0, 1, 1, 2, 2]), (1, [0, 1])]
)
def test_tiny_classes_keep_their_predictions(C, y, seed):
    X = column(*range(len(y)))
    model = SVC(C=C, probability=True, random_state=seed).fit(X, y)
    assert model.predict(X).tolist() == y
    assert_consistent(model, np.linspace(-3, 14, 50)[:, None])


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (200, {"gamma": 0.3}),
        (3000, {"gamma": 0.3, "C": 10}),
        (1500, {"gamma": 0.002, "C": 3000}),
        (300, {"kernel": "linear"}),
        (4000, {"kernel": "linear"}),
    ],
)
def test_the_sigmoid_is_scikit_learns_on_the_same_folds(rows, settings):
    X, y = overlapping(rows)
    y, weights = (y == 1) & (X[:, 1] < 1), np.random.default_rng(0).uniform(1, 2, rows)
    folds = PredefinedSplit(deal(units_of(X, np.arange(rows)), y.astype(int), 0) % FOLDS)
    theirs = CalibratedClassifierCV(SVC(**settings), cv=folds, ensemble=False).fit(X, y, weights)
    ours = SVC(**settings, probability=True).fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=3e-3)
    plain = SVC(**settings).fit(X, y, weights)
    assert_array_equal(ours.decision_function(X), plain.decision_function(X))
    assert_consistent(ours, X)
    first = 1 / (1 + np.exp(-ours.probA_ * ours.decision_function(X) + ours.probB_))
    assert_allclose(ours.predict_proba(X)[:, 0], first)


@pytest.mark.parametrize(("rows", "kernel"), [(300, "rbf"), (2000, "rbf"), (3600, "linear")])
def test_each_pair_has_the_sigmoid_of_its_own_held_out_scores(rows, kernel):
    X, y = overlapping(rows, classes=3)
    model = SVC(gamma=0.2, kernel=kernel, probability=True).fit(X, y)
    fold_of = deal(units_of(X, np.arange(rows)), y, 0) % FOLDS
    for pair, classes in enumerate(pairs_of(3).classes):
        both = np.isin(y, classes)
        folds = PredefinedSplit(fold_of[both])
        theirs = CalibratedClassifierCV(SVC(gamma=0.2, kernel=kernel), cv=folds, ensemble=False)
        sigmoid = theirs.fit(X[both], y[both]).calibrated_classifiers_[0].calibrators[0]
        assert_allclose(
            [model.probA_[pair], -model.probB_[pair]], [sigmoid.a_, sigmoid.b_], atol=0.02
        )


def test_coupling_recovers_probabilities_that_agree():
    p = np.random.default_rng(0).dirichlet(np.ones(6), 50)
    first, second = pairs_of(6).classes.T
    sigmoids = Sigmoids(np.ones(15), np.zeros(15), np.ones(6, bool))
    assert_allclose(sigmoids.probabilities(np.log(p[:, first] / p[:, second]).T), p)


def test_coupling_minimises_its_sum_of_squares():
    odds, (first, second) = np.random.default_rng(0).normal(0, 2, (6, 1)), pairs_of(4).classes.T
    system, wins = np.zeros((6, 4)), expit(odds[:, 0])
    system[range(6), first], system[range(6), second] = 1 - wins, -wins
    rest = np.linalg.lstsq(system[:, 1:] - system[:, :1], -system[:, 0])[0]
    found = Sigmoids(np.ones(6), np.zeros(6), np.ones(4, bool)).probabilities(odds)
    assert_allclose(found[0], [1 - rest.sum(), *rest])


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_log_loss_beside_scikit_learn(name, classes):
    (X, y), test = overlapping(1200, classes=classes), overlapping(4000, classes=classes, seed=1)
    ours = {"SVC": SVC, "NuSVC": NuSVC}[name](probability=True).fit(X, y)
    theirs = CalibratedClassifierCV(getattr(svm, name)(), ensemble=False).fit(X, y)
    losses = [log_loss(test[1], model.predict_proba(test[0])) for model in (ours, theirs)]
    assert losses[0] < 1.02 * losses[1]
    assert_consistent(ours, test[0])


@pytest.mark.parametrize("gamma", [0.1, 1])
@pytest.mark.parametrize("copies", [1, 3])
def test_a_model_that_memorises_noise_admits_it(gamma, copies):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(800, 8)), np.arange(800) % 5 == 0
    model = SVC(C=100, gamma=gamma, probability=True).fit(X.repeat(copies, 0), y.repeat(copies))
    assert log_loss(y, model.predict_proba(rng.normal(size=(800, 8)))) < 1.02 * log_loss(
        y, [0.2] * 800
    )


@pytest.mark.parametrize("settings", [{"kernel": "sigmoid", "C": 100}, {"C": 1e4}])
def test_large_scores_that_mean_nothing_give_even_odds(settings):
    X, y = np.random.default_rng(0).normal(size=(600, 4)), np.arange(600) % 2
    model = SVC(**settings, probability=True).fit(X[:100], y[:100])
    assert log_loss(y[100:], model.predict_proba(X[100:])) < 0.73


def test_a_rule_seen_many_times_is_trusted():
    X = np.random.default_rng(0).integers(2, size=(2000, 3))
    assert SVC(probability=True).fit(X, X[:, 0]).predict_proba(X).max(axis=1).min() > 0.99


@pytest.mark.parametrize("rare", [1, 2, 3])
def test_a_tiny_class_takes_little_from_the_others(rare):
    X, y = overlapping(300)
    y[:rare] = 2
    model = SVC(probability=True).fit(X, y)
    assert model.predict_proba(X)[:, 2].mean() < 0.02
    assert_consistent(model, X)


KERNELS = ["rbf", "linear", "precomputed", rbf_kernel, FeatureMap(np.sin)]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model", [SVC(), NuSVC(nu=0.7, class_weight="balanced")])
def test_a_weight_of_k_is_k_copies_in_any_order(model, kernel):
    X, y = overlapping(120, classes=3, noise=0.2)
    rng = np.random.default_rng(0)
    weights = rng.integers(4, size=len(y))
    model.set_params(kernel=kernel, probability=True, tol=1e-8)

    def probabilities(rows, weights):
        queries = rbf_kernel(X, X[rows]) if kernel == "precomputed" else X
        return model.fit(queries[rows], y[rows], weights).predict_proba(queries)

    copies = rng.permutation(np.arange(len(y)).repeat(weights))
    assert_allclose(probabilities(np.arange(120), weights), probabilities(copies, None), atol=1e-5)


def test_class_weights_count_as_sample_weights_and_their_scale_does_not():
    X, y = overlapping(300)
    by_class = SVC(gamma=0.2, probability=True, class_weight={1: 5}).fit(X, y)
    by_row = SVC(gamma=0.2, probability=True).fit(X, y, 1 + 4 * y)
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X))
    plain = SVC(probability=True).fit(X, y).predict_proba(X)
    assert_allclose(SVC(C=1e6, probability=True).fit(X, y, 1e-6).predict_proba(X), plain)


def test_a_class_with_no_weight_has_no_probability():
    X, y = overlapping(200, classes=4)
    for present in [1, 2, 3], [0, 2]:
        kept = np.isin(y, present)
        model = SVC(probability=True).fit(X, y, kept)
        expected = np.zeros((200, 4))
        expected[:, present] = SVC(probability=True).fit(X[kept], y[kept]).predict_proba(X)
        assert_allclose(model.predict_proba(X), expected, atol=1e-6)
        assert_consistent(model, X)


def test_the_hard_margin_and_nu_at_its_limit():
    X, y = overlapping(700, 2, noise=0)
    hard = SVC(C=np.inf, gamma=1, probability=True).fit(X, y)
    soft = SVC(C=1e9, gamma=1, probability=True).fit(X, y)
    assert_allclose(hard.probA_, soft.probA_, rtol=0.01)
    assert_consistent(hard, X * 1e3)
    assert_consistent(NuSVC(nu=1, probability=True).fit(X, y), X)


def test_it_is_repeatable_on_any_threads_and_in_any_container():
    X = words(2500, 60)
    y = X[:, [0, 1, 2, 3]].sum(axis=1) + X.sum(axis=1) > 2

    def slope(X, **settings):
        return SVC(probability=True, **settings).fit(X, y).probA_

    assert slope(X, n_jobs=1) == slope(X, n_jobs=3) == slope(X, random_state=0)
    assert slope(X, random_state=1) != slope(X)
    assert_allclose(slope(X.toarray()), slope(sparse.csc_array(X)), rtol=1e-3)


@pytest.mark.parametrize("model", [SVC(), SVC(C=1e3, kernel="linear"), NuSVC(nu=0.01)])
def test_folds_in_one_batch_give_what_they_give_one_by_one(model, monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(90, 3)), np.append(np.arange(89) % 3, 3)
    X[:, 0] += 2 * y
    model = clone(model).set_params(probability=True)
    together = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(Series, "cross_validated", lambda *_: None)
    assert_allclose(together, model.fit(X, y).predict_proba(X), atol=1e-6)


def test_folds_are_stratified_and_keep_a_row_together_whatever_its_labels():
    X, y = column(*range(103), 0, -0.0, 7), np.array([0] * 93 + [1] * 10 + [0, 1, 0])
    fold_of = deal(units_of(X, np.arange(106)), y, 3) % FOLDS
    assert_array_equal(fold_of[103:], fold_of[[0, 0, 7]])
    assert np.ptp(np.bincount(fold_of[:103])) == np.ptp(np.bincount(fold_of[y == 1])) == 1


def test_time_that_runs_out_is_reported():
    X, y = overlapping(3000)
    with pytest.warns(ConvergenceWarning, match="terminated early"):
        model = SVC(probability=True, max_time=1e-9).fit(X, y)
    assert model.fit_status_ == 1
    assert_consistent(model, X)
