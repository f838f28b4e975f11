"""Views whose axes are features of X, with any others held still."""

import textwrap
from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin.explanation.gram import dense
from widemargin.explanation.models import feature_names
from widemargin.plot.drawing.style import plain, shown
from widemargin.plot.views.subject import Subject
from widemargin.plot.views.view import OFF_THE_PLANE, View
from widemargin.runtime.arrays import Floats

NAMED = 5  # the most held features whose values a caption gives


def slice_of(subject: Subject, features: Any) -> View | None:
    """Through these features or, if none are given, through all of X's if they are so few."""
    table = _as_table(subject.data.given)
    if features is not None:
        if table is None:
            raise ValueError("features needs X to be a table, and it is a list of items.")
        return _slice(subject, table, _positions(features, table, subject.axes))
    every = [] if table is None or table.shape[1] > subject.axes else list(range(table.shape[1]))
    return _slice(subject, table, every) if every and _are_numeric(table, every) else None


def _as_table(X: Any) -> Any:
    """A sparse matrix or a pandas frame, or None if X has no columns."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "columns"):
        return pd.DataFrame({column: np.asarray(X[column]) for column in X.columns})
    return pd.DataFrame(np.asarray(X)).infer_objects() if np.ndim(next(iter(X))) == 1 else None


def _are_numeric(table: Any, positions: Sequence[int]) -> bool:
    return sparse.issparse(table) or all(table.dtypes.iloc[k].kind in "biuf" for k in positions)


def _positions(features: Any, table: Any, most: int) -> list[int]:
    chosen = [features] if isinstance(features, str | Integral) else list(features)
    names, width = list(getattr(table, "columns", [])), table.shape[1]
    positions = []
    for feature in chosen:
        if feature in names:
            positions.append(names.index(feature))
        elif isinstance(feature, Integral) and -width <= int(feature) < width:
            positions.append(int(feature) % width)
        else:
            raise ValueError(f"X has no feature {feature!r}. Give a column's name or position.")
    if not 0 < len(set(positions)) == len(positions) <= most:
        wanted = "one feature for regression" if most == 1 else "one feature, or two that differ"
        raise ValueError(f"features must be {wanted}; got {features!r}.")
    if not _are_numeric(table, positions):
        raise ValueError(f"features must be numeric columns; got {features!r}.")
    return positions


def _slice(subject: Subject, table: Any, positions: list[int]) -> View:
    given, width, is_sparse = subject.data.given, table.shape[1], sparse.issparse(table)
    typical: Any = None if is_sparse else _typical_row(table)

    def place(X: Any) -> Floats:
        X = _as_table(X)
        if sparse.issparse(X):
            return dense(X[:, positions])
        return np.asarray(X.iloc[:, positions].to_numpy(float, na_value=np.nan))

    def rows_at(places: Floats) -> Any:
        if is_sparse:
            rows = sparse.csr_matrix(places) @ sparse.eye(width, format="csr")[positions]
        elif hasattr(given, "columns"):
            rows = typical.iloc[np.zeros(len(places), np.intp)].reset_index(drop=True)
            for position, values in zip(positions, places.T, strict=True):
                rows.isetitem(position, values)
        else:
            rows = typical.to_numpy().repeat(len(places), axis=0)
            rows = rows if rows.dtype == object else rows.astype(np.float64)
            rows[:, positions] = places
        return subject.model.transform(rows)

    names, caption = feature_names(given, width), ""
    if others := [k for k in range(width) if k not in positions]:
        held = (
            "the others at zero" if is_sparse else "the others at their medians or commonest values"
        )
        if len(others) <= NAMED and not is_sparse:
            held = ", ".join(f"{plain(names[k])} = {shown(typical.iloc[0, k])}" for k in others)
        caption = textwrap.fill(f"A slice of {width:,} features, with {held}.", 72)
        caption += f"\n{OFF_THE_PLANE}"
    labels = [plain(names[k]) for k in positions]
    return View(labels, place, partial(subject.values_at, rows_at), subject.cost, caption)


def _typical_row(table: pd.DataFrame) -> pd.DataFrame:
    """Values that occur, so that an encoder knows them: medians, and the commonest categories."""
    row = table.iloc[:1].copy()
    for k, (_, column) in enumerate(table.items()):
        if len(known := column.dropna()):
            is_numeric = column.dtype.kind in "iuf"
            row.iloc[0, k] = known.quantile(0.5, "lower") if is_numeric else known.mode().iloc[0]
    return row
