"""One solver on one case, in a process of its own so that its memory and threads are its alone.

Usage: python -m benchmarks.measure SOLVER CASE ARRAYS.npz. It prints its findings as JSON.
"""

import importlib
import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.cases import CASES, Case
from benchmarks.reference import audit

MODULES = {"widemargin": "widemargin", "scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}
RUNS, LEAST_SECONDS, SLOW_SECONDS = 5, 1.0, 8.0


def median_time(call: Callable[[], object], warm_up: float) -> float:
    """At least RUNS runs and LEAST_SECONDS. A run slower than SLOW_SECONDS is not repeated."""
    if warm_up > SLOW_SECONDS:
        return warm_up
    times: list[float] = []
    while len(times) < RUNS or sum(times) < LEAST_SECONDS:
        times.append(timed(call)[0])
    return statistics.median(times)


def timed(call: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def megabytes(field: str) -> float:
    """This process's resident memory, now (VmRSS) or at its peak (VmHWM). Linux only."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(solver: str, case: Case, arrays: Path) -> dict[str, float]:
    SVC = importlib.import_module(MODULES[solver]).SVC
    data = dict(np.load(arrays))
    X, y, X_test = data["X"], data["y"], data["X_test"]
    # intelex is at its fastest with float32, and with the better of two cache sizes.
    precision, caches = (np.float32, (200, 2000)) if solver == "intelex" else (np.float64, (200,))
    given, queries = X.astype(precision, copy=False), X_test.astype(precision, copy=False)

    found, before = {"fit": np.inf}, megabytes("VmRSS")
    for cache_size in caches:
        model = SVC(C=case.C, gamma=case.gamma, cache_size=cache_size)
        warm_up, _ = timed(lambda model=model: model.fit(given, y))
        found.setdefault("memory", megabytes("VmHWM") - before)
        found["fit"] = min(
            found["fit"], median_time(lambda model=model: model.fit(given, y), warm_up)
        )

    warm_up, predicted = timed(lambda: model.predict(queries))
    found["accuracy"] = float(np.mean(predicted == data["y_test"]))
    if "predict" in case.work:
        found["predict"] = median_time(lambda: model.predict(queries), warm_up)
    if "one row" in case.work:
        found["one row"] = median_time(lambda: model.predict(queries[:1]), 0)
    if "scores" in case.work and solver != "scikit-learn":  # its scores cost what predict does
        exact = model if precision is np.float64 else SVC(**model.get_params()).fit(X, y)
        warm_up, _ = timed(lambda: exact.decision_function(X_test))
        found["scores"] = median_time(lambda: exact.decision_function(X_test), warm_up)
    slack = 1e-6 if solver == "intelex" else 0.0
    found["violation"] = float(audit(model, X, y, gamma=case.gamma, bound_slack=slack).violation)
    return found


if __name__ == "__main__":
    solver, name, arrays = sys.argv[1:]
    print(json.dumps(measure(solver, next(c for c in CASES if c.name == name), Path(arrays))))
