"""The parts of their docstrings that estimators share."""

import inspect
from typing import TypeVar

Estimator = TypeVar("Estimator", bound=type)

_PARAMETERS = """\
kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
    With "precomputed", a row of X holds its kernel values against all the training rows. A
    callable maps two sets of rows to their matrix of kernel values; see also ``FeatureMap``.
degree : int, default=3
    The power of the "poly" kernel.
gamma : {"scale", "auto"} or float, default="scale"
    "scale" is ``1 / (n_features * X.var())``, with rows weighted by ``sample_weight``.
    "auto" is ``1 / n_features``.
coef0 : float, default=0.0
    The constant in the "poly" and "sigmoid" kernels.
tol : float, default=1e-3
    The KKT violation to reach, in the units of the scores, or as a share of them if they are tiny.
shrinking : bool, default=True
    Whether to set aside rows far from the margin while solving. It affects only speed.
cache_size : float, default=200
    Megabytes for kernel values. They are kept only where that beats recomputing them.
verbose : bool, default=False
    Print a line of progress about once a second.
max_iter : int, default=-1
    The most solver steps (for each pair of classes), or -1 for no limit.
n_jobs : int or None, default=None
    Threads for fitting and predicting. None means all available cores or, inside a joblib
    worker, that worker's share. -1 means all cores. Results do not depend on it.
max_time : float or None, default=None
    Roughly the most seconds to take. A fit cut short returns its best model so far.
warm_start : bool, default=False
    Start from the last fit's coefficients, matching rows by position. The optimum is the same.
device : str, default="cpu"
    "cuda" or "cuda:N" fits and predicts on that GPU, through PyTorch. It is an error if there is
    none. "torch:cpu" runs the same code on PyTorch's CPU device, which is slow, and is for tests.
"""
_ATTRIBUTES = """\
certificate_ : Certificate
    The KKT violation, objectives and duality gap of the fitted model.
gamma_ : float
    The value of gamma that was used.
support_ : ndarray of shape (n_SV,)
    The support vectors' positions in X, grouped by class.
support_vectors_ : array of shape (n_SV, n_features)
    Empty for a precomputed kernel or a kernel function.
dual_coef_, intercept_, n_support_, n_iter_
    Laid out as in scikit-learn. Matrices are sparse after a fit on sparse data.
coef_ : array of shape (len(intercept_), n_features)
    Only for the linear kernel and a ``FeatureMap``.
fit_status_ : int
    1 if the fit stopped early, or rounding is as large as the margin; otherwise 0.
n_features_in_, feature_names_in_, shape_fit_
    As in scikit-learn.
"""
_LINEAR_PARAMETERS = """\
C : float, default=1.0
    The weight of the losses against the penalty. Positive and finite.
tol : float, default=1e-4
    The duality gap to reach, as a share of the objective.
fit_intercept : bool, default=True
    Whether there is an intercept.
penalize_intercept : bool, default=True
    As in scikit-learn, the intercept is the weight of one more feature, and is penalised with the
    others. If False it is free, so that shifting the data changes nothing else.
intercept_scaling : float, default=1
    The value of that feature. A larger one lessens the intercept's penalty.
dual, random_state
    Accepted for compatibility. The solver is chosen from the data, and its result is repeatable.
max_iter : int, default=1000
    The most Newton steps and sweeps of coordinate descent (for each class).
verbose, n_jobs, max_time
    As in ``SVC``.
warm_start : bool, default=False
    Start from the last fit's solution. The model then keeps a number for each row and class.
"""
_LINEAR_ATTRIBUTES = """\
intercept_ : ndarray with a number for each row of ``coef_``, or 0.0 without ``fit_intercept``
certificate_ : Certificate
    The objectives and duality gap. Its ``kkt_violation`` is the relative gap.
fit_status_ : int
    1 if the fit is not certified; otherwise 0.
n_iter_, n_features_in_, feature_names_in_
    As in scikit-learn.
"""
_SEARCH_PARAMETERS = """\
Cs, gammas : array-like or None, default=None
    The values to try, every one of them. None searches adaptively, from a range that suits the
    data. The gammas apply to the scaled rows, and may include "scale" and "auto".
kernel : {"rbf", "linear", "poly", "sigmoid"} or a list of them, default="rbf"
scale : {"standard", "minmax"} or None, default="standard"
    Scale each feature to unit variance, or to [-1, 1]. Sparse data is never shifted.
preprocessor : transformer or None, default=None
    Applied before the scaling. Like that, it is fitted anew on each fold's training rows.
cv : int, splitter, iterable of splits or None, default=None
    A number (None is 5) asks for shuffled, stratified folds that keep a row's copies together.
scoring : str, callable or None, default=None
    As in ``GridSearchCV``, for one metric. None is accuracy, or R^2 for regression.
random_state : int, RandomState or None, default=None
    Shuffles the folds and samples. None gives the same ones every time.
max_time : float or None, default=None
    Roughly the most seconds for the search and the last fit together.
verbose : bool, default=False
    Show a progress bar.
degree, coef0, tol, cache_size, n_jobs, device
    As in ``SVC``.
"""
_SEARCH_ATTRIBUTES = """\
best_estimator_ : Pipeline
    The steps "preprocessor" and "scaler", if they were asked for, and "svm", fitted to all rows.
best_params_, best_score_, best_index_, n_splits_, refit_time_
    As in ``GridSearchCV``. Of settings that tie, the simplest is the best.
cv_results_ : dict of arrays
    As in ``GridSearchCV`` with training scores. It also counts the support vectors (``n_support``),
    and says whether all of a setting's fits ``converged``.
certificate_ : Certificate
    That of the last fit.
n_features_in_, feature_names_in_
    As in scikit-learn.
"""
_SHARED = {
    "<search parameters>": _SEARCH_PARAMETERS,
    "<search attributes>": _SEARCH_ATTRIBUTES,
    "<parameters>": _PARAMETERS,
    "<attributes>": _ATTRIBUTES,
    "<linear parameters>": _LINEAR_PARAMETERS,
    "<linear attributes>": _LINEAR_ATTRIBUTES,
}


def documented(estimator: Estimator) -> Estimator:
    """Fill in the lines of a class's docstring that name a shared part."""
    lines = inspect.cleandoc(estimator.__doc__ or "").splitlines()
    estimator.__doc__ = "".join(_SHARED.get(line, line + "\n") for line in lines)
    return estimator
