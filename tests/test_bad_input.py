"""Bad input gets a ValueError that names the cause, and costs the caller nothing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from tests.helpers import overlapping
from widemargin import SVC, NuSVC

X, y = overlapping(20, features=3)


def with_value(array, value):
    changed = array.astype(float)
    changed.flat[4] = value
    return changed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((with_value(X, np.nan), y), "X contains NaN"),
        ((with_value(X, np.inf), y), "X contains infinity"),
        ((with_value(X, 1e200), y), "large values"),
        ((X[:, 0], y), "Expected 2D array"),
        ((X[:0], y[:0]), "0 sample"),
        ((X[:, :0], y), "0 feature"),
        ((np.full((20, 3), "a"), y), "could not convert string"),
        ((X, with_value(y, np.nan)), "y contains NaN"),
        ((X, with_value(y, np.inf)), "y contains infinity"),
        ((X, with_value(y, 0.5)), "continuous"),
        ((X, ["a", None] * 10), "missing labels"),
        ((X, np.zeros(20)), "got 1 class"),
        ((X, y[:-1]), "X has 20, y has 19"),
        ((X, np.column_stack([y, y])), "1d array"),
        ((X, None), "y is None"),
        ((X, y, np.ones(19)), "sample_weight and X have incompatible shapes"),
        ((X, y, with_value(y, np.nan)), "sample_weight contains NaN"),
        ((X, y, np.zeros(20)), "zero or negative weights"),
        ((X, y, y), "belong to the same class"),
        ((X, y, np.full(20, 1e308)), "too large"),
    ],
)
def test_bad_data(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        SVC().fit(*arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("C", value) for value in (0, -1, np.nan, -np.inf, "1", 1e300)],
        *[("gamma", value) for value in (-1, np.nan, np.inf, "wide", 1e308)],
        *[("class_weight", value) for value in ("even", {0: -1}, {0: np.nan}, {0: 0})],
        ("kernel", "cubic"),
        ("degree", -1),
        ("degree", 2.5),
        ("coef0", np.nan),
        ("tol", 0),
        ("cache_size", 0),
        ("max_iter", -2),
        ("max_time", -1),
        ("n_jobs", 0),
        ("probability", "yes"),
        ("decision_function_shape", "ovx"),
    ],
    ids=str,
)
def test_bad_parameters(name, value):
    with pytest.raises(ValueError, match=name):
        SVC(**{name: value}).fit(X, y)


@pytest.mark.parametrize("estimator", [SVC, NuSVC])
@pytest.mark.parametrize("step", [1, 0.1])
def test_a_quantity_given_as_classes_is_refused(estimator, step):
    with pytest.raises(ValueError, match=r"5000 classes, and the limit is 1500.*SVR"):
        estimator().fit(np.zeros((5000, 1)), step * np.arange(5000))


def test_too_many_coefficients_are_refused():
    wide = np.random.default_rng(0).normal(size=(3000, 1000))
    with pytest.raises(ValueError, match=r"coef_.*the limit is 1,000,000,000"):
        SVC(kernel="linear").fit(wide, np.arange(3000) % 1500)
    with pytest.raises(ValueError, match="the limit is 1,000,000,000"):
        SVC().fit(np.zeros((10**6, 1)), np.arange(10**6) % 1400)


@pytest.mark.parametrize("method", ["predict", "decision_function"])
@pytest.mark.parametrize(
    ("queries", "cause"),
    [
        (with_value(X, np.nan), "NaN"),
        (X[:, :2], "X has 2 features, but SVC is expecting 3"),
        (X * 1e200, "overflows"),
    ],
)
def test_bad_queries(method, queries, cause):
    with pytest.raises(NotFittedError):
        getattr(SVC(), method)(queries)
    with pytest.raises(ValueError, match=cause):
        getattr(SVC(kernel="poly").fit(X, y), method)(queries)


def test_a_refused_fit_leaves_the_earlier_model_whole():
    model = SVC().fit(X, y)
    before = model.decision_function(X)
    with pytest.raises(ValueError, match="1 class"):
        model.fit(np.ones((4, 9)), [5] * 4)
    assert_array_equal(model.decision_function(X), before)
    assert_array_equal(model.classes_, [0, 1])


def test_a_subclass_with_a_bad_default_is_refused():
    class Custom(SVC):
        def __init__(self, *, C=-1.0):
            super().__init__(C=C)

    with pytest.raises(ValueError, match="'C' parameter"):
        Custom().fit(X, y)
