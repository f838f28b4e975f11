"""Excel's and OpenDocument's workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice

from widemargin.files import Location, plain_name, quoted, reading
from widemargin.tables.formats.grids import grids_of, tables_of
from widemargin.tables.formats.header import HEAD, Row, header_in
from widemargin.tables.formats.typed import LIKE_THOUSANDS
from widemargin.tables.table import Habits, Table, name_key


def parts(path: Location, wanted: Sequence[str], habits: Habits) -> Iterator[Table]:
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
    heads = {name: list(rows_of(name, HEAD)) for name in names}
    headers = {name: header_in(head, wanted) for name, head in heads.items()}
    # A key to the columns has their names too, but further down. A note has no rows under it.
    ranks = {
        name: (header.matches, header.is_top, len(heads[name]) > header.place + 1)
        for name, header in headers.items()
    }
    best, *others = sorted(names, key=ranks.__getitem__, reverse=True)
    if others and ranks[others[0]] == ranks[best] and headers[best].matches >= min(len(wanted), 1):
        both = f"{quoted(best)} and {quoted(others[0])}"
        raise ValueError(f"{path} has such a table on the sheets {both}. Choose with --sheet.")
    source = f"{path}, sheet {quoted(best)}" if len(sheets) > 1 else str(path)
    rows = islice(rows_of(best), headers[best].place + 1, None)
    yield from tables_of(grids_of(rows, headers[best]), headers[best], source, habits, None)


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
    return re.sub(LIKE_THOUSANDS, r"\g<0>0", text) if habits.decimal == "," else text
