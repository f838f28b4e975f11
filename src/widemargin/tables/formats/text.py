"""Text files: CSV with any of the usual separators, or else LIBSVM's rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from widemargin.files import Location, reading_text
from widemargin.libsvm import rows as libsvm
from widemargin.tables.formats.grids import Grid, batches, grids_of, tables_of
from widemargin.tables.formats.header import HEAD, Header, Row, header_in
from widemargin.tables.table import Habits, Table

SEPARATORS = ",;\t|"
LONGEST_CELL = 10_000_000
_LIBSVM_ROW = re.compile(r"\s*[-+.\deE]+\s+(?:qid|\d+):[^\s,;]+(?:\s|$)")
_SPACE_AFTER_QUOTE = re.compile(r'" +(?=[,;\t|]|$)')


def parts(path: Location, wanted: Sequence[str], habits: Habits) -> Iterator[Table | libsvm.Rows]:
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
        yield from tables_of(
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
