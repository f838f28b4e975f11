"""Progress, limits and Ctrl-C, on fits that would otherwise run for many minutes."""

import itertools
import re
import signal
import threading
import time
from contextlib import suppress

import pytest
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning

from benchmarks.reference import audit
from tests.helpers import assert_truthful, overlapping
from widemargin import SVC
from widemargin.runtime import threads
from widemargin.runtime.interrupts import interruptible
from widemargin.solvers import control

HARD = {"C": 1e7, "gamma": 0.3}


@pytest.mark.parametrize("classes", [2, 6])
def test_ctrl_c_stops_the_fit_and_leaves_the_estimator_usable(classes):
    X, y = overlapping(60_000, features=8, classes=classes)
    model, before = SVC(n_jobs=2, **HARD), threading.enumerate()
    SVC().fit(X[:3000], y[:3000])  # so that the signal meets the solver, not the compiler
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    timer.join()
    assert threading.enumerate() == before
    assert not hasattr(model, "classes_")
    assert model.set_params(C=1).fit(X[:500], y[:500]).certificate_.converged


def test_a_ctrl_c_that_the_compiler_swallows_is_raised_again():
    with pytest.raises(KeyboardInterrupt), interruptible(), suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_long_work_comes_back_to_python_in_slices():
    slices = []

    def task(tickets):
        _, origin, end, _, _ = tickets
        slices.append((-origin, end))

    with threads.Team(1) as team:
        team.share(task, 100, 9.99 * threads.SLICE)
    assert slices == [(first, 10) for first in range(0, 100, 10)]


@pytest.mark.parametrize("classes", [2, 4])
def test_max_time_returns_a_usable_model(classes, monkeypatch):
    ticks = itertools.count()  # a clock that gains a millisecond at each look
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 1000)
    X, y = overlapping(8000, features=8, classes=classes, noise=0.3)
    with pytest.warns(ConvergenceWarning, match="max_time=0.05"):
        model = SVC(C=300, gamma=0.05, tol=1e-7, max_time=0.05, n_jobs=1).fit(X, y)
    assert (model.fit_status_, model.certificate_.converged) == (1, False)
    assert_truthful(model.certificate_, audit(model, X, y))
    assert model.score(X, y) > 1 / classes + 0.15


def test_max_iter_caps_each_pair():
    X, y = overlapping(3000, classes=3)
    with pytest.warns(ConvergenceWarning, match="max_iter=300"):
        model = SVC(max_iter=300).fit(X, y)
    assert model.n_iter_.tolist() == [300] * 3
    assert model.score(X, y) > 0.55


@pytest.mark.parametrize("max_iter", [300, 2000, 3000, 5000, 10_000, 12_000, 15_000])
def test_a_fit_cut_short_at_any_point_is_a_fair_model(max_iter):
    X, y = make_moons(20_000, noise=0.25, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert SVC(C=100, gamma=1, max_iter=max_iter).fit(X, y).score(X, y) > 0.85


def test_progress_is_printed_only_when_asked_for(capsys, monkeypatch):
    monkeypatch.setattr(control, "REPORT_INTERVAL", 0.0)
    X, y = overlapping(3000, classes=3)
    SVC().fit(X, y)
    assert capsys.readouterr() == ("", "")
    model = SVC(verbose=True).fit(X, y)
    first, *middle, last = capsys.readouterr().out.splitlines()
    assert "3,000 distinct rows, 3 classes" in first
    assert any(re.search(r"pair 2 of 3: [\d,]+ steps.*violation", line) for line in middle)
    assert f"{len(model.support_):,} support vectors" in last


def test_progress_counts_small_pairs(capsys, monkeypatch):
    monkeypatch.setattr(control, "REPORT_INTERVAL", 0.0)
    SVC(verbose=True).fit(*overlapping(100, classes=5))
    assert "10 of 10 pairs" in capsys.readouterr().out
