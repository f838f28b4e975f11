"""Where an l1-penalised classifier's path begins."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils._param_validation import StrOptions, validate_params
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_array, check_consistent_length

from widemargin.estimators.common import POSITIVE, Input
from widemargin.estimators.distributed.dispatch import refuse_dask


@validate_params(  # type: ignore[untyped-decorator]
    {
        "X": ["array-like", "sparse matrix"],
        "y": ["array-like"],
        "loss": [StrOptions({"squared_hinge", "log"})],
        "fit_intercept": ["boolean"],
        "intercept_scaling": [POSITIVE],
    },
    prefer_skip_nested_validation=True,
)
def l1_min_c(
    X: Input,
    y: ArrayLike,
    *,
    loss: Literal["squared_hinge", "log"] = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
) -> float:
    """The C up to which an l1-penalised classifier has no weight but zero.

    It holds for ``LinearSVC(penalty="l1")`` or, with ``loss="log"``, for logistic regression, when
    the intercept is penalised and there are no class or sample weights.

    Examples
    --------
    >>> from widemargin import l1_min_c
    >>> l1_min_c([[-1], [1]], [0, 1])
    0.25
    """
    # At w = 0 each row's loss has one slope, and w stays there until a column's pull passes 1.
    slope = 2.0 if loss == "squared_hinge" else 0.5
    refuse_dask(X=X, y=y)
    X = check_array(X, accept_sparse="csr", dtype=np.float64)
    check_consistent_length(X, y)
    signs = LabelBinarizer(neg_label=-1).fit_transform(y)
    on_intercept = np.abs(signs.sum(axis=0)).max() * intercept_scaling * fit_intercept
    strongest = max(np.abs(safe_sparse_dot(signs.T, X)).max(), on_intercept)
    if strongest == 0:
        raise ValueError("Ill-posed l1_min_c calculation: on this data w is zero for every C.")
    return float(1 / (slope * strongest))
