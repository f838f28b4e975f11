"""LIBSVM's files from Python."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

from tests.helpers import FAMILY, answers_for, output, overlapping, scores, words
from widemargin import SVC, SVCCV, LinearSVC, ZeroOneSVC
from widemargin.libsvm import Model, read_model, write_model
from widemargin.libsvm.model import CLASSIFIERS, KERNEL_TYPES, SVM_TYPES
from widemargin.libsvm.rows import blocks, formatted, joined

pytestmark = pytest.mark.usefixtures("folder")
seeded = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "precomputed"])
@pytest.mark.parametrize("estimator", [*FAMILY, ZeroOneSVC])
def test_a_written_estimator_scores_as_it_did(estimator, kernel):
    for X, classes in (overlapping(50, 4)[0] + 0.5, 2), (words(50, 3000), 3):
        model = estimator(kernel=kernel, coef0=0.2)
        model.set_params(**{"effort": 1e-3} if estimator is ZeroOneSVC else {})
        y = answers_for(model, X, classes)
        X = rbf_kernel(X, X[:40]) if kernel == "precomputed" else X
        write_model(model.fit(X[:40], y[:40]), "model")
        read = read_model("model")
        assert_allclose(read.decision_function(X), scores(model, X), atol=1e-8)
        if estimator is not ZeroOneSVC:
            assert_allclose(read.predict(X[40:]), model.predict(X[40:]), atol=1e-8)


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_keep_their_classes(classes):
    X, y = overlapping(200, 3, classes)
    model = SVC(probability=True).fit(X, 10.0 - 3 * y)
    write_model(model, "model")
    read = read_model("model")
    assert_array_equal(read.classes_, model.classes_)
    assert_allclose(
        read.predict_proba(X), model.predict_proba(X), atol=1e-12 if classes == 2 else 0.01
    )


def test_the_file_has_the_fit_and_not_the_parameters():
    X, y = overlapping(200, 3, 3)
    model = SVC(class_weight={1: 0}, probability=True).fit(X, y).set_params(kernel="linear")
    write_model(model, "model")
    assert_allclose(read_model("model").predict_proba(X), model.predict_proba(X), atol=0.01)


def test_the_first_columns_index_is_the_callers_to_say():
    Path("data").write_text("1 0:1\n-1 0:-1\n")
    output("svm-train", "data")
    assert read_model("data.model", zero_based=True).predict([[2], [-2]]).tolist() == [1, -1]
    with pytest.raises(ValueError, match="zero_based=True"):
        read_model("data.model").predict([[2]])


def test_signs_are_scikit_learns_whatever_the_files_order():
    X, y = overlapping(90, 3, 4)
    for labels in np.array([5, 1, 9, 3])[y], np.array([2, 8])[y % 2], np.array([8, 2])[y % 2]:
        Path("data").write_text(
            formatted(labels[:, None], sparse.csr_array(np.insert(X, 0, 0, axis=1)))
        )
        output("svm-train", "-e", 1e-8, "data")
        peer = svm.SVC(gamma="auto", tol=1e-8, decision_function_shape="ovo").fit(X, labels)
        assert_allclose(
            read_model("data.model").decision_function(X), peer.decision_function(X), atol=1e-4
        )


def test_what_the_format_cannot_hold_is_refused():
    X, y = overlapping(30)
    for model, reason in [
        (SVC().fit(X, np.array(["a", "b"])[y]), "whole numbers"),
        (SVC().fit(X, y * 2**40), "32 bits"),
        (SVC(kernel=rbf_kernel).fit(X, y), "kernel function"),
        (LinearSVC().fit(X, y), "kernel SVMs"),
        (SVCCV(Cs=[1], gammas=[1]).fit(X, y), "no scaling or search"),
        (SVC(), "not fitted"),
    ]:
        with pytest.raises((TypeError, ValueError), match=reason):
            write_model(model, "model")
    assert not list(Path().iterdir())


@st.composite
def matrices(draw, rows):
    values = draw(arrays(float, (rows, 4), elements=FLOATS | st.just(0.0)))
    indices = np.sort(draw(st.lists(st.integers(0, 10**8), min_size=4, max_size=4, unique=True)))
    compact = sparse.csr_array(values)
    return sparse.csr_array(
        (compact.data, indices[compact.indices], compact.indptr), (rows, indices[-1] + 1)
    )


def assert_same_entries(A, B):
    for part in "data", "indices", "indptr":
        assert_array_equal(getattr(A, part), getattr(B, part))


@seeded
@given(
    st.integers(1, 6).flatmap(
        lambda rows: st.tuples(arrays(float, (rows, 1), elements=FLOATS), matrices(rows))
    )
)
def test_any_rows_read_back_exactly_here_and_in_scikit_learn(drawn):
    labels, X = drawn
    Path("data").write_text(text := formatted(labels, X))
    rows = joined(blocks(text.splitlines(), "text"))
    assert_array_equal(rows.heads, labels)
    assert_same_entries(rows.X, X)
    assert_same_entries(load_svmlight_file("data", zero_based=True)[0], X)


@seeded
@given(st.data())
def test_any_model_reads_back_exactly(data):
    def numbers(*shape):
        return data.draw(arrays(float, shape, elements=FLOATS))

    svm_type, kernel = (
        data.draw(st.sampled_from(SVM_TYPES)),
        data.draw(st.sampled_from(KERNEL_TYPES[:4])),
    )
    counts, fields = data.draw(arrays(int, 2, elements=st.integers(0, 3))), {}
    if svm_type in CLASSIFIERS:
        labels = data.draw(
            st.lists(st.integers(-(2**31), 2**31 - 1), min_size=2, max_size=4, unique=True)
        )
        counts = np.resize(counts, len(labels))
        fields = {"label": np.array(labels), "nr_sv": counts}
    pairs, total = len(counts) * (len(counts) - 1) // 2, int(counts.sum())
    fields |= {name: numbers(pairs) for name in ("probA", "probB") if data.draw(st.booleans())}
    fields |= {"gamma": abs(numbers().item())} if kernel != "linear" else {}
    model = Model(
        svm_type,
        kernel,
        numbers(pairs),
        numbers(len(counts) - 1, total),
        data.draw(matrices(total)),
        **fields,
    )
    write_model(model, "model")
    read = read_model("model")
    assert_same_entries(read.SV, model.SV)
    for field in dataclasses.fields(Model):
        if field.name != "SV":
            assert_array_equal(getattr(read, field.name), getattr(model, field.name))


@settings(seeded, max_examples=400)
@given(
    st.lists(
        st.sampled_from([*"12 \t:.e-+#\n", "  ", "1:", " 3:1", "\xa0", "\x1c", "_", "9" * 400]),
        max_size=12,
    )
)
def test_any_text_is_read_or_refused_by_its_line(pieces):
    try:
        parts = list(blocks("".join(pieces).split("\n"), "text"))
    except ValueError as error:
        parts = str(error)
    if isinstance(parts, str):
        assert parts.startswith("text, line ")
    else:
        assert all(np.isfinite(part.X.data).all() for part in parts)
