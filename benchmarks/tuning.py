"""Searches and probabilities, each beside what a user of scikit-learn would run.

Usage: python -m benchmarks.tuning FOLDER CONTEST SIDE. It prints one side's findings as JSON.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin
from benchmarks.cases import CASES, Case
from benchmarks.measure import median_time, megabytes, memory_bound, timed

CS, GAMMAS = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
_CASES = {case.name: case for case in CASES}


class Contest(NamedTuple):
    case: Case
    ours: Callable[[], object]
    theirs: Callable[[], object]
    plain: Callable[[], object] | None = None  # our fit without probabilities


def _grid(data: str) -> Contest:
    pipeline, grid = (
        make_pipeline(StandardScaler(), svm.SVC()),
        {"svc__C": CS, "svc__gamma": GAMMAS},
    )
    return Contest(
        replace(_CASES[data], scaling="none"),
        lambda: widemargin.SVCCV(Cs=CS, gammas=GAMMAS, cv=FOLDS),
        lambda: GridSearchCV(pipeline, grid, cv=FOLDS, n_jobs=-1),
    )


def _default_search(data: str) -> Contest:
    """Against a single fit at the headline settings."""
    case = _CASES[data]
    return Contest(case, widemargin.SVCCV, lambda: svm.SVC(**case.settings))


def _probabilities(data: str) -> Contest:
    case = _CASES[data]
    return Contest(
        case,
        lambda: widemargin.SVC(**case.settings, probability=True),
        lambda: CalibratedClassifierCV(svm.SVC(**case.settings), ensemble=False, n_jobs=-1),
        lambda: widemargin.SVC(**case.settings),
    )


CONTESTS = {
    **{f"grid, {data}": _grid(data) for data in ("svmguide1", "heart_scale")},
    "default search, a9a": _default_search("a9a"),
    **{f"probabilities, {data}": _probabilities(data) for data in ("magic", "ijcnn1", "letter")},
}


def run(name: str, folder: Path) -> dict[str, dict[str, float]]:
    """Each side in a process of its own."""
    findings = {}
    for side in "ours", "theirs":
        print(f"{name}: {side}", file=sys.stderr)
        command = [sys.executable, "-m", "benchmarks.tuning", folder, name, side]
        findings[side] = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    return findings


def measure(contest: Contest, side: str, folder: Path) -> dict[str, float]:
    X, y, X_test, y_test = contest.case.load(folder)
    make, before = getattr(contest, side), megabytes("VmRSS")
    if side == "ours":  # compile outside the timing
        make().fit(X[:: 1 + len(y) // 4000], y[:: 1 + len(y) // 4000])
    warm_up, model = timed(lambda: make().fit(X, y))
    found = {"memory": megabytes("VmHWM") - before, "bound": memory_bound(X)}
    found["fit"] = median_time(lambda: make().fit(X, y), warm_up)
    found["accuracy"] = model.score(X_test, y_test)
    if contest.plain:
        found["log loss"] = log_loss(y_test, model.predict_proba(X_test))
    if contest.plain and side == "ours":
        found["plain"] = median_time(lambda: contest.plain().fit(X, y), 0)
    return found


if __name__ == "__main__":
    folder, name, side = sys.argv[1:]
    print(json.dumps(measure(CONTESTS[name], side, Path(folder))))
