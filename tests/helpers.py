"""Data sets and checks that several test files use."""

import os
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.base import is_classifier, is_regressor

from benchmarks.reference import audit, dense
from widemargin import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from widemargin.cli.main import main

FAMILY = [SVC, NuSVC, SVR, NuSVR, OneClassSVM]
LINEAR = [LinearSVC, LinearSVR]


def run(*words):
    """The command's result. Its warnings are printed, as for a user, and a crash is raised."""
    with warnings.catch_warnings(action="default", category=UserWarning):
        return CliRunner().invoke(
            main, list(map(str, words)), "", catch_exceptions=False, prog_name="widemargin"
        )


def output(*words):
    result = run(*words)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def refusal(*words):
    """The one line with which the command fails."""
    result = run(*words)
    assert result.exit_code != 0
    (line,) = result.stderr.splitlines()
    return line


def column(*values):
    return np.array(values, float)[:, None]


def overlapping(rows, features=5, classes=2, seed=0, noise=0.6):
    """Classes that no kernel separates: many support vectors, both free and bounded."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    signal = X[:, 0] + np.sin(2 * X[:, -1]) + noise * rng.normal(size=rows)
    return X, np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)


def words(rows, features, decay=0.8, seed=0):
    """Sparse rows in which, as in text, a few columns are common and most are rare."""
    rng = np.random.default_rng(seed)
    present = (
        rng.random((rows, features)) < 0.9 / rng.permutation(np.arange(1, features + 1)) ** decay
    )
    present[::50] = False
    return sparse.csr_array(present * rng.normal(0.5, 1, (rows, features)))


def answers_for(model, X, classes=3, seed=0):
    """Labels or targets, as the model needs, that depend on X with some noise."""
    rng = np.random.default_rng(seed)
    signal = X @ rng.normal(size=X.shape[1])
    signal = signal / signal.std() + 0.15 * rng.normal(size=len(signal))
    if is_classifier(model):
        return np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)
    return signal


def scores(model, X):
    """Predictions or, for the others, the raw score of each pair."""
    if is_classifier(model):
        model.decision_function_shape = "ovo"
    return model.predict(X) if is_regressor(model) else model.decision_function(X)


def assert_certified(model, X, y=None, sample_weight=1.0):
    """The certificate claims convergence, and plain NumPy agrees with all that it says."""
    claimed, found = model.certificate_, audit(model, X, y, sample_weight)
    assert claimed.converged
    assert model.fit_status_ == 0
    assert found.violation <= max(model.tol, claimed.floor)
    (assert_truthful if type(model) is SVC else assert_sound)(claimed, found)
    if model.support_vectors_.shape[1]:
        assert np.array_equal(dense(model.support_vectors_), dense(X)[model.support_])


def assert_same_optimum(ours, theirs, closeness=1e-6):
    """Each certificate's bounds on the optimum hold for the other's too."""
    rounding = 1e-11 * abs(theirs.primal)
    assert ours.converged
    assert ours.dual <= theirs.primal + rounding
    assert theirs.dual <= ours.primal + rounding
    assert ours.dual == pytest.approx(theirs.dual, rel=closeness)


def assert_truthful(claimed, found):
    assert claimed.floor <= 16 * found.resolution
    rounding = 16 * found.resolution + 1e-14
    assert claimed.kkt_violation == pytest.approx(found.violation, abs=rounding)
    assert claimed.primal == pytest.approx(found.primal, rel=1e-9 + rounding, abs=found.slop)
    assert_sound(claimed, found)


def assert_sound(claimed, found):
    """A violation that is relative to small scores, or to the solver's own tube, can be larger."""
    rounding = 16 * found.resolution + 1e-14
    assert claimed.kkt_violation >= found.violation - max(rounding, claimed.floor)
    assert claimed.dual == pytest.approx(found.dual, rel=1e-9 + rounding, abs=found.slop)
    assert claimed.primal == pytest.approx(
        found.primal, rel=1e-9 + rounding, abs=found.slop + claimed.duality_gap
    )
    assert claimed.duality_gap >= 0


def run_python(program, cwd=None, **environment):
    """Run a program in a new interpreter, and return what it prints."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        env=os.environ | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
