"""Precomputed kernels, kernel functions and feature maps."""

import pickle
from threading import get_ident

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

from tests.helpers import FAMILY, answers_for, column, overlapping, scores
from widemargin import SVC, SVR, FeatureMap


def dot(A, B):
    return A @ B.T


def shared_letters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A])


def radius(X):
    return X[:, 0] ** 2 + X[:, 1] ** 2


@pytest.mark.parametrize("kernel", ["linear", "precomputed", dot, FeatureMap(np.copy)])
@pytest.mark.parametrize("nothing", [0, -2])
def test_rows_without_weight_keep_their_places(kernel, nothing):
    X = column(9, -2, -1, 1, 2)
    X = X @ X.T if kernel == "precomputed" else X
    model = SVC(kernel=kernel).fit(X, [0, 0, 0, 1, 1], sample_weight=[nothing, 1, 1, 1, 1])
    assert_array_equal(model.support_, [2, 3])
    assert_allclose(model.decision_function(X), [9, -2, -1, 1, 2])


@pytest.mark.parametrize("cache_size", [1, 200])
def test_a_function_of_numeric_rows_is_asked_for_tiles(cache_size):
    X, y = overlapping(3000)
    sizes = []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return rbf_kernel(A, B, gamma=0.2)

    found = SVC(kernel=kernel, cache_size=cache_size).fit(X, y).decision_function(X)
    assert max(sizes) < 3000**2 / 10
    assert_allclose(found, SVC(gamma=0.2).fit(X, y).decision_function(X), atol=5e-3)


@pytest.mark.parametrize("estimator", FAMILY)
@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_a_function_of_strings_is_asked_for_the_whole_matrix(estimator, container):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("abcdefghij"), 5)) for _ in range(40)]
    y, calls = [int("a" in text or "b" in text) for text in texts], []

    def kernel(A, B):
        calls.append((type(A), len(A), len(B)))
        return shared_letters(A, B)

    given = container(texts)
    model = estimator(kernel=kernel, tol=1e-8).fit(given, y)
    given[0] = "zzz"
    theirs = getattr(svm, estimator.__name__)(kernel=shared_letters, tol=1e-8).fit(texts, y)
    assert_allclose(scores(model, container(texts[:7])), scores(theirs, texts[:7]), atol=1e-5)
    assert calls == [(type(given), 40, 40), (type(given), 7, 40)]


def test_a_function_gets_the_rows_as_they_were_given():
    X, y = overlapping(700)
    K = rbf_kernel(X)
    expected = SVC(kernel="precomputed").fit(K, y).decision_function(K)
    numbers = np.arange(700)[:, None]
    by_name = lambda A, B: K[np.ix_(A["id"], B["id"])]  # noqa: E731
    for rows, kernel in [
        (numbers, lambda A, B: K[np.ix_(A[:, 0], B[:, 0])]),
        (numbers[:, None], lambda A, B: K[np.ix_(A[:, 0, 0], B[:, 0, 0])]),
        (pd.DataFrame({"id": range(700)}, index=range(700, 0, -1)), by_name),
        (pl.DataFrame({"id": range(700)}), by_name),
    ]:
        assert_allclose(
            SVC(kernel=kernel).fit(rows, y).decision_function(rows), expected, atol=5e-3
        )


@pytest.mark.parametrize("estimator", FAMILY)
def test_a_feature_map_is_the_linear_kernel_on_its_features(estimator):
    X, _ = overlapping(100, features=2)
    mapped = radius(X)[:, None]
    y = answers_for(estimator(), mapped, classes=2)
    model = pickle.loads(pickle.dumps(clone(estimator(kernel=FeatureMap(radius))).fit(X, y)))
    plain = estimator(kernel="linear").fit(mapped, y)
    assert_array_equal(scores(model, X), scores(plain, mapped))
    assert_array_equal(model.coef_, plain.coef_)
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert_allclose(FeatureMap(radius)(X, X[:3]), mapped @ mapped[:3].T)


@pytest.mark.parametrize(
    ("kernel", "X", "cause"),
    [
        ("precomputed", np.ones((4, 3)), "square matrix"),
        ("precomputed", np.triu(np.ones((4, 4))), r"symmetric, but K\[1, 0\] is 0"),
        ("precomputed", np.full((4, 4), np.nan), "NaN"),
        ("precomputed", 1e200 * np.eye(4), "must be below"),
        (lambda A, B: np.ones((1, 1)), np.eye(4), r"shape \(4, 4\); got \(1, 1\)"),
        (lambda A, B: A @ B.T * np.nan, np.eye(4), "returned NaN"),
        (dot, np.empty((0, 4)), "0 sample"),
        (FeatureMap(lambda X: X[:2]), np.eye(4), "2 rows for 4"),
        (FeatureMap(lambda X: X * np.nan), np.eye(4), r"phi\(X\) contains NaN"),
        (shared_letters, ["a"] * 50_001, "the limit is 50,000"),
    ],
)
def test_bad_kernels(kernel, X, cause):
    with pytest.raises(ValueError, match=cause):
        SVR(kernel=kernel).fit(X, np.arange(len(X)))


def test_bad_queries():
    with pytest.raises(TypeError, match="Sparse precomputed"):
        SVC(kernel="precomputed").fit(sparse.eye_array(2), [0, 1])
    with pytest.raises(ValueError, match="3 features, but SVC is expecting 2"):
        SVC(kernel="precomputed").fit(np.eye(2), [0, 1]).predict(np.eye(3))
    with pytest.raises(ValueError, match="3 features, and 2 in fit"):
        SVC(kernel=FeatureMap(lambda X: X @ X.T)).fit(np.eye(2), [0, 1]).predict(np.ones((3, 2)))


def test_items_are_copied_unless_they_are_compared_by_identity():
    def same(A, B):
        return [[a == b for b in B] for a in A]

    items = [object(), [1], object(), [2, 3]]
    model = SVC(kernel=same).fit(items, [0, 0, 1, 1])
    items[3].clear()
    assert_allclose(model.decision_function([*items[:3], [2, 3]]), [-1, -1, 1, 1])


def test_a_function_decides_which_queries_it_accepts():
    def totals(A, B):
        return np.outer(*([sum(row) for row in np.asarray(rows, object)] for rows in (A, B)))

    model = SVC(kernel=totals).fit([[0, 1], [1, 2]], [0, 1])
    for queries in (
        [[1], [1, 1, 2]],
        np.array([[1], [4]], object),
        pd.DataFrame([1, 4], dtype="Int64"),
    ):
        assert_allclose(model.decision_function(queries), [-1, 2])


@pytest.mark.parametrize("kernel", [FeatureMap(lambda A: A * A), lambda A, B: (A * A) @ (B * B).T])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_queries_reach_a_function_in_the_container_of_the_fit(kernel, container):
    X = np.array([[1.0, 0], [0, -1], [2, 1], [-1, 2]])
    model = SVC(kernel=kernel).fit(container(X), [0, 0, 1, 1])
    for queries in X[2:], sparse.csr_matrix(X[2:]):  # whose * is a matrix product
        assert_allclose(model.decision_function(queries), [1, 1])


def test_an_error_in_the_function_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        SVC(kernel=lambda A, B: 1 / 0).fit(*overlapping(30))


def test_a_function_is_called_only_on_the_callers_thread():
    X, y = overlapping(2000, classes=4)
    callers = set()
    SVC(kernel=lambda A, B: callers.add(get_ident()) or A @ B.T, n_jobs=2).fit(X, y).predict(X)
    assert callers == {get_ident()}
