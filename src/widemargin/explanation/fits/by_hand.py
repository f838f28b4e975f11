"""A student's answer to a two-class problem: multipliers, or a plane."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import lsq_linear

from widemargin.estimators import validation
from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import CLASSES, Answer, Data, Problem
from widemargin.explanation.checks.variants import ZeroOneCheck
from widemargin.explanation.gram import dense
from widemargin.explanation.models import Unwrapped
from widemargin.runtime.arrays import Floats

MOST_ON_MARGIN = 2000  # rows whose multipliers are sought for a plane


def problem_for(model: Unwrapped, X: Any, y: Any, sample_weight: Any) -> Problem:
    """The one that the model's parameters state. It need not have been fitted."""
    svm = model.svm
    if model.kind not in ("SVC", "ZeroOneSVC"):
        raise ValueError(f"alpha, w and b are checked for SVC and ZeroOneSVC; got {model.kind}.")
    svm._validate_params()
    data = Data(model, X, model.transform(X), sample_weight)
    y = validation.column(svm, y, data.gram.count)
    # Labels of +1 and -1 name their sides, even if only one is present.
    are_signs = y.dtype.kind in "if" and bool((np.abs(y) == 1).all())
    classes = np.array([-1, 1]) if are_signs else validation.class_labels(svm, y, len(y))[0]
    if len(classes) != 2:
        raise ValueError(f"alpha, w and b are checked for two classes; y has {len(classes)}.")
    labels = classes.searchsorted(y).astype(np.int16)
    factors = np.ones(2)
    if svm.class_weight is not None:
        factors = validation.class_weights(svm.class_weight, classes, labels, data.weights)
    prices = validation.penalties(data.weights, svm.C, factors[labels])
    rows = np.arange(len(y))
    return Problem(data, CLASSES, rows, 2.0 * labels - 1, prices, tuple(classes.tolist()))


def check_multipliers(problem: Problem, alpha: Any, b: Any, tol: float) -> Check:
    names = problem.data.names
    if isinstance(alpha, pd.Series) and names.is_unique and set(alpha.index) == set(names):
        alpha = alpha.loc[names]
    y_alpha = problem.targets * _numbers("alpha", alpha, len(problem.rows), "row of X") + 0.0
    w = y_alpha @ problem.points if problem.data.gram.is_linear else None
    answer = Answer(y_alpha, 0.0 if b is None else _intercept(b), w)
    if b is None:
        answer = answer._replace(b=_best_intercept(problem, answer))
    check = _check(problem, answer, tol)
    if (check.alpha < 0).any() and (y_alpha >= 0).all():
        check.notes.append(
            "These look like y alpha, as in dual_coef_. alpha itself is never negative."
        )
    return check


def check_plane(problem: Problem, w: Any, b: Any, tol: float) -> Check:
    """Rows off the margin have their multipliers fixed. The others' come nearest to giving w."""
    if not problem.data.gram.is_linear:
        raise ValueError("w exists only for kernel='linear' or a FeatureMap. Give alpha instead.")
    if b is None:
        raise ValueError("w needs its b. Pass b=0 for a plane through the origin.")
    points, y = problem.points, problem.targets
    w = _numbers("w", w, points.shape[1], "feature")
    if not w.any():
        raise ValueError("w is zero, so there is no boundary.")
    answer = Answer(0 * y, _intercept(b), w)
    plane = _check(problem, answer, tol)
    bounds = plane.bounds
    alpha = np.where((plane.shortfalls > plane.tolerance) & (bounds < np.inf), bounds, 0.0)
    on = ((np.abs(plane.shortfalls) <= plane.tolerance) & (bounds > 0)).nonzero()[0]
    on = on[np.abs(plane.shortfalls[on]).argsort(kind="stable")[:MOST_ON_MARGIN]]
    if len(on):
        pulls = np.column_stack([dense(points[on]), np.ones(len(on))]).T * y[on]
        missing = np.append(w - (y * alpha) @ points, -y @ alpha)
        alpha[on] = lsq_linear(pulls, missing, (0, bounds[on]), "bvls").x
        alpha[alpha < 1e-12 * alpha.max()] = 0
    check = _check(problem, answer._replace(y_alpha=y * alpha + 0.0), tol)
    check.notes.append("The multipliers are those that suit this plane best.")
    return check


def _check(problem: Problem, answer: Answer, tol: float) -> Check:
    if problem.data.model.kind == "ZeroOneSVC":  # rounded figures must not cost a row
        return ZeroOneCheck(problem, answer, tol, grace=tol)
    return Check(problem, answer, tol)


def _best_intercept(problem: Problem, answer: Answer) -> float:
    """The mean of what the free support vectors imply or, with none, the middle of its interval."""
    check = _check(problem, answer, np.inf)  # which gives up no row, as b is yet to be found
    implied = problem.targets - check.scores
    if check.free.any():
        return float(implied[check.free].mean())
    is_floor = (problem.targets > 0) != check.bounded
    floors, ceilings = implied[check.used & is_floor], implied[check.used & ~is_floor]
    return float(np.mean([*np.sort(floors)[-1:], *np.sort(ceilings)[:1]]))


def _intercept(b: Any) -> float:
    return float(_numbers("b", b, 1, "boundary")[0])


def _numbers(name: str, given: Any, count: int, each: str) -> Floats:
    try:
        values = dense(given).ravel()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if len(values) != count:
        raise ValueError(f"{name} needs a number for each {each}: {count}, not {len(values)}.")
    if not (np.abs(values) < 1e100).all():
        raise ValueError(f"{name} has a value that is missing, or beyond the limit of 1e100.")
    return values
