"""Sample weights, class weights and copies of rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm

from tests.helpers import assert_certified, column, overlapping
from widemargin import SVC


@pytest.mark.parametrize("rows", [80, 2000])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3, 2: 0.5}], ids=str)
def test_a_weight_of_k_is_k_copies(rows, class_weight):
    X, y = overlapping(rows, classes=3)
    weights = np.random.default_rng(0).integers(0, 4, rows)
    settings = {"class_weight": class_weight, "tol": 1e-9, "decision_function_shape": "ovo"}
    weighted = SVC(**settings).fit(X, y, sample_weight=weights)
    copies = X.repeat(weights, axis=0), y.repeat(weights)
    copied = SVC(**settings).fit(*copies)
    assert_allclose(weighted.decision_function(X), copied.decision_function(X), atol=1e-7)
    assert_certified(weighted, X, y, weights)
    assert_certified(copied, *copies)


def test_gamma_scale_uses_the_weighted_variance():
    X = column(0, 1, 2, 5)
    model = SVC().fit(X, [0, 0, 1, 1], sample_weight=[5, 1, 1, 1])
    assert model.gamma_ == pytest.approx(4 / 11)
    assert_allclose(model.decision_function(X), [-1, -0.611877, 0.371155, 1], atol=1e-6)


def test_a_class_weight_of_zero_does_not_change_gamma():
    X, y = overlapping(60, classes=3)
    model = SVC(class_weight={0: 0}).fit(X, y)
    assert model.gamma_ == pytest.approx(SVC().fit(X, y).gamma_)
    assert 0 not in model.predict(X)


def test_copies_with_unequal_weights_each_keep_within_their_bound():
    X, y = overlapping(3000, features=2, classes=3)
    X, weights = X.round(1), np.random.default_rng(1).uniform(0.1, 2, 3000)
    model = SVC().fit(X, y, sample_weight=weights)
    assert_certified(model, X, y, weights)
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert_array_equal(np.lexsort([model.support_, y[model.support_]]), range(len(model.support_)))


def test_weights_agree_with_scikit_learn():
    X, y = overlapping(200, classes=3)
    weights = np.random.default_rng(0).uniform(0.1, 5, 200)
    settings = {"gamma": 0.2, "tol": 1e-8, "class_weight": {1: 4}}
    ours, theirs = (S(**settings).fit(X, y, sample_weight=weights) for S in (SVC, svm.SVC))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
