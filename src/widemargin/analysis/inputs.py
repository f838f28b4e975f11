"""A file's rows as X for a model that was saved from Python, and so knows no file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from widemargin.libsvm.rows import Rows, first_row_with
from widemargin.runtime.columns import within
from widemargin.tables.columns import Number
from widemargin.tables.readers import Part


def inputs_for(model: Any, part: Part, others: Sequence[str]) -> Any:
    """The file may have these other columns."""
    names, width = getattr(model, "feature_names_in_", None), getattr(model, "n_features_in_", None)
    if width is None:
        raise ValueError(
            "The model does not take columns. Use it from Python, with widemargin.load."
        )
    if isinstance(part, Rows):
        if (is_foreign := (part.X.indices < 1) | (part.X.indices > width)).any():
            index = part.X.indices[is_foreign.argmax()]
            row = first_row_with(is_foreign, part.X.indptr)
            part.refuse(row, f"it has feature {index}, and the model has 1 to {width}.")
        X = within(part.X, np.arange(1, width + 1))
        return X.toarray() if 8 * X.nnz + 1e6 > np.prod(X.shape) else X
    if names is None:
        skipped = {part.find(name) for name in others}
        names = [name for place, name in enumerate(part.names) if place not in skipped]
        if len(names) != width:
            raise ValueError(
                f"The model takes {width} columns by position, and {part.source} has {len(names)}. "
                "Name any others with --keep."
            )
    worded = _worded(model)
    X = pd.DataFrame(
        {
            name: _words(part, name) if name in worded else _numbers(model, part, name)
            for name in names
        }
    )
    return X if hasattr(model, "feature_names_in_") else X.to_numpy()


def _numbers(model: Any, table: Any, name: str) -> Any:
    values = Number(name).read(table)
    is_bare = not hasattr(model, "steps") and getattr(model, "preprocessor", None) is None
    if is_bare and np.isnan(values).any():
        table.refuse(np.isnan(values).argmax(), name, "is missing, and the model fills in no gaps.")
    return values


def _words(table: Any, name: str) -> Any:
    cells = np.array(table.cells(name).to_pylist(), object)
    return pd.Series(np.where(table.missing(name, is_label=True), np.nan, cells), dtype=object)


def _worded(step: Any, names: Sequence[str] = ()) -> set[str]:
    """The columns that a pipeline gives to an encoder or a vectoriser of words."""
    step = getattr(step, "best_estimator_", step)
    names = list(getattr(step, "feature_names_in_", names))
    if hasattr(step, "transformers_"):
        given = step._transformer_to_input_indices
        return {
            name
            for key, each, _ in step.transformers_
            for name in _worded(each, [names[k] for k in given[key]])
        }
    if hasattr(step, "steps"):
        return {name for _, each in step.steps for name in _worded(each, names)}
    levels = getattr(step, "categories_", [])
    worded = {name for name, each in zip(names, levels, strict=False) if isinstance(each[0], str)}
    return set(names) if hasattr(step, "vocabulary_") else worded
