"""A student's answer that fails, beside the optimum: is it only rounded, and how far off is it?"""

import warnings
from decimal import Decimal
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from widemargin.estimators.classifiers import SVC
from widemargin.estimators.separability import NotSeparableError
from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import kernel_settings
from widemargin.explanation.fits import by_hand
from widemargin.explanation.fits.kernel import KernelFit
from widemargin.explanation.models import unwrapped
from widemargin.explanation.printing.page import number, vector
from widemargin.runtime.arrays import Floats

MOST_ROWS = 500  # of a problem that is solved for comparison
EXACT = 1e-7  # the tol of that fit
COARSEST = 0.06  # of the largest figure: 0.7 is 2/3 rounded, but 1 is another answer


def beside_plane(check: Check, y: Any) -> Check:
    """A rounded plane has no row on its margins, so it borrows the optimum's multipliers."""
    if not (best := _optimum(check, y)):
        return check
    given, exact = (np.append(np.asarray(each.answer.w), each.answer.b) for each in (check, best))
    nearest = exact.clip(*_unrounded(given, np.abs(given[:-1]).max()))
    if by_hand.check_plane(check.problem, nearest[:-1], nearest[-1], _tol(check)).holds:
        check = Check(check.problem, check.answer._replace(y_alpha=best.answer.y_alpha), check.tol)
        check.is_rounded, check.notes = True, ["The multipliers are the optimum's."]
    check.notes.insert(0, _distance("w", given[:-1], exact[:-1], best))
    return check


def beside_multipliers(check: Check, y: Any, b: float | None) -> Check:
    """They need not be unique, so any optimal ones that round to these will do."""
    if not (best := _optimum(check, y)):
        return check
    low, high = _unrounded(check.alpha, np.abs(check.alpha).max())
    nearest = best.alpha.clip(low, high)
    low, high = np.maximum(low, 0), np.minimum(high, check.bounds)
    on = best.on_margin[(low < high)[best.on_margin]]
    if len(on) and (nearest != best.alpha).any():
        effects = best.effects(np.arange(len(nearest)))
        nearest[on] = 0
        missing = effects @ (best.alpha - nearest)
        nearest[on] = lsq_linear(effects[:, on], missing, (low[on], high[on]), "bvls", 1e-14).x
    nearest[np.abs(nearest) < 1e-12 * best.alpha.max()] = 0
    if b is not None:
        b = check.answer.b
        ends = _unrounded(np.append(check.alpha, b), max(abs(b), 1.0))
        b = float(np.clip(best.answer.b, *ends)[-1])
    check.is_rounded = by_hand.check_multipliers(check.problem, nearest, b, _tol(check)).holds
    exact = nearest if check.is_rounded else best.alpha
    check.notes.insert(0, _distance("alpha", check.alpha, exact, best))
    return check


def _tol(check: Check) -> float:
    return min(check.tol, 100 * EXACT)


def _optimum(check: Check, y: Any) -> Check | None:
    """None if it is not needed, or cannot be had quickly and for certain."""
    data = check.problem.data
    svm, sides = data.model.svm, check.problem.targets[check.used]
    is_convex = data.model.kind == "SVC" and getattr(data.gram.kernel, "is_semidefinite", True)
    if check.holds or not is_convex or data.gram.count > MOST_ROWS or not np.ptp(sides):
        return None
    model = SVC(C=svm.C, class_weight=svm.class_weight, tol=EXACT, **kernel_settings(svm))
    try:
        with warnings.catch_warnings(action="ignore"):  # the fit is checked below
            model.fit(data.seen, y, sample_weight=data.weights)
    except NotSeparableError:
        check.notes.append("No answer is right: these rows have no hard margin.")
        return None
    best = KernelFit(unwrapped(model), data.seen, y, data.weights, _tol(check)).check(0)
    return best if best.holds else None


def _unrounded(figures: Floats, scale: float) -> tuple[Floats, Floats]:
    """The least and most that round to them, at the most decimals or digits that any one has."""
    written = [Decimal(repr(each)).normalize() for each in figures.tolist()]
    last = min(0, *(int(each.as_tuple().exponent) for each in written))
    digits = max(len(each.as_tuple().digits) for each in written)
    places = [max(last, min(0, each.adjusted() + 1 - digits)) if each else last for each in written]
    reach = np.minimum(0.5 * 10.0 ** np.array(places), COARSEST * scale)
    return figures - reach, figures + reach


def _distance(name: str, given: Floats, exact: Floats, best: Check) -> str:
    off = number(np.abs(given - exact).max(), np.abs(exact).max(), digits=2)
    b = number(best.answer.b, float(np.abs(best.scores).max()))
    return (
        f"The optimum has {name} = {vector(exact)} and b = {b}. Your {name} is within {off} of it."
    )
