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
_WITH_UNIT = re.compile(r"[-(]?([$€£¥₹]) ?-?[\d.,' ]+\)?|[-+]?[\d.,' ]*\d ?([^\d\s.,+-]\D{0,9})")


class Numbers(NamedTuple):
    values: Floats  # NaN where a cell is missing or a stray
    strays: Mask  # the cells that are neither numbers nor missing
    unit: str  # such as "kg" or "$", which was taken off the cells


def numbers_in(table: Table, name: str, unit: str | None = None) -> Numbers:
    """With no `unit` given, it is the one that nearly every cell has, if any."""
    known: Numbers | None = table.numbers.get(name)
    if known and unit in (None, known.unit):
        return known
    present = ~table.missing(name)
    text, values = normalised(table.cells(name)).filter(present), np.full(len(table), np.nan)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    found = _plainly(text)
    if found is None:
        unit = _unit_of(text) if unit is None else unit
        found = _settled(table, name, _bare(text, unit), present)
    elif _needs_a_point(text):
        table.marks.add(".")
    values[present] = (
        found / np.where(mask(pc.ends_with(text, "%")), 100, 1) if unit == "%" else found
    )
    values[np.abs(values) > LARGEST] = np.nan
    table.numbers[name] = numbers = Numbers(values, present & np.isnan(values), unit or "")
    return numbers


def _plainly(text: Any) -> Floats | None:
    """The quick way, for a column as programs write it; None if there could be another reading."""
    with suppress(pa.ArrowInvalid):
        values: Floats = text.cast(pa.float64()).to_numpy()
        if not pc.any(pc.match_substring(text, ".")).as_py() or _needs_a_point(text):
            return values
    return None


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
        text = pc.utf8_trim_whitespace(pc.replace_substring(text, unit, "", max_replacements=1))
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
    has_point = "." in text[first].as_py()
    if has_point and table.separator is None:
        return readings["."]
    marks = {table.habits.decimal} if table.habits.decimal else table.marks or _marks_in(table)
    if not marks and has_point and table.separator != ";":
        return readings["."]
    if len(marks) != 1:
        either = f"could be {readings['.'][first]:.12g} or {readings[','][first]:.12g}"
        table.refuse(
            present.nonzero()[0][first],
            name,
            f"{either}. Say which mark is decimal: --decimal point, or --decimal comma.",
        )
    return readings[next(iter(marks))]


def _marks_in(table: Table) -> set[str]:
    """Those that some column has in a way that allows no other reading."""
    for cells in table.columns:
        point, comma = _matches(cells, "."), _matches(cells, ",")
        if (point | comma).mean() > 0.5:
            table.marks.update("." * bool((point > comma).any()), "," * bool((comma > point).any()))
    return table.marks
