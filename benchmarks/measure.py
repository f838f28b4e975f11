"""One solver on one case, in a process of its own so that its memory and threads are its alone.

Usage: python -m benchmarks.measure SOLVER CASE DATA.pickle. It prints its findings as JSON.
"""

import importlib
import json
import pickle
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import linear
from benchmarks.cases import CASES, MODULES, Case
from benchmarks.reference import audit

RUNS, LEAST_SECONDS, SLOW_SECONDS = 3, 1.0, 4.0


def median_time(call: Callable[[], object], warm_up: float, least: float = LEAST_SECONDS) -> float:
    """At least RUNS runs and `least` seconds. A run slower than SLOW_SECONDS is not repeated."""
    if warm_up > SLOW_SECONDS:
        return warm_up
    times: list[float] = []
    while len(times) < RUNS or sum(times) < least:
        times.append(timed(call)[0])
    return statistics.median(times)


def timed(call: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def megabytes(field: str) -> float:
    """This process's resident memory, now (VmRSS) or at its peak (VmHWM). Linux only."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure_linear(solver: str, case: Case, data: Path) -> dict[str, float]:
    X, y, _, _ = pickle.loads(data.read_bytes())
    found = {}
    for fit in linear.fits(solver, case, X, y):
        warm_up, weights = timed(fit)
        seconds = median_time(fit, warm_up)
        if seconds < found.get("linear fit", np.inf):
            found = {"linear fit": seconds, "objective": linear.objective(case, *weights, X, y)}
    if solver == "widemargin":
        model = getattr(importlib.import_module(solver), case.estimator)(**case.settings, tol=1e-8)
        found["optimum"] = model.fit(X, y).certificate_.dual
    return found


def measure(solver: str, case: Case, data: Path) -> dict[str, float]:
    if case.is_linear and "memory" not in case.work:
        return measure_linear(solver, case, data)
    estimator = getattr(importlib.import_module(MODULES[solver]), case.estimator, None)
    if estimator is None:  # intelex has no one-class SVM
        return {}
    with data.open("rb") as file:
        X, y, X_test, y_test = pickle.load(file)
    if "memory" in case.work:
        before = megabytes("VmRSS")
        if case.is_linear:  # load the code first, so that the time is the fit's alone
            estimator(**case.settings).fit(X[:5000], y[:5000])
        seconds, _ = timed(lambda: estimator(**case.settings).fit(X, y))
        return {"memory": megabytes("VmHWM") - before, "bound": memory_bound(X), "once": seconds}

    # intelex is at its fastest with float32, and with the better of two cache sizes.
    precision, caches = (np.float32, (200, 2000)) if solver == "intelex" else (np.float64, (200,))
    given, queries = X.astype(precision, copy=False), X_test.astype(precision, copy=False)
    found, before = {"fit": np.inf, "bound": memory_bound(X)}, megabytes("VmRSS")
    for cache_size in caches:
        model = estimator(**case.settings, cache_size=cache_size)
        warm_up, _ = timed(lambda model=model: model.fit(given, y))
        found.setdefault("memory", megabytes("VmHWM") - before)
        found["fit"] = min(
            found["fit"], median_time(lambda model=model: model.fit(given, y), warm_up)
        )

    warm_up, predicted = timed(lambda: model.predict(queries))
    found["accuracy"] = test_score(case, predicted, y_test)
    if "predict" in case.work:
        found["predict"] = median_time(lambda: model.predict(queries), warm_up)
    if "one row" in case.work:
        found["one row"] = median_time(lambda: model.predict(queries[:1]), 0)
    if "scores" in case.work and solver != "scikit-learn":  # its scores cost what predict does
        exact = model if precision is np.float64 else estimator(**model.get_params()).fit(X, y)
        scores = getattr(exact, "decision_function", exact.predict)
        found["scores"] = median_time(lambda: scores(X_test), timed(lambda: scores(X_test))[0])
    slack = 1e-6 if solver == "intelex" else 0.0
    found["violation"] = audit(
        model, X, y, gamma=case.settings["gamma"], bound_slack=slack
    ).violation
    return {quantity: float(value) for quantity, value in found.items()}


def memory_bound(X: np.ndarray) -> float:
    """3 times the data, the default cache_size and 100 MB."""
    arrays = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
    return 3 * sum(array.nbytes for array in arrays) / 2**20 + 200 + 100


def test_score(case: Case, predicted: np.ndarray, y: np.ndarray) -> float:
    """Accuracy, R^2, or the share of inliers."""
    if case.estimator.endswith("SVR"):
        return 1 - np.mean((predicted - y) ** 2) / y.var()
    return np.mean(predicted == (1 if case.estimator == "OneClassSVM" else y))


if __name__ == "__main__":
    solver, name, data = sys.argv[1:]
    print(json.dumps(measure(solver, next(c for c in CASES if c.name == name), Path(data))))
