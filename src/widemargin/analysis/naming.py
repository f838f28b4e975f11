"""A table's model as `explain` and the pictures need it: with names in place of codes."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin.analysis.dataset import Examples
from widemargin.tables.columns import Category, Column
from widemargin.tables.layouts import Layout, Named
from widemargin.tables.model import labels_of


class NamedSVM:
    def __init__(self, pipeline: Any, layout: Layout, target: Column) -> None:
        self._steps, self._target = [step for _, step in pipeline.steps[:-1]], target
        self.svm = copy.copy(pipeline[-1])
        if isinstance(layout, Named):
            self._names = layout.feature_names(self._steps[0])
        else:
            self._names = [f"feature {index}" for index in layout.indices]
        self._has_names = len(set(self._names)) == len(self._names)
        if isinstance(target, Category):
            self.svm.classes_ = labels_of(target)[self.svm.classes_]

    def rows(self, examples: Examples) -> tuple[Any, Any]:
        """X as the SVM sees it, and y."""
        X, y, _ = examples
        for step in self._steps:
            X = step.transform(X)
        if self._has_names and not sparse.issparse(X):
            X = pd.DataFrame(X, columns=self._names)
            self.svm.feature_names_in_ = np.array(self._names, object)
        if isinstance(self._target, Category):
            return X, labels_of(self._target)[y]
        return X, pd.Series(y, name=self._target.name)
