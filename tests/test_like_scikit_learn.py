"""Parameters, attributes, shapes and signs, beside scikit-learn's SVC."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm

import widemargin
from tests.helpers import FAMILY, overlapping
from widemargin import SVC


def test_a_module_has_the_same_names():
    assert set(widemargin.svm.__all__) == set(svm.__all__)
    assert all(getattr(widemargin.svm, name) is getattr(widemargin, name) for name in svm.__all__)


@pytest.mark.parametrize("estimator", FAMILY)
def test_parameters_and_defaults(estimator):
    ours, theirs = estimator().get_params(), getattr(svm, estimator.__name__)().get_params()
    added = {"n_jobs": None, "max_time": None, "warm_start": False, "device": "cpu"}
    assert ours == theirs | added | ({"probability": False} if "probability" in theirs else {})
    assert all(name in estimator.__doc__ for name in ours)
    assert estimator(**theirs).fit(*overlapping(20)).certificate_.converged


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("rows", "classes"), [(120, 2), (120, 4), (1300, 2), (1300, 3)])
def test_fitted_attributes_and_scores(kernel, rows, classes):
    X, y = overlapping(rows, classes=classes)
    y = np.array(["d", "a", "c", "b"])[y]
    queries = overlapping(200, seed=1)[0]
    settings = {"kernel": kernel, "coef0": 1, "tol": 1e-5, "class_weight": {"a": 1.3}}
    ours, theirs = SVC(**settings).fit(X, y), svm.SVC(**settings).fit(X, y)

    exact = ["classes_", "support_", "n_support_", "support_vectors_", "class_weight_"]
    for name in exact:
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True, err_msg=name)
    for name in ["dual_coef_", "intercept_"] + ["coef_"] * (kernel == "linear"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-2, strict=True)
    for name in "shape_fit_", "n_features_in_", "fit_status_":
        assert getattr(ours, name) == getattr(theirs, name)
    assert (ours.n_iter_.shape, ours.n_iter_.dtype) == (theirs.n_iter_.shape, theirs.n_iter_.dtype)
    assert hasattr(ours, "coef_") == (kernel == "linear")
    assert ours.gamma_ == pytest.approx(1 / (X.shape[1] * X.var()))

    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    for shape in "ovr", "ovo":
        scores = [
            model.set_params(decision_function_shape=shape).decision_function(queries)
            for model in (ours, theirs)
        ]
        assert_allclose(*scores, atol=1e-3, strict=True)


def test_sigmoid_scores():
    X, y = overlapping(200)
    settings = {"kernel": "sigmoid", "gamma": 0.02, "coef0": -1, "tol": 1e-8}
    ours, theirs = SVC(**settings).fit(X, y), svm.SVC(**settings).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(
    ("gamma", "X", "expected"), [("auto", np.eye(4), 0.25), ("scale", np.full((4, 3), 0.1), 1)]
)
def test_gamma(gamma, X, expected):
    assert SVC(gamma=gamma).fit(X, [0, 0, 1, 1]).gamma_ == expected


def test_a_pickle_holds_the_model_and_not_what_prediction_prepared():
    X, y = overlapping(900, classes=3)
    model = SVC().fit(X, y)
    size, scores = len(pickle.dumps(model)), model.decision_function(X)
    model.predict(X[:1])
    assert len(pickle.dumps(model)) == size
    assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), scores)
