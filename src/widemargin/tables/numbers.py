"""Reading a column's cells as numbers, with a point or a comma for the decimal mark."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from widemargin.runtime.arrays import Floats, Mask
from widemargin.tables.table import Table, mask, normalised

LARGEST = 1e140  # squares of larger numbers overflow
SAMPLE, USUAL = 200, 0.8  # cells in which to look for a unit, and the share that must have it
_GROUPING = {
    ".": "[, '\N{RIGHT SINGLE QUOTATION MARK}]",
    ",": "[. '\N{RIGHT SINGLE QUOTATION MARK}]",
}
_PATTERNS = {
    mark: rf"^[-+]?((\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    rf"([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    for mark, group in _GROUPING.items()
}
_CURRENCY = "[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD"
_WITH_UNIT = re.compile(
    rf"[-(]?({_CURRENCY}) ?[-(]?[\d.,' ]+\)?|"
    r"[-+(]?[\d.,' ]*\d ?([^\d\s.,+)-][^\d)]{0,9}(?:(?<=m)[23])?)\)?"
)


class Numbers(NamedTuple):
    values: Floats  # NaN where a cell is missing or a stray
    strays: Mask  # the cells that are neither numbers nor missing
    unit: str  # such as "kg" or "$", which was taken off the cells

    @property
    def complaint(self) -> str:
        """About a stray."""
        return f"is not a {'percentage' if self.unit == '%' else 'number'}"


def numbers_in(table: Table, name: str, unit: str | None = None) -> Numbers:
    """With no `unit` given, it is the one that nearly every cell has, if any."""
    known: Numbers | None = table.numbers.get(name)
    if known and unit in (None, known.unit):
        return known
    present = ~table.missing(name)
    text, values = _text(table, name, present), np.full(len(table), np.nan)
    found = _plainly(text)
    if found is None:
        unit = _unit_of(text) if unit is None else unit
        found = _settled(table, name, _bare(text, unit), present)
    elif _needs_a_point(text):
        table.marks.add(".")
    if unit == "%":  # a spreadsheet stores 45% as 0.45, but a bare 45 in a text could be either
        is_share = (found == 0) | (table.separator is None and not _have_percent(text).any())
        found = np.where(_have_percent(text), found / 100, np.where(is_share, found, np.nan))
    values[present] = found
    values[np.abs(values) > LARGEST] = np.nan
    table.numbers[name] = numbers = Numbers(values, present & np.isnan(values), unit or "")
    return numbers


def format_sign(table: Table, name: str) -> str:
    """The percent or currency sign that the cells share, if any. A workbook keeps such a sign in
    the column's format, and it appears only when the sheet is saved as text.
    """
    unit = _unit_of(_text(table, name, ~table.missing(name)))
    return unit if re.fullmatch(f"%|{_CURRENCY}", unit) else ""


def _text(table: Table, name: str, present: Mask) -> Any:
    text = normalised(table.cells(name)).filter(present)
    return pc.replace_substring(text, "\N{MINUS SIGN}", "-")


def _plainly(text: Any) -> Floats | None:
    """The quick way, for a column as programs write it; None if there could be another reading."""
    with suppress(pa.ArrowInvalid):
        values: Floats = text.cast(pa.float64()).to_numpy()
        if not pc.any(pc.match_substring(text, ".")).as_py() or _needs_a_point(text):
            return values
    return None


def _have_percent(text: Any) -> Mask:
    return mask(pc.match_substring(text, "%"))


def _needs_a_point(text: Any) -> bool:
    return not all(re.match(_PATTERNS[","], cell.as_py()) for cell in text[:SAMPLE])


def _unit_of(text: Any) -> str:
    matches = map(_WITH_UNIT.fullmatch, text[:SAMPLE].to_pylist())
    units = [match[1] or match[2] if match else "" for match in matches]
    commonest = max(dict.fromkeys(units), key=units.count, default="")
    return commonest if units.count(commonest) >= USUAL * len(units) else ""


def _bare(text: Any, unit: str) -> Any:
    """Without the unit, and with a minus sign for an accountant's brackets."""
    if unit:
        text = pc.replace_substring_regex(text, rf" ?\Q{unit}\E ?", "", max_replacements=1)
    return pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")


def _matches(text: Any, mark: str) -> Mask:
    return mask(pc.match_substring_regex(text, _PATTERNS[mark]))


def _read(text: Any, mark: str) -> Floats:
    valid, values = _matches(text, mark), np.full(len(text), np.nan)
    plain = pc.replace_substring_regex(text.filter(valid), rf"^\+|{_GROUPING[mark]}", "")
    values[valid] = pc.replace_substring(plain, mark, ".").cast(pa.float64()).to_numpy()
    return values


def _settled(table: Table, name: str, text: Any, present: Mask) -> Floats:
    """By the mark that makes more cells numbers; or, if all are like 1,234, by the file's."""
    readings = {mark: _read(text, mark) for mark in _PATTERNS}
    failures = {mark: np.isnan(values).sum() for mark, values in readings.items()}
    best = min(failures, key=failures.__getitem__)
    if failures["."] != failures[","]:
        table.marks.update(best * (not failures[best]))
        return readings[best]
    differs = np.abs(readings["."] - readings[","]) > 0
    if not differs.any():
        return readings[best]
    first = differs.argmax()
    marks = _likely_marks(table, name, text, has_point="." in text[first].as_py())
    if len(marks) != 1:
        either = f"could be {readings['.'][first]:.12g} or {readings[','][first]:.12g}"
        table.refuse(
            present.nonzero()[0][first],
            name,
            f"{either}. Say which mark is decimal: --decimal point, or --decimal comma.",
        )
    return readings[next(iter(marks))]


def _likely_marks(table: Table, name: str, text: Any, has_point: bool) -> set[str]:
    """The user's word comes first, and then the file's. Most files mean a point by a point."""
    if table.habits.decimal:
        return {table.habits.decimal}
    if table.separator is None:  # what is stored as a number says nothing of what is typed as text
        if not has_point:
            return _marks_in(table) - {"."}
        ends_in_zero = mask(pc.match_substring_regex(text, r"\.\d\d0$")).any()  # as no float does
        is_typed = ends_in_zero and name not in table.fixed_point
        has_commas = is_typed and "," in {table.habits.usual_decimal, *_marks_in(table)}
        return {".", ","} if has_commas else {"."}
    if marks := _marks_in(table):
        return marks
    if table.habits.usual_decimal and table.separator != ",":
        return {table.habits.usual_decimal}
    return {"."} if has_point and table.separator != ";" else set()


def _marks_in(table: Table) -> set[str]:
    """Those that some column has in a way that allows no other reading."""
    for cells in table.unsearched:
        point, comma = _matches(cells, "."), _matches(cells, ",")
        if (point | comma).mean() > 0.5:
            table.marks.update("." * bool((point > comma).any()), "," * bool((comma > point).any()))
    return table.marks
