"""Fits, predictions and searches on a real cluster of processes on this machine."""

import os
import signal
import threading
import time
from contextlib import suppress

import dask
import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, wait
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.preprocessing import StandardScaler

import widemargin
from benchmarks.reference import audit
from tests.helpers import (
    answers_for,
    assert_certified,
    assert_same_optimum,
    assert_sound,
    overlapping,
    scores,
    words,
)
from widemargin import SVC, SVCCV, SVR, SVRCV, LinearSVC, OneClassSVM
from widemargin.cluster import site, tasks

X, Y = overlapping(3000)
UNEVEN = (0, 700, 1, 0, 1499, 800, 0)
SMALL_CACHE = {"cache_size": 0.25}  # an active set of about 600 rows


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **settings)
    with cluster, Client(cluster.scheduler_address) as client:
        yield client


def chunked(values, sizes=UNEVEN):
    return da.from_array(values, (sizes, *values.shape[1:]), asarray=False)


def assert_as_on_one_machine(model, X, y, weights=None):
    local = clone(model).fit(X, y, weights)
    closeness = 1e-4 if type(model) is LinearSVC else 1e-6
    assert_same_optimum(model.certificate_, local.certificate_, closeness)


@pytest.mark.parametrize(
    "model",
    [
        SVC(**SMALL_CACHE),
        SVC(C=30, gamma=0.01, class_weight="balanced", shrinking=False),
        SVC(kernel="poly", coef0=1),
        SVR(C=0.3, epsilon=0.2, **SMALL_CACHE),
        OneClassSVM(nu=0.2, **SMALL_CACHE),
    ],
    ids=repr,
)
def test_a_fit_to_uneven_and_empty_chunks_is_the_optimum_of_all_the_rows(client, model):
    order = np.argsort(Y, kind="stable")  # so that most chunks have one class
    given, y = X[order], (answers_for(model, X) if type(model) is SVR else Y)[order]
    weights = np.random.default_rng(0).integers(0, 3, len(y)) * (np.arange(len(y)) != 700)
    model.fit(chunked(given), chunked(y, (1000, 2000)), chunked(weights))
    assert_certified(model, given, y, weights)
    assert_as_on_one_machine(model, given, y, weights)
    assert model.gamma_ == pytest.approx(clone(model).fit(given, y, weights).gamma_, rel=1e-12)


def test_classes_may_be_many_and_named_and_one_may_have_no_weight(client, folder):
    given, y = overlapping(600, classes=4)
    y, given = np.array(list("dcba"), object)[y], given.astype(np.float32)
    model = SVC(class_weight={"b": 0, "a": 2}).fit(da.from_array(given, (300, 2)), y)
    local = clone(model).fit(given, y)
    assert model.certificate_.dual == pytest.approx(local.certificate_.dual, rel=1e-6)
    assert scores(model, given) == pytest.approx(scores(local, given), abs=5e-3)
    widemargin.save(model, "model.wm")
    assert np.array_equal(widemargin.load("model.wm").predict(given), model.predict(given))


def test_the_linear_kernel_keeps_its_digits_far_from_the_origin(client):
    model = SVC(kernel="linear").fit(chunked(X + 1e6), Y)
    near = SVC(kernel="linear").fit(X, Y)
    assert model.decision_function(X + 1e6) == pytest.approx(near.decision_function(X), abs=0.01)
    assert model.certificate_.dual == pytest.approx(near.certificate_.dual, rel=1e-5)


@pytest.mark.parametrize(
    "model", [SVC(**SMALL_CACHE), SVC(kernel="linear"), LinearSVC(C=0.01)], ids=repr
)
def test_chunks_may_be_sparse(client, model):
    given = words(600, 2500)
    y, lazy = answers_for(model, given, classes=2), chunked(given, (250, 0, 350))
    model.fit(lazy.map_blocks(sparse.coo_array), y)
    assert_as_on_one_machine(model, given, y)
    assert model.decision_function(lazy).compute() == pytest.approx(model.decision_function(given))
    if type(model) is SVC:
        assert_certified(model, given, y)


@pytest.mark.parametrize(
    ("settings", "classes"),
    [
        ({"class_weight": "balanced"}, 3),
        ({"penalty": "l1", "C": 0.01}, 2),
        ({"loss": "hinge", "penalize_intercept": False}, 2),
        ({"fit_intercept": False}, 2),
    ],
    ids=str,
)
def test_a_linear_fit_is_the_optimum_and_says_so_truly(client, settings, classes):
    given, y = overlapping(3000, classes=classes)
    given, y = given[y.argsort()] * [1, 100, 1, 0.01, 1] + 3, np.sort(y)
    model = LinearSVC(**settings).fit(chunked(given), chunked(y))
    assert_as_on_one_machine(model, given, y)
    found = widemargin.explain(model, given, y)
    primal = sum(each.primal for each in found.values()) if classes > 2 else found.primal
    assert model.certificate_.primal == pytest.approx(primal, rel=1e-9)


@pytest.mark.parametrize(("features", "chunks"), [(5, (30, 2)), (2100, (150, 700))])
def test_a_linear_fit_may_have_many_chunks_or_more_features_than_rows(client, features, chunks):
    given = np.random.default_rng(0).normal(size=(300, features))
    model = LinearSVC().fit(da.from_array(given, chunks), Y[:300])
    assert_as_on_one_machine(model, given, Y[:300])


def test_with_no_free_row_a_linear_intercept_is_the_middle_of_its_interval(client):
    given, y = np.array([[0.0], [1], [3], [8]]), np.array([0, 0, 1, 1])
    model = LinearSVC(loss="hinge", C=0.01, penalize_intercept=False, tol=1e-9)
    model.fit(da.from_array(given, 3), y)
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([0.1, -0.4], abs=1e-4)


def test_a_fit_cut_short_reports_the_gap_of_all_the_rows(client):
    with pytest.warns(ConvergenceWarning, match="max_iter=40") as caught:
        model = SVC(max_iter=40, **SMALL_CACHE).fit(chunked(X), Y)
    assert caught[0].filename == __file__
    found = audit(model, X, Y)
    assert_sound(model.certificate_, found)
    assert model.certificate_.primal == pytest.approx(found.primal, rel=1e-9)
    assert model.certificate_.kkt_violation == pytest.approx(found.violation, rel=1e-9)


def test_pairs_that_time_leaves_unbegun_still_have_their_true_gap(client):
    given, y = overlapping(400, classes=12)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = SVC(max_time=1e-3, class_weight={1: 3}).fit(da.from_array(given, 200), y)
    assert not model.n_iter_[1:].any()
    assert model.certificate_.primal == pytest.approx(audit(model, given, y).primal, rel=1e-9)


def test_fits_may_themselves_be_tasks_on_every_thread(client):
    given, y = da.from_array(X[:200], 100), Y[:200]
    scored = client.map(lambda C: SVC(C=C).fit(given, y).score(given, y), [1, 5])
    expected = [SVC(C=C).fit(X[:200], y).score(X[:200], y) for C in (1, 5)]
    assert [future.result(timeout=100) for future in scored] == pytest.approx(expected)


def test_only_an_active_set_and_the_support_vectors_come_here(client, monkeypatch):
    given, y = overlapping(12_000, noise=0.01)
    given = np.tile(given, 6)
    sizes, gather = [], tasks.Tasks.gather

    def measuring(self, futures):
        values = gather(self, futures)
        sizes.append(sum(map(dask.sizeof.sizeof, values)))
        return values

    monkeypatch.setattr(tasks.Tasks, "gather", measuring)
    model = SVC(C=30, cache_size=1).fit(da.from_array(given, (5000, 30)), y)
    assert_certified(model, given, y)
    assert max(sizes) < 1.1 * max(2**20 / 4, model.support_vectors_.nbytes) < given.nbytes / 8


def test_a_model_too_large_for_one_machine_is_refused(client, monkeypatch):
    monkeypatch.setattr(tasks, "MEMORY_LIMIT", 200_000)
    for model in SVC(), OneClassSVM():
        with pytest.raises(MemoryError, match=r"too large for one machine.*support vectors"):
            model.fit(chunked(X), Y)
        assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    "model", [SVC(), SVC(probability=True), SVR(), OneClassSVM(), LinearSVC()], ids=repr
)
def test_predictions_are_lazy_arrays_of_the_model_as_it_was(client, model):
    y = answers_for(model, X)
    model.fit(X[:300], y[:300])
    names = "predict", "decision_function", "score_samples", "predict_proba", "predict_log_proba"
    expected = {name: getattr(model, name)(X) for name in names if hasattr(model, name)}
    queries = chunked(X).map_blocks(
        np.copy, chunks=((np.nan,) * len(UNEVEN), 5)
    )  # of unknown sizes
    lazy = {name: getattr(model, name)(queries) for name in expected}
    if hasattr(model, "score"):
        assert model.score(queries, chunked(y), Y) == pytest.approx(model.score(X, y, Y))
    model.fit(-X[:100], y[:100])
    for (name, array), found in zip(lazy.items(), dask.compute(*lazy.values()), strict=True):
        assert (type(array), array.dtype) == (da.Array, expected[name].dtype)
        assert array.shape[1:] == expected[name].shape[1:]
        assert found == pytest.approx(expected[name], abs=1e-10)


def test_a_fit_says_that_it_needs_a_client(monkeypatch):
    monkeypatch.setattr(tasks, "current_client", lambda: None)
    with pytest.raises(RuntimeError, match=r"Client\(\) for this machine"):
        SVC().fit(chunked(X), Y)


def never(chunk):
    raise AssertionError("The array was computed.")


UNTOUCHABLE = chunked(X).map_blocks(never, meta=X[:0])


@pytest.mark.parametrize("name", ["NuSVC", "NuSVR", "LinearSVR", "ZeroOneSVC", "SVCCV", "SVRCV"])
def test_the_other_estimators_refuse_a_dask_array_without_computing_it(name):
    model = getattr(widemargin, name)()
    for arguments in (UNTOUCHABLE, Y), (X, UNTOUCHABLE[:, 0]), (X, Y, UNTOUCHABLE[:, 0]):
        with pytest.raises(TypeError, match="is a Dask collection"):
            model.fit(*arguments)
    with pytest.raises(TypeError, match="is a Dask collection"):
        model.fit(X[:20], Y[:20]).predict(UNTOUCHABLE)


def test_so_does_all_else_that_takes_rows():
    model = SVC().fit(X[:20], Y[:20])
    for call in (
        lambda: widemargin.explain(model, UNTOUCHABLE, Y),
        lambda: widemargin.explain(None, UNTOUCHABLE, Y, w=X[0], b=0),
        lambda: widemargin.plot.boundary(model, UNTOUCHABLE, Y),
        lambda: widemargin.plot.calibration(model, UNTOUCHABLE, Y),
        lambda: widemargin.plot.compare(model, UNTOUCHABLE, Y, C=[1, 2]),
        lambda: widemargin.plot.similarity(1, UNTOUCHABLE),
        lambda: widemargin.FeatureMap(np.abs)(UNTOUCHABLE, X),
        lambda: widemargin.kernel_matrix(UNTOUCHABLE, X),
        lambda: widemargin.l1_min_c(UNTOUCHABLE, Y),
        lambda: SVCCV(preprocessor=StandardScaler()).fit(UNTOUCHABLE, Y),
        lambda: widemargin.NuSVC(kernel=np.inner).fit(UNTOUCHABLE, Y),
    ):
        with pytest.raises(TypeError, match="is a Dask collection"):
            call()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(C=np.inf), "cannot use C=inf"),
        (SVC(probability=True), "cannot use probability"),
        (SVR(kernel="precomputed"), "cannot use a precomputed"),
        (LinearSVC(multi_class="crammer_singer"), "cannot use multi_class"),
    ],
)
def test_settings_that_need_all_the_rows_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(UNTOUCHABLE, Y)


def test_bad_input_is_named(client):
    spoiled = np.where(np.arange(len(X))[:, None] == 2500, np.nan, X)
    for given, y, weights, message in [
        (spoiled, Y, None, "X contains NaN"),
        (X[:, 0], Y, None, "Expected a 2D array"),
        (X * 1e200, Y, None, "kernel values overflow"),
        (X, None, None, "requires y"),
        (X, da.from_array(Y[1:]), None, "inconsistent numbers of samples"),
        (X, chunked(0 * Y), None, "greater than one"),
        (X, chunked(X[:, 0]), None, "needs a regressor"),
        (X, Y, chunked(0 * Y), "zero or negative weights"),
        (X, Y, chunked(Y), "belong to the same class"),
        (X, Y, chunked(spoiled[:, 0]), "sample_weight contains NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            SVC(gamma=1).fit(chunked(given), y, weights)
    with pytest.raises(ValueError, match="declares 5 columns, and one of its chunks has 10"):
        SVC().fit(chunked(X).map_blocks(np.tile, 2), Y)
    for model, y, message in (SVC(), Y.astype(str), "Mix of"), (SVR(), spoiled[:, 0], "NaN"):
        with pytest.raises(ValueError, match=message):
            model.fit(X[:20], Y[:20]).score(chunked(X), chunked(y))
    with pytest.raises(NotFittedError):
        SVC().predict(UNTOUCHABLE)
    with pytest.raises(ValueError, match="4 features"):
        SVC().fit(X[:20], Y[:20]).predict(UNTOUCHABLE[:, :4])


@pytest.mark.parametrize(
    "search", [SVCCV(), SVRCV(Cs=[1, 10], gammas=[0.1, 1], epsilons=[0.1])], ids=repr
)
def test_a_search_under_joblibs_back_end_runs_on_the_workers_to_the_same_result(client, search):
    given, y = X[:200], answers_for(search, X[:200])
    local = clone(search).fit(given, y).cv_results_
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    with joblib.parallel_config(backend="dask"):
        search.fit(given, y)
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(after[worker] > count for worker, count in before.items())
    assert search.cv_results_["params"] == local["params"]
    assert np.array_equal(search.cv_results_["mean_test_score"], local["mean_test_score"])


def test_a_search_on_the_workers_heeds_its_time_limit(client):
    with joblib.parallel_config(backend="dask"), pytest.warns(ConvergenceWarning) as caught:
        SVCCV(max_time=1e-3).fit(X[:200], Y[:200])
    assert "No setting had been validated" in str(caught[0].message)


def task_keys(client):
    return set(client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks)))


@pytest.mark.parametrize("dropped", [False, True])
def test_ctrl_c_ends_the_remote_work_and_keeps_the_callers_data(client, monkeypatch, dropped):
    kept = client.persist(chunked(X) + 0)
    wait(kept)
    theirs, product = {future.key for future in client.futures_of(kept)}, site.ClusterSite.product

    def interrupted(self, futures, gather=tasks.Tasks.gather):
        if dropped:  # as it is when it arrives in a future's finaliser
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
        else:
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        return gather(self, futures)

    def backlog(self, rows, *arguments):  # minutes of work stand before each product
        waits = self._tasks.map(time.sleep, [0.2] * 2000)
        monkeypatch.setattr(tasks.Tasks, "gather", interrupted)
        return product(self, rows.map(lambda ids, _: ids, [waits] * len(rows)), *arguments)

    monkeypatch.setattr(site.ClusterSite, "product", backlog)
    with pytest.raises(KeyboardInterrupt) as interruption:  # which holds the fit's frames
        SVC().fit(kept, Y)
    deadline = time.monotonic() + 30
    while any(client.processing().values()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert interruption.traceback
    assert not any(client.processing().values())
    assert not [key for key in task_keys(client) if "sleep" in str(key)]
    assert theirs <= set(client.who_has(kept))
    assert np.array_equal(kept.compute(), X)


@pytest.mark.parametrize("model", [SVC(**SMALL_CACHE), LinearSVC(loss="hinge")], ids=repr)
def test_a_worker_killed_during_a_fit_changes_nothing(client, monkeypatch, model):
    client.wait_for_workers(2)
    undisturbed = clone(model).fit(chunked(X), Y)
    processes, gather, calls = client.run(os.getpid), tasks.Tasks.gather, []

    def killing(self, futures):
        values = gather(self, futures)
        calls.append(None)
        if len(calls) == 25:
            os.kill(processes[next(iter(client.who_has(futures).values()))[0]], signal.SIGKILL)
        return values

    monkeypatch.setattr(tasks.Tasks, "gather", killing)
    model.fit(chunked(X), Y)
    assert len(calls) > 30
    assert model.certificate_.converged
    assert np.array_equal(model.decision_function(X), undisturbed.decision_function(X))
    client.wait_for_workers(2)
    assert client.run(os.getpid) != processes
