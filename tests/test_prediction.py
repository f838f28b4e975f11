"""Scores are float64 on every route, and labels follow them even where float32 would not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq

from benchmarks.reference import kernel_matrix
from tests.helpers import overlapping
from widemargin import SVC


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("features", [1, 7, 140])
def test_scores_follow_from_the_public_attributes(kernel, features):
    X, y = overlapping(600, features)
    model = SVC(kernel=kernel, coef0=0.3).fit(X.round(1), y)
    queries = overlapping(5000, features, seed=1)[0]
    K = kernel_matrix(model, model.gamma_, queries, model.support_vectors_)
    expected = K @ model.dual_coef_[0] + model.intercept_
    rounding = 1e-14 * (np.abs(K) @ np.abs(model.dual_coef_[0])).max()
    for count in 1, 10, 11, 65, 5000:
        scores = model.decision_function(queries[:count])
        assert_allclose(scores, expected[:count], rtol=0, atol=rounding)
        assert_array_equal(model.predict(queries[:count]), expected[:count] > 0)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_labels_are_right_a_hair_from_the_boundary(kernel):
    X, y = overlapping(2000)
    model = SVC(kernel=kernel, C=50, gamma=0.05, coef0=0.5).fit(X, y)
    scores = model.decision_function(X)
    start, end = X[scores.argmin()], X[scores.argmax()]
    crossing = brentq(lambda t: model.decision_function([start + t * (end - start)])[0], 0, 1)
    offsets = np.linspace(-1e-7, 1e-7, 1000)
    queries = start + (crossing + offsets)[:, None] * (end - start)
    labels = model.predict(queries)
    assert_array_equal(labels, model.decision_function(queries) > 0)
    assert labels.sum() == 500


def test_so_they_are_a_hair_from_even_odds():
    X, y = overlapping(2000)
    model = SVC(C=50, gamma=0.05, probability=True).fit(X, y)
    start, end = X[X[:, 0].argmin()], X[X[:, 0].argmax()]
    even = brentq(lambda t: model.predict_proba([start + t * (end - start)])[0, 1] - 0.5, 0, 1)
    queries = np.vstack(
        [start + (even + np.linspace(-1e-7, 1e-7, 1000))[:, None] * (end - start), X]
    )
    labels = model.predict(queries)
    assert_array_equal(labels, model.predict_proba(queries).argmax(axis=1))
    assert labels[:1000].sum() == 500


def test_many_class_labels_are_the_votes_of_the_float64_scores():
    X, y = overlapping(1500, classes=6)
    model = SVC(C=300, gamma=0.05, decision_function_shape="ovo").fit(X, y)
    queries = overlapping(20000, seed=1)[0]
    scores = model.decision_function(queries)
    chosen = np.where(scores > 0, *np.triu_indices(6, 1))
    votes = (chosen[:, :, None] == np.arange(6)).sum(axis=1)
    assert_array_equal(model.predict(queries), votes.argmax(axis=1))
    assert_allclose(model.decision_function(queries[:3]), scores[:3], atol=1e-9)


@pytest.mark.parametrize("far", [1e3, 1e30, 1e200])
def test_far_from_all_rows_the_rbf_score_is_the_intercept(far):
    X, y = overlapping(1500)
    model = SVC().fit(X, y)
    queries = np.vstack([X, np.full((1, 5), far)])
    assert model.decision_function(queries)[-1] == model.intercept_[0]
    assert_array_equal(model.predict(queries), model.decision_function(queries) > 0)
