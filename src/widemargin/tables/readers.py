"""Reading a data file of any of the formats, some rows at a time."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from widemargin.files import PARQUET, WORKBOOKS, Location, plain_name, quoted, reading, reading_text
from widemargin.libsvm import rows as libsvm
from widemargin.tables import table
from widemargin.tables.grids import Grid, batches, grids_of, rows_at_once, tables_of
from widemargin.tables.header import HEAD, Header, Row, header_in
from widemargin.tables.table import Habits, Table, column_names, name_key

Part: TypeAlias = Table | libsvm.Rows

SEPARATORS = ",;\t|"
LONGEST_CELL = 10_000_000
_LIBSVM_ROW = re.compile(r"\s*[-+.\deE]+\s+(?:qid|\d+):[^\s,;]+(?:\s|$)")
_LIKE_THOUSANDS = r"\.\d{3}$"  # a stored number gets one more digit, so --decimal cannot misread it
_SPACE_AFTER_QUOTE = re.compile(r'" +(?=[,;\t|]|$)')


def read(path: Location, wanted: Sequence[str], habits: Habits) -> Part:
    parts: list[Any] = list(stream(path, wanted, habits))
    return table.joined(parts) if isinstance(parts[0], Table) else libsvm.joined(parts)


def stream(path: Location, wanted: Sequence[str], habits: Habits) -> Iterator[Part]:
    """The names that are `wanted` show which row is the header."""
    suffix = plain_name(path).suffix.lower()
    reader = _workbook if suffix in WORKBOOKS else _parquet if suffix in PARQUET else _text
    return libsvm.at_least_one(reader(path, wanted, habits), path)


def _text(path: Location, wanted: Sequence[str], habits: Habits) -> Iterator[Part]:
    advice = "Name its own with --encoding, such as cp1252, gb18030 or utf-16."
    with reading_text(path, habits.encoding, advice) as file:
        head = list(islice(file, HEAD))
        lines = chain(head, file)
        first = next((line for line in head if len(line.partition("#")[0].split()) > 1), "")
        if _LIBSVM_ROW.match(first):
            yield from libsvm.blocks(lines, str(path))
            return
        csv.field_size_limit(LONGEST_CELL)
        headers = {each: header_in(_leniently(head, each), wanted) for each in SEPARATORS}
        separator = max(headers, key=lambda each: (headers[each].matches, headers[each].names))
        header = headers[separator]
        yield from _tables(
            _grids(lines, separator, header, path), header, str(path), habits, separator
        )


def _leniently(lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):  # `_records` names the row, if this is the separator
        rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return rows


def _grids(lines: Iterator[str], separator: str, header: Header, path: Location) -> Iterator[Grid]:
    """The rows after the header. Until a quotation mark comes, splitting the lines finds them."""
    done = len(list(islice(_records(lines, separator, path, strict=False), header.place + 1)))
    for batch in batches(lines, header):
        if len(header.cells) == 1 or '"' in "".join(batch):
            yield from grids_of(_records(chain(batch, lines), separator, path, done), header)
            return
        yield pc.split_pattern(pa.array(batch, pa.large_string()), separator)
        done += len(batch)


def _records(
    lines: Iterable[str], separator: str, path: Location, done: int = 0, strict: bool = True
) -> Iterator[Row]:
    """`done` rows come before these. Unless it is strict, a stray quote swallows later rows."""
    lines = (_SPACE_AFTER_QUOTE.sub('"', line) if '" ' in line else line for line in lines)
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            yield row
            done += 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, row {done + 1}: a quotation mark is out of place ({error})."
        ) from None


def _workbook(path: Location, wanted: Sequence[str], habits: Habits) -> Iterator[Part]:
    import python_calamine as calamine

    with reading(path) as file:
        content = io.BytesIO(file.read())
        _check_sums(content, path)
    try:
        book = calamine.load_workbook(content)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
    except calamine.CalamineError as error:
        raise ValueError(f"{path} is damaged, or not a workbook: {error}.") from None

    def rows_of(name: str, count: int | None = None) -> Iterator[Row]:
        rows = sheets[name].to_python(skip_empty_area=False, nrows=count)
        return (
            [_written(cell, habits) if type(cell) is float else str(cell) for cell in row]
            for row in rows
        )

    names = [name for name in sheets if name_key(habits.sheet or name) == name_key(name)]
    if not names:
        raise ValueError(
            f"{path} has no sheet {quoted(habits.sheet)}, only {quoted(', '.join(sheets))}."
        )
    headers = {name: header_in(list(rows_of(name, HEAD)), wanted) for name in names}
    # A key to the columns has their names too, but further down.
    ranks = {name: (header.matches, header.is_top) for name, header in headers.items()}
    best, *others = sorted(names, key=ranks.__getitem__, reverse=True)
    if others and ranks[others[0]] == ranks[best] and headers[best].matches >= min(len(wanted), 1):
        both = f"{quoted(best)} and {quoted(others[0])}"
        raise ValueError(f"{path} has such a table on the sheets {both}. Choose with --sheet.")
    source = f"{path}, sheet {quoted(best)}" if len(sheets) > 1 else str(path)
    rows = islice(rows_of(best), headers[best].place + 1, None)
    yield from _tables(grids_of(rows, headers[best]), headers[best], source, habits, None)


def _check_sums(content: io.BytesIO, path: Location) -> None:
    """Calamine does not, and so can read a damaged workbook as one with other numbers."""
    if zipfile.is_zipfile(content) and plain_name(path).suffix.lower() != ".xls":
        try:
            is_whole = zipfile.ZipFile(content).testzip() is None
        except (RuntimeError, ValueError):
            is_whole = False
        if not is_whole:
            raise ValueError(f"{path} is damaged: a part of it fails its checksum.")
    content.seek(0)


def _written(number: float, habits: Habits) -> str:
    text = str(number).removesuffix(".0")
    return re.sub(_LIKE_THOUSANDS, r"\g<0>0", text) if habits.decimal == "," else text


def _tables(
    grids: Iterable[Grid], header: Header, source: str, habits: Habits, separator: str | None
) -> Iterator[Table]:
    if not header.cells:
        return
    if not header.names and header.matches < 2:
        raise ValueError(f"{source} needs a row of column names above its values.")
    names, no_rows = column_names(header.cells, source), np.empty(0, np.intp)
    empty = Table(source, names, [], no_rows, habits, separator, header.place + 1)
    yield from tables_of(grids, header, empty)


def _parquet(path: Location, wanted: Sequence[str], habits: Habits) -> Iterator[Part]:
    from pyarrow.parquet import ParquetFile

    with reading(path) as file:
        try:
            content, first = ParquetFile(file), 1
            names = column_names(content.schema_arrow.names, str(path))
            for batch in content.iter_batches(rows_at_once(len(names))):
                rows = np.arange(first, first := first + len(batch))
                columns = [as_text(values, habits) for values in batch.columns]
                yield Table(str(path), names, columns, rows, habits)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path} is damaged, or not a Parquet file: {error}") from None


def from_frame(frame: Any, habits: Habits) -> Table:
    """A pandas DataFrame. Its rows are numbered from 0."""
    columns = [
        pa.array(cells.astype("string") if cells.dtype == object else cells)
        for _, cells in frame.items()
    ]
    names = column_names(list(frame.columns), "The frame")
    return Table(
        "The frame",
        names,
        [as_text(values, habits) for values in columns],
        np.arange(len(frame)),
        habits,
    )


def as_text(values: Any, habits: Habits) -> Any:
    """A number gets the fewest digits that read back as itself. A list counts as empty."""
    try:
        text = pc.fill_null(values.cast(pa.large_string()), "")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        text = pa.repeat(pa.scalar("", pa.large_string()), len(values))
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if habits.decimal == "," and (
        pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
    ):
        return pc.replace_substring_regex(text, f"({_LIKE_THOUSANDS})", r"\10")
    return pc.utf8_trim_whitespace(text)
