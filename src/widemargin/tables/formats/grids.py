"""From rows of cells, as CSV files and worksheets have them, to tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from widemargin.tables.formats.header import Header, Row
from widemargin.tables.table import Habits, Table, column_names

Grid = Any  # some rows, as an Arrow array of lists of text
Item = TypeVar("Item")

CELLS_AT_ONCE, LEAST_ROWS = 1 << 19, 256


def rows_at_once(width: int) -> int:
    return max(CELLS_AT_ONCE // max(width, 1), LEAST_ROWS)


def batches(rows: Iterable[Item], header: Header) -> Iterator[list[Item]]:
    rows = iter(rows)
    while batch := list(islice(rows, rows_at_once(len(header.cells)))):
        yield batch


def grids_of(rows: Iterable[Row], header: Header) -> Iterator[Grid]:
    return (pa.array(batch, pa.list_(pa.large_string())) for batch in batches(rows, header))


def tables_of(
    grids: Iterable[Grid], header: Header, source: str, habits: Habits, separator: str | None
) -> Iterator[Table]:
    """The rows under the header, some at a time. Empty ones and repeats of the header are not."""
    if not header.cells:
        return
    if not header.names and header.matches < 2:
        raise ValueError(f"{source} needs a row of column names above its values.")
    titles, no_rows = column_names(header.cells, source), np.empty(0, np.intp)
    empty = Table(source, titles, [], no_rows, habits, separator, header.place + 1)
    names, first = [cell.strip() for cell in header.cells], header.place + 2
    width, last = len(names), header.span - 1
    for grid in grids:
        counts = pc.list_value_length(grid).to_numpy()
        for place in np.flatnonzero(counts != width):
            _check_fit(grid[place].as_py(), header, f"{source}, row {first + place}")
        cells = pc.utf8_trim_whitespace(_rectangle(grid, counts, width))
        is_kept = pc.binary_length(cells).to_numpy().reshape(-1, width).any(axis=1)
        if width == 1:  # a gap is written as "", and an empty line has no cell at all
            is_kept |= counts == 1
        for place in np.flatnonzero(pc.equal(cells[last::width], names[last])):
            is_kept[place] &= cells.slice(place * width, width).to_pylist() != names
        if len(kept := is_kept.nonzero()[0]):
            columns = [cells.take(kept * width + k) for k in range(width)]
            yield replace(empty, columns=columns, rows=first + kept)
        first += len(grid)


def _rectangle(grid: Grid, counts: Any, width: int) -> Any:
    """The cells, row by row, with each row cut or filled to this width."""
    columns = np.arange(width)
    places, is_absent = grid.offsets.to_numpy()[:-1, None] + columns, counts[:, None] <= columns
    return grid.values.take(pa.array(places.ravel(), mask=is_absent.ravel())).fill_null("")


def _check_fit(row: Row, header: Header, where: str) -> None:
    """A lone cell is a note. Otherwise a cell too few or too many puts values in wrong columns."""
    width = len(header.cells)
    is_short = len(row) < header.span and any(map(str.strip, row[1:]))
    if is_short or any(map(str.strip, row[width:])):
        advice = "" if is_short else " A cell that holds the separator needs quotes."
        raise ValueError(
            f"{where}: it has {len(row)} cells, and the header has {header.span}.{advice}"
        )
