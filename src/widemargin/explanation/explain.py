"""The way in: from a model and its data to a report."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, check_scalar

from widemargin.estimators.classifiers import SVC
from widemargin.explanation.fits import by_hand, optimum
from widemargin.explanation.fits.fit import Fit
from widemargin.explanation.fits.kernel import KernelFit
from widemargin.explanation.fits.linear import LinearFit
from widemargin.explanation.many import Explanations
from widemargin.explanation.models import LINEAR_KINDS, Unwrapped, unwrapped
from widemargin.explanation.report import Explanation, PlaneExplanation

USUAL_TOL = 1e-3


def explain(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    alpha: Any = None,
    w: Any = None,
    b: float | None = None,
    tol: float | None = None,
) -> Any:
    """Recompute a fit from its data, and say whether it is optimal.

    Parameters
    ----------
    model : estimator or None
        A fitted SVM, ours or scikit-learn's: alone, at the end of a ``Pipeline``, or in a search.
        With ``alpha`` or ``w`` it only states the problem, and need not be fitted. None then
        stands for ``SVC(kernel="linear", C=np.inf)``.
    X, y, sample_weight
        What it was fitted to.
    alpha : array of shape (n_samples,), optional
        Multipliers to check in place of the model's, for two classes.
    w : array of shape (n_features,), optional
        A plane to check in place of the model's, with ``b``.
    b : float, optional
        With ``alpha``, the default is the b that those multipliers imply.
    tol : float, optional
        How far a condition may be off. The default is the model's own.

    Returns
    -------
    Explanation or, for more than two classes, Explanations

    Examples
    --------
    >>> from widemargin import SVC, explain
    >>> X, y = [[0], [1], [3], [4]], [-1, -1, 1, 1]
    >>> report = explain(SVC(kernel="linear").fit(X, y), X, y)
    >>> report.table["alpha"].round(9).tolist(), round(report.margin_width, 9), report.optimal
    ([0.0, 0.5, 0.5, 0.0], 2.0, True)
    >>> explain(None, X, y, alpha=[0, 0.5, 0.4, 0]).optimal
    False
    """
    is_by_hand = alpha is not None or w is not None
    if model is None and not is_by_hand:
        raise TypeError("With no model, give an answer to check: alpha, or w and b.")
    found = unwrapped(SVC(kernel="linear", C=np.inf) if model is None else model)
    tol = tolerance_for(found, tol)
    if alpha is not None and w is not None:
        raise ValueError("Give alpha or w, not both: each determines the other.")
    if alpha is not None:
        problem = by_hand.problem_for(found, X, y, sample_weight)
        check = by_hand.check_multipliers(problem, alpha, b, tol)
        return Explanation(optimum.beside_multipliers(check, y, b), "Your multipliers")
    if w is not None:
        problem = by_hand.problem_for(found, X, y, sample_weight)

        def check_plane(w: Any, b: Any) -> Any:
            return optimum.beside_plane(by_hand.check_plane(problem, w, b, tol), y)

        return PlaneExplanation(check_plane(w, b), "Your w and b", check_plane)
    if b is not None:
        raise ValueError("b needs its w, or multipliers as alpha.")
    return report_on(fit_of(found, X, y, sample_weight, tol))


def report_on(fit: Fit) -> Explanation | Explanations:
    source = type(fit.svm).__name__
    if len(fit.parts) > 1 and fit.has_margins:
        return Explanations(fit, source)
    check = fit.check(0)
    check.notes += [] if check.holds else [fit.advice]
    return Explanation(check, source)


def fit_of(model: Unwrapped, X: Any, y: Any, sample_weight: Any, tol: float | None = None) -> Fit:
    check_is_fitted(model.svm)
    reader = LinearFit if model.kind in LINEAR_KINDS else KernelFit
    return reader(model, X, y, sample_weight, tolerance_for(model, tol))


def tolerance_for(model: Unwrapped, tol: float | None) -> float:
    tol = getattr(model.svm, "tol", USUAL_TOL) if tol is None else tol
    return float(check_scalar(tol, "tol", Real, min_val=0, include_boundaries="neither"))
