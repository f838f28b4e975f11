"""The classroom's numbers through `explain`, and a student's own answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm

from tests.helpers import column, overlapping
from tests.test_worked_examples import BLOBS, EIGHT, EIGHT_LABELS
from widemargin import (
    SVC,
    SVCCV,
    SVR,
    FeatureMap,
    NotSeparableError,
    ZeroOneSVC,
    explain,
    kernel_matrix,
)

ALPHA = np.array([0.25, 0.25, 0, 0, 0.5, 0, 0, 0])


def failures(report):
    return report.kkt.loc[~report.kkt["holds"], "violation"].round(9).to_dict()


@pytest.mark.parametrize(
    ("C", "answer"),
    [(1, {}), (np.inf, {}), (1, {"alpha": ALPHA}), (np.inf, {"w": [1, 0], "b": -2})],
)
def test_eight_points(C, answer):
    model = SVC(kernel="linear", C=C)
    report = explain(
        model if answer else model.fit(EIGHT, EIGHT_LABELS), EIGHT, EIGHT_LABELS, **answer
    )
    table, exactly = report.table, {"rtol": 0, "atol": 1e-12}
    assert_allclose(table["alpha"], ALPHA, **exactly)
    assert_allclose(table["y_alpha"].iloc[[4, 0, 1]], [-0.5, 0.25, 0.25], **exactly)
    assert_allclose(table["y_alpha"].sum(), 0, **exactly)
    assert_allclose(report.w, [1, 0], **exactly)
    assert_array_equal(report.implied_b.index, [0, 1, 4])
    assert_allclose([report.b, *report.implied_b], -2, **exactly)
    assert_allclose(table["score"], EIGHT[:, 0] - 2, **exactly)  # so the margins are x1 = 1 and 3
    assert_allclose(table["signed_score"], [1, 1, 4, 4, 1, 2, 2, 3], **exactly)
    assert_allclose(table["distance"], [1, 1, 4, 4, 1, 2, 2, 3], **exactly)
    assert_array_equal(table["slack"], 0)
    assert_array_equal(table["role"], np.where(ALPHA > 0, "on the margin", "outside the margin"))
    assert_allclose([report.margin_width, report.primal, report.dual], [2, 0.5, 0.5], **exactly)
    assert report.optimal
    assert_array_equal(report.kernel_matrix, EIGHT @ EIGHT.T)
    assert_allclose(report.dual_terms, np.array([[5, 4, -3], [4, 5, -3], [-3, -3, 2]]) / 8)
    parts = report.contributions([4, 2])["contribution"].round(9)
    assert parts.to_dict() == {0: 3.5, 1: 2.5, 4: -2, "b": -2}
    assert "sum(alpha) = 0.25 + 0.25 + 0.5 = 1" in str(report)


def test_scikit_learns_eight_points_are_optimal_only_to_tol():
    model = svm.SVC(kernel="linear").fit(EIGHT, EIGHT_LABELS)
    report = explain(model, EIGHT, EIGHT_LABELS)
    assert report.table["alpha"][4] == pytest.approx(0.50024, abs=5e-6)
    assert report.optimal
    assert not explain(model, EIGHT, EIGHT_LABELS, tol=1e-6).optimal


def test_a_wrong_multiplier_is_caught_with_its_condition_and_size():
    def check(alpha, model=None, **options):
        return explain(model, EIGHT, EIGHT_LABELS, alpha=alpha, **options)

    report = check([0.25, 0.3, 0, 0, 0.5, 0, 0, 0])
    assert failures(report) == {"sum(y alpha) = 0": 0.05, "y f = 1 where alpha > 0": 0.2}
    assert_allclose(report.implied_b, [-2.4, -2.5, -2.15])
    assert '"y f = 1 where alpha > 0" fails by 0.2 at row 4' in str(report)
    assert failures(check(2 * ALPHA, b=-4)) == {"y f = 1 where alpha > 0": 1}
    assert failures(check(ALPHA, SVC(kernel="linear", C=0.4))) == {"0 <= alpha <= C": 0.1}
    # The margin of (6, 1) and (0, 1) alone has other rows inside it.
    assert failures(check(np.array([0, 0, 1, 0, 0, 1, 0, 0]) / 18)) == {
        "y f >= 1 where alpha = 0": 1
    }
    signed = check(ALPHA * EIGHT_LABELS)
    assert failures(signed)["alpha >= 0"] == 0.5
    assert "These look like y alpha" in str(signed)
    for row in range(8):
        assert not check(ALPHA + 0.002 * (np.arange(8) == row)).optimal


@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="linear", C=10),
        SVC(kernel="linear", C=0.1),
        SVC(class_weight={0: 2}),
        ZeroOneSVC(),
    ],
)
def test_the_optimum_passes_as_a_students_answer(model):
    """At C=0.1 no support vector is free, and b is the middle of its interval."""
    fitted = explain(model.fit(*BLOBS), *BLOBS)
    reports = [explain(model, *BLOBS, alpha=fitted.table["alpha"])]
    reports += [] if fitted.w is None else [explain(model, *BLOBS, w=fitted.w, b=fitted.b)]
    for report in reports:
        assert report.optimal
        assert (report.b, report.primal) == pytest.approx((fitted.b, fitted.primal))
        assert_allclose(report.table["alpha"], fitted.table["alpha"], atol=1e-7)


@pytest.mark.parametrize(
    ("model", "w", "b", "objective"),
    [
        (SVC(kernel="linear"), (-0.2852, -1.0004), 2.9887, 5.9378),
        (ZeroOneSVC(C=10), (-1.407683, -2.675905), 9.677072, 24.571021),
        (ZeroOneSVC(C=0.1), (-0.285219, -1.000356), 2.988720, 1.041031),
    ],
)
def test_rounded_answers_pass(model, w, b, objective):
    report = explain(model, *BLOBS, w=w, b=b)
    assert (report.optimal, report.primal) == (True, pytest.approx(objective, rel=1e-4))
    assert ".rescaled()" not in str(report)


CORNER = [[0, 0], [3, 0], [0, 3]], [-1, 1, 1]
LINE = column(1, 2, 4, 5, 6), [1, 1, -1, -1, 1]
SQUARE = np.array([[0, 0], [0, 1], [3, 0], [3, 1]]), [-1, -1, 1, 1]
QUADRATIC = SVC(kernel="poly", degree=2, gamma=1, coef0=1, C=100)


@pytest.mark.parametrize(
    ("model", "rows", "answer", "is_rounded"),
    [
        (None, CORNER, {"w": [0.67, 0.67], "b": -1}, True),
        (None, CORNER, {"w": [0.7, 0.7], "b": -1}, True),
        (None, CORNER, {"w": [0.68, 0.67], "b": -1}, False),
        (None, CORNER, {"w": [0.67, 0.67], "b": -1.1}, False),
        (None, CORNER, {"w": [1, 1], "b": -1}, False),
        (None, CORNER, {"alpha": [0.44, 0.22, 0.22]}, True),
        (None, CORNER, {"alpha": [0.44, 0.22, 0.22], "b": -1}, True),
        (None, CORNER, {"alpha": [0.44, 0.22, 0.22], "b": 1}, False),
        (None, (column(-0.3, 0.7), [-1, 1]), {"alpha": [2, 2], "b": 0}, False),
        (None, CORNER, {"alpha": [0.46, 0.23, 0.23]}, False),
        (None, SQUARE, {"alpha": [0.11] * 4}, True),
        (None, SQUARE, {"alpha": [0.22, 0, 0.22, 0]}, True),
        (None, SQUARE, {"alpha": [0.22, 0, 0, 0.22]}, False),
        (None, SQUARE, {"alpha": [0] * 4}, False),
        (QUADRATIC, LINE, {"alpha": [0, 2.5, 0, 7.333, 4.833], "b": 9}, True),
        (QUADRATIC, LINE, {"alpha": [0, 2.5, 0, 7.343, 4.843]}, False),
        (SVC(kernel="linear"), BLOBS, {"w": [-0.29, -1.0], "b": 2.99}, True),
    ],
)
def test_a_rounded_optimum_is_told_from_a_wrong_answer(model, rows, answer, is_rounded):
    report = explain(model, *rows, **answer)
    assert (report.optimal, report.rounded) == (False, is_rounded)
    assert ("agrees to the digits given" in str(report)) == is_rounded
    assert "The optimum has" in str(report)


def test_a_rounded_plane_is_shown_beside_the_optimum():
    report = explain(None, *CORNER, w=[0.67, 0.67], b=-1)
    assert "w = (0.66667, 0.66667) and b = -1. Your w is within 0.0033" in str(report)
    assert_allclose(report.alpha, np.array([4, 2, 2]) / 9)
    assert report.duality_gap == pytest.approx(0.67**2 - 4 / 9)
    assert "no hard margin" in str(explain(None, *LINE, w=[1], b=0))
    assert "K(x, z) = (x.z + 1)^2" in str(explain(QUADRATIC, *LINE, alpha=[0] * 5))
    with pytest.raises(TypeError, match="alpha, or w and b"):
        explain(None, *CORNER)


@pytest.mark.parametrize(
    ("rows", "alpha", "is_unique"),
    [
        (SQUARE, [1 / 9] * 4, False),
        (SQUARE, [2 / 9, 0, 2 / 9, 0], False),
        (CORNER, [4 / 9, 2 / 9, 2 / 9], True),
        # Four rows are on the margins, but any other multipliers would have one below zero.
        (([[0, 0], [0, -1], [3, 0], [3, 1]], SQUARE[1]), [2 / 9, 0, 2 / 9, 0], True),
    ],
)
def test_multipliers_that_are_not_unique_are_said_to_be(rows, alpha, is_unique):
    report = explain(None, *rows, alpha=alpha)
    assert report.optimal
    assert ("not unique" not in str(report)) == is_unique


def test_a_gap_that_C_magnifies_is_mentioned():
    model = SVC(kernel="linear", C=1e6)
    assert "C magnifies" in str(explain(model, EIGHT, EIGHT_LABELS, w=[0.9992, 0], b=-1.9984))


def test_multipliers_in_a_series_go_by_their_labels():
    assert explain(None, EIGHT, EIGHT_LABELS, alpha=pd.Series(ALPHA).sort_values()).optimal


def test_a_plane_is_rescaled_to_put_its_nearest_row_at_one():
    report = explain(None, EIGHT, EIGHT_LABELS, w=[3, 0], b=-6)
    assert (report.rescaling, report.optimal) == (pytest.approx(1 / 3), False)
    assert "w = (1, 0), b = -2" in str(report)
    assert report.rescaled().optimal
    assert_allclose(report.rescaled().table["distance"], report.table["distance"])
    tilted = explain(None, EIGHT, EIGHT_LABELS, w=[2, 1], b=-3.5).rescaled()
    assert (tilted.table["signed_score"].min(), tilted.optimal) == (pytest.approx(1), False)
    assert tilted.margin_width == pytest.approx(3 / np.sqrt(5))
    through = explain(None, EIGHT, EIGHT_LABELS, w=[1, 0], b=-3)
    assert (through.primal, through.table["role"][0]) == (np.inf, "misclassified")
    with pytest.raises(ValueError, match="on the boundary"):
        through.rescaled()


@pytest.mark.parametrize("factor", [1, 2])
def test_distance_does_not_depend_on_the_scale_of_w_and_b(factor):
    row = explain(None, [[1, 1]], [1], w=factor * np.array([3, 4]), b=factor * 3).table.loc[0]
    assert (row["score"], row["distance"]) == (10 * factor, 2)


def test_a_row_may_be_classified_rightly_and_still_pay():
    table = explain(SVC(kernel="linear"), column(-0.5, 0.5, 1.5), [1, 1, 1], w=[1], b=0).table
    assert list(table["slack"]) == [1.5, 0.5, 0]
    assert list(table["role"]) == ["misclassified", "inside the margin", "outside the margin"]


def test_a_kernel_is_an_inner_product_of_features():
    phi = FeatureMap(lambda X: np.c_[X[:, 0] ** 2, np.sqrt(2) * X.prod(axis=1), X[:, 1] ** 2])
    assert kernel_matrix([[1, 2]], [[2, 1]], kernel="poly", degree=2, gamma=1) == 16
    assert kernel_matrix([[1, 2]], [[2, 1]], kernel=phi) == pytest.approx(16)


def test_textbook_kernels():
    x, z, sigma = [[1, 2]], [[2, 1]], 3
    assert kernel_matrix(x, z, kernel="poly", degree=5, gamma=1, coef0=0) == 4**5
    sigmoid = kernel_matrix(x, z, kernel="sigmoid", gamma=0.3, coef0=-1)
    assert sigmoid == pytest.approx(np.tanh(0.3 * 4 - 1))
    rbf = kernel_matrix(x, z, gamma=1 / (2 * sigma**2))
    assert rbf == pytest.approx(np.exp(-2 / (2 * sigma**2)))


def test_the_sigmoid_kernel_is_certified_as_stationary_only():
    X, y = overlapping(40)
    report = explain(SVC(kernel="sigmoid", gamma=2).fit(X, y), X, y)
    assert np.linalg.eigvalsh(report.kernel_matrix).min() < -1
    assert str(report).splitlines()[1].startswith("  A stationary point")


@pytest.mark.parametrize("a", [1, 1000])
def test_rbf_similarity(a):
    origin, others = [[0]], a * column(1, 2)
    assert kernel_matrix(origin, others, gamma=0.5 / a**2).round(3).tolist() == [[0.607, 0.135]]
    near, far = kernel_matrix(origin, others, gamma=2 / a**2)[0]
    assert (near.round(3), far.round(5)) == (0.135, 0.00034)


def test_scaling_is_learned_from_training_rows_alone():
    model = SVCCV(Cs=[1], gammas=[1], cv=[([0, 1], [2, 3])]).fit(column(0, 2, 0, 2), [0, 1, 0, 1])
    assert model.best_estimator_["scaler"].transform([[10]]) == 9


def test_a_score_is_not_a_probability():
    X, y = overlapping(300)
    model = SVC(probability=True).fit(X, y)
    f = explain(model, X, y).table["score"]
    assert f.min() < 0 < 1 < f.max()
    assert_allclose(model.predict_proba(X)[:, 1], 1 / (1 + np.exp(model.probA_ * f - model.probB_)))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_equal_rows_with_opposite_labels_have_no_hard_margin(kernel):
    with pytest.raises(NotSeparableError):
        SVC(kernel=kernel, C=np.inf).fit([[1, 2], [1, 2]], [1, -1])


@pytest.mark.parametrize(
    ("model", "answer", "message"),
    [
        (None, {"alpha": [1, 2]}, "a number for each row of X: 8, not 2"),
        (None, {"alpha": ["a"] * 8}, "alpha must be numbers"),
        (None, {"alpha": [np.nan] * 8}, "missing"),
        (None, {"w": [1, 0, 0], "b": 0}, "a number for each feature: 2, not 3"),
        (None, {"w": [1, 0]}, "w needs its b"),
        (None, {"w": [0, 0], "b": 1}, "w is zero"),
        (None, {"w": [1, 0], "alpha": ALPHA}, "not both"),
        (None, {"alpha": ALPHA, "tol": 0}, "tol"),
        (SVC(), {"b": 1}, "b needs its w"),
        (SVC(), {"w": [1, 0], "b": 0}, "only for kernel='linear'"),
        (SVC(C=-1), {"alpha": ALPHA}, "'C' parameter"),
        (SVR(), {"alpha": ALPHA}, "got SVR"),
    ],
)
def test_mistakes_are_named(model, answer, message):
    with pytest.raises(ValueError, match=message):
        explain(model, EIGHT, EIGHT_LABELS, **answer)
