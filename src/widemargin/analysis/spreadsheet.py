"""Writing CSV that a spreadsheet will not take for formulas."""

import csv
import io
import re
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

_FORMULA = re.compile(r"\s*[-+=@\uff0b\uff0d\uff1d\uff20].|[\t\r\n]", re.DOTALL)
_NUMBER = re.compile(r"[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?")


def write_csv(parts: Iterable[list[tuple[str, Any]]], file: IO[bytes], may_mark: bool) -> None:
    """Each part is some rows, as columns with their headings.

    Excel reads UTF-8 only after a byte-order mark, so a file that begins beyond ASCII gets one.
    """
    for number, columns in enumerate(parts):
        headings, cells = zip(*columns, strict=True)
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerows([_as_text(headings)] * (not number))
        writer.writerows(zip(*map(_as_text, cells), strict=True))
        is_marked = may_mark and not number and not text.getvalue().isascii()
        file.write(text.getvalue().encode("utf-8-sig" if is_marked else "utf-8"))


def _as_text(cells: Any) -> list[Any]:
    """An apostrophe goes before whatever begins as a formula does, and is not just a number."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        return list(cells.tolist())
    return [
        f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
        for text in map(str, cells)
    ]
