"""The operator against NumPy: values, error bounds, and the cache."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.reference import kernel_matrix
from widemargin import SVC
from widemargin.kernels.cache import LineCache
from widemargin.kernels.definitions import KINDS, Kernel
from widemargin.kernels.dense import DenseOperator
from widemargin.kernels.packing import Packer
from widemargin.kernels.points import Points, centre_for, find_copies
from widemargin.runtime.arrays import DOUBLE, SINGLE
from widemargin.runtime.simd import vector_bytes
from widemargin.runtime.threads import Team


def operator_and_matrix(kind, X, gamma, precision):
    kernel, ids = Kernel(KINDS[kind], gamma, 3, -0.4), np.arange(len(X))
    points = Points(X, ids, centre_for(kernel, X, ids))
    centred = X - points.centre if kind == "linear" else X
    K = kernel_matrix(SVC(kernel=kind, degree=3, coef0=-0.4), gamma, centred, centred)
    return DenseOperator(Packer(kernel, points, precision), Team(1)), K


def product(operator, rows, ids, weights):
    sums, errors = np.zeros((2, len(weights), len(rows)))
    operator.product(operator.rows(rows, reuse=False), ids, weights, sums, errors)
    return sums, errors


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("features", [1, 9, 128, 129, 300])
@pytest.mark.parametrize("size", [1e-3, 1, 30])
def test_values_and_error_bounds(kind, features, size):
    rng = np.random.default_rng(features)
    X = rng.normal(size=(331, features)) * rng.uniform(0.2, 1.5, (331, 1))
    rows, ids = rng.permutation(331)[:203], rng.permutation(331)[:217]
    weights = np.vstack([rng.normal(size=217), np.full(217, 1000.0), np.eye(217)[:20]])

    exact, K = operator_and_matrix(kind, X, size / features, DOUBLE)
    assert_allclose(exact.block(rows)[:, :203], K[np.ix_(rows, rows)], atol=1e-13 * np.abs(K).max())
    expected, mass = weights @ K[np.ix_(ids, rows)], np.abs(weights) @ np.abs(K[np.ix_(ids, rows)])
    sums, resolution = product(exact, rows, ids, weights)
    assert_allclose(sums[:2], expected[:2], atol=1e-13 * mass.max())
    assert_allclose(resolution[:2], 8 * np.finfo(float).eps * mass[:2], rtol=1e-9, atol=1e-200)

    sums, errors = product(
        operator_and_matrix(kind, X, size / features, SINGLE)[0], rows, ids, weights
    )
    assert (np.abs(sums - expected) <= errors).all()
    assert errors.max() < 0.01 * mass.max()


@pytest.mark.parametrize(("precision", "units"), [(SINGLE, 6 * 2.0**-24), (DOUBLE, 3 * 2.0**-52)])
@pytest.mark.parametrize(("kind", "function"), [("rbf", np.exp2), ("sigmoid", np.tanh)])
def test_elementary_functions(precision, units, kind, function):
    """With all points at the origin, a kernel's argument is the sum of two terms."""
    arguments = -np.geomspace(1e-9, 55, 4000).astype(precision)
    ids = np.arange(4001)
    packer = Packer(
        Kernel(KINDS[kind], 1.0, 3, 0.0), Points(np.zeros((4001, 1)), ids, np.zeros(1)), precision
    )
    packer._source[-1][:-1] = arguments
    values, _ = product(DenseOperator(packer, Team(1)), ids[:-1], ids[-1:], np.ones((1, 1)))
    assert_allclose(values[0], function(arguments.astype(float)), rtol=units)


@pytest.mark.parametrize("lines", [1, 50, 1000])
def test_a_cache_of_any_size_gives_the_same_product(lines):
    rng = np.random.default_rng(0)
    operator, K = operator_and_matrix("rbf", rng.normal(size=(300, 4)), 0.3, DOUBLE)
    rows = np.arange(100, 230)
    cache, ample = (LineCache(operator, rows, count * 130 * 8) for count in (lines, 1000))
    for count in rng.integers(1, 120, 30):
        ids, weights = rng.permutation(300)[:count], rng.normal(size=(1, count))
        ours, other = np.zeros((2, 2, 1, 130))
        cache.product(ids, weights, *ours)
        ample.product(ids, weights, *other)
        assert_allclose(ours[0], weights @ K[np.ix_(ids, rows)], atol=1e-12)
        assert_array_equal(ours, other)


def test_copies_are_rows_equal_in_features_and_label():
    rng = np.random.default_rng(0)
    X, labels = rng.integers(0, 3, (2000, 4)).astype(float), rng.integers(0, 3, 2000)
    firsts, groups = find_copies(X, np.arange(2000), labels)
    both = np.column_stack([X, labels])
    assert_array_equal(firsts, np.sort(np.unique(both, axis=0, return_index=True)[1]))
    assert_array_equal(both[firsts[groups]], both)


@pytest.mark.parametrize(
    ("features", "size"),
    [("+avx,+avx2,+avx512f", 256), ("+avx,+avx2,-avx512f", 64), ("+neon", 64), ("", 32)],
)
def test_vectors_follow_the_cpu(features, size):
    assert vector_bytes(features) == size
