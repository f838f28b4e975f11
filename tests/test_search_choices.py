"""Which settings a search tries and picks, what it accepts, and how it ends."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, normalize

from tests.helpers import answers_for, column, overlapping, words
from widemargin import SVC, SVCCV, SVRCV, load, save
from widemargin.solvers.control import Control

FULL_GRID = {"Cs": 2.0 ** np.arange(-5, 16, 2), "gammas": 2.0 ** np.arange(-15, 4, 2)}


@pytest.mark.parametrize(
    "data", [load_breast_cancer(return_X_y=True), make_moons(2500, noise=0.25, random_state=0)]
)
def test_the_default_search_does_as_well_as_the_full_grid(data):
    adaptive, full = SVCCV().fit(*data), SVCCV(**FULL_GRID).fit(*data)
    assert len(adaptive.cv_results_["params"]) < 60
    assert len(full.cv_results_["params"]) == 110
    assert adaptive.best_score_ > full.best_score_ - 0.005


def test_the_last_fit_is_that_of_the_best_settings_on_all_the_rows():
    X, y = overlapping(300, classes=3)
    search = SVCCV(probability=True).fit(X, y)
    model = make_pipeline(StandardScaler(), SVC(**search.best_params_, probability=True)).fit(X, y)
    assert_allclose(search.decision_function(X), model.decision_function(X), atol=1e-9)
    assert_allclose(pickle.loads(pickle.dumps(search)).predict_proba(X), model.predict_proba(X))
    table = pd.DataFrame(search.cv_results_)
    assert table.loc[search.best_index_, "rank_test_score"] == 1
    assert search.best_score_ == pytest.approx(table["mean_test_score"].max())
    assert search.certificate_.converged
    assert all(name in SVCCV.__doc__ for name in search.get_params())


def test_a_range_grows_until_the_best_point_is_inside_it():
    X = np.random.default_rng(0).uniform(0, 1, (900, 1))
    search = SVCCV().fit(X, (X[:, 0] * 40).astype(int) % 2)  # far finer than the data's spread
    assert search.best_params_["gamma"] > 32
    assert search.best_score_ > 0.93
    for name, value in search.best_params_.items():
        assert search.best_params_ | {name: value * 4} in search.cv_results_["params"]
        assert search.best_params_ | {name: value / 4} in search.cv_results_["params"]


def test_the_ranges_follow_the_units():
    X, noise = overlapping(120, 2)
    y = np.sin(X[:, 0]) + 0.1 * noise
    plain = SVRCV(scale=None).fit(X, y)
    huge = SVRCV(scale=None).fit(X * 4096 + 1e6, y * 1e5, np.full(120, 4.0**-6))
    assert_allclose(huge.predict(X * 4096 + 1e6) / 1e5, plain.predict(X), atol=2e-3)


def test_ties_go_to_the_simpler_model():
    X, y = make_blobs(60, centers=[[0, 0], [30, 30]], random_state=0)
    search = SVCCV(Cs=[100, 1, 10], gammas=[1, 0.1]).fit(X, y)
    assert (search.cv_results_["rank_test_score"] == 1).all()
    assert search.best_params_ == {"C": 1, "gamma": 0.1}
    search.set_params(kernel=["rbf", "linear"]).fit(X, y)
    assert search.best_params_ == {"C": 1, "kernel": "linear"}
    assert search.cv_results_["param_gamma"].mask.tolist() == [False] * 6 + [True] * 3
    flat = SVRCV(Cs=[1], gammas=[1], epsilons=[5, 9, 7]).fit(X, y)
    assert flat.best_params_["epsilon"] == 9


def test_it_chooses_among_kernels():
    search = SVCCV(kernel=["linear", "poly", "sigmoid", "rbf"], coef0=1)
    search.fit(*make_moons(200, noise=0.1, random_state=0))
    assert set(search.cv_results_["param_kernel"]) == {"linear", "poly", "sigmoid", "rbf"}
    assert search.best_params_["kernel"] in ("poly", "rbf")
    assert search.best_score_ > 0.98


def test_a_table_with_words_and_gaps():
    X, y = overlapping(200, 2, noise=0.1)
    table = pd.DataFrame({"size": X[:, 0], "side": np.where(X[:, 1] > 0, "left", "right")})
    table.loc[::9, "size"] = np.nan
    steps = (SimpleImputer(), ["size"]), (OneHotEncoder(), ["side"])
    search = SVCCV(preprocessor=make_column_transformer(*steps)).fit(table, y)
    assert search.score(table, y) > 0.8
    assert search.feature_names_in_.tolist() == ["size", "side"]


def test_texts():
    texts = [f"{word} day number{k}" for k in range(12) for word in ("good", "bad")]
    search = SVCCV(preprocessor=TfidfVectorizer(), scale=None).fit(texts, ["yes", "no"] * 12)
    assert search.predict(["bad", "so good"]).tolist() == ["no", "yes"]


def test_groups_reach_the_splitter_through_other_estimators():
    (X, y), groups = overlapping(120), np.arange(120) // 10
    with config_context(enable_metadata_routing=True):
        search = SVCCV(Cs=[1], gammas=[0.1], cv=GroupKFold(3)).set_fit_request(groups=True)
        found = cross_validate(search, X, y, params={"groups": groups}, cv=2, return_estimator=True)
    assert [each.n_splits_ for each in found["estimator"]] == [3, 3]


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 0, 1, 1, 1, 2]])
def test_classes_smaller_than_the_number_of_folds(y):
    search = SVCCV(probability=True).fit(column(*y) * 9 + column(*range(len(y))), y)
    assert search.predict_proba([[0]]).shape == (1, max(y) + 1)
    assert search.predict([[0]]) == 0


@pytest.mark.parametrize("noise", [0, 0.15])
@pytest.mark.parametrize("rule", ["and", "xor", "one of twenty levels"])
def test_a_few_rows_with_many_copies_are_learned(rule, noise):
    rng = np.random.default_rng(0)
    X, levels = rng.integers(2, size=(2000, 2)), rng.integers(20, size=2000)
    X, y = {
        "and": (X, X.all(axis=1)),
        "xor": (X, X[:, 0] != X[:, 1]),
        "one of twenty levels": (np.eye(20)[levels], levels % 3 == 0),
    }[rule]
    assert SVCCV().fit(X, y ^ (rng.random(2000) < noise)).score(X, y) == 1


@pytest.mark.parametrize("seed", range(6))
def test_so_is_a_table_that_has_no_pattern(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(2000, 3))
    y = rng.integers(2, size=(3, 3, 3))[tuple(X.T)]
    assert SVCCV().fit(X, y).score(X, y) == 1


def test_sparse_rows_of_length_one_are_not_standardised(tmp_path):
    counts = words(120, 300)
    X, y = normalize(counts), answers_for(SVC(), counts, classes=2)
    grid = {"Cs": [1, 10], "gammas": [0.5]}
    save(SVCCV(**grid).fit(X, y), tmp_path / "model.wm")
    expected = SVCCV(**grid, scale=None).fit(X, y).decision_function(X)
    assert load(tmp_path / "model.wm").decision_function(X) == pytest.approx(expected)
    assert SVCCV(**grid).fit(3 * X, y).best_estimator_["scaler"].scale_.min() < 1


def test_a_scorer_gets_a_pipeline_and_the_frame_in_the_search_and_after():
    X, y = overlapping(60, 2)
    table = pd.DataFrame(X, columns=["a", "b"])

    def scoring(model, X, y):
        return model.score(X[X["a"] > 0], y[X["a"] > 0]) - len(model[-1].support_)

    search = SVCCV(Cs=[1], gammas=[1], scoring=scoring).fit(table, y)
    assert search.score(table, y) == scoring(search.best_estimator_, table, y)
    assert search.best_estimator_.feature_names_in_.tolist() == ["a", "b"]


def test_folds_that_a_metric_refuses_are_left_out():
    X, y = overlapping(60)[0], np.arange(60) < 3
    with pytest.warns(UserWarning, match="failed on some folds.*only one label"):
        search = SVCCV(Cs=[1], gammas=[1], scoring="neg_log_loss", probability=True).fit(X, y)
    assert -1 < search.best_score_ < 0


def test_sparse_frames_and_a_preprocessor_that_gives_lists():
    X, y = overlapping(60)
    search = SVCCV(Cs=[1], gammas=[0.1])
    expected = search.fit(X, y).decision_function(X)
    table = pd.DataFrame(X, columns=list("abcde")).astype(pd.SparseDtype(float, 0))
    assert_allclose(search.fit(table, y).decision_function(table), expected)
    search.set_params(preprocessor=FunctionTransformer()).fit(X.tolist(), y)
    assert_allclose(search.decision_function(X.tolist()), expected)


def test_rows_and_classes_of_no_weight_keep_their_places_and_have_no_effect():
    X, y = overlapping(150, classes=3)
    X[y == 0] *= 1e6
    search, kept = SVCCV(scale="minmax").fit(X, y, y > 0), y > 0
    alone = SVCCV(scale="minmax").fit(X[kept], y[kept])
    assert search.classes_.tolist() == [0, 1, 2]
    assert_array_equal(search.predict(X[kept]), alone.predict(X[kept]))
    assert kept[search.best_estimator_[-1].support_].all()


def test_splits_that_cannot_be_used():
    X, y = column(*range(12)), np.arange(12) // 8
    with pytest.warns(UserWarning, match="1 of the 3 splits"):
        table = SVCCV(Cs=[1], gammas=[1], cv=KFold(3)).fit(X, y).cv_results_
    assert np.isnan(table["split2_test_score"]).all()
    assert table["mean_test_score"] == (table["split0_test_score"] + table["split1_test_score"]) / 2
    with pytest.raises(ValueError, match="1 of the 1 splits"):
        SVCCV(cv=[(np.arange(8), np.arange(8, 12))]).fit(X, y)
    with pytest.raises(ValueError, match="2 of the 2 splits"):
        SVCCV().fit(X, y, groups=y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"Cs": 10}, "'Cs' parameter of SVCCV must be an array-like"),
        ({"Cs": []}, "Cs is empty"),
        ({"Cs": [1, np.inf]}, "Each entry of Cs must be .* got inf"),
        ({"gammas": [np.nan]}, "Each entry of gammas must be"),
        ({"kernel": ["rbf", "precomputed"]}, "Each entry of kernel must be"),
        ({"Cs": range(1, 1000), "gammas": range(1000)}, "the limit is 100,000"),
        ({"cv": 1}, "'cv' parameter"),
        ({"cv": iter([])}, "cv gave no splits"),
        ({"scale": True}, "'scale' parameter"),
        ({"scoring": lambda *_: np.nan}, "gave no number on any fold"),
        ({"scoring": "neg_log_loss"}, "needs probability=True"),
        ({"class_weight": {0: 0}}, "belong to the same class"),
    ],
)
def test_bad_settings_are_named_and_the_last_fit_is_kept(settings, message):
    X, y = overlapping(40)
    search = SVCCV(Cs=[1], gammas=[1]).fit(X, y)
    before = search.best_estimator_
    with pytest.raises(ValueError, match=message):
        search.set_params(**settings).fit(X, y)
    assert search.best_estimator_ is before


def test_time_that_runs_out_leaves_the_points_finished_on_every_fold(monkeypatch):
    """The clock here is the number of scores taken, so no real time is involved."""
    (X, y), calls = overlapping(100), []
    monkeypatch.setattr(Control, "elapsed", property(lambda _: len(calls)))

    def scoring(model, X, y):
        calls.append(None)
        return np.mean(model.predict(X) == y)

    complete = SVCCV(**FULL_GRID).fit(X, y).cv_results_
    with pytest.warns(ConvergenceWarning) as caught:
        table = SVCCV(**FULL_GRID, scoring=scoring, max_time=400).fit(X, y).cv_results_
    assert f"chose among the {len(table['params'])} settings" in str(caught[0].message)
    assert 20 < len(table["params"]) <= 30
    places = [complete["params"].index(each) for each in table["params"]]
    assert_allclose(table["mean_test_score"], complete["mean_test_score"][places], atol=0.011)


def test_no_time_at_all_still_gives_a_model():
    X, y = overlapping(100)
    with pytest.warns(ConvergenceWarning) as caught:
        search = SVCCV(max_time=1e-9).fit(X, y)
    assert "No setting had been validated" in str(caught[0].message)
    assert np.isnan(search.best_score_)
    assert search.score(X, y) > 0.5


def test_an_interruption_ends_every_thread():
    def interrupt(*_):
        raise KeyboardInterrupt

    search, threads = SVCCV(scoring=interrupt, n_jobs=3), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        search.fit(*overlapping(1500))
    assert threading.active_count() == threads
    assert not hasattr(search, "classes_")


def test_progress_is_shown_only_when_asked(capsys):
    search = SVCCV(Cs=[1, 2, 3], gammas=[1, 2]).fit(*overlapping(100))
    assert capsys.readouterr() == ("", "")
    search.set_params(verbose=True).fit(*overlapping(100))
    assert "30/30 fits" in capsys.readouterr().out
