"""From rows of cells, as CSV files and worksheets have them, to tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from widemargin.tables.header import Header, Row
from widemargin.tables.table import Table

CELLS_AT_ONCE, LEAST_ROWS = 1 << 19, 256


def tables_of(rows: Iterable[Row], header: Header, empty: Table) -> Iterator[Table]:
    """The rows under the header, some at a time. Empty ones and repeats of the header are not."""
    width, rows, first = len(header.cells), iter(rows), header.place + 2
    while chunk := list(islice(rows, max(CELLS_AT_ONCE // width, LEAST_ROWS))):
        gaps = [place for place, row in enumerate(chunk) if row == [""]] if width == 1 else []
        for place, row in enumerate(chunk):
            if len(row) != width:
                chunk[place] = _fitted(row, header, f"{empty.source}, row {first + place}")
            elif row == header.cells:
                chunk[place] = [""] * width
        cells = pc.utf8_trim_whitespace(pa.array(chain.from_iterable(chunk), pa.large_string()))
        kept = pc.binary_length(cells).to_numpy().reshape(-1, width).any(axis=1).nonzero()[0]
        if width == 1:  # a gap is written as "", and an empty line has no cell at all
            kept = np.union1d(kept, gaps).astype(np.intp)
        if len(kept):
            columns = [cells.take(kept * width + k) for k in range(width)]
            yield replace(empty, columns=columns, rows=first + kept)
        first += len(chunk)


def _fitted(row: Row, header: Header, where: str) -> Row:
    """A lone cell is a note. Otherwise a cell too few or too many puts values in wrong columns."""
    width = len(header.cells)
    is_short = len(row) < header.span and any(map(str.strip, row[1:]))
    if is_short or any(map(str.strip, row[width:])):
        advice = "" if is_short else " A cell that holds the separator needs quotes."
        raise ValueError(
            f"{where}: it has {len(row)} cells, and the header has {header.span}.{advice}"
        )
    return (row + [""] * width)[:width]
