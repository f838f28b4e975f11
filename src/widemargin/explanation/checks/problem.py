"""One SVM problem, and an answer that claims to solve it.

A row has a target, a price C and a multiplier alpha. Its side s is y for classes, +1 for one class
and, for regression, the side of the tube that it presses on. With y_alpha = s alpha:

    score      f = sum(y_alpha K(x_i, x)) + b,   and  |w|^2 = sum(y_alpha_i y_alpha_j K_ij)
    shortfall  s (target - f) - epsilon          for classes, 1 - y f
    slack      max(shortfall, 0)

    primal     |w|^2 / 2 + sum(C slack) + total b
    dual       sum(y_alpha target) - epsilon sum(alpha) - |w|^2 / 2

The answer is optimal if 0 <= alpha <= C, sum(y_alpha) = total, and each shortfall is at most zero
where alpha < C and at least zero where alpha > 0. The two objectives are then equal.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from widemargin.estimators import validation
from widemargin.explanation.gram import Gram
from widemargin.explanation.models import Unwrapped, one_row
from widemargin.runtime.arrays import Floats, Indices


class Task(NamedTuple):
    """The words for one kind of problem."""

    roles: tuple[str, ...]  # for a shortfall below, at and above zero
    relations: tuple[str, str, str]  # the same
    y_alpha: str


CLASSES = Task(
    ("outside the margin", "on the margin", "inside the margin", "misclassified"),
    ("y f >= 1", "y f = 1", "y f <= 1"),
    "y alpha",
)
MISCLASSIFIED = CLASSES.roles.index("misclassified")
TUBE = Task(
    ("inside the tube", "on the tube", "outside the tube"),
    ("|y - f| <= epsilon", "|y - f| = epsilon", "|y - f| >= epsilon"),
    "y_alpha",
)
FRONTIER = Task(
    ("inside the frontier", "on the frontier", "outside the frontier"),
    ("f >= 0", "f = 0", "f <= 0"),
    "alpha",
)


class Data:
    """The training rows as the caller gave them, and their kernel as the SVM sees it."""

    def __init__(self, model: Unwrapped, X: Any, seen: Any, sample_weight: Any) -> None:
        """`seen` is X after the model's transformers."""
        self.model, self.given, self.seen = model, X, seen
        count = seen.shape[0] if hasattr(seen, "shape") else len(seen)
        self.weights = validation.sample_weights(sample_weight, count) if count else np.empty(0)
        self.gram = Gram(seen, self.weights, **kernel_settings(model.svm))

    @cached_property
    def names(self) -> pd.Index:
        """Of the rows: a pandas table's own, or else their positions."""
        if isinstance(self.given, pd.DataFrame | pd.Series):
            return self.given.index
        return pd.RangeIndex(self.gram.count, name="row")

    def query(self, point: Any) -> Any:
        """One new point, in the form of `gram.data`."""
        rows = self.gram.queries(self.model.transform(one_row(point, self.given)))
        if rows.shape[0] != 1:
            raise ValueError(f"Expected one point; got {rows.shape[0]} rows.")
        return rows


class Problem(NamedTuple):
    data: Data
    task: Task
    rows: Indices  # of the data
    targets: Floats
    prices: Floats  # zero for a row of no weight
    classes: tuple[Any, ...] = ()  # those of y = -1 and y = +1
    epsilon: float = 0.0
    total: float = 0.0

    @property
    def points(self) -> Any:
        """The rows, for a linear kernel."""
        data = self.data.gram.data
        return data if len(self.rows) == data.shape[0] else data[self.rows]


class Answer(NamedTuple):
    y_alpha: Floats
    b: float
    w: Floats | None = None  # for a linear kernel; the scores then come from it


def kernel_settings(svm: Any) -> dict[str, Any]:
    if not hasattr(svm, "kernel"):
        return {"kernel": "linear"}
    # scikit-learn keeps the value of gamma="scale" under a private name.
    gamma = getattr(svm, "gamma_", getattr(svm, "_gamma", svm.gamma))
    return {"kernel": svm.kernel, "gamma": gamma, "degree": svm.degree, "coef0": svm.coef0}
