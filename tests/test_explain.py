"""`explain` on fitted models, against their certificates and a separate audit."""

import contextlib
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import widemargin
from benchmarks.reference import audit
from tests.helpers import FAMILY, answers_for, column, overlapping, scores, words
from widemargin import (
    SVC,
    SVCCV,
    SVR,
    SVRCV,
    FeatureMap,
    LinearSVC,
    LinearSVR,
    NuSVC,
    OneClassSVM,
    ZeroOneSVC,
    explain,
    kernel_matrix,
)

COLUMNS = ["alpha", "y_alpha", "score", "signed_score", "slack", "distance", "role"]
X, Y = overlapping(120, 3)
WEIGHTS = np.random.default_rng(1).integers(0, 4, 120).astype(float)


def assert_explains(model, X, y, **options):
    """The report is optimal, and its scores and their parts are the model's."""
    report = explain(model, X, y, **options)
    assert report.optimal, report
    assert list(report.table.columns) == COLUMNS
    expected = (
        model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)
    )
    assert_allclose(report.table["score"], expected, atol=1e-8)
    parts = report.contributions(X.iloc[5] if hasattr(X, "iloc") else X[5])
    assert parts["contribution"].sum() == pytest.approx(expected[5], abs=1e-8)
    assert "FAILS" not in str(report) + report._repr_html_()
    return report


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("estimator", FAMILY)
def test_our_models_have_the_objectives_of_their_certificates(estimator, kernel, weights):
    model = estimator(kernel=kernel, coef0=1)
    y = answers_for(model, X, classes=2)
    model.fit(X + 1, y, weights)
    report = assert_explains(model, X + 1, y, sample_weight=weights)
    assert report.primal == pytest.approx(model.certificate_.primal, rel=1e-7)
    assert report.dual == pytest.approx(model.certificate_.dual, rel=1e-7)
    assert_allclose(report.table["y_alpha"].iloc[model.support_], model.dual_coef_[0])
    assert_allclose(report.implied_b, model.intercept_[0], atol=1e-7)
    assert (report.w is None) == (kernel != "linear")


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("name", [estimator.__name__ for estimator in FAMILY])
def test_scikit_learns_models(name, container, weights):
    model = getattr(svm, name)(tol=1e-6, max_iter=10**6)
    if is_classifier(model):
        model.set_params(class_weight={0: 1.5})
    y = answers_for(model, X, classes=2)
    model.fit(container(X), y, weights)
    assert_explains(model, container(X), y, sample_weight=weights, tol=1e-4)


def test_the_violation_is_that_of_a_separate_audit():
    X, y = overlapping(1500)
    for model in SVC(C=30).fit(X, y), svm.SVC(C=30, gamma=0.2, tol=0.1).fit(X, y):
        report, found = (
            explain(model, X, y, tol=1e-3),
            audit(model, X, y, gamma=getattr(model, "gamma_", 0.2)),
        )
        assert report.kkt["violation"].max() == pytest.approx(found.violation, abs=1e-10)
        assert (report.primal, report.dual) == pytest.approx((found.primal, found.dual))
        assert report.optimal == isinstance(model, SVC)


def test_roles_follow_the_signed_score():
    X, y = overlapping(1500)
    model = SVC(C=3).fit(X, y)
    table = explain(model, X, y).table
    assert_array_equal(table["role"] == "misclassified", model.predict(X) != y)
    t = table.groupby("role")["signed_score"].agg(["min", "max"])
    assert t.loc["outside the margin", "min"] > 1 > t.loc["inside the margin", "max"]
    assert_allclose(t.loc["on the margin"], 1, atol=1e-3)
    assert set(table["role"][table["alpha"].between(0, 3, "neither")]) == {"on the margin"}
    assert_allclose(table["slack"], np.maximum(1 - table["signed_score"], 0), atol=1e-10)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("estimator", [*FAMILY, svm.SVC])
def test_a_wrong_multiplier_or_intercept_in_a_model_is_caught(estimator, kernel):
    model = estimator(kernel=kernel)
    y = answers_for(model, X, classes=2)
    model.fit(X + 1, y)
    right, model.dual_coef_ = model.dual_coef_, model.dual_coef_.copy()
    model.dual_coef_[0, 3] *= 0.9
    assert not explain(model, X + 1, y).optimal
    model.dual_coef_, model.intercept_ = right, model.intercept_ + 0.5
    assert not explain(model, X + 1, y).optimal


def test_scikit_learns_wrong_model_far_from_zero_is_caught_and_ours_passes():
    X, y = column(0, 1, 3, 4) + 1e5, [0, 0, 1, 1]
    assert not explain(svm.SVC(kernel="linear", C=10).fit(X, y), X, y).optimal
    assert explain(SVC(kernel="linear", C=10).fit(X, y), X, y).optimal
    assert explain(SVC(gamma=0.3).fit(X + 1e9, y), X + 1e9, y).optimal


def test_margin_width_in_feature_space_is_that_of_the_explicit_features():
    def phi(X):
        return np.column_stack([X[:, 0] ** 2, np.sqrt(2) * X[:, 0] * X[:, 1], X[:, 1] ** 2])

    points, y = X[:, :2], (X[:, :2] ** 2).sum(axis=1) > 1
    implicit = SVC(kernel="poly", degree=2, gamma=1).fit(points, y)
    width = 2 / np.linalg.norm(SVC(kernel="linear").fit(phi(points), y).coef_)
    assert explain(implicit, points, y).margin_width == pytest.approx(width)
    for estimator in SVC, svm.SVC:
        model = estimator(kernel=FeatureMap(phi), tol=1e-5).fit(points, y)
        report = assert_explains(model, points, y)
        assert (len(report.w), report.margin_width) == (3, pytest.approx(width, rel=1e-4))


def test_supplied_kernels():
    K, expected = rbf_kernel(X, gamma=0.4), explain(SVC(gamma=0.4).fit(X, Y), X, Y).primal
    texts = [str(k) for k in range(len(X))]

    def by_name(A, B):
        return K[np.ix_(list(map(int, A)), list(map(int, B)))]

    for kernel, data in (
        ("precomputed", K),
        (lambda A, B: rbf_kernel(A, B, 0.4), X),
        (by_name, texts),
    ):
        assert assert_explains(SVC(kernel=kernel).fit(data, Y), data, Y).primal == pytest.approx(
            expected
        )


def test_wide_sparse_rows():
    S = words(700, 1100)
    y = answers_for(SVC(), S, classes=2)
    for model in SVC(gamma=0.5), SVC(kernel="linear"), LinearSVC(), SVC(kernel="sigmoid"):
        assert_explains(model.fit(S, y), S, y)


def test_pipelines_and_searches():
    frame = pd.DataFrame(X * [1, 100, 1], [f"r{k}" for k in range(len(X))], ["a", "b", "c"])
    frame["kind"] = np.where(X[:, 2] > 0, "up", "down")
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    for model in (
        make_pipeline(encode, "passthrough", make_pipeline(StandardScaler(), svm.SVC())),
        GridSearchCV(make_pipeline(encode, SVC()), {"svc__C": [1, 5]}, cv=2),
        SVCCV(Cs=[1, 5], gammas=[0.2], preprocessor=encode),
        SVRCV(Cs=[1], gammas=[0.2], preprocessor=encode),
        make_pipeline(encode, LinearSVC()),
    ):
        report = assert_explains(model.fit(frame, Y), frame, Y)
        assert report.table.index.equals(frame.index)
        for point in dict(frame.iloc[7]), list(frame.iloc[7]), frame.iloc[[7]]:
            total = report.contributions(point)["contribution"].sum()
            assert total == pytest.approx(report.table["score"].iloc[7])
    texts, y = ["good film", "bad film", "good plot", "bad acting", "very good", "bad"], [1, 0] * 3
    assert_explains(make_pipeline(TfidfVectorizer(), SVC()).fit(texts, y), texts, y)


def test_a_transformer_that_gave_other_rows_in_fit_is_named():
    X, y = overlapping(200, 60)
    reduce = PCA(5, svd_solver="randomized", iterated_power=3, random_state=0)
    model = make_pipeline(reduce, SVC()).fit(X, y)
    report = explain(model, X, y)
    assert "randomized PCA" in " ".join(str(report).split())
    assert report.dual == pytest.approx(model[-1].certificate_.dual)


@pytest.mark.parametrize("estimator", [SVC, NuSVC, svm.SVC])
def test_many_classes_a_pair_at_a_time(estimator):
    X, labels = overlapping(200, classes=4)
    y = np.array(["a", "b", "c", "d"])[labels]
    model = estimator().fit(X, y)
    report = explain(model, X, y)
    assert report.optimal
    assert len(report) == len(report.summary) == 6
    assert len(report.table) == 3 * len(X)
    for pair, pair_scores in zip(report, scores(model, X).T, strict=True):
        one, rows = report[pair[::-1]], np.flatnonzero(np.isin(y, pair))
        assert one.classes == pair[::-1]
        assert_array_equal(one.table.index, rows)
        assert_allclose(one.table["score"], pair_scores[rows], atol=1e-9)
    if estimator is not svm.SVC:
        assert report.primal == pytest.approx(model.certificate_.primal)
    assert "report['a', 'b']" in str(report)
    with pytest.raises(KeyError, match="The first is"):
        report["a", "z"]


def test_a_class_of_no_weight_has_no_pairs():
    X, y = overlapping(90, classes=3)
    for model, parts in (SVC(), [(1, 2)]), (LinearSVC(), [1, 2]):
        report = explain(model.fit(X, y, y > 0), X, y, sample_weight=y > 0)
        assert (list(report), report.optimal) == (parts, True)


LINEAR_SETTINGS = [
    ("LinearSVC", {}),
    ("LinearSVC", {"loss": "hinge", "intercept_scaling": 3}),
    ("LinearSVC", {"penalty": "l1", "class_weight": "balanced"}),
    ("LinearSVC", {"fit_intercept": False, "class_weight": {0: 3}}),
    ("LinearSVR", {}),
    ("LinearSVR", {"epsilon": 0.3}),
    ("LinearSVR", {"epsilon": 0.3, "loss": "squared_epsilon_insensitive"}),
]


@pytest.mark.parametrize(("name", "settings"), LINEAR_SETTINGS)
def test_linear_estimators(name, settings):
    rows = np.r_[np.arange(len(X)), 0, 1, 1]  # with some copies
    points, y, weights = X[rows], Y[rows], WEIGHTS[rows]
    for penalised in False, True:
        ours = getattr(widemargin, name)(**settings, penalize_intercept=penalised)
        report = assert_explains(ours.fit(points, y, weights), points, y, sample_weight=weights)
        assert (report.primal, report.dual) == pytest.approx(
            [ours.certificate_.primal] * 2, rel=1e-6
        )
    theirs = getattr(svm, name)(**settings, tol=1e-7, max_iter=10**6, random_state=0)
    assert_explains(theirs.fit(points, y, weights), points, y, sample_weight=weights, tol=1e-4)
    theirs.coef_ *= 1.3
    assert not explain(theirs, points, y, sample_weight=weights, tol=1e-4).optimal


def test_one_against_the_rest():
    X, y = overlapping(200, classes=3)
    model = LinearSVC(class_weight={1: 4}).fit(X, y)
    report = explain(model, X, y)
    assert (report.optimal, report.primal) == (True, pytest.approx(model.certificate_.primal))
    assert_allclose(report[1].table["score"], model.decision_function(X)[:, 1])
    assert "-1 for the rest" in str(report[1])


def test_a_tube_by_hand():
    X, y = column(0, 1, 2), [0, 1, 2]
    for model in (
        SVR(kernel="linear", epsilon=0.5, C=np.inf),
        LinearSVR(epsilon=0.5, penalize_intercept=False),
    ):
        report = explain(model.fit(X, y), X, y)
        assert_allclose(report.table["y_alpha"], [-0.25, 0, 0.25], atol=1e-9)
        assert list(report.table["role"]) == ["on the tube", "inside the tube", "on the tube"]
        assert_allclose(
            [report.margin_width, report.primal, *report.implied_b], [1, 0.125, 0.5, 0.5]
        )


def test_the_frontier_holds_the_rows_predicted_as_inliers():
    model = OneClassSVM(nu=0.2).fit(X)
    outside = explain(model, X).table["role"] == "outside the frontier"
    assert_array_equal(outside, model.predict(X) == -1)


def test_the_zero_one_loss_counts_the_rows_given_up():
    model = ZeroOneSVC(C=2).fit(X[:30], Y[:30])
    report = assert_explains(model, X[:30], Y[:30])
    assert report.primal == pytest.approx(model.objective_)
    assert_array_equal(np.flatnonzero(report.table["slack"] > 1e-9), model.given_up_)
    constant = ZeroOneSVC(C=1e-3).fit(X[:30], Y[:30])
    assert assert_explains(constant, X[:30], Y[:30]).margin_width == np.inf


def test_large_data_gets_a_summary():
    X, y = overlapping(3000)
    text = str(explain(SVC().fit(X, y), X, y))
    assert len(text.splitlines()) < 50
    assert "free support vectors imply b from" in text
    assert text.isascii()
    assert max(map(len, text.splitlines())) <= 100


def test_labels_and_names_stay_text():
    nasty = "<img src=x>\x1b[31m[red]"
    frame = pd.DataFrame(X[:6, :1], [f"{nasty}{k}" for k in range(6)], [nasty]).rename_axis(nasty)
    for y in [nasty, "b"] * 3, [nasty, "b", "c"] * 2:
        report, tags = explain(SVC().fit(frame, y), frame, y), []
        parser = HTMLParser()
        parser.handle_starttag = lambda tag, _, tags=tags: tags.append(tag)
        parser.feed(report._repr_html_())
        assert "table" in tags
        assert "img" not in tags
        assert "\x1b" not in str(report)
        assert "[red]" in str(report)


def test_mistakes_are_named():
    model = SVC().fit(X, Y)
    joint = LinearSVC(multi_class="crammer_singer").fit(X, Y)
    for error, message, arguments in [
        (ValueError, "X has 50 rows, and the fit had 120", (model, X[:50], Y[:50])),
        (ValueError, "support vectors are not rows of X", (model, X[::-1], Y[::-1])),
        (ValueError, "X has 2 features", (model, X[:, :2], Y)),
        (ValueError, "the label 2, which is not among", (model, X, Y + 1)),
        (ValueError, "have other labels in y", (model, X, 1 - Y)),
        (ValueError, "requires y", (model, X)),
        (ValueError, "crammer_singer", (joint, X, Y)),
        (NotFittedError, "not fitted", (SVC(), X, Y)),
        (NotFittedError, "not fitted", (SVCCV(), X, Y)),
        (TypeError, "got LogisticRegression", (LogisticRegression().fit(X, Y), X, Y)),
    ]:
        with pytest.raises(error, match=message):
            explain(*arguments)
    with pytest.raises(ValueError, match="Expected one point"):
        explain(model, X, Y).contributions(X[:2])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid"])
def test_kernel_matrix_agrees_with_scikit_learn(kernel, container):
    A, settings = words(90, 400).toarray(), {"gamma": 0.3, "degree": 4, "coef0": -0.5}
    expected = pairwise_kernels(A[:20], A, metric=kernel, filter_params=True, **settings)
    for rows in A[:20], container(A[:20]):
        assert_allclose(
            kernel_matrix(rows, container(A), kernel=kernel, **settings), expected, atol=1e-12
        )


def test_kernel_matrix_suits_a_precomputed_fit_and_keeps_its_digits():
    model = SVC(kernel="precomputed").fit(kernel_matrix(X), Y)
    expected = SVC().fit(X, Y).decision_function(2 * X[:9])
    assert_allclose(model.decision_function(kernel_matrix(2 * X[:9], X)), expected, atol=1e-8)
    far = kernel_matrix(column(0, 1e9, 1e9 + 1), gamma=1)
    assert_allclose(far, [[1, 0, 0], [0, 1, 1 / np.e], [0, 1 / np.e, 1]], rtol=1e-14)
    with pytest.raises(ValueError, match="overflow"):
        kernel_matrix([[1e200]], kernel="linear", gamma=1)
    with pytest.raises(ValueError, match="the limit is"):
        kernel_matrix(np.zeros((60_000, 1)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(8))
def test_verdicts_agree_with_the_fits_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    for estimator in [*FAMILY, LinearSVC, LinearSVR] * 6:
        X = rng.normal(rng.choice([0, 0, 3]), 1, (rng.integers(12, 60), rng.integers(1, 5)))
        X = X * 10.0 ** rng.integers(-3, 3)
        choices = {"kernel": ["linear", "rbf", "poly"], "C": [0.01, 1, 100], "nu": [0.2, 0.7]}
        model = estimator()
        model.set_params(
            **{k: rng.choice(v).item() for k, v in choices.items() if hasattr(model, k)}
        )
        y, weights = answers_for(model, X, classes=2), rng.integers(1, 3, len(X))
        y = y if is_classifier(model) else y * 10.0 ** rng.integers(-4, 4)
        with contextlib.suppress(ValueError):  # nu may be too small
            model.fit(X, y, weights)
        if hasattr(model, "certificate_") and model.fit_status_ == 0:
            report = explain(model, X, y, sample_weight=weights)
            assert report.optimal, report


@pytest.mark.filterwarnings("ignore:Float64 resolves", "ignore:Solver terminated")
@pytest.mark.parametrize("estimator", [SVC, SVR])
def test_a_fit_that_rounding_swamps_is_not_passed(estimator):
    X, y = np.random.default_rng(0).normal(1000, 1, (40, 2)), np.arange(40) % 2
    report = explain(estimator(kernel="poly").fit(X, y), X, y)
    assert not report.optimal
    assert "Cannot be checked" in str(report)
    assert report.table["slack"].max() > 1


def test_a_linear_frontier_around_the_origin_is_optimal_and_absent():
    centred = X - X.mean(axis=0)
    report = explain(OneClassSVM(kernel="linear").fit(centred), centred)
    assert report.optimal
    assert "no frontier" in str(report)


def test_a_report_outlasts_a_refit_and_a_change_of_X():
    X, y = overlapping(60, classes=3)
    for model in SVC(), make_pipeline(StandardScaler(), LinearSVC()):
        data = X.copy()
        score = scores(model.fit(data, y), X[:1])[0, 0]
        report = explain(model, data, y)
        data *= 3
        model.fit(data, y[::-1])
        assert report.optimal
        assert next(iter(report.values())).contributions(X[0])[
            "contribution"
        ].sum() == pytest.approx(score)


def test_a_point_with_a_missing_category():
    frame = pd.DataFrame({"a": X[:, 0], "kind": ["up", None, "down"] * 40})
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    report = explain(make_pipeline(encode, SVC()).fit(frame, Y), frame, Y)
    total = report.contributions(frame.iloc[1])["contribution"].sum()
    assert total == pytest.approx(report.table["score"][1])


def test_a_failure_says_what_else_could_explain_it():
    assert "sample_weight" in str(explain(SVC().fit(X, Y, WEIGHTS + 1), X, Y))
    K = rbf_kernel(X)
    with pytest.raises(ValueError, match="scikit-learn misnumbers"):
        explain(svm.SVC(kernel="precomputed").fit(K, Y, WEIGHTS), K, Y, sample_weight=WEIGHTS)
