"""From a file to the rows and columns to learn from, with an account of what was left out."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from widemargin.analysis import deciding
from widemargin.analysis.deciding import Decision
from widemargin.analysis.leaving_out import LeftOut, not_data, without
from widemargin.estimators.tuning.preparation import MOSTLY_ZEROS
from widemargin.files import Location, quoted
from widemargin.libsvm.rows import Rows, used_indices
from widemargin.runtime.arrays import Indices, Mask
from widemargin.tables import readers
from widemargin.tables.columns import Category, Column
from widemargin.tables.formats.typed import as_text
from widemargin.tables.layouts import Indexed, Layout, Named
from widemargin.tables.readers import Part
from widemargin.tables.table import Habits, Table, listed

LABEL = "label"  # the name of the target in LIBSVM text


@dataclass(frozen=True)
class Roles:
    """What the user says about the columns."""

    target: str | None = None
    task: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)  # see `deciding.feature`


class Examples(NamedTuple):
    X: Any
    y: Any  # numbers, or the codes of classes
    rows: Indices  # their numbers in the file

    def take(self, places: Indices | Mask) -> "Examples":
        return Examples(*(part[places] for part in self))

    def without(self, places: Indices) -> "Examples":
        return self.take(np.delete(np.arange(len(self.y)), places)) if len(places) else self

    @property
    def checksum(self) -> int:
        X = self.X.data if sparse.issparse(self.X) else np.nan_to_num(self.X)
        return zlib.crc32(np.append(X, self.y).astype("<f8").tobytes())


class Dataset(NamedTuple):
    source: str
    layout: Layout
    target: Column
    task_reason: str
    decisions: list[Decision]
    left_out: LeftOut
    examples: Examples
    habits: Habits
    header_row: int


def read_dataset(path: Location, roles: Roles, habits: Habits) -> Dataset:
    content = readers.read(path, [roles.target] if roles.target else [], habits)
    table = _labels(content, habits) if isinstance(content, Rows) else content
    if isinstance(content, Table) and roles.target is None:
        raise ValueError(
            f"Name the column of {table.source} to predict, with --target. {listed(table.names)}"
        )
    name = LABEL if isinstance(content, Rows) else table.names[table.find(roles.target or "")]
    kinds = {table.names[table.find(each)]: kind for each, kind in roles.kinds.items()}
    task = roles.task or {"number": "regression", "category": "classification"}.get(
        kinds.get(name, "")
    )

    left_out: LeftOut = {}
    table = without(table, not_data(table, name), left_out)
    _, target, task_reason, _ = deciding.target(table, name, task)
    assert target is not None
    table = without(table, {"no target": np.isnan(target.read(table))}, left_out)
    if len(np.unique(target.read(table))) < 2:
        raise ValueError(f"{table.source}: the target {quoted(name)} has only one value.")
    layout: Layout
    if isinstance(content, Rows):
        indices, decisions = used_indices(content.X).astype(np.intp), []
        layout = Indexed(indices, content.X.nnz >= MOSTLY_ZEROS * len(table) * len(indices))
    else:
        decisions = [
            deciding.feature(table, each, kinds.get(each)) for each in table.names if each != name
        ]
        decisions = [
            each
            for each in decisions
            if each.missing < len(table) or not re.fullmatch(r"column \d+", each.name)
        ]
        layout = _named(table, decisions)
    examples = _examples(content, table, layout, target)
    habits = replace(
        habits, usual_decimal=habits.decimal or ("," if table.marks == {","} else None)
    )
    return Dataset(
        table.source,
        layout,
        target,
        task_reason,
        decisions,
        left_out,
        examples,
        habits,
        table.header_row,
    )


def read_examples(
    path: Location, layout: Layout, target: Column, habits: Habits
) -> tuple[Examples, LeftOut]:
    """Those of another file, for columns that are already decided; and its rows left out."""
    content = readers.read(path, [*layout.names, target.name], habits)
    if isinstance(content, Rows) != isinstance(layout, Indexed):
        layout.matrix(content)  # which says so
    table = _labels(content, habits) if isinstance(content, Rows) else content
    left_out: LeftOut = {}
    table = without(table, not_data(table, target.name), left_out)
    table = without(table, {"no target": np.isnan(target.read(table))}, left_out)
    return _examples(content, table, layout, target), left_out


def _labels(rows: Rows, habits: Habits) -> Table:
    return Table(
        rows.source,
        [LABEL],
        [as_text(pa.array(rows.labels + 0.0), Habits())],
        rows.lines,
        replace(habits, decimal="."),
    )


def _examples(content: Part, table: Table, layout: Layout, target: Column) -> Examples:
    y = target.read(table)
    if isinstance(content, Rows):
        X = layout.matrix(content)[np.isin(content.lines, table.rows)]
    else:
        X = layout.matrix(table)
    return Examples(X, y.astype(np.intp) if isinstance(target, Category) else y, table.rows)


def _named(table: Table, decisions: Sequence[Decision]) -> Named:
    """In the order of their content, so that neither their names nor their places affect a fit."""
    columns = [each.column for each in decisions if each.column]
    if not columns:
        why = "".join(f" {quoted(each.name)} is left out: {each.reason}." for each in decisions[:3])
        raise ValueError(
            f"{table.source} has no column to learn from.{why} --number or --category takes one in."
        )
    return Named(sorted(columns, key=lambda column: column.read(table).tobytes()))
