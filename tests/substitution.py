"""A pytest plugin that puts our classes in scikit-learn's place, for its own SVM tests.

pytest -p tests.substitution --pyargs sklearn.svm.tests
"""

import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.svm import _bounds

import widemargin
from tests.helpers import FAMILY, LINEAR

PRIVATE = "reaches a private attribute of scikit-learn's classes"
DEPRECATION = "expects a warning that probabilities are deprecated, and here they are not"
SKIPPED = {
    "test_tweak_params": f"{PRIVATE}, _dual_coef_",
    "test_gamma_scale": f"{PRIVATE}, _gamma",
    "test_svc_raises_error_internal_representation": f"{PRIVATE}, _n_support",
    "test_svr_errors": "needs a fit to succeed with a kernel that always returns a 1 x 1 matrix",
    "test_probability_raises_futurewarning": DEPRECATION,
    "test_svc_nusvc_probA_probB_deprecated": DEPRECATION,
}
EXPECT_SPARSE_QUERIES_TO_FAIL = {"test_bad_input", "test_svc", "test_sparse_oneclasssvm"}


def pytest_configure():
    """Not on import: our own tests' run imports this file too, and needs scikit-learn as it is."""
    for ours in *FAMILY, *LINEAR, widemargin.l1_min_c:
        setattr(svm, ours.__name__, ours)
    _bounds.l1_min_c = widemargin.l1_min_c


def pytest_collection_modifyitems(items):
    for item in items:
        if item.originalname in SKIPPED:
            item.add_marker(pytest.mark.skip(f"{item.originalname} {SKIPPED[item.originalname]}"))


@pytest.fixture(autouse=True)
def _departures(request, monkeypatch):
    if request.node.originalname in EXPECT_SPARSE_QUERIES_TO_FAIL:
        for estimator in widemargin.SVC, widemargin.OneClassSVM:
            monkeypatch.setattr(estimator, "predict", _checked_then_refused(estimator.predict))


def _checked_then_refused(predict):
    """Check our answer to sparse queries after a dense fit, then fail as the test expects."""

    def refusing(model, X):
        labels = predict(model, X)
        if sparse.issparse(X) and not sparse.issparse(model.dual_coef_):
            assert_array_equal(labels, predict(model, X.toarray()))
            name = type(model).__name__
            raise ValueError(f"cannot use sparse input in {name!r} trained on dense data")
        return labels

    return refusing
