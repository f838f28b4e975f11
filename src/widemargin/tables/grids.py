"""From rows of cells, as CSV files and worksheets have them, to tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from widemargin.tables.table import Table, name_key

HEAD = 100  # rows in which to look for the header
CELLS_AT_ONCE, LEAST_ROWS = 1 << 19, 256
_NUMBER = re.compile(r"[-+.,;\s\d]*\d(?:[eE][-+]?\d+)?")
Row = list[str]


class Header(NamedTuple):
    fitness: tuple[int, int]  # how many wanted names it has, and then how many names
    place: int
    cells: Row


def header_in(head: Sequence[Row], wanted: Sequence[str]) -> Header:
    """The row that names most of the wanted columns. Titles and notes above it are narrower."""
    keys, best, widest = set(map(name_key, wanted)), Header((-1, 0), 0, []), 0
    for place, row in enumerate(head):
        filled = [cell for cell in map(str.strip, row) if cell]
        words = [cell for cell in filled if not _NUMBER.fullmatch(cell)]
        is_counting = len(filled) > 2 and np.all(np.diff(_whole_numbers(filled)) == 1)
        is_data = len(words) < len(filled) and not (is_counting or len(filled) > widest)
        names = filled if is_counting or len(words) > 1 else words
        fitness = (
            len(keys.intersection(map(name_key, names))),
            len(filled if is_counting else words),
        )
        if filled and not is_data and fitness > best.fitness:
            best = Header(fitness, place, row)
        if is_data and widest > 1 and best.fitness[0] >= len(keys):
            break
        widest = max(widest, len(filled))
    return best


def _whole_numbers(cells: Row) -> list[int]:
    """Columns may be named 0, 1, 2, ... With under three such cells, no run is shown."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return numbers if len(numbers) > 2 and len(numbers) >= len(cells) - 2 else [0, 0]


def tables_of(rows: Iterable[Row], header: Header, empty: Table) -> Iterator[Table]:
    """The rows under the header, some at a time. Empty ones and repeats of the header are not."""
    width, rows, first = len(header.cells), iter(rows), header.place + 2
    while chunk := list(islice(rows, max(CELLS_AT_ONCE // width, LEAST_ROWS))):
        for place, row in enumerate(chunk):
            if len(row) != width:
                chunk[place] = _fitted(row, header, f"{empty.source}, row {first + place}")
            elif row == header.cells:
                chunk[place] = [""] * width
        cells = pc.utf8_trim_whitespace(pa.array(chain.from_iterable(chunk), pa.large_string()))
        kept = pc.binary_length(cells).to_numpy().reshape(-1, width).any(axis=1).nonzero()[0]
        if len(kept):
            columns = [cells.take(kept * width + k) for k in range(width)]
            yield replace(empty, columns=columns, rows=first + kept)
        first += len(chunk)


def _fitted(row: Row, header: Header, where: str) -> Row:
    """A lone cell is a note. Otherwise a cell too few or too many puts values in wrong columns."""
    width = len(header.cells)
    named = max(place for place, cell in enumerate(header.cells, 1) if cell.strip())
    is_short = len(row) < named and any(map(str.strip, row[1:]))
    if is_short or any(map(str.strip, row[width:])):
        advice = "" if is_short else " A cell that holds the separator needs quotes."
        raise ValueError(f"{where}: it has {len(row)} cells, and the header has {named}.{advice}")
    return (row + [""] * width)[:width]
