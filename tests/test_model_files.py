"""`save` and `load`."""

import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.helpers import FAMILY, LINEAR, overlapping, words
from tests.saved_models import FOLDER, LABELS, VALUES, X, answers, fitted, input_for, recipes
from tests.test_libsvm_files import seeded
from widemargin import SVC, SVCCV, FeatureMap, explain, load, save
from widemargin.saving import records
from widemargin.saving.model_file import VERSION

pytestmark = pytest.mark.usefixtures("folder")


def assert_same(found, expected):
    """In type and value, all the way down; for an estimator, in all that is public."""
    assert type(found) is type(expected)
    if hasattr(expected, "get_params") or hasattr(expected, "split"):
        assert (
            vars(found).keys() >= {key for key in vars(expected) if key[0] != "_"}
            if hasattr(expected, "__dict__")
            else found == expected
        )
        for name, value in getattr(expected, "__dict__", {}).items():
            if name[0] != "_":
                assert_same(getattr(found, name), value)
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple) or getattr(expected, "dtype", None) == np.dtype(object):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray) or sparse.issparse(expected):
        assert found.dtype == expected.dtype
        assert_array_equal(
            *(each.toarray() if sparse.issparse(each) else each for each in (found, expected))
        )
    elif isinstance(expected, np.random.RandomState):
        assert_same(found.get_state(), expected.get_state())
    elif hasattr(expected, "parts"):
        assert repr((found, found.parts)) == repr((expected, expected.parts))
    elif hasattr(expected, "__dict__") and not isinstance(expected, type):
        assert vars(found) == vars(expected)
    else:
        assert_array_equal(found, expected)


@pytest.mark.parametrize("name", recipes())
def test_a_model_comes_back_whole(name):
    model, rows = fitted(name), input_for(name)
    save(model, "model")
    read = load("model")
    assert_same(read, model)
    assert answers(read, rows) == answers(model, rows)
    save(read, "again")
    assert Path("again").read_bytes() == Path("model").read_bytes()
    y = LABELS if is_classifier(model) else VALUES
    if name != "Pipeline-frame":  # whose TargetEncoder gives other rows in fit than later
        assert str(explain(read, rows, y)) == str(explain(model, rows, y))
    assert answers(pickle.loads(pickle.dumps(read)), rows) == answers(model, rows)
    assert answers(clone(read).fit(rows, y), rows) == answers(clone(model).fit(rows, y), rows)


@pytest.mark.parametrize(
    "file", sorted(FOLDER.glob("*/*.wm")), ids=lambda file: f"{file.parent.name}/{file.stem}"
)
@pytest.mark.filterwarnings("ignore:.*of scikit-learn")
def test_a_file_of_any_released_format_gives_the_answers_that_it_gave(file):
    expected = json.loads(file.with_name("answers.json").read_text())[file.stem]
    found = answers(load(file), input_for(file.stem))
    assert found.keys() == expected.keys()
    for method, values in expected.items():
        if isinstance(values[0], str):
            assert found[method] == values
        else:
            assert_allclose(found[method], values, atol=1e-10)


def test_every_class_that_affects_predictions_is_in_a_kept_file():
    text = b"".join(file.read_bytes() for file in (FOLDER / str(VERSION)).glob("*.wm"))
    theirs = " ".join(
        names for module, names in records.THEIRS.items() if module != "model_selection"
    )
    absent = {
        name for name in [*records.OURS, *theirs.split()] if f'["{name}"'.encode() not in text
    }
    assert absent == {"CountVectorizer"}  # TfidfVectorizer is one


@seeded
@given(
    st.sampled_from(FAMILY + LINEAR),
    st.sampled_from(["linear", "poly", "rbf", "sigmoid"]),
    st.sampled_from([np.asarray, sparse.csr_array, sparse.csr_matrix, pd.DataFrame, None]),
    st.one_of(
        *(
            st.lists(each, min_size=2, max_size=3, unique=True)
            for each in (
                st.text('a é字<"\\\n', min_size=1),
                st.integers(-(2**62), 2**62),
                st.booleans(),
            )
        )
    ),
    st.sampled_from([None, object]),
    st.integers(0, 99),
)
def test_any_model_comes_back_whole(estimator, kernel, container, labels, kind, seed):
    rows, y = overlapping(30, 4, len(labels), seed, noise=0.1)
    rows = container(rows + 1) if container else words(30, 2000, seed=seed)
    model = estimator() if estimator in LINEAR else estimator(kernel=kernel)
    model.set_params(**{"nu": 0.9} if hasattr(model, "nu") else {})
    if is_classifier(model):
        y = np.array(labels, kind if isinstance(labels[0], str) else None)[y]
    save(model.fit(rows, y), "model")
    assert_same(load("model"), model)
    assert answers(load("model"), rows) == answers(model, rows)


def fields_in(path):
    """Of each of our records."""
    found = set()

    def note(node):
        if "record" in node and node["record"][0] in records.OURS:
            found.update((node["record"][0], field) for field in node["record"][1])
        return node

    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("model.json"), object_hook=note)
    return found


@pytest.mark.filterwarnings("ignore:.*of scikit-learn")
def test_the_format_has_the_fields_of_its_kept_files():
    """A new field needs a default for older files, and a place in docs/model-files.md."""
    for file in (FOLDER / str(VERSION)).glob("*.wm"):
        save(fitted(file.stem) if file.stem in recipes() else load(file), "model")
        assert fields_in("model") == fields_in(file)


def test_a_loaded_model_can_be_warm_started_and_keeps_the_kernel_of_its_fit():
    rows, y = overlapping(300)
    model = SVC(warm_start=True).fit(rows, y).set_params(gamma=9.0, degree=2)
    save(model, "model")
    read = load("model")
    assert_array_equal(read.decision_function(rows), model.decision_function(rows))
    assert_array_equal(read.fit(rows, y).n_iter_, model.fit(rows, y).n_iter_)


def test_close_rows_far_from_zero_stay_apart():
    rows = 1234567 + np.array([[0], [0.01], [0.03], [0.04]])
    save(SVC(gamma=100, C=10).fit(rows, [0, 0, 1, 1]), "model")
    assert load("model").predict(rows).tolist() == [0, 0, 1, 1]


def test_what_a_file_cannot_hold_is_refused_and_the_old_file_survives():
    Path("model").write_text("old")
    for model, reason in [
        (SVC(), "not fitted"),
        (svm.SVC().fit(X, LABELS), "got sklearn.svm"),
        (GridSearchCV(SVC(), {"C": [1]}, cv=2).fit(X, LABELS), "best_estimator_"),
        (SVC(kernel=rbf_kernel).fit(X, LABELS), "kernel function"),
        (SVC(kernel=FeatureMap(np.square)).fit(X, LABELS), "FeatureMap"),
        (
            make_pipeline(FunctionTransformer(np.square), SVC()).fit(X, LABELS),
            r"model\.steps\['functiontransformer'\]\.func, which is code",
        ),
        (SVCCV(Cs=[1], gammas=[1], scoring=lambda *_: 0).fit(X, LABELS), r"model\.scoring"),
    ]:
        with pytest.raises((TypeError, ValueError), match=reason):
            save(model, "model")
    assert [file.read_text() for file in Path().iterdir()] == ["old"]


def test_a_write_that_fails_leaves_the_old_file(monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    Path("model").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model"):
        save(fitted("SVC"), "model")
    assert [file.read_text() for file in Path().iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX links and permissions")
def test_a_file_keeps_its_permissions_and_a_link_its_target():
    Path("model").touch(0o600)
    Path("link").symlink_to("model")
    save(fitted("SVR"), "link")
    assert Path("link").is_symlink()
    assert Path("model").stat().st_mode & 0o777 == 0o600
    assert load("model").certificate_.converged


def members_of(name):
    with zipfile.ZipFile(FOLDER / "1" / f"{name}.wm") as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def rewritten(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile("model", "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "model"


def as_npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def test_a_file_that_is_cut_short_or_damaged_is_refused():
    content = (FOLDER / "1" / "SVR.wm").read_bytes()
    for end in range(2, len(content), 53):
        Path("model").write_bytes(content[:end])
        with pytest.raises(ValueError, match="model is cut short or damaged"):
            load("model")
    for name, member in members_of("SVR").items():
        place = content.index(member, content.index(name.encode())) + len(member) - 1
        Path("model").write_bytes(
            content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        )
        with pytest.raises(ValueError, match="CRC"):
            load("model")


def test_foreign_newer_and_oversized_files_are_named_as_such():
    for content, reason in (
        (b"", "not a widemargin"),
        (pickle.dumps(SVC()), "not a widemargin"),
        (b"svm_type c_svc", "LIBSVM's"),
    ):
        Path("model").write_bytes(content)
        with pytest.raises(ValueError, match=reason):
            load("model")
    members = members_of("SVC")
    newer = members["model.json"].replace(b'"version": 1', b'"version": 99')
    for changed, reason in [
        ({"x.npy": b""}, "not a widemargin"),
        ({"model.json": b"[]"}, "not a widemargin"),
        ({"model.json": b"[" * 10**5}, "damaged"),
        (members | {"model.json": newer}, "newer format 99.*Upgrade"),
    ]:
        with pytest.raises(ValueError, match=reason):
            load(rewritten(changed))
    with pytest.raises(ValueError, match=r"unpacks to 10,0.* bytes"):
        load(rewritten(members | {"0.npy": bytes(10**7)}, zipfile.ZIP_DEFLATED))
    os.truncate("model", 33 * 10**9)
    with pytest.raises(ValueError, match="too large"):
        load("model")
    os.remove("model")


def test_what_another_release_wrote_is_named_as_such():
    def edited(name, **versions):
        members = members_of(name)
        document = json.loads(members["model.json"])
        document["written_by"] |= {key.replace("_", "-"): value for key, value in versions.items()}
        document["model"]["record"][1] |= {"parameters.new": 1} if "widemargin" in versions else {}
        return rewritten(members | {"model.json": json.dumps(document)})

    with pytest.raises(ValueError, match=r"the newer widemargin 99\.0"):
        load(edited("SVC", widemargin="99.0"))
    with pytest.warns(UserWarning, match=r"of scikit-learn 0\.24"):
        load(edited("Pipeline-frame", scikit_learn="0.24"))
    assert load(edited("SVCCV", scikit_learn="0.24")).certificate_.converged


def test_loading_runs_no_code():
    class Trap:
        def __reduce__(self):
            return Path("ran").touch, ()

    members = members_of("SVC")
    for changed in [
        {"0.npy": as_npy(np.array([Trap()]))},
        {"model.json": members["model.json"].replace(b'["SVC"', b'["os.system"')},
    ]:
        with pytest.raises(ValueError, match="damaged"):
            load(rewritten(members | changed))
    assert not Path("ran").exists()


@settings(seeded, max_examples=200)
@given(st.sampled_from(["SVC", "SVC-sparse", "SVC-precomputed", "SVR", "LinearSVC"]), st.data())
def test_arrays_that_do_not_fit_never_reach_the_compiled_code(name, data):
    members = members_of(name)
    member = data.draw(st.sampled_from(list(members)[1:]))
    array = np.load(io.BytesIO(members[member]))
    changes = [
        array[:-1],
        array[None],
        array.repeat(2, axis=-1),
        array.astype(str),
        np.full(array.shape, 10**9),
        np.full(array.shape, -1),
    ]
    members[member] = as_npy(data.draw(st.sampled_from(changes)))
    try:
        model = load(rewritten(members))
    except ValueError:
        return
    assert len(model.predict(input_for(name))) == len(X)
