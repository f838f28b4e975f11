"""What `widemargin fit` saves: everything between a file's cells and the predictions."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from widemargin.runtime.arrays import Floats, Indices
from widemargin.tables import readers
from widemargin.tables.columns import Category, Column, whole_numbers
from widemargin.tables.formats.typed import from_frame
from widemargin.tables.layouts import Layout
from widemargin.tables.table import Habits, Table


def _has_classes(model: "TableModel") -> bool:
    return isinstance(model.target, Category)


def labels_of(target: Category) -> NDArray[Any]:
    """The class that each code stands for."""
    numbers = whole_numbers(target.levels)
    return np.array(numbers) if numbers else np.array(target.levels, object)


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """A model made by ``widemargin fit``, as ``load`` returns it.

    Its methods take a pandas DataFrame, whose columns are matched by name, or the path of a file.

    Attributes
    ----------
    classes_ : ndarray
        Sorted. A regressor has none.
    summary : dict
        What ``widemargin fit --json`` printed.
    search : SVCCV or SVRCV
        It works on the codes of levels and classes, and not on their names.
    """

    layout: Layout
    target: Column
    learned: Habits  # of the training file
    search: Any
    summary: dict[str, Any]
    held_out: Indices  # the test rows' places among the training file's usable rows
    checksum: int  # of those usable rows

    def __repr__(self) -> str:
        return f"<TableModel of {self.target.name!r}: {self.search.best_params_}>"

    @property
    def classes_(self) -> NDArray[Any]:
        if not isinstance(self.target, Category):
            raise AttributeError("A regressor has no classes_.")
        return np.sort(self.named(self.search.classes_))

    def predict(self, data: Any) -> NDArray[Any]:
        """The class or the value of each row."""
        return self.named(self.search.predict(self._matrix(data)))

    @available_if(_has_classes)  # type: ignore[untyped-decorator]
    def predict_proba(self, data: Any) -> Floats:
        """The probability of each of ``classes_``, for each row."""
        return self.ordered(self.search.predict_proba(self._matrix(data)))

    @available_if(_has_classes)  # type: ignore[untyped-decorator]
    def decision_function(self, data: Any) -> Floats:
        """A score for each of ``classes_`` or, with two, one that is positive for the second."""
        return self.ordered(self.search.decision_function(self._matrix(data)))

    def named(self, predictions: NDArray[Any]) -> NDArray[Any]:
        """The search's predictions, with classes in place of their codes."""
        return (
            labels_of(self.target)[predictions]
            if isinstance(self.target, Category)
            else predictions
        )

    def ordered(self, values: Floats) -> Floats:
        """The search's scores or probabilities, by ``classes_``."""
        order = self.named(self.search.classes_).argsort()
        return np.asarray(values[:, order] if values.ndim == 2 else values * np.diff(order))

    def habits(self, given: Habits) -> Habits:
        return replace(
            given,
            missing=given.missing + self.learned.missing,
            not_missing=given.not_missing + self.learned.not_missing,
            usual_decimal=self.learned.usual_decimal,
        )

    def _matrix(self, data: Any) -> Any:
        if isinstance(data, str | os.PathLike):
            part = readers.read(data, self.layout.names, self.habits(Habits()))
        elif hasattr(data, "columns"):
            part = from_frame(data, self.habits(Habits()))
        else:
            raise TypeError(f"Expected a DataFrame or a file's path; got {type(data).__name__}.")
        if isinstance(part, Table):
            part.warn_of_empty_rows("it has no values, so it gets no answer.")
        return self.layout.matrix(part)
