"""A fitted SVM as one or more parts: a problem for each pair of classes, or each class."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from widemargin.estimators import validation
from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import CLASSES, FRONTIER, TUBE, Data
from widemargin.explanation.models import Unwrapped
from widemargin.runtime.arrays import Floats, Indices


class Fit(ABC):
    parts: Indices  # [part] -> its classes, in the order of `intercept_`
    has_margins = True
    advice = (
        "This assumes that X, y and sample_weight are exactly those of the fit. "
        "For a looser check, pass a larger tol."
    )

    def __init__(self, model: Unwrapped, X: Any, sample_weight: Any, tol: float) -> None:
        model = model._replace(svm=copy.copy(model.svm))  # a report outlasts a refit
        self.svm, self.tol = model.svm, tol
        self.data = Data(model, X, model.transform(X), sample_weight)
        self.classes: list[Any] = getattr(self.svm, "classes_", np.empty(0)).tolist()
        self.task = CLASSES if self.classes else TUBE if is_regressor(self.svm) else FRONTIER
        self.answers: Any = None  # a subclass reads y once it has checked X

    @abstractmethod
    def check(self, part: int) -> Check: ...

    @property
    @abstractmethod
    def class_weights(self) -> Floats: ...

    def answers_in(self, y: Any, count: int) -> Any:
        """Each row's position among the classes, or its target."""
        if self.task is FRONTIER:
            return np.zeros(count)
        return (labels_in if self.classes else validation.targets)(self.svm, y, count)

    @cached_property
    def present(self) -> Indices:
        """The parts whose classes have some weight."""
        totals = np.bincount(self.answers, self.data.weights, len(self.classes))
        return np.flatnonzero((totals * self.class_weights)[self.parts].all(axis=1))

    def key_of(self, part: int) -> Any:
        """A pair of classes, or one class that stands against the rest."""
        classes = tuple(self.classes[label] for label in self.parts[part])
        return classes if len(classes) == 2 else classes[0]

    def part_of(self, key: Any) -> int:
        if not self.classes:
            raise KeyError("The model has no classes to choose among.")
        chosen = key if isinstance(key, tuple | list) else [key]
        labels = sorted(self.classes.index(c) if c in self.classes else -1 for c in chosen)
        if len(labels) == self.parts.shape[1]:
            for part in self.present[(self.parts[self.present] == labels).all(axis=1)]:
                return int(part)
        raise KeyError(f"There is no part {key!r}. The first is {self.key_of(self.present[0])!r}.")


def labels_in(model: Any, y: Any, count: int) -> Indices:
    """Each row's position among the model's classes."""
    y = validation.column(model, y, count)
    labels: Indices = pd.Index(model.classes_, dtype=object).get_indexer(pd.Index(y, dtype=object))
    if (labels < 0).any():
        raise ValueError(
            f"y has the label {y[labels < 0][:1].tolist()[0]!r}, which is not among the model's "
            f"classes, {np.array2string(model.classes_, threshold=10)}."
        )
    return labels
