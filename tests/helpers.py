"""Data sets and checks that several test files use."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from benchmarks.reference import audit


def column(*values):
    return np.array(values, float)[:, None]


def overlapping(rows, features=5, classes=2, seed=0, noise=0.6):
    """Classes that no kernel separates: many support vectors, both free and bounded."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    signal = X[:, 0] + np.sin(2 * X[:, -1]) + noise * rng.normal(size=rows)
    return X, np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)


def assert_certified(model, X, y, sample_weight=1.0):
    """The certificate claims convergence, and plain NumPy agrees with all that it says."""
    claimed, found = model.certificate_, audit(model, X, y, sample_weight)
    assert claimed.converged
    assert model.fit_status_ == 0
    assert found.violation <= max(model.tol, claimed.floor)
    assert_truthful(claimed, found)


def assert_truthful(claimed, found):
    assert claimed.floor <= 16 * (found.resolution + np.finfo(float).eps)
    rounding = 16 * found.resolution + 1e-14
    assert claimed.kkt_violation == pytest.approx(found.violation, abs=rounding)
    assert claimed.dual == pytest.approx(found.dual, rel=1e-9 + rounding)
    assert claimed.primal == pytest.approx(found.primal, rel=1e-9 + rounding, abs=found.slop)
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
