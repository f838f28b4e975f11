"""Classroom problems whose answers are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

from tests.helpers import column
from widemargin import SVC

EIGHT = np.array([[3, 1], [3, -1], [6, 1], [6, -1], [1, 0], [0, 1], [0, -1], [-1, 0]])
EIGHT_LABELS = [1] * 4 + [-1] * 4

INNER = [(0.1, 0), (-0.1, 0), (0.05, 0.087), (0.05, -0.087), (-0.05, 0.087), (-0.05, -0.087)]
OUTER = [(1, 0), (-1, 0), (0.5, 0.87), (0.5, -0.86), (-0.5, 0.87), (-0.5, -0.87)]
NEW_INNER = [(-0.037, 0.17), (-0.039, 0.14), (0.051, 0.19), (-0.10, 0.16), (0.022, 0.12)]
NEW_OUTER = [(-0.77, -0.51), (0.14, -1.09), (0.36, 0.84), (1.068, -0.16), (-0.64, 0.47)]
RINGS, RING_LABELS = np.array(INNER + OUTER), np.repeat([1, -1], 6)
NEW_RINGS, NEW_RING_LABELS = np.array(NEW_INNER + NEW_OUTER), np.repeat([1, -1], 5)

BLOBS = make_blobs(n_samples=30, centers=2, random_state=0, cluster_std=1.2)


@pytest.mark.parametrize("C", [1, 1e3, 1e12])
def test_eight_points_are_exact_at_default_settings(C):
    model = SVC(kernel="linear", C=C).fit(EIGHT, EIGHT_LABELS)
    assert_array_equal(model.support_, [4, 0, 1])
    assert_allclose(model.dual_coef_, [[-0.5, 0.25, 0.25]], rtol=0, atol=1e-9)
    assert_allclose(model.coef_, [[1, 0]], rtol=0, atol=1e-9)
    assert_allclose(model.intercept_, [-2], rtol=0, atol=1e-9)
    assert_allclose(model.decision_function([[6, 1], [2, 7]]), [4, 0], rtol=0, atol=1e-9)
    assert model.certificate_.dual == pytest.approx(0.5, abs=1e-9)
    assert model.certificate_.primal == pytest.approx(0.5, abs=max(1e-9, 1e-14 * C))


@pytest.mark.parametrize(
    ("settings", "training_right", "new_right"),
    [
        ({"kernel": "linear"}, 8, 7),
        ({"kernel": "poly", "degree": 3}, 7, 5),
        ({"kernel": "poly", "degree": 4}, 12, 9),
        ({"kernel": "sigmoid"}, 7, 4),
        ({"kernel": "rbf"}, 12, 10),
    ],
)
def test_two_rings(settings, training_right, new_right):
    model = SVC(**settings).fit(RINGS, RING_LABELS)
    assert (model.predict(RINGS) == RING_LABELS).sum() == training_right
    assert (model.predict(NEW_RINGS) == NEW_RING_LABELS).sum() == new_right


def test_of_many_optimal_multipliers_it_gives_those_of_a_hand_solution():
    X, y = [[1, 1], [2, 2], [2, 0], [0, 0], [1, 0], [0, 1]], [1, 1, 1, -1, -1, -1]
    assert_allclose(SVC(kernel="linear", C=np.inf).fit(X, y).dual_coef_, [[-2, -2, 4]])


def test_lifted_rings_are_parted_by_a_plane():
    def lift(X):
        return np.column_stack([X, (X**2).sum(axis=1)])

    model = SVC(kernel="linear", C=1e6).fit(lift(RINGS), RING_LABELS)
    assert (RING_LABELS * model.decision_function(lift(RINGS))).min() == pytest.approx(1)
    assert model.score(lift(NEW_RINGS), NEW_RING_LABELS) == 1


@pytest.mark.parametrize(
    ("C", "w", "b", "support_vectors", "width", "objective"),
    [
        (10, (-0.3402, -1.1931), 3.3719, 7, 1.6121, 53.575),
        (1, (-0.2852, -1.0004), 2.9887, 8, 1.9227, 5.9378),
        (0.1, (-0.1996, -0.6944), 2.0984, 12, 2.7682, 0.9390),
    ],
)
def test_overlapping_blobs(C, w, b, support_vectors, width, objective):
    X, y = BLOBS
    model = SVC(kernel="linear", C=C).fit(X, y)
    assert_allclose(model.coef_[0], w, atol=5e-5)
    assert model.intercept_[0] == pytest.approx(b, abs=5e-5)
    assert len(model.support_) == support_vectors
    assert 2 / np.linalg.norm(model.coef_) == pytest.approx(width, abs=5e-5)
    assert model.certificate_.primal == pytest.approx(objective, rel=1e-5, abs=5e-5)


@pytest.mark.filterwarnings("ignore:Float64 resolves")
@pytest.mark.parametrize(("scale", "C"), [(1, 1e3), (1e5, 1), (1, 1e10), (1e-3, 1e16)])
def test_unscaled_data_or_huge_C_ends_at_once(scale, C):
    X = column(0, 1, 2, 3) * scale
    model = SVC(kernel="linear", C=C).fit(X, [0, 1, 0, 1])
    assert_allclose(model.decision_function(X), [-1, -1 / 3, 1 / 3, 1], atol=1e-4)
    assert model.fit_status_ == 0
    assert model.n_iter_[0] < 1000


@pytest.mark.parametrize("shift", [1e4, 1e5, 1e9])
def test_a_shift_changes_only_the_intercept(shift):
    X = column(0, 1, 3, 4) + shift
    model = SVC(kernel="linear", C=10).fit(X, [0, 0, 1, 1])
    assert_allclose(model.coef_, [[1]], rtol=1e-12)
    assert_allclose(model.intercept_, [-shift - 2], rtol=1e-12)
    assert_allclose(model.decision_function(X), [-2, -1, 1, 2], atol=1e-6)


def test_signs_and_ties_with_three_classes():
    X, query = np.array([[0.0, 0], [4, 0], [0, 3], [1, 3], [5, 2], [5, 5]]), [[3.3, 1.55]]
    model = SVC(kernel="linear", C=100, tol=1e-9).fit(X, [0, 0, 1, 1, 2, 2])
    assert_allclose(model.decision_function(query), [[1.00221, 0.96517, 1.03303]], atol=1e-5)
    assert model.predict(query) == 0
    assert model.set_params(break_ties=True).predict(query) == 2
    model.set_params(decision_function_shape="ovo")
    assert_allclose(model.decision_function(query), [[-1 / 30, 0.04, -0.15]], atol=1e-9)
    with pytest.raises(ValueError, match="break_ties must be False"):
        model.predict(query)


@pytest.mark.parametrize(("kernel", "query"), [("linear", 0), ("rbf", 1e6)])
def test_with_two_classes_positive_is_the_second_and_zero_the_first(kernel, query):
    model = SVC(kernel=kernel, C=0.1).fit(column(-1, 1), ["no", "yes"])
    assert model.decision_function([[0.5]]) > 0
    assert model.decision_function([[query]]) == 0
    assert_array_equal(model.predict([[0.5], [query]]), ["yes", "no"])
