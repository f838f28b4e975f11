"""Threads change nothing but the time, and share nothing between fits."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.helpers import overlapping
from widemargin import SVC
from widemargin.runtime.threads import Team, thread_count


def results(rows=5000, features=5, classes=2, **settings):
    X, y = overlapping(rows, features, classes)
    model = SVC(**settings).fit(X, y)
    fitted = model.dual_coef_, model.intercept_, model.n_iter_, model.certificate_.kkt_violation
    outputs = model.decision_function(X), model.predict(X), model.certificate_.primal
    return np.concatenate([np.ravel(part) for part in (*fitted, *outputs)])


@pytest.mark.parametrize(
    "problem",
    [
        {},
        {"classes": 3, "rows": 6000},
        {"classes": 9},
        {"classes": 60, "rows": 2000},
        {"kernel": "linear", "C": 1000},
        {"features": 100, "classes": 5, "rows": 3000, "cache_size": 12},
        {"features": 100, "classes": 5, "rows": 3000, "cache_size": 2},
    ],
    ids=str,
)
def test_results_are_bitwise_equal_for_any_thread_count(problem):
    alone = results(n_jobs=1, **problem)
    for n_jobs in 2, 5:
        assert_array_equal(results(n_jobs=n_jobs, **problem), alone)


def test_fits_side_by_side_in_threads():
    alone = results()
    with ThreadPoolExecutor(4) as pool:
        for together in pool.map(lambda _: results(n_jobs=2), range(8)):
            assert_array_equal(together, alone)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_fit_after_a_fork():
    in_parent = results(n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(results, (), {"n_jobs": 2}).get(120), in_parent)


def test_no_thread_outlives_a_call():
    before = threading.enumerate()
    results(n_jobs=4)
    assert threading.enumerate() == before


def test_thread_counts(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = joblib.cpu_count()
    assert [thread_count(n) for n in (None, -1, 3, -999)] == [cores, cores, 3, 1]
    assert joblib.Parallel(1)([joblib.delayed(thread_count)(None)]) == [cores]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(None) == 1


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_do_not_oversubscribe(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = joblib.Parallel(2, backend=backend)(joblib.delayed(thread_count)(None) for _ in "ab")
    assert sum(counts) <= max(2, joblib.cpu_count())


@pytest.mark.parametrize("failing", [0, 7])
def test_an_error_in_any_job_reaches_the_caller(failing):
    with pytest.raises(ZeroDivisionError), Team(3) as team:
        team.map(lambda job: 1 / (job - failing), range(20))
