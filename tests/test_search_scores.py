"""The scores of a search are those of separate fits, each on its fold's training rows alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from tests.helpers import answers_for, overlapping, scores, words
from widemargin import SVC, SVCCV, SVR, SVRCV

FOLDS = StratifiedKFold(2, shuffle=True, random_state=0)


def one_by_one(model, X, y, grid, cv=FOLDS, scaler=None, **options):
    pipeline = make_pipeline(scaler or StandardScaler(), model)
    grid = {f"{pipeline.steps[-1][0]}__{name}": values for name, values in grid.items()}
    search = GridSearchCV(pipeline, grid, cv=cv, return_train_score=True, refit=False, **options)
    return search.fit(X, y).cv_results_


def near_the_boundary(pipeline, X, y):
    """Each of two fits is within tol of the optimum."""
    pair_scores = scores(pipeline[-1], pipeline[0].transform(X)).reshape(len(y), -1)
    return np.mean(np.abs(pair_scores).min(axis=1) < 2 * pipeline[-1].tol)


DETAILS = {
    "score": "accuracy",
    "near": near_the_boundary,
    "support": lambda pipeline, X, y: len(pipeline[-1].support_),
}


@pytest.mark.parametrize(
    ("rows", "features", "classes", "settings"),
    [
        (200, 5, 2, {}),
        (200, 5, 4, {"class_weight": "balanced"}),
        (2600, 5, 2, {}),
        (2400, 3, 3, {"class_weight": {0: 3}}),
        (1400, 60, 2, {}),
        (1400, 60, 2, {"cache_size": 2}),
        (1900, 60, 3, {"cache_size": 8}),
        (600, 60, 5, {"kernel": "poly", "degree": 2, "coef0": 1}),
        (1400, 5, 2, {"kernel": "poly", "degree": 2}),
    ],
)
def test_a_grid_scores_as_separate_fits_do(rows, features, classes, settings):
    X, y = overlapping(rows, features, classes)
    X, y = np.vstack([X, X[:40]]) * np.arange(1, features + 1) + 50, np.append(y, y[:40])
    grid = {"C": [8, 0.1, 300, 1], "gamma": [0.003 / features, "scale"]}
    expected = one_by_one(SVC(**settings), X, y, grid, scoring=DETAILS)
    found = SVCCV(Cs=grid["C"], gammas=grid["gamma"], cv=FOLDS, **settings).fit(X, y).cv_results_
    assert [list(each.values()) for each in found["params"]] == [
        list(each.values()) for each in expected["params"]
    ]
    assert found["converged"].all()
    for split in "split0", "split1":
        for side in f"{split}_test", f"{split}_train":
            gaps = np.abs(found[f"{side}_score"] - expected[f"{side}_score"])
            assert (gaps <= expected[f"{side}_near"] + 1e-12).all()
        assert_allclose(found[f"{split}_n_support"], expected[f"{split}_test_support"], 0.02, 2)


def test_a_grid_scores_within_half_a_point_of_scikit_learns():
    X, y = overlapping(1500, classes=3)
    grid = {"C": [0.5, 4, 32], "gamma": [0.02, 0.2]}
    expected = one_by_one(svm.SVC(), X, y, grid)
    found = SVCCV(Cs=grid["C"], gammas=grid["gamma"], cv=FOLDS).fit(X, y).cv_results_
    assert {name.replace("svc__", "") for name in expected} < set(found)
    for name in "mean_test_score", "mean_train_score", "std_test_score", "rank_test_score":
        assert_allclose(found[name], expected[name], atol=0.005, strict=True)
    assert_array_equal(found["param_C"], expected["param_svc__C"])


@pytest.mark.parametrize(("rows", "features"), [(150, 4), (1500, 4), (900, 50)])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_regression_grid_scores_as_separate_fits_do(rows, features, kernel):
    X = overlapping(rows, features)[0]
    y, cv = 3 * np.sin(answers_for(SVR(), X)) + 100, KFold(2)
    grid = {"C": [0.1, 3, 60], "epsilon": [0.05, 0.6]} | (
        {"gamma": [0.01]} if kernel == "rbf" else {}
    )
    expected = one_by_one(SVR(kernel=kernel), X, y, grid, cv)
    search = SVRCV(Cs=grid["C"], epsilons=grid["epsilon"], gammas=[0.01], kernel=kernel, cv=cv)
    for name in "split0_test_score", "split1_test_score", "mean_train_score":
        assert_allclose(search.fit(X, y).cv_results_[name], expected[name], atol=5e-4)


@pytest.mark.parametrize("rows", [300, 6000])
def test_the_linear_kernel_scores_as_separate_fits_do(rows):
    (X, y), grid = overlapping(rows), {"C": [0.001, 0.1, 10]}
    expected = one_by_one(SVC(kernel="linear"), X, y, grid, scoring=DETAILS)
    found = SVCCV(Cs=grid["C"], kernel="linear", cv=FOLDS).fit(X, y).cv_results_
    gaps = np.abs(found["mean_test_score"] - expected["mean_test_score"])
    assert (gaps <= expected["mean_test_near"] + 1e-12).all()


@pytest.mark.parametrize(
    ("scale", "scaler", "container"),
    [
        ("minmax", MinMaxScaler((-1, 1)), sparse.csr_array.toarray),
        ("minmax", MaxAbsScaler(), sparse.csr_array),
        ("standard", StandardScaler(with_mean=False), sparse.csc_matrix),
        ("standard", StandardScaler(), sparse.csr_array.toarray),
        (None, "passthrough", sparse.csr_array),
    ],
)
def test_each_scaling(scale, scaler, container):
    X = container(words(1300, 400))
    y, grid = answers_for(SVC(), X, classes=2), {"C": [1, 30], "gamma": [0.002, 0.02]}
    expected = one_by_one(SVC(), X, y, grid, scaler=scaler, scoring="roc_auc")
    search = SVCCV(Cs=grid["C"], gammas=grid["gamma"], scale=scale, cv=FOLDS, scoring="roc_auc")
    assert_allclose(
        search.fit(X, y).cv_results_["mean_test_score"], expected["mean_test_score"], atol=3e-4
    )
    assert sparse.issparse(search.best_estimator_[-1].support_vectors_) == sparse.issparse(X)
    other = X.toarray() if sparse.issparse(X) else sparse.csr_array(X)
    assert_allclose(search.decision_function(other), search.decision_function(X), atol=1e-9)


def test_gamma_by_scale_is_that_of_centred_rows_even_if_most_are_zeros():
    X, y = overlapping(200, 1)
    X, grid = np.hstack([1e9 + X, np.eye(20)[np.arange(200) % 20]]), {"gamma": ["scale"]}
    expected = one_by_one(SVC(), X, y, grid)["mean_test_score"]
    assert SVCCV(Cs=[1], gammas=["scale"], cv=FOLDS).fit(X, y).best_score_ == pytest.approx(
        expected[0]
    )


def test_minmax_maps_the_training_range_to_plus_and_minus_one():
    search = SVCCV(scale="minmax").fit([[0], [0.5], [1.5], [2]], [0, 0, 1, 1])
    assert search.best_estimator_["scaler"].transform([[10]]) == 9


@pytest.mark.parametrize(
    ("scoring", "probability"),
    [
        ("f1_macro", False),
        ("neg_log_loss", True),
        (lambda model, X, y: f1_score(y, model.predict(X), average="weighted"), False),
        (lambda model, X, y: model.decision_function(X)[:, 0].round().mean(), False),
        (lambda model, X, y: model.score(X[::2], y[::2]) - model[-1].n_support_[0], False),
    ],
)
def test_any_scoring(scoring, probability):
    (X, y), grid = overlapping(150, classes=3), {"C": [1, 10], "gamma": [0.1]}
    y = np.array(["b", "c", "a"])[y]
    expected = one_by_one(SVC(probability=probability), X, y, grid, scoring=scoring)
    search = SVCCV(Cs=[1, 10], gammas=[0.1], cv=FOLDS, scoring=scoring, probability=probability)
    for name in "mean_test_score", "mean_train_score":
        assert_allclose(search.fit(X, y).cv_results_[name], expected[name], atol=1e-9)


def test_one_row_at_a_time_can_choose_a_regression():
    X = np.linspace(0, 6, 25)[:, None]
    search = SVRCV(Cs=[0.001, 10], gammas=[1], epsilons=[0.01], cv=LeaveOneOut())
    assert search.fit(X, np.sin(X[:, 0])).best_params_["C"] == 10
    assert search.best_score_ > 0.99


@pytest.mark.parametrize("search", [SVCCV, SVRCV])
@pytest.mark.parametrize("rows", [90, 2100])  # the larger is first searched on a sample
def test_nothing_is_learned_from_a_validation_row(search, rows, monkeypatch):
    X, y = overlapping(rows, 2)
    X[:, 1] = np.arange(rows)
    seen, fit = [], StandardScaler.fit

    def spy(scaler, X, *others, **named):
        seen.append(set(X[:, 1]))
        return fit(scaler, X, *others, **named)

    monkeypatch.setattr(StandardScaler, "fit", spy)
    cv = ShuffleSplit(2, test_size=0.3, random_state=0)
    idle = StandardScaler(with_mean=False, with_std=False)
    search(cv=cv, preprocessor=idle, gammas=[0.5]).fit(X, y)
    in_the_search, in_the_last_fit = seen[:-2], seen[-2:]
    assert len(in_the_search) >= 4
    assert all(any(each <= set(train) for train, _ in cv.split(X)) for each in in_the_search)
    assert in_the_last_fit == [set(range(rows))] * 2


def test_selecting_features_from_noise_scores_no_better_than_chance():
    X, y = np.random.default_rng(0).normal(size=(100, 3000)), np.arange(100) % 2
    honest = SVCCV(Cs=[1], gammas=[0.05], preprocessor=SelectKBest(k=20)).fit(X, y)
    leaky = SVCCV(Cs=[1], gammas=[0.05]).fit(SelectKBest(k=20).fit_transform(X, y), y)
    assert honest.best_score_ < 0.65 < 0.8 < leaky.best_score_


@pytest.mark.parametrize("by_groups", [False, True])
def test_our_folds_part_neither_copies_nor_groups(by_groups):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 4)).repeat(4, axis=0), rng.integers(2, size=80).repeat(4)
    X += by_groups * rng.normal(0, 1e-3, X.shape)
    groups = {"groups": np.arange(320) // 4} if by_groups else {}
    search = SVCCV(Cs=[100], gammas=[2])
    assert search.fit(X, y, **groups).best_score_ < 0.7
    assert search.set_params(cv=KFold(shuffle=True, random_state=0)).fit(X, y).best_score_ > 0.95


@pytest.mark.parametrize("search", [SVCCV(class_weight="balanced"), SVRCV(scale="minmax")])
def test_a_weight_of_k_is_k_copies_in_any_order(search):
    X, y = overlapping(160, classes=3)
    rng = np.random.default_rng(0)
    weights = rng.integers(4, size=len(y))
    copies = rng.permutation(np.arange(len(y)).repeat(weights))
    search.set_params(tol=1e-8)
    table, values = search.fit(X, y, weights).cv_results_, search.predict(X)
    search.fit(X[copies], y[copies])
    assert search.cv_results_["params"] == table["params"]
    assert_allclose(search.cv_results_["mean_test_score"], table["mean_test_score"], atol=1e-6)
    assert_allclose(search.predict(X), values, atol=1e-6)


@pytest.mark.parametrize(("features", "classes"), [(5, 2), (70, 3)])
def test_threads_change_nothing(features, classes):
    X, y = overlapping(1500, features, classes)
    search = SVCCV(Cs=[1, 100], gammas=[0.01, 0.1], scoring="f1_macro", cache_size=20, cv=3)
    alone, together = (search.set_params(n_jobs=n).fit(X, y).cv_results_ for n in (1, 4))
    for name in "mean_test_score", "mean_train_score", "mean_n_support":
        assert_array_equal(alone[name], together[name])
