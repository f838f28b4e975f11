"""The linear cases: each solver's ways to fit the same objective, at the same `tol`."""

import importlib
import importlib.util
import os
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.cases import MODULES, Case
from benchmarks.objectives import objective_at
from benchmarks.reference import dense

PACKAGES = {  # the other peers' modules and distributions
    "LIBLINEAR": ("liblinear", "liblinear-official"),
    "Snap ML": ("snapml", "snapml"),
    "ReHLine": ("rehline", "rehline"),
}
TOL = 1e-4  # LinearSVC's default, and ReHLine's
Fit = Callable[[], tuple[np.ndarray, np.ndarray]]  # gives a row of w and an intercept per score


def installed() -> list[str]:
    return [peer for peer, (module, _) in PACKAGES.items() if importlib.util.find_spec(module)]


def objective(case: Case, W: np.ndarray, b: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    settings = {"C": 1, "penalty": "l2", "multi_class": "ovr", "class_weight": None}
    settings |= {"loss": _loss(case), "intercept_scaling": 1}
    settings["penalize_intercept"] = case.estimator == "LinearSVC"
    return float(objective_at(dense(W), np.asarray(b, float), settings, X, y))


def fits(solver: str, case: Case, X: np.ndarray, y: np.ndarray) -> Iterator[Fit]:
    """The fastest of them counts. Each peer gets its best container, made outside the timing."""
    is_hinge = _loss(case) == "hinge"
    if solver in MODULES:
        estimator = getattr(importlib.import_module(MODULES[solver]), case.estimator, None)
        if solver != "intelex":
            yield partial(_weights, estimator(**case.settings), X, y)
        elif estimator:
            for size in 200, 2000:
                yield partial(
                    _weights, estimator(**case.settings, cache_size=size), X.astype("f4"), y
                )
    elif case.estimator != "LinearSVC":  # the others cannot leave the intercept unpenalised
        return
    elif solver == "LIBLINEAR":
        for method in [3] if is_hinge else [1, 2]:
            yield partial(_liblinear, method, sparse.csr_matrix(X), y)
    elif solver == "Snap ML":
        from snapml import SupportVectorMachine

        options = {"loss": _loss(case), "fit_intercept": True, "tol": TOL, "n_jobs": os.cpu_count()}
        yield partial(_weights, SupportVectorMachine(**options), X.astype("f4"), y)
    elif not sparse.issparse(X):
        yield partial(_rehline, is_hinge, np.column_stack([X, np.ones(len(X))]), y)


def _loss(case: Case) -> str:
    return case.settings.get("loss", "squared_hinge" if case.estimator == "LinearSVC" else "hinge")


def _weights(model: object, X: np.ndarray, y: np.ndarray) -> tuple:
    model.fit(X, y)
    return model.coef_, model.intercept_


def _liblinear(method: int, X: sparse.csr_matrix, y: np.ndarray) -> tuple:
    from liblinear.liblinearutil import train

    model = train(y, X, f"-s {method} -B 1 -e {TOL} -q")
    order = np.argsort(model.get_labels())  # it numbers the classes as it meets them
    W = np.ctypeslib.as_array(model.w, (X.shape[1] + 1, len(order) if len(order) > 2 else 1)).T
    W = W[order] if len(order) > 2 else W * (1 if order[1] == 0 else -1)
    return W[:, :-1], W[:, -1]


def _rehline(is_hinge: bool, X: np.ndarray, y: np.ndarray) -> tuple:
    from rehline import plqERM_Ridge

    classes = np.unique(y)
    model = partial(plqERM_Ridge, loss={"name": "svm" if is_hinge else "squared SVM"})
    sides = [np.where(y == label, 1.0, -1.0) for label in classes[int(len(classes) == 2) :]]
    W = np.array([model().fit(X, side).coef_ for side in sides])
    return W[:, :-1], W[:, -1]
