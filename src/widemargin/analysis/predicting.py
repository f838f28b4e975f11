"""`widemargin predict`: a saved model's answers for a file, some rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from widemargin.files import Location
from widemargin.libsvm.rows import Rows, first_row_with
from widemargin.runtime.columns import within
from widemargin.saving.records import last_step
from widemargin.tables import readers
from widemargin.tables.columns import Number
from widemargin.tables.model import Inputs, TableModel
from widemargin.tables.readers import Part
from widemargin.tables.table import Habits, Table

Columns = list[tuple[str, Any]]  # each with its heading


def predictions(
    model: Any,
    path: Location,
    habits: Habits,
    keep: Sequence[str],
    scores: bool,
    probabilities: bool,
) -> Iterator[Columns]:
    if probabilities and not hasattr(model, "predict_proba"):
        raise ValueError("The model gives no probabilities: it is not a calibrated classifier.")
    if scores and not hasattr(model, "decision_function"):
        raise ValueError("The model is a regressor, whose only score is its prediction.")
    if isinstance(model, TableModel):
        wanted, habits = model.layout.names, model.habits(habits)
    else:
        wanted = list(getattr(model, "feature_names_in_", []))
    last = None
    for part in readers.stream(path, [*wanted, *keep], habits):
        if keep and isinstance(part, Rows):
            raise ValueError(f"{path} is LIBSVM text, which has no named columns for --keep.")
        last = _check_rows(part, last) if isinstance(part, Table) and not keep else None
        columns = [(name, part.cells(name).to_pylist()) for name in keep]  # type: ignore[union-attr]
        X = model.inputs(part) if isinstance(model, TableModel) else inputs_for(model, part, keep)
        if isinstance(part, Table) and isinstance(X, Inputs):
            reason = "it has no value that the model uses, so its prediction means little."
            part.warn_of_rows(part.rows[np.isnan(X.X).all(axis=1)], reason)
        columns.append(("prediction", model.predict(X)))
        if scores:
            columns += _by_class("score", model, model.decision_function(X))
        if probabilities:
            columns += _by_class("probability", model, model.predict_proba(X))
        yield columns


def _check_rows(part: Table, last: int | None) -> int:
    """Whoever pastes the answers beside the rows must know if some have none."""
    rows = np.append(part.rows[0] - 1 if last is None else last, part.rows)
    reason = "it has no values, so it gets no line. To match answers to their rows, use --keep."
    part.warn_of_rows(rows[:-1][np.diff(rows) > 1] + 1, reason)
    return int(rows[-1])


def _by_class(heading: str, model: Any, values: Any) -> Columns:
    if values.ndim == 1:
        return [(heading, values)]
    names = model.classes_.tolist()
    svm = last_step(model)
    if heading == "score" and getattr(svm, "decision_function_shape", None) == "ovo":
        names = [f"{a}_against_{b}" for k, a in enumerate(names) for b in names[k + 1 :]]
    return [(f"{heading}_{name}", column) for name, column in zip(names, values.T, strict=True)]


def inputs_for(model: Any, part: Part, others: Sequence[str]) -> Any:
    """X for a model that was saved from Python, from a file that may have these other columns."""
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
