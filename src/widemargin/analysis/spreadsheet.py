"""Writing CSV that a spreadsheet will not take for formulas."""

from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Columns = list[tuple[str, Any]]  # each with its heading, as a NumPy array or Arrow's text

_FORMULA = r"(?s)^([\s\pZ]*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}].|[\t\r\n])"
_NUMBER = r"^[-+]?[0-9.,]+([eE][-+]?[0-9]+)?$"


def write_csv(parts: Iterable[Columns], file: IO[bytes], may_mark: bool) -> None:
    """Each part is some rows.

    Excel reads UTF-8 only after a byte-order mark, so a file that begins beyond ASCII gets one.
    """
    for number, columns in enumerate(parts):
        headings, values = zip(*columns, strict=True)
        lines = [] if number else [",".join(_cells(np.array(headings, object)).to_pylist())]
        lines += pc.binary_join_element_wise(*map(_cells, values), ",").to_pylist()
        text = "\n".join([line or '""' for line in lines]) + "\n"
        is_marked = may_mark and not number and not text.isascii()
        file.write(text.encode("utf-8-sig" if is_marked else "utf-8"))


def _cells(values: Any) -> Any:
    """An apostrophe goes before whatever begins as a formula does, and is not just a number.

    Arrow's own writer would quote every word, and Python's takes seven times as long over numbers.
    """
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "iuf":
            return _numbers(values)
        values = pa.array(list(map(str, values.tolist())))
    text = values.cast(pa.string())
    is_formula = pc.and_not(*(pc.match_substring_regex(text, each) for each in (_FORMULA, _NUMBER)))
    text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[,"\r\n]'), quoted, text)


def _numbers(values: Any) -> Any:
    """A whole float keeps its ".0", since it may be a class, which the headings spell so."""
    text = pa.array(values).cast(pa.string())
    if values.dtype.kind == "f" and (values == values.round()).any():
        return pc.replace_substring_regex(text, r"^-?\d+$", r"\0.0")
    return text
