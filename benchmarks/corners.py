"""Awkward shapes and settings, through each interface, beside scikit-learn, worst first."""

import pickle
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

import widemargin
from benchmarks.measure import duration, median_time, timed

HEADINGS = "case", "work", "widemargin", "scikit-learn", "ratio"
LEAST_SECONDS = 0.15


def normal(rows, features, classes=2, apart=2.0, rare=None):
    """Each class is a unit normal, about so far `apart` from the others. Zero is pure noise."""
    rng = np.random.default_rng([rows, features])
    y = np.arange(rows) % classes if rare is None else (np.arange(rows) % rare == 0).astype(int)
    centres = rng.normal(0, apart / np.sqrt(2 * features), (classes, features))
    return rng.normal(size=(rows, features)) + centres[y], y


def wavy(rows, features):
    X = normal(rows, features, apart=0)[0]
    return X, np.sin(2 * X[:, 0]) + X[:, -1] / 2 + np.random.default_rng(0).normal(0, 0.2, rows)


def counts(rows, features, each, classes=2):
    """Sparse rows, whose features follow Zipf's law."""
    rng, y = np.random.default_rng(0), np.arange(rows) % classes
    columns = (features ** rng.random((rows, each))).astype(np.int32) - 1
    columns[:, :3] = (columns[:, :3] * classes + y[:, None]) % features
    places = np.arange(rows, dtype=np.int32).repeat(each), columns.ravel()
    return sparse.csr_array((np.full(rows * each, each**-0.5), places), (rows, features)), y


def one_hot(rows, columns, levels):
    rng = np.random.default_rng(0)
    places = rng.integers(levels, size=(rows, columns)) + levels * np.arange(columns)
    where = np.arange(rows).repeat(columns).astype(np.int32), places.ravel().astype(np.int32)
    X = sparse.csr_array((np.ones(places.size), where))
    return X, X @ rng.normal(size=X.shape[1]) + rng.normal(size=rows) > 0


def framed(X, y):
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y).map("class {}".format)


def gram(X, y):
    return rbf_kernel(X), y


SHAPES: dict[str, Callable[[], tuple]] = {
    "30 x 4": partial(normal, 30, 4),
    "300 x 8": partial(normal, 300, 8),
    "150 x 4, 3 classes": partial(normal, 150, 4, 3, 5),
    "4,000 x 30": partial(normal, 4000, 30),
    "40 x 50,000": partial(normal, 40, 50_000),
    "400 x 10,000": partial(normal, 400, 10_000),
    "2,000 x 20, 100 classes": partial(normal, 2000, 20, 100, 6),
    "20,000 x 10, 1:1000": partial(normal, 20_000, 10, rare=1000),
    "3,000 x 10, noise": partial(normal, 3000, 10, apart=0),
    "5,000 x 5, far apart": partial(normal, 5000, 5, apart=20),
    "3,000 x 10, 10 classes far apart": partial(normal, 3000, 10, 10, 20),
    "sparse 200 x 20,000": partial(counts, 200, 20_000, 40),
    "sparse 4,000 x 200,000": partial(counts, 4000, 200_000, 40, 4),
    "one-hot 10,000 x 4,000": partial(one_hot, 10_000, 8, 500),
    "frame 300 x 8": lambda: framed(*normal(300, 8)),
}
TARGETS = {"40 x 3": partial(wavy, 40, 3), "3,000 x 6": partial(wavy, 3000, 6)}
TARGETS["40 x 50,000"] = partial(wavy, 40, 50_000)
EXTREMES = {"C": 1e-4}, {"C": 1e4}, {"gamma": 1e-6}, {"gamma": 1e3}
KERNELS = {"kernel": "linear"}, {"kernel": "poly"}, {"kernel": "sigmoid"}, {"kernel": rbf_kernel}
LINEAR = {"penalty": "l1"}, {"loss": "hinge"}, {"multi_class": "crammer_singer"}


def cases() -> Iterator[tuple[str, Callable[[], tuple], str, dict]]:
    for shape, make in SHAPES.items():
        yield from ((shape, make, name, {}) for name in ("SVC", "LinearSVC"))
    for shape in "30 x 4", "150 x 4, 3 classes", "300 x 8", "4,000 x 30":
        make = SHAPES[shape]
        yield from ((shape, make, name, {}) for name in ("NuSVC", "OneClassSVM"))
        others = {"probability": True}, {"class_weight": "balanced"}
        yield from ((shape, make, "SVC", each) for each in (*EXTREMES, *KERNELS, *others))
        yield from ((shape, make, "LinearSVC", each) for each in LINEAR)
        yield shape, lambda make=make: gram(*make()), "SVC", {"kernel": "precomputed"}
    for shape in "sparse 4,000 x 200,000", "one-hot 10,000 x 4,000":
        yield from ((shape, SHAPES[shape], "LinearSVC", each) for each in LINEAR)
        yield shape, SHAPES[shape], "OneClassSVM", {"kernel": "linear", "nu": 0.1}
    for shape, make in TARGETS.items():
        yield from ((shape, make, name, {}) for name in ("SVR", "NuSVR", "LinearSVR"))


def seconds(call: Callable[[], object]) -> float:
    return median_time(call, timed(call)[0], LEAST_SECONDS)


def works(model, X, y) -> dict[str, Callable[[], object]]:
    """Each as a call. The first fit and predictions load the code."""
    model.fit(X, y).predict(X)
    calls = {"fit": partial(model.fit, X, y)}
    for method in "predict", "decision_function", "predict_proba":
        if hasattr(model, method):
            calls[method] = partial(getattr(model, method), X)
    calls["predict one row"] = partial(model.predict, X[:1])
    calls["pickle"] = lambda: pickle.loads(pickle.dumps(model))
    if not callable(getattr(model, "kernel", None)):
        calls["save and load"] = partial(save_and_load, model)
    return calls


def save_and_load(model) -> None:
    is_ours = hasattr(model, "certificate_")
    save, load = (widemargin.save, widemargin.load) if is_ours else (joblib.dump, joblib.load)
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder, "model"))
        load(Path(folder, "model"))


def corner_times() -> list[tuple[str, str, float, float]]:
    found = []
    for shape, make, estimator, settings in cases():
        shown = ", ".join(f"{k}={getattr(v, '__name__', v)}" for k, v in settings.items())
        name = f"{estimator}({shown}), {shape}"
        print(name, file=sys.stderr)
        data = make()
        with warnings.catch_warnings(action="ignore"):
            ours, theirs = (
                works(getattr(module, estimator)(**settings), *data) for module in (widemargin, svm)
            )
            found += [(name, work, seconds(ours[work]), seconds(theirs[work])) for work in ours]
    return sorted(found, key=lambda row: row[3] / row[2])


def corner_rows() -> list[list[str]]:
    return [
        [name, work, duration(ours), duration(theirs), f"{theirs / ours:.2f}"]
        for name, work, ours, theirs in corner_times()
    ]
