"""However the rows come, the model is the same and the caller's data is untouched."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from benchmarks.reference import dense
from tests.helpers import FAMILY, answers_for, assert_certified, overlapping, scores, words
from widemargin import SVC, SVR
from widemargin.kernels.matrices import arranged


def frozen(X):
    for array in (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,):
        array.flags.writeable = False
    return X


def long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def untidy(X):
    """Unsorted, with each entry in two halves, and a stored zero."""
    X = sparse.csr_array(X)
    order = np.concatenate(
        [
            np.tile(np.arange(b - 1, a - 1, -1), 2)
            for a, b in zip(X.indptr, X.indptr[1:], strict=False)
        ]
    )
    starts = 2 * X.indptr
    starts[-1] += 1
    return sparse.csr_array(
        (np.append(X.data[order] / 2, 0), np.append(X.indices[order], 0), starts), X.shape
    )


CONTAINERS = {
    "fortran": np.asfortranarray,
    "float32": np.float32,
    "int64": np.int64,
    "big-endian": lambda X: X.astype(">f8"),
    "read-only": lambda X: frozen(X.copy()),
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "lists": np.ndarray.tolist,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "csr_matrix": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "lil": sparse.lil_array,
    "dok": sparse.dok_array,
    "bsr": sparse.bsr_array,
    "sparse int8": lambda X: sparse.csr_array(X.astype(np.int8)),
    "long indices": long_indices,
    "untidy": untidy,
    "untidy, read-only": lambda X: frozen(untidy(X)),
}


def whole_numbers(layout):
    return (
        3 * (words(150, 1100).toarray() if layout == "mostly zeros" else overlapping(60)[0])
    ).round() + 0.0


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("layout", ["full", "mostly zeros"])
@pytest.mark.parametrize("estimator", FAMILY)
def test_the_same_model_from_any_container(estimator, layout, container):
    X = whole_numbers(layout)
    y, given = answers_for(estimator(), X, classes=2), CONTAINERS[container](X)
    before = copy.deepcopy(given)
    model = estimator().fit(given, list(y))
    assert_array_equal(scores(model, given), scores(estimator().fit(X, y), X))
    if sparse.issparse(given) and given.format == "csr":
        for name in "data", "indices", "indptr":
            assert_array_equal(getattr(given, name), getattr(before, name), strict=True)
    assert_array_equal(dense(given), X)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed", lambda A, B: A @ B.T])
def test_a_memory_mapped_array(kernel, tmp_path):
    X, y = overlapping(700)
    X = X @ X.T if kernel == "precomputed" else X
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(
        scores(SVC(kernel=kernel).fit(mapped, y), mapped), scores(SVC(kernel=kernel).fit(X, y), X)
    )


@pytest.mark.parametrize("convert", [np.asarray, long_indices, lambda X: frozen(untidy(X))])
def test_a_sparse_example_by_hand(convert):
    X = np.array([[1.0, 2], [2, 1], [4, 5], [5, 4]])
    model = SVC(kernel="linear").fit(convert(X), [0, 0, 1, 1])
    assert_allclose([*dense(model.coef_)[0], *model.intercept_], [1 / 3, 1 / 3, -2])


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", lambda A, B: A @ B.T])
@pytest.mark.parametrize("layout", ["full", "mostly zeros"])
@pytest.mark.parametrize("trained_on", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rows", [1, 60])
def test_dense_and_sparse_mix(kernel, layout, trained_on, rows):
    X = whole_numbers(layout)
    model = SVC(kernel=kernel).fit(trained_on(X), answers_for(SVC(), X))
    queries = X[::-1][:rows] + np.eye(rows, X.shape[1])
    assert_allclose(scores(model, sparse.coo_array(queries)), scores(model, queries), atol=1e-12)


@pytest.mark.parametrize("estimator", FAMILY)
@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed", lambda A, B: A @ B.T])
@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_the_model_keeps_no_tie_to_the_callers_arrays(estimator, kernel, layout):
    X = words(80, 1100) if layout == "sparse" else overlapping(80)[0] + 1
    y, weights = answers_for(estimator(), X, classes=2), np.ones(80)
    X = dense(X @ X.T) if kernel == "precomputed" else X
    original, model = X.copy(), estimator(kernel=kernel).fit(X, y, weights)
    twin = estimator(kernel=kernel).fit(original, y)
    (X.data if sparse.issparse(X) else X)[:], y[:], weights[:] = 0, 0, 0
    assert_array_equal(scores(model, original), scores(twin, original))
    assert model.certificate_.dual == twin.certificate_.dual


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_billions_of_columns_cost_no_memory(kernel):
    X = words(700, 1100)
    y, model = answers_for(SVC(), X), SVC(kernel=kernel, gamma=0.1, tol=1e-7)
    wide = sparse.csr_array(
        (X.data, X.indices.astype(np.int64) * 10**8 + 7, X.indptr), (700, 10**12)
    )
    found = scores(pickle.loads(pickle.dumps(model.fit(wide, y))), wide)
    assert_allclose(found, scores(model.fit(X, y), X), atol=1e-5)
    assert model.fit(wide, y).certificate_.primal > 0


def test_a_pickle_holds_sparse_support_vectors_once():
    X = words(700, 1100)
    model = SVC().fit(X, answers_for(SVC(), X))
    assert len(pickle.dumps(model)) < 1.5 * len(pickle.dumps(model.support_vectors_))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("estimator", [SVC, SVR])
def test_a_column_far_from_zero_among_sparse_ones(estimator, kernel):
    X = words(700, 1100).toarray()
    X[:, 5] = np.random.default_rng(0).normal(size=700).round(2)
    y, model = answers_for(estimator(), X), estimator(kernel=kernel, gamma=0.1, tol=1e-6)
    assert_certified(model.fit(X, y), X, y)
    expected = scores(model, X)
    X[:, 5] += 1e7
    assert_allclose(scores(model.fit(sparse.csr_array(X), y), X), expected, atol=1e-4)


def test_density_and_memory_decide_the_layout():
    thin, half = (
        words(2000, 300),
        sparse.random_array((2000, 300), density=0.5, rng=0, format="csr"),
    )
    assert sparse.issparse(arranged(thin.toarray()))
    assert not sparse.issparse(arranged(half))
    assert sparse.issparse(arranged(sparse.eye_array(10**7, 20, format="csr")))


@pytest.mark.parametrize("labels", [list, np.array, pd.Series, pd.Categorical, pl.Series, tuple])
def test_text_labels(labels):
    X, y = overlapping(60, classes=3)
    names = np.array(["ant", "bee", "Élan"])
    predicted = SVC().fit(X, labels(names[y].tolist())).predict(X)
    assert_array_equal(predicted, names[SVC().fit(X, y).predict(X)])


@pytest.mark.parametrize("frame", ["pandas", "polars"])
def test_column_names_are_checked(frame):
    X, y = overlapping(30)
    table = CONTAINERS[frame](X)
    model = SVR().fit(table, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[list(table.columns)[::-1]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_sparse_values_must_be_finite(value):
    X = words(60, 1100)
    X.data[3] = value
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        SVR().fit(X, np.arange(60))
