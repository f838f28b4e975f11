"""Finding the header among a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from widemargin.tables.table import name_key

HEAD, LOOKED_AT = 100, 50  # rows, and cells of each
_NUMBER = re.compile(r"[-+.,;\s\d]*\d(?:[eE][-+]?\d+)?")
Row = list[str]


class Header(NamedTuple):
    matches: int  # of the wanted names
    names: int  # cells that look like names: they are no numbers, and do not recur in their column
    span: int  # up to its last cell that is not empty
    is_top: bool  # no row above it is as wide
    place: int
    cells: Row


def header_in(head: Sequence[Row], wanted: Sequence[str]) -> Header:
    """The first row that has most of the wanted names, unless a wider one with more names follows.

    So a title or a note that mentions the target is passed over, and so is a row of data that does.
    """
    keys, rows = set(map(name_key, wanted)), [tuple(map(str.strip, row)) for row in head]
    counts = Counter(cell for row in set(rows) for cell in enumerate(row[:LOOKED_AT]))
    best, widest = Header(-1, 0, 0, False, 0, []), 0
    for place, row in enumerate(rows):
        filled = [(k, cell) for k, cell in enumerate(row) if cell]
        if not filled:
            continue
        names = [
            cell
            for k, cell in filled[:LOOKED_AT]
            if counts[k, cell] < 2 and not _NUMBER.fullmatch(cell)
        ]
        names = list(row[:LOOKED_AT]) if _counts_up(row) else names
        span = filled[-1][0] + 1
        could_be_data = span <= best.span and len(names) < best.names
        if could_be_data and best.matches == len(keys):
            break
        # In such a row, only a cell that looks like a name counts as one.
        matches = len(keys.intersection(map(name_key, names if could_be_data else row)))
        is_value = any(counts[k, cell] > 2 and name_key(cell) in keys for k, cell in filled)
        is_fuller = span > best.span and len(names) > best.names and not is_value
        if matches > best.matches or (matches == best.matches and is_fuller):
            best = Header(matches, len(names), span, span > widest, place, head[place])
        widest = max(widest, span)
    return best


def _counts_up(row: Sequence[str]) -> bool:
    """Columns may be named 0, 1, 2, ..., beside an index and a target."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
    return (
        len(numbers) >= max(3, len(row) - 2)
        and numbers[0] <= 1
        and all(b == a + 1 for a, b in pairwise(numbers))
    )
