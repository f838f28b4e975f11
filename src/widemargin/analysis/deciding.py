"""What each column is: numbers, a category, or nothing to train on; and what the task is."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from widemargin.files import quoted
from widemargin.runtime.arrays import Floats
from widemargin.tables.columns import Category, Column, Number
from widemargin.tables.encoder import MOST_LEVELS
from widemargin.tables.numbers import Numbers, numbers_in
from widemargin.tables.table import OFTEN_MISSING, Table, mask, tidy

FEW, FEW_WORDS = 10, 3  # distinct values
ENOUGH_ROWS = 20  # to tell a row's number from a quantity
SMALL_TABLE, SMALL_NUMBER = 100, 1000  # below both, a quantity may well have no repeats
MOST_GRADES = 100  # classes, where they are whole numbers
NAMED_LEVELS = 6
SENTENCE = 6  # words
YEARS = 1800, 2200
_ID_NAME = re.compile(
    r"(^|[\W_])(id|uuid|guid)$|^id[\W_]|(?-i:[^A-Z]I[dD]$)|编号|序号|^unnamed: 0|^__index_level_",
    re.IGNORECASE,
)
_CODE_NAME = re.compile(r"(^|[\W_])(code|zip|zipcode|postcode|plz|phone)$|代码", re.IGNORECASE)
_SERIAL_NAME = re.compile(  # "paid" and "acid" are not among them
    r"(^|[\W_])(no|nr|number|key|serial)\.?$|^(index|row|#|column 1)$|(?<!a)(?<!ac)id$|nummer$|号$",
    re.IGNORECASE,
)
_QUANTITY_NAME = re.compile(
    r"(^|[\W_])(age|height|weight|length|size|temperature|speed|dose|score|price|cost|amount|"
    r"income|salary|sales|quantity|duration|days|hours|minutes|weeks|months|years)($|[\W_])",
    re.IGNORECASE,
)
_CLASS_NAME = re.compile(
    r"(^|[\W_])(label|class|category|type|kind|group|status|species|letter)($|[\W_])|类别|标签",
    re.IGNORECASE,
)
_DATE = r"^(\d{4}\D\d\d?\D\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]\pL{3,9}[- ]\d{2,4})($|[ T日])"


class Decision(NamedTuple):
    name: str
    column: Column | None  # None if it is left out
    reason: str
    missing: int = 0


def feature(table: Table, name: str, kind: str | None) -> Decision:
    """`kind` is "number", "category" or "ignore", if the user has said."""
    gaps = int(table.missing(name).sum())
    if kind == "ignore" or gaps == len(table):
        return Decision(name, None, "as asked" if kind == "ignore" else "it is empty", gaps)
    if kind == "category":
        return _category(table, name, gaps, "as asked")
    numbers = numbers_in(table, name)
    values = numbers.values[~np.isnan(numbers.values)]
    if kind is None:
        if not _is_numeric(table, name, numbers) or _is_code(table, name, values):
            return _words(table, name, gaps, numbers)
        if _numbers_rows(table, name, values):
            return Decision(name, None, "it numbers or identifies the rows", gaps)
        if not gaps and not np.ptp(values):
            return Decision(name, None, "it has only one value")
    column = _number(name, numbers)
    column.read(table)  # which refuses a word
    reason = f"from {values.min():.6g} to {values.max():.6g}"
    if numbers.unit == "%":
        reason += ", with 100% as 1"
    elif numbers.unit:
        reason += f", read without {quoted(numbers.unit)}"
    return Decision(name, column, reason, gaps)


def _number(name: str, numbers: Numbers) -> Number:
    values = numbers.values[~np.isnan(numbers.values)]
    if not len(values):
        return Number(name, numbers.unit)
    return Number(name, numbers.unit, (float(values.min()), float(values.max())))


def _is_numeric(table: Table, name: str, numbers: Numbers) -> bool:
    """A word among numbers is refused, unless the column plainly holds grades or codes."""
    values, strays = numbers.values[~np.isnan(numbers.values)], numbers.strays
    if not (len(values) and strays.any()):
        return bool(len(values))
    words, distinct = len(table.cells(name).filter(strays).unique()), len(np.unique(values))
    share, are_whole = strays.sum() / (strays.sum() + len(values)), not (values % 1).any()
    if share >= 0.5:
        is_text = distinct <= FEW or (words > FEW_WORDS and (are_whole or share > 0.9))
    else:
        are_grades = distinct <= FEW and strays.sum() > 1 and share >= 0.05  # 0, 1, 2, 3+
        is_text = are_whole and (
            are_grades or (words > max(FEW, strays.sum() / 4) and share >= 0.1)
        )
    if not is_text:
        advice = "Correct it, or use --missing, --category or --ignore."
        table.refuse(
            strays.argmax(),
            name,
            f"{numbers.complaint}, and {len(values):,} other cells are. {advice}",
        )
    return False


def _is_code(table: Table, name: str, values: Floats) -> bool:
    padded = mask(pc.match_substring_regex(table.cells(name), r"^0\d\d+$")).sum()
    is_named = _ID_NAME.search(name) or _CODE_NAME.search(name)
    return bool((padded > max(1, len(values) / 50) or is_named) and not (values % 1).any())


def _numbers_rows(table: Table, name: str, values: Floats) -> bool:
    """Whole numbers that do not repeat; and that are named so, close together, or long, or else
    rise unevenly down the first column, as what a filter leaves of an index does.
    """
    if (values % 1).any() or len(np.unique(values)) < max(0.95 * len(values), 3):
        return False
    if _SERIAL_NAME.search(name):
        return True
    low, high, steps = values.min(), values.max(), np.diff(values)
    is_year = YEARS[0] < low < high < YEARS[1]
    if len(values) < ENOUGH_ROWS or low < 0 or is_year or _QUANTITY_NAME.search(name):
        return False
    is_long = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}") and (values % 100).any()
    rises = name == table.names[0] and 0 < steps.min() < steps.max()
    is_serial = bool(high - low < 2 * len(values) or is_long or rises)
    if not is_serial or len(values) >= SMALL_TABLE or high >= SMALL_NUMBER:
        return is_serial
    starts_a_count = bool(low % 100 <= 1)  # from 0, 1 or 101
    if steps.min() < 0 < steps.max():
        return starts_a_count and bool(high - low < len(values))
    if not starts_a_count:
        raise ValueError(
            f"{table.source}: the column {quoted(name)} runs in order from {values[0]:.0f} to "
            f"{values[-1]:.0f}, so it could number the rows or measure something. Say which, "
            "with --ignore or --number."
        )
    return True


def _words(table: Table, name: str, gaps: int, numbers: Numbers) -> Decision:
    cells = table.cells(name).filter(~table.missing(name))
    if mask(pc.match_substring_regex(cells, _DATE)).mean() > 0.5:
        return Decision(name, None, "dates; derive a number from them, such as an age", gaps)
    note = ""
    if np.isnan(numbers.values).sum() - gaps in range(1, len(cells)):
        word = table.cells(name)[numbers.strays.argmax()]
        note = f"numbers mixed with words, such as {quoted(word)}"
    decision = _category(table, name, gaps, note)
    codes = decision.column.read(table)  # type: ignore[union-attr]
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    distinct = f"{len(counts):,} different values in {len(cells):,} cells"
    if len(counts) > FEW and pc.mean(pc.count_substring(cells, " ")).as_py() >= SENTENCE - 1:
        return Decision(name, None, f"free text: {distinct}", gaps)
    if (
        _hardly_repeat(counts)
        or counts[:MOST_LEVELS].sum() < len(cells) / 4
        or (len(counts) > FEW and _ID_NAME.search(name))
    ):
        return Decision(name, None, f"identifiers or free text: {distinct}", gaps)
    if len(counts) == 1 and not gaps:
        return Decision(name, None, "it has only one value")
    return decision


def _hardly_repeat(counts: Any) -> bool:
    return bool(len(counts) == counts.sum() > 2 or len(counts) > max(FEW, counts.sum() / 2))


def _category(table: Table, name: str, gaps: int, note: str) -> Decision:
    column = Category.of(table, name)
    count = len(column.levels)
    levels = f"{count:,} level{'s' * (count > 1)}"
    if count <= NAMED_LEVELS:  # so that a Y beside a Yes is seen
        levels += f": {', '.join(map(quoted, column.levels))}"
    parts = [levels, note, "case matters" * column.is_cased]
    parts += [f"the commonest {MOST_LEVELS} are used"] * (count > MOST_LEVELS)
    return Decision(name, column, "; ".join(filter(None, parts)), gaps)


def target(table: Table, name: str, task: str | None) -> Decision:
    """A Category asks for classification, and a Number for regression."""
    numbers, reason = numbers_in(table, name), "as asked"
    values = numbers.values[~np.isnan(numbers.values)]
    is_numeric = task != "classification" and (
        task == "regression" or _is_numeric(table, name, numbers)
    )
    if task is None:
        task, reason = (
            _task_of(table, name, values)
            if is_numeric
            else ("classification", "its values are words")
        )
    if task == "regression":
        return Decision(name, _number(name, numbers), reason)
    column = Category.of(table, name, is_label=not is_numeric)
    codes = column.read(table)
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    if _hardly_repeat(counts):
        raise ValueError(
            f"{table.source}: the target {quoted(name)} has {len(counts):,} different values in "
            f"{counts.sum():,} rows, so they are not classes to learn."
        )
    doubtful = [level for level in column.levels if tidy(level).lower() in OFTEN_MISSING]
    reason += "".join(
        f"; {quoted(level)} is a class unless --missing names it" for level in doubtful
    )
    return Decision(name, column, reason)


def _task_of(table: Table, name: str, values: Floats) -> tuple[str, str]:
    """Whole numbers are classes if they are few. If they run 1, 2, 3, ... with none of them rare,
    they could as well be a count, and only their name can tell.
    """
    distinct, counts = np.unique(values, return_counts=True)
    reason = f"it has {len(distinct):,} different {'' if (values % 1).any() else 'whole '}numbers"
    are_few = len(distinct) <= min(FEW, len(values) / 2)
    are_even = (
        np.ptp(distinct) + 1 == len(distinct) <= MOST_GRADES
        and distinct[0] in (0, 1)
        and counts.min() >= max(3, counts.mean() / 4)
    )
    are_classes = len(distinct) <= 2 or (are_few and not (values % 1).any())
    if are_even and not (are_classes or (values % 1).any()):
        are_classes = bool(_CLASS_NAME.search(name))
        if not (are_classes or _QUANTITY_NAME.search(name)):
            raise ValueError(
                f"{table.source}: the target {quoted(name)} has every whole number from "
                f"{distinct[0]:.0f} to {distinct[-1]:.0f}, which could be classes or a quantity. "
                "Say which: --task classification, or --task regression."
            )
    return "classification" if are_classes else "regression", reason
