"""The artists hold the model's own numbers, and everything drawn is labelled and in the frame."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.calibration import calibration_curve
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs, make_moons
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.helpers import overlapping, words
from tests.test_worked_examples import BLOBS, EIGHT, EIGHT_LABELS, RING_LABELS, RINGS
from widemargin import (
    SVC,
    SVCCV,
    SVR,
    SVRCV,
    FeatureMap,
    LinearSVC,
    NuSVR,
    OneClassSVM,
    ZeroOneSVC,
    plot,
)

MOONS, NEW_MOONS = (make_moons(size, noise=0.25, random_state=size) for size in (80, 30))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def presentable(display):
    """Once rendered, it has labelled axes and a legend, and nothing is cut off."""
    figure, ax = display.figure_, np.ravel(display.ax_)[0]
    figure.draw_without_rendering()
    assert ax.get_ylabel()
    assert any(each.get_xlabel() for each in figure.axes)
    assert display.legend_.get_texts()
    drawn, frame = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
    assert frame.contains(*drawn.p0)
    assert frame.contains(*drawn.p1)
    for panel in display.get("panels_", [display]):
        if "training_" in panel and panel.ax_.name != "3d":
            places = np.ma.compress_rows(panel.training_.get_offsets())
            assert all(panel.ax_.viewLim.contains(*place) for place in places)
    return display


def labels(display):
    return [text.get_text() for text in display.legend_.get_texts()]


def rows_of(points):
    return sorted(map(tuple, np.round(points, 9).tolist()))


def vertices(contours, level=0):
    return np.vstack(contours.allsegs[level])


def test_eight_points():
    model = SVC(kernel="linear").fit(EIGHT, EIGHT_LABELS)
    shown = presentable(plot.boundary(model, EIGHT, EIGHT_LABELS))
    assert_allclose(vertices(shown.boundary_)[:, 0], 2)
    assert_allclose(vertices(shown.margins_, 0)[:, 0], 1)
    assert_allclose(vertices(shown.margins_, 1)[:, 0], 3)
    assert rows_of(shown.free_.get_offsets()) == [(1, 0), (3, -1), (3, 1)]
    assert "bounded support vector" not in labels(shown)
    assert shown.ax_.get_aspect() == 1


@pytest.mark.parametrize("estimator", [SVC, svm.SVC])
def test_curves_are_the_pipelines_and_rings_tell_free_from_bounded(estimator):
    (X, y), model = MOONS, make_pipeline(StandardScaler(), estimator(C=3)).fit(*MOONS)
    shown = presentable(plot.boundary(model, X, y, validation=NEW_MOONS))
    assert_allclose(model.decision_function(vertices(shown.boundary_)), 0, atol=0.01)
    assert_allclose(model.decision_function(vertices(shown.margins_, 1)), 1, atol=0.01)
    support, at_bound = X[model[-1].support_], abs(model[-1].dual_coef_[0]) == 3
    assert rows_of(shown.bounded_.get_offsets()) == rows_of(support[at_bound])
    assert rows_of(shown.free_.get_offsets()) == rows_of(support[~at_bound])
    assert rows_of(shown.validation_.get_offsets()) == rows_of(NEW_MOONS[0])
    assert len(shown.validation_.get_paths()[0]) != len(shown.training_.get_paths()[0])
    is_blue = shown.training_.get_facecolors()[:, 2] > 0.5
    assert rows_of(shown.training_.get_offsets()[is_blue]) == rows_of(X[y == 1])


def test_it_draws_on_the_axes_that_it_is_given():
    ax, model = Figure().subplots(), ZeroOneSVC().fit(*BLOBS)
    shown = plot.boundary(model, *BLOBS, ax=ax, limits=[(-5, 5), (-3, 9)])
    assert (shown.ax_, ax.get_xlim(), plt.get_fignums()) == (ax, (-5, 5), [])
    assert rows_of(shown.given_up_.get_offsets()) == rows_of(BLOBS[0][[0, 14, 26]])


@pytest.mark.parametrize(
    ("model", "classes"), [(SVC(), 3), (SVC(), 12), (LinearSVC(multi_class="crammer_singer"), 3)]
)
def test_many_classes_are_shaded_by_prediction(model, classes):
    X, y = make_blobs(20 * classes, centers=classes, random_state=1)
    shown = presentable(plot.boundary(model.fit(X, y), X, y))
    corners = shown.regions_.get_coordinates()
    centres = np.asarray(corners[1:, 1:] + corners[:-1, :-1]).reshape(-1, 2) / 2
    assert np.mean(shown.regions_.get_array().ravel() == model.predict(centres)) > 0.9999
    assert len(shown.ax_.texts) == (classes if classes > 7 else 0)


def test_one_pair_of_many_classes():
    X, y = make_blobs(90, centers=3, random_state=1)
    model = SVC(decision_function_shape="ovo").fit(X, y)
    shown = presentable(plot.boundary(model, X, y, pair=(2, 0)))
    assert_allclose(model.decision_function(vertices(shown.boundary_))[:, 1], 0, atol=0.01)
    assert rows_of(shown.training_.get_offsets()) == rows_of(X[y != 1])
    assert "the rest" in labels(plot.boundary(LinearSVC().fit(X, y), X, y, pair=1))


@pytest.mark.parametrize("model", [SVR(epsilon=0.2), NuSVR()])
@pytest.mark.parametrize("width", [1, 4])
def test_free_support_vectors_lie_on_the_tube(model, width):
    X = overlapping(60, width)[0]
    y = np.sin(2 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.2, 60)
    shown = presentable(plot.boundary(model.fit(X, y), X, y))
    x, heights = shown.free_.get_offsets().T
    misses = [abs(np.interp(x, *wall.get_data()) - heights) for wall in shown.margins_]
    assert np.min(misses, axis=0).max() < 1e-3


def test_the_frontier():
    model = OneClassSVM(nu=0.2).fit(MOONS[0])
    shown = presentable(plot.boundary(model, MOONS[0], validation=NEW_MOONS[0]))
    assert_allclose(model.decision_function(vertices(shown.boundary_)), 0, atol=0.01)


@pytest.mark.parametrize("classes", [2, 3])
def test_one_feature(classes):
    X, y = overlapping(60, 1, classes)
    model = SVC().fit(X, y)
    heights = model.decision_function(X) if classes == 2 else y
    shown = presentable(plot.boundary(model, X, y))
    assert rows_of(shown.training_.get_offsets()) == rows_of(np.c_[X, heights])


def test_a_chosen_pair_of_features_is_a_labelled_slice():
    X, y = overlapping(81, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=["x", "y", "y"] * 27)
    frame.loc[[3, 4], "a"] = np.nan
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=SimpleImputer())
    model = make_pipeline(encode, SVC()).fit(frame, y)
    shown = presentable(plot.boundary(model, frame, y, features=["c", 0]))
    assert (shown.ax_.get_xlabel(), shown.ax_.get_ylabel()) == ("c", "a")
    assert "A slice of 4 features, with b = " in shown.ax_.get_title("left")
    assert "kind = y" in shown.ax_.get_title("left")
    c, a = vertices(shown.boundary_).T
    on_it = pd.DataFrame({"a": a, "b": np.median(X[:, 1]), "c": c, "kind": "y"})
    assert_allclose(model.decision_function(on_it), 0, atol=0.01)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_more_features_are_projected_on_principal_components(container):
    X, y = overlapping(80, 4)
    X *= [1, 4, 2, 0.5]
    shown = presentable(plot.boundary(SVC().fit(container(X), y), container(X), y))
    assert "A projection of 4 features" in shown.ax_.get_title("left")
    assert rows_of(shown.training_.get_offsets()) == rows_of(PCA(2).fit_transform(X))


def test_a_linear_models_projection_keeps_every_distance():
    S = words(200, 900)
    y = S @ np.arange(900) > 1000
    model = SVC(kernel="linear").fit(S, y)
    shown = presentable(plot.boundary(model, S, y))
    distances = model.decision_function(S) / np.linalg.norm(model.coef_.data)
    assert_allclose(np.sort(shown.training_.get_offsets()[:, 0]), np.sort(distances), atol=1e-9)
    assert_allclose(vertices(shown.boundary_)[:, 0], 0, atol=1e-9)


@pytest.mark.parametrize("model", [SVC(gamma=0.05), svm.SVC(kernel="poly"), OneClassSVM()])
def test_a_plane_through_wide_rows_has_the_models_own_scores(model):
    X, y = overlapping(80, 70)
    X[:, 0], X[:, -1] = 6 * X[:, 0] + 2, 4 * X[:, -1]
    shown = plot.boundary(model.fit(X, y), X, y)
    on_it = PCA(2).fit(X).inverse_transform(vertices(shown.boundary_))
    assert_allclose(model.decision_function(on_it), 0, atol=0.01)


def test_wide_sparse_rows_of_many_classes():
    S, y = words(150, 900), np.arange(150) % 3
    for features in None, (3, 4):
        presentable(plot.boundary(SVC(kernel="linear").fit(S, y), S, y, features=features))


def test_texts_constant_features_and_many_rows():
    texts, y = ["good film", "bad film", "good plot", "bad acting"], [1, 0, 1, 0]
    presentable(plot.boundary(make_pipeline(TfidfVectorizer(), SVC()).fit(texts, y), texts, y))
    for X in np.c_[[0, 1, 2, 3], [5] * 4], np.ones((4, 2)), np.ones((4, 3)):
        presentable(plot.boundary(SVC().fit(X, y), X, y))
    X, y = make_moons(4000, noise=0.2, random_state=0)
    assert "training row\n(1,500 of 4,000)" in labels(plot.boundary(SVC().fit(X, y), X, y))


def test_names_stay_text():
    frame, y = pd.DataFrame(MOONS[0], columns=["$a_$", "_b"]), np.where(MOONS[1], r"$\no$", "_x")
    shown = presentable(plot.boundary(SVC().fit(frame, y), frame, y))
    assert labels(shown)[:2] == [r"class \$\no\$", "class _x"]


def test_panels_give_each_settings_figures():
    model = SVC(kernel="linear")
    shown = presentable(plot.compare(model, *BLOBS, C=[0.1, 1, 10]))
    assert [ax.get_title() for ax in shown.ax_.flat] == ["C = 0.1", "C = 1", "C = 10"]
    assert (
        shown.ax_[0, 2].texts[0].get_text()
        == "training 90.0%\nmargin width 1.61, 7 support vectors"
    )
    assert not hasattr(model, "support_")
    scaled = make_pipeline(StandardScaler(), svm.SVC())
    shown = plot.compare(
        scaled, *MOONS, validation=NEW_MOONS, kernel=["rbf", "sigmoid"], gamma=[0.1, 1, 9]
    )
    assert presentable(shown).ax_.shape == (2, 3)
    accuracy = scaled.set_params(svc__gamma=9).fit(*MOONS).score(*NEW_MOONS)
    assert f"validation {accuracy:.1%}" in shown.ax_[0, 2].texts[0].get_text()


def test_panels_of_other_tasks_and_on_given_axes():
    X, y = overlapping(60, 4, classes=3)
    presentable(plot.compare(SVC(), X, y, gamma=[0.1, 1]))
    presentable(plot.compare(SVR(), X, X[:, 0], epsilon=[0.1, 0.2, 0.3, 0.4, 0.5]))
    presentable(plot.compare(OneClassSVM(), X, nu=[0.2]))
    shown = presentable(plot.compare(SVC(), *MOONS, C=[1, 1000], class_weight=[None, {0: 5}]))
    assert shown.ax_[1, 1].get_title() == "C = 1000, class_weight = {0: 5}"
    presentable(plot.compare(make_pipeline(SVR()), X[:, :1], 99 * X[:, 0], svr__C=[0.1, 100]))
    axes = Figure().subplots(2)
    assert list(plot.compare(SVC(), X, y, C=[1, 2], ax=axes).ax_) == list(axes)


@pytest.mark.parametrize(
    ("phi", "w_of"),
    [
        (lambda X: (X**2).sum(axis=1), lambda w: [0, 0, *w]),
        (lambda X: np.c_[X**2, X.prod(axis=1)], list),
    ],
)
def test_the_lifted_plane_and_margins_are_the_models(phi, w_of):
    model = SVC(kernel=FeatureMap(phi), C=np.inf).fit(RINGS, RING_LABELS)
    shown = presentable(plot.lift(model, RINGS, RING_LABELS))
    for level, margin in zip((-1, 1), shown.margins_, strict=True):
        outline = np.array(margin.get_data_3d())
        assert outline.shape[1] > 3
        assert_allclose(w_of(model.coef_[0]) @ outline + model.intercept_, level)
    assert len(shown.plane_.get_paths()) == 1


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (SVC(kernel="linear"), lambda t: np.maximum(1 - t, 0)),
        (LinearSVC(), lambda t: np.maximum(1 - t, 0) ** 2),
        (ZeroOneSVC(), lambda t: t < 1 - 1e-9),
    ],
)
def test_rows_sit_on_their_own_loss(model, loss):
    shown = presentable(plot.losses(model.fit(*BLOBS), *BLOBS))
    t = (2 * BLOBS[1] - 1) * model.decision_function(BLOBS[0])
    points = np.vstack([each.get_offsets() for each in shown.rows_.values()])
    assert rows_of(points) == rows_of(np.c_[t, loss(t)])
    assert len(shown.rows_["misclassified"].get_offsets()) == (t < 0).sum()


def test_the_curves_alone():
    hinge = presentable(plot.losses()).hinge_
    assert_allclose(np.interp([-0.5, 0.5, 1.5], *hinge.get_data()), [1.5, 0.5, 0])
    wide, narrow = presentable(plot.similarity([0.5, 2], MOONS[0])).curves_
    assert_allclose(np.interp([1, 2], *wide.get_data()), [0.607, 0.135], atol=1e-3)
    assert_allclose(np.interp([1, 2], *narrow.get_data()), [0.135, 0.00034], atol=1e-3)


@pytest.mark.parametrize(
    "search",
    [
        SVCCV(),
        SVRCV(Cs=[1, 10], gammas=[0.1, 1, 3], epsilons=[0.1, 0.3]),
        GridSearchCV(make_pipeline(svm.SVC()), {"svc__C": [3, 1], "svc__gamma": ["scale", 5, 0.1]}),
        SVCCV(kernel=["linear", "rbf"], Cs=[1, 10], gammas=[1, 2]),
    ],
)
def test_the_validation_map_marks_the_choice(search):
    shown = presentable(plot.validation_map(search.fit(*MOONS)))
    best = {name.removeprefix("svc__"): value for name, value in search.best_params_.items()}
    column, row = np.add(shown.best_.get_xy(), 0.5).astype(int)
    assert (shown.scores_.columns[column], shown.scores_.index[row]) == (best["C"], best["gamma"])
    assert shown.mesh_.get_array()[row, column] == search.best_score_


def test_a_search_over_C_alone_is_a_curve():
    search = SVCCV(kernel="linear", Cs=[0.01, 1, 100]).fit(*MOONS)
    curve = presentable(plot.validation_map(search)).curve_
    assert_array_equal(curve.get_ydata(), search.cv_results_["mean_test_score"])


@pytest.mark.parametrize("classes", [2, 3])
def test_the_calibration_curve_is_scikit_learns(classes):
    model, (X, y) = (
        SVC(probability=True).fit(*overlapping(150, 2, classes)),
        overlapping(600, 2, classes, 1),
    )
    probabilities = model.predict_proba(X)
    events = (
        (y, probabilities[:, 1])
        if classes == 2
        else (model.predict(X) == y, probabilities.max(axis=1))
    )
    curve = presentable(plot.calibration(model, X, y, n_bins=6)).curve_
    assert_allclose(curve.get_data()[::-1], calibration_curve(*events, n_bins=6))


@pytest.mark.parametrize("model", [SVC(C=3, probability=True), SVR(), OneClassSVM()])
def test_the_dual_rises_as_the_gap_closes(model):
    shown = presentable(plot.gap(model.fit(*MOONS), *MOONS))
    trace = shown.trace_
    assert (trace.index[0], trace.index[-1]) == (0, np.max(model.n_iter_))
    assert trace["dual"].is_monotonic_increasing
    assert trace["dual"].max() <= model.certificate_.dual <= trace["primal"].min()
    assert trace["kkt_violation"].iloc[-1] < model.tol
    assert_allclose(shown.gap_.get_ydata(), trace["primal"] - trace["dual"], atol=1e-12)


def test_the_gap_of_other_routes():
    X, y = overlapping(2500)
    for model in SVC(), LinearSVC():
        trace = presentable(plot.gap(model.fit(X, y), X, y)).trace_
        assert trace["primal"].iloc[-1] == pytest.approx(model.certificate_.primal, rel=1e-4)
    with pytest.raises(ValueError, match="solved for w directly"):
        plot.gap(SVC(kernel="linear").fit(X, y), X, y)


def test_mistakes_are_named_and_leave_no_figure():
    (X, y), three = MOONS, overlapping(60, 2, 3)
    model, K = SVC().fit(X, y), X @ X.T
    for message, draw in [
        ("those that the model was fitted to", lambda: plot.boundary(model, *NEW_MOONS)),
        ("no feature 'z'", lambda: plot.boundary(model, X, y, features=["z", 1])),
        ("two that differ", lambda: plot.boundary(model, X, y, features=[1, 1])),
        ("a tuple", lambda: plot.boundary(model, X, y, validation=X)),
        ("3 features", lambda: plot.boundary(model, X, y, validation=overlapping(9, 3))),
        ("limits must be", lambda: plot.boundary(model, X, y, limits=[0, 1])),
        ("no plane", lambda: plot.boundary(SVC(kernel="precomputed").fit(K, y), K, y)),
        (r"as pair=\(0, 1\)", lambda: plot.losses(SVC().fit(*three), *three)),
        ("a list of values", lambda: plot.compare(model, X, y, C=1)),
        ("Invalid parameter 'c'", lambda: plot.compare(model, X, y, c=[1])),
        ("linear in three features", lambda: plot.lift(model, X, y)),
        ("probability=True", lambda: plot.calibration(model, X, y)),
        ("positive", lambda: plot.similarity(0)),
        ("Expected a search", lambda: plot.validation_map(model)),
        ("the fit had 80", lambda: plot.gap(model, *NEW_MOONS)),
        ("own solver", lambda: plot.gap(svm.SVC().fit(X, y), X, y)),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            draw()
    assert not plt.get_fignums()


@pytest.mark.parametrize(("classes", "features"), [(2, 2), (9, 2), (3, 1)])
def test_long_class_names_stay_apart_and_leave_room_for_the_picture(classes, features):
    X, codes = make_blobs(60, centers=classes, n_features=features, random_state=1)
    y = [f"Carcinoma of the lobe, moderately differentiated, grade {k}, seen again" for k in codes]
    shown = plot.boundary(SVC().fit(X, y), X, y)
    presentable(shown)
    assert len(set(labels(shown)[:classes])) == classes
    frame = shown.ax_.get_window_extent()
    assert max(frame.width, frame.height) > 0.45 * shown.figure_.bbox.width
    assert all(text.get_window_extent().width < frame.width / 2 for text in shown.ax_.texts)


def test_a_calibrated_model_shows_where_its_prediction_changes():
    X, y = overlapping(150, features=2)
    y[:60] = 0
    model = SVC(probability=True, random_state=0).fit(X, y)
    curve = plot.boundary(model, X, y).even_odds_.get_paths()[0].vertices
    assert_allclose(model.predict_proba(curve), 0.5, atol=2e-3)
    assert np.abs(model.decision_function(curve)).min() > 0.02
    assert plot.boundary(SVC().fit(X, y), X, y).even_odds_ is None
