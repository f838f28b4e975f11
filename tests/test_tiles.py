"""The operator against NumPy: values, error bounds, and the cache."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from benchmarks.reference import dense, kernel_matrix
from tests.helpers import words
from widemargin import SVC
from widemargin.kernels.cache import LineCache
from widemargin.kernels.copies import find_copies
from widemargin.kernels.definitions import KINDS, Kernel
from widemargin.kernels.factory import evaluator_for, points_for, training_evaluators
from widemargin.runtime.arrays import DOUBLE, SINGLE
from widemargin.runtime.simd import vector_bytes
from widemargin.runtime.threads import Team

ALONE = Team(1)


def evaluator_and_matrix(kind, X, gamma, precision):
    kernel = Kernel(KINDS[kind], gamma, 3, -0.4)
    points = points_for(kernel, X, np.arange(X.shape[0]))
    centre = np.bincount(*points.centre, X.shape[1]) if sparse.issparse(X) else points.centre
    centred = dense(X) - centre if kind == "linear" else dense(X)
    K = kernel_matrix(SVC(kernel=kind, degree=3, coef0=-0.4), gamma, centred, centred)
    return evaluator_for(kernel, points, precision), K


def product(evaluator, rows, ids, weights):
    sums, errors = np.zeros((2, len(weights), len(rows)))
    evaluator.product(evaluator.rows(rows, ALONE), ids, weights, sums, errors, ALONE)
    return sums, errors


def check_values_and_bounds(kind, X, gamma):
    count, rng = X.shape[0], np.random.default_rng(0)
    rows, ids = rng.permutation(count)[: count - 128], rng.permutation(count)[: count - 114]
    weights = np.vstack(
        [rng.normal(size=len(ids)), np.full(len(ids), 1000.0), np.eye(len(ids))[:20]]
    )

    exact, K = evaluator_and_matrix(kind, X, gamma, DOUBLE)
    block = exact.block(rows, ALONE)[:, : len(rows)]
    assert_allclose(block, K[np.ix_(rows, rows)], atol=1e-13 * np.abs(K).max())
    expected, mass = weights @ K[np.ix_(ids, rows)], np.abs(weights) @ np.abs(K[np.ix_(ids, rows)])
    sums, resolution = product(exact, rows, ids, weights)
    assert_allclose(sums[:2], expected[:2], atol=1e-13 * mass.max())
    assert_allclose(resolution[:2], 8 * np.finfo(float).eps * mass[:2], rtol=1e-9, atol=1e-200)

    sums, errors = product(evaluator_and_matrix(kind, X, gamma, SINGLE)[0], rows, ids, weights)
    assert (np.abs(sums - expected) <= errors).all()
    assert errors.max() < (0.05 if sparse.issparse(X) else 0.01) * mass.max()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("features", [1, 9, 128, 129, 300])
@pytest.mark.parametrize("size", [1e-3, 1, 30])
def test_dense_values_and_error_bounds(kind, features, size):
    rng = np.random.default_rng(features)
    X = rng.normal(size=(331, features)) * rng.uniform(0.2, 1.5, (331, 1))
    check_values_and_bounds(kind, X, size / features)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("features", "decay"), [(60, 1), (1500, 0.8), (1500, 0.3)])
@pytest.mark.parametrize("size", [1e-3, 1, 30])
def test_sparse_values_and_error_bounds(kind, features, decay, size):
    """Common, frequent and rare features; more frequent ones than slots; more than one batch."""
    X = words(750, features, decay)
    check_values_and_bounds(kind, X, size / X.multiply(X).sum(axis=1).mean())


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("size", [1e-7, 1e-3, 0.05])
def test_a_nearly_constant_kernel_keeps_its_digits_in_float32(container, size):
    X, ids = dense(words(400, 200)), np.arange(400)
    X[7] *= 20
    gamma = size / np.square(X).sum(axis=1).mean()
    kernel, bounds = Kernel(KINDS["rbf"], gamma, 3, 0.0), np.ones(400)
    rough = training_evaluators(kernel, container(X), ids, bounds, searching=True)[1]
    weights = np.vstack([np.random.default_rng(0).normal(size=400), bounds, np.eye(400)[:20]])
    sums, errors = product(rough, ids, ids, weights)
    expected = weights @ np.expm1(-gamma * cdist(X, X, "sqeuclidean"))
    assert rough.baseline == 1
    assert (np.abs(sums - expected) <= errors).all()
    assert np.median(errors[1]) < 400 * size * 1e-4


def test_sparse_features_that_share_a_place_in_the_lookup():
    X = words(300, 600, 0.5)
    spread = sparse.csr_array((X.data, X.indices.astype(np.int64) << 15, X.indptr), (300, 1 << 25))
    kernel, ids = Kernel(KINDS["rbf"], 0.01, 3, 0.0), np.arange(300)
    block = evaluator_for(kernel, points_for(kernel, spread, ids), DOUBLE).block(ids, ALONE)
    assert_allclose(block[:, :300], kernel_matrix(SVC(), 0.01, dense(X), dense(X)), rtol=1e-12)


def test_close_sparse_points_far_from_the_origin_keep_their_digits():
    X = 1e7 * np.eye(40).repeat(5, axis=0) + np.eye(40)[np.arange(200) * 7 % 40]
    exact, K = evaluator_and_matrix("rbf", sparse.csr_array(X), 0.3, DOUBLE)
    assert_allclose(exact.block(np.arange(200), ALONE)[:, :200], K, rtol=1e-13)


@pytest.mark.parametrize(("precision", "units"), [(SINGLE, 6 * 2.0**-24), (DOUBLE, 3 * 2.0**-52)])
@pytest.mark.parametrize(("kind", "function"), [("rbf", np.exp2), ("sigmoid", np.tanh)])
def test_elementary_functions(precision, units, kind, function):
    """With all points at the origin, a kernel's argument is the sum of two terms."""
    arguments = -np.geomspace(1e-9, 55, 4000).astype(precision)
    ids = np.arange(4001)
    kernel = Kernel(KINDS[kind], 1.0, 3, 0.0)
    evaluator = evaluator_for(kernel, points_for(kernel, np.zeros((4001, 1)), ids), precision)
    evaluator._source[-1][:-1] = arguments
    values, _ = product(evaluator, ids[:-1], ids[-1:], np.ones((1, 1)))
    assert_allclose(values[0], function(arguments.astype(float)), rtol=units)


@pytest.mark.parametrize("lines", [1, 50, 1000])
def test_a_cache_of_any_size_gives_the_same_product(lines):
    rng = np.random.default_rng(0)
    evaluator, K = evaluator_and_matrix("rbf", rng.normal(size=(300, 4)), 0.3, DOUBLE)
    rows = np.arange(100, 230)
    cache, ample = (LineCache(evaluator, ALONE, rows, count * 130 * 8) for count in (lines, 1000))
    for count in rng.integers(1, 120, 30):
        ids, weights = rng.permutation(300)[:count], rng.normal(size=(1, count))
        ours, other = np.zeros((2, 2, 1, 130))
        cache.product(ids, weights, *ours)
        ample.product(ids, weights, *other)
        assert_allclose(ours[0], weights @ K[np.ix_(ids, rows)], atol=1e-12)
        assert_array_equal(ours, other)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copies_are_rows_equal_in_features_and_label(container):
    rng = np.random.default_rng(0)
    X, labels = rng.integers(0, 3, (2000, 4)).astype(float), rng.integers(0, 3, 2000)
    firsts, groups = find_copies(container(X), np.arange(2000), labels)
    both = np.column_stack([X, labels])
    assert_array_equal(firsts, np.sort(np.unique(both, axis=0, return_index=True)[1]))
    assert_array_equal(both[firsts[groups]], both)


@pytest.mark.parametrize(
    ("features", "size"),
    [("+avx,+avx2,+avx512f", 256), ("+avx,+avx2,-avx512f", 64), ("+neon", 64), ("", 32)],
)
def test_vectors_follow_the_cpu(features, size):
    assert vector_bytes(features) == size
