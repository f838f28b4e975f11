"""Reading a data file of any of the formats, some rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from widemargin.files import PARQUET, WORKBOOKS, Location, plain_name
from widemargin.libsvm import rows as libsvm
from widemargin.tables import table
from widemargin.tables.formats import text, typed, workbooks
from widemargin.tables.table import Habits, Table

Part: TypeAlias = Table | libsvm.Rows


def read(path: Location, wanted: Sequence[str], habits: Habits) -> Part:
    parts: list[Any] = list(stream(path, wanted, habits))
    return table.joined(parts) if isinstance(parts[0], Table) else libsvm.joined(parts)


def stream(path: Location, wanted: Sequence[str], habits: Habits) -> Iterator[Part]:
    """The names that are `wanted` show which row is the header."""
    suffix = plain_name(path).suffix.lower()
    reader = workbooks if suffix in WORKBOOKS else typed if suffix in PARQUET else text
    return libsvm.at_least_one(reader.parts(path, wanted, habits), path)
