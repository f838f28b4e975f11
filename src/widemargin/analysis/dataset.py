"""From a file to the rows and columns to learn from, with an account of what was left out."""

import math
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from widemargin.analysis import deciding
from widemargin.analysis.deciding import Decision
from widemargin.estimators.tuning.preparation import MOSTLY_ZEROS
from widemargin.files import Location, quoted
from widemargin.libsvm.rows import Rows, used_indices
from widemargin.runtime.arrays import Indices, Mask
from widemargin.tables import readers
from widemargin.tables.columns import Category, Column
from widemargin.tables.layouts import Indexed, Layout, Named
from widemargin.tables.numbers import numbers_in
from widemargin.tables.readers import Part
from widemargin.tables.table import Habits, Table, listed, mask, tidy

LeftOut = dict[str, Indices]  # rows' numbers, by reason

LABEL = "label"  # the name of the target in LIBSVM text
SUMMED_COLUMNS, SUMMED_ROWS = 20, 10  # the most in which to look for a sum, and the fewest in one
LAST_ROWS = 3  # among which a total may be
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|average|mean|合计|总计|平均)\W*", re.IGNORECASE
)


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
    table = _without(table, _not_data(table, name), left_out)
    _, target, task_reason, _ = deciding.target(table, name, task)
    assert target is not None
    table = _without(table, {"no target": np.isnan(target.read(table))}, left_out)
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
    table = _without(table, _not_data(table, target.name), left_out)
    table = _without(table, {"no target": np.isnan(target.read(table))}, left_out)
    return _examples(content, table, layout, target), left_out


def _labels(rows: Rows, habits: Habits) -> Table:
    return Table(
        rows.source,
        [LABEL],
        [readers.as_text(pa.array(rows.labels + 0.0), Habits())],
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


def _not_data(table: Table, target: str) -> dict[str, Mask]:
    """Footnotes and totals, which would mislead the decisions about the columns."""
    filled: Any = sum(mask(pc.not_equal(cells, "")).astype(np.intp) for cells in table.columns)
    is_total = np.zeros(len(table), np.bool_)
    for row in range(len(table))[-LAST_ROWS:]:
        cells = next(
            cells for cells in [*table.columns, None] if cells is None or cells[row].as_py()
        )
        if cells is not None and _TOTAL.fullmatch(tidy(cells[row].as_py())):
            is_total[row] = mask(pc.equal(cells, cells[row])).sum() == 1
    is_total[-1] |= _ends_in_a_sum(table, target)
    is_alone = (filled == 1) & (len(table.columns) > 1)
    return {
        "a total": is_total,
        "no target": table.missing(target, is_label=True),
        "nothing but a target": is_alone,
    }


def _ends_in_a_sum(table: Table, target: str) -> bool:
    for name in [target, *table.names[:SUMMED_COLUMNS]]:
        with suppress(ValueError):  # it is raised again if the column is used
            *others, last = np.nan_to_num(numbers_in(table, name).values).tolist()
            if (
                np.count_nonzero(others) >= SUMMED_ROWS
                and min(others) >= 0
                and math.isclose(last, sum(others), rel_tol=1e-4)
            ):
                return True
    return False


def _without(table: Table, faults: dict[str, Mask], left_out: LeftOut) -> Table:
    """The rows that go are added to `left_out`."""
    kept = np.ones(len(table), np.bool_)
    for reason, faulty in faults.items():
        if (faulty & kept).any():
            rows, kept = table.rows[faulty & kept], kept & ~faulty
            left_out[reason] = np.union1d(left_out.get(reason, rows), rows)
    if not kept.any():
        raise ValueError(
            f"{table.source} has no row with a target and something to predict it from."
        )
    return table.where(kept)


def _named(table: Table, decisions: Sequence[Decision]) -> Named:
    """In the order of their content, so that neither their names nor their places affect a fit."""
    columns = [each.column for each in decisions if each.column]
    if not columns:
        why = "".join(f" {quoted(each.name)} is left out: {each.reason}." for each in decisions[:3])
        raise ValueError(
            f"{table.source} has no column to learn from.{why} --number or --category takes one in."
        )
    return Named(sorted(columns, key=lambda column: column.read(table).tobytes()))
