"""`widemargin predict`: a saved model's answers for a file, some rows at a time."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from widemargin.analysis.answers import answers_of
from widemargin.analysis.inputs import inputs_for
from widemargin.analysis.spreadsheet import Columns
from widemargin.explanation.models import unwrapped
from widemargin.files import Location
from widemargin.tables import readers
from widemargin.tables.model import TableModel
from widemargin.tables.readers import Part
from widemargin.tables.table import Habits, Table

SKIPPED = "it has no values, so it gets no line. To match answers to their rows, use --keep."
UNKNOWN = "it has no value that the model uses, so its prediction means little."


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
    last_row = 0
    for part in readers.stream(path, [*wanted, *keep], habits):
        kept: Columns = []
        if isinstance(part, Table):
            kept = [(name, part.cells(name)) for name in keep]
            if not keep:
                part.warn_of_empty_rows(SKIPPED, last_row)
            last_row = part.rows[-1]
        elif keep:
            raise ValueError(f"{path} is LIBSVM text, which has no named columns for --keep.")
        yield kept + _answers(model, part, keep, scores, probabilities)


def _answers(model: Any, part: Part, keep: Sequence[str], *wishes: bool) -> Columns:
    if isinstance(model, TableModel):
        X = model.layout.matrix(part)
        if isinstance(part, Table):
            part.warn_of_rows(part.rows[np.isnan(X).all(axis=1)], UNKNOWN)
        codes, *others = answers_of(model.search, X, *wishes)
        predicted, is_ovo = model.named(codes), False
        scores, chances = (None if each is None else model.ordered(each) for each in others)
    else:
        predicted, scores, chances = answers_of(model, inputs_for(model, part, keep), *wishes)
        is_ovo = getattr(unwrapped(model).svm, "decision_function_shape", None) == "ovo"
    return [
        ("prediction", predicted),
        *_by_class("score", model, scores, is_ovo),
        *_by_class("probability", model, chances),
    ]


def _by_class(heading: str, model: Any, values: Any, by_pairs: bool = False) -> Columns:
    if values is None or values.ndim == 1:
        return [] if values is None else [(heading, values)]
    names = model.classes_.tolist()
    if by_pairs:
        names = [f"{a}_against_{b}" for a, b in combinations(names, 2)]
    return [(f"{heading}_{name}", column) for name, column in zip(names, values.T, strict=True)]
