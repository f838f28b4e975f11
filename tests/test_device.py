"""The GPU path against the default one: on PyTorch's CPU device, and on any GPU that is here."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import widemargin
from benchmarks.reference import audit
from tests.helpers import (
    FAMILY,
    answers_for,
    assert_certified,
    assert_same_optimum,
    assert_sound,
    overlapping,
    scores,
    words,
)
from widemargin import SVC, SVCCV, SVR, SVRCV, NuSVC, NuSVR, OneClassSVM, ZeroOneSVC
from widemargin.runtime.device import Device, device_named
from widemargin.solvers.sharded import device as placing

torch = pytest.importorskip("torch")

X, Y = overlapping(1500)


@pytest.fixture(params=["torch:cpu", "cuda"][: 1 + torch.cuda.is_available()])
def device(request, monkeypatch):
    """With small tiles and active sets, so that small problems take the path of large ones."""
    monkeypatch.setattr(placing, "CAPACITY", 400)
    monkeypatch.setattr(device_named(request.param), "tile", 1 << 16)
    return request.param


def assert_same_model(model, given, y, weights=None):
    local = clone(model).set_params(device="cpu").fit(given, y, weights)
    assert_certified(model, given, y, 1.0 if weights is None else weights)
    if type(model) is not NuSVC:  # whose C, and so its objective, is part of its result
        assert_same_optimum(model.certificate_, local.certificate_, 1e-5)
    theirs = scores(model, given)
    assert theirs == pytest.approx(scores(local, given), abs=0.05)
    assert theirs == pytest.approx(scores(model.set_params(device="cpu"), given), abs=1e-9)


@pytest.mark.parametrize("estimator", FAMILY)
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_fit_on_a_device_is_the_optimum(device, estimator, kernel):
    model = estimator(kernel=kernel, coef0=1, degree=2, device=device)
    y, weights = answers_for(model, X), np.arange(len(X)) % 3 / 2
    assert_same_model(model.fit(X, y, weights), X, y, weights)


@pytest.mark.parametrize(
    ("model", "given"),
    [
        (SVC(kernel="linear", C=0.1), X),
        (SVC(kernel="sigmoid", gamma=0.01), X),
        (SVC(gamma=1e-4, C=100), X),
        (SVC(shrinking=False, tol=1e-8), X + 1e6),
        (SVR(gamma=1.0), np.vstack([X[:300], X[300:600] + 1e5])),
        (NuSVC(), X[:30].astype(np.float32)),
        (SVC(), words(900, 700)),
        (NuSVR(kernel="poly"), words(500, 700)),
    ],
    ids=lambda each: repr(each) if hasattr(each, "fit") else "",
)
def test_so_it_is_with_other_kernels_and_data(device, model, given):
    y = answers_for(model, given, classes=2)
    assert_same_model(clone(model).set_params(device=device).fit(given, y), given, y)


def test_a_large_fit_keeps_its_variables_on_the_device(device, monkeypatch):
    given, y = overlapping(20_000, noise=0.01)
    sizes, get = [], Device.get
    monkeypatch.setattr(Device, "get", lambda self, a: sizes.append(np.shape(a)) or get(self, a))
    model = SVC(C=10, device=device).fit(given, y)
    assert_certified(model, given, y)
    assert len(sizes) > 100
    assert sum(len(y) in shape for shape in sizes) < 10  # norms at first, and the final measures


def test_sparse_queries_may_have_features_that_training_lacked(device):
    given = words(300, 2000)
    model = SVC().fit(given[:60], answers_for(SVC(), given[:60]))
    expected = scores(model, given)
    assert scores(model.set_params(device=device), given) == pytest.approx(expected, abs=1e-12)
    assert scores(model, given.toarray()) == pytest.approx(expected, abs=1e-12)


def test_a_fit_cut_short_reports_its_true_gap(device):
    with pytest.warns(ConvergenceWarning, match="max_iter=40"):
        model = SVC(max_iter=40, device=device).fit(X, Y)
    found = audit(model, X, Y)
    assert_sound(model.certificate_, found)
    assert model.certificate_.primal == pytest.approx(found.primal, rel=1e-9)


def test_the_hard_margin_has_a_model_or_a_witness(device):
    given, y = overlapping(600, noise=0)
    model = SVC(C=np.inf, gamma=1, device=device).fit(given, y)
    assert ((2 * y - 1) * model.decision_function(given)).min() == pytest.approx(1, abs=1e-3)
    assert_same_optimum(model.certificate_, SVC(C=np.inf, gamma=1).fit(given, y).certificate_)
    with pytest.raises(widemargin.NotSeparableError):
        SVC(C=np.inf, kernel="poly", degree=2, device=device).fit(X[:600], Y[:600])


@pytest.mark.parametrize(
    ("model", "method", "rows"),
    [
        (SVC(probability=True, random_state=0), "predict_proba", 700),
        (ZeroOneSVC(kernel="rbf"), "decision_function", 14),
        (SVCCV(Cs=[0.1, 10], gammas=[0.1, 1], cv=3), "decision_function", 700),
        (SVRCV(Cs=[1, 10], gammas=[0.1], epsilons=[0.1], cv=3), "predict", 400),
    ],
    ids=["probabilities", "0/1", "SVCCV", "SVRCV"],
)
def test_what_is_built_on_fits_uses_the_device_too(device, monkeypatch, model, method, rows):
    given, y = X[:rows], answers_for(model, X[:rows], classes=2)
    expected = getattr(clone(model).fit(given, y), method)(X)
    monkeypatch.delattr("widemargin.kernels.factory.DenseEvaluator")
    found = getattr(clone(model).set_params(device=device).fit(given, y), method)(X)
    assert found == pytest.approx(expected, abs=0.01)


def test_a_saved_model_needs_no_device(device, tmp_path):
    model = OneClassSVM(device=device).fit(X[:100])
    expected = model.decision_function(X)
    assert b"torch." not in pickle.dumps(model)
    widemargin.save(model, tmp_path / "model.wm")
    loaded = widemargin.load(tmp_path / "model.wm")
    assert loaded.device == "cpu"
    assert loaded.decision_function(X) == pytest.approx(expected, abs=1e-12)


def test_float32_with_fewer_digits_is_not_trusted(device):
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        model = SVC(C=10, device=device).fit(X, Y)
    finally:
        torch.set_float32_matmul_precision(before)
    assert_certified(model, X, Y)


def test_rows_too_large_for_the_device_are_refused(device, monkeypatch):
    monkeypatch.setattr(device_named(device), "bytes", 10**5)
    with pytest.raises(MemoryError, match=r"1,500 dense rows of 5 features.*device='cpu'"):
        SVC(device=device).fit(X, Y)


@pytest.mark.parametrize("estimator", [*FAMILY, ZeroOneSVC, SVCCV, SVRCV])
def test_a_missing_gpu_is_an_error(estimator):
    with pytest.raises(RuntimeError, match="needs a CUDA GPU"):
        estimator(device=f"cuda:{torch.cuda.device_count()}").fit(X[:50], Y[:50])


def test_a_kernel_that_the_caller_supplies_cannot_use_a_device(device):
    with pytest.raises(ValueError, match="device"):
        SVC(kernel=np.inner, device=device).fit(X[:50], Y[:50])
