"""Writing CSV that a spreadsheet will not take for formulas."""

from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Columns = list[tuple[str, Any]]  # each with its heading, as a NumPy array or Arrow's text

_FORMULA = r"(?s)^([\s\pZ]*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}].|[\t\r\n])"
_NUMBER = r"^[-+]?[0-9.,]+([eE][-+]?[0-9]+)?$"


def write_csv(
    parts: Iterable[Columns], file: IO[bytes], may_mark: bool, verbatim: bool = False
) -> str | None:
    """Each part is some rows. It returns the first text that got an apostrophe, if any did.

    Excel reads UTF-8 only after a byte-order mark, so a file that begins beyond ASCII gets one.
    """
    guarded: list[str] = []

    def cells(values: Any) -> Any:
        """Arrow's own writer would quote every word, and Python's is seven times as slow."""
        if isinstance(values, np.ndarray):
            if values.dtype.kind in "iuf":
                return _numbers(values)
            values = pa.array(list(map(str, values.tolist())))
        text = values.cast(pa.string())
        if not verbatim:
            is_formula = _are_formulas(text)
            guarded.extend(text.filter(is_formula)[: 0 if guarded else 1].to_pylist())
            text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        return pc.if_else(pc.match_substring_regex(text, r'[,"\r\n]'), quoted, text)

    for number, columns in enumerate(parts):
        headings, values = zip(*columns, strict=True)
        lines = [] if number else [",".join(cells(np.array(headings, object)).to_pylist())]
        lines += pc.binary_join_element_wise(*map(cells, values), ",").to_pylist()
        text = "\n".join([line or '""' for line in lines]) + "\n"
        is_marked = may_mark and not number and not text.isascii()
        file.write(text.encode("utf-8-sig" if is_marked else "utf-8"))
    return guarded[0] if guarded else None


def _are_formulas(text: Any) -> Any:
    """Whatever begins as one does, and is not just a number."""
    return pc.and_not(*(pc.match_substring_regex(text, each) for each in (_FORMULA, _NUMBER)))


def _numbers(values: Any) -> Any:
    """A whole float keeps its ".0", since it may be a class, which the headings spell so."""
    text = pa.array(values).cast(pa.string())
    if values.dtype.kind == "f" and (values == values.round()).any():
        return pc.replace_substring_regex(text, r"^-?\d+$", r"\0.0")
    return text
