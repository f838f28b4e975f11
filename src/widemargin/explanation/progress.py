"""The solver midway. A fit is repeatable, so one with `max_iter=k` is its first k steps."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from widemargin.runtime.arrays import Indices


def stopped_at(svm: Any, steps: int, X: Any, y: Any, sample_weight: Any = None) -> Any:
    """A copy of the SVM, fitted with at most so many steps."""
    copy = clone(svm).set_params(max_iter=int(steps), warm_start=False, verbose=False)
    if hasattr(copy, "probability"):
        copy.probability = False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return copy.fit(X, y, sample_weight)


def checkpoints(last: int, most: int) -> Indices:
    """Steps from 0 to `last`: all of them, or some spread evenly and more near the start."""
    if last < most:
        return np.arange(last + 1)
    return np.unique(np.round(np.linspace(0, 1, most) ** 1.5 * last)).astype(np.intp)
