"""Whether the parts of a loaded `TableModel` fit one another, so that it does not fail later."""

from typing import Any

import numpy as np

from widemargin.tables.columns import Category, Number
from widemargin.tables.layouts import Indexed
from widemargin.tables.model import TableModel


def check(model: TableModel) -> None:
    layout, search, habits = model.layout, model.search, model.learned
    columns = [] if isinstance(layout, Indexed) else layout.columns
    if not all(map(_is_column, [model.target, *columns])) or not (
        _holds(habits.missing, tuple, str) and _holds(habits.not_missing, tuple, str)
    ):
        raise ValueError("a column, or a word for a gap, is of the wrong type")
    if isinstance(layout, Indexed) and not (np.diff(layout.indices, prepend=-1) > 0).all():
        raise ValueError("the features' indices are out of order")
    svm, width = search.best_estimator_[-1], len(getattr(layout, "indices", columns))
    if isinstance(model.target, Category):
        model.named(svm.classes_)  # each must be a level
    rows = search._queries(np.zeros((1, width)))
    for _, step in search.best_estimator_.steps[:-1]:
        rows = step.transform(rows)
    if rows.shape != (1, svm.n_features_in_) or search.n_features_in_ != width:
        raise ValueError("the columns do not give the SVM's features")


def _is_column(column: Any) -> bool:
    if isinstance(column, Number):
        is_span = _holds(column.span, tuple, float) and len(column.span) == 2
        return is_span and _holds([column.name, column.unit], list, str)
    return isinstance(column.name, str) and _holds(column.levels, list, str)


def _holds(items: Any, container: type[Any], kind: type) -> bool:
    return isinstance(items, container) and all(isinstance(item, kind) for item in items)
