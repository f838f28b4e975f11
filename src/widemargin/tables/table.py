"""Named columns of text cells, each of which knows where it came from."""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import count
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from widemargin.files import quoted
from widemargin.runtime.arrays import Indices, Mask

MOST_COLUMNS, NAMES_SHOWN = 200_000, 12
MISSING = (
    *("", "?", "na", "n/a", "n.a.", "n.a", "n\\a", "nan", "-nan", "null", "(null)", "<na>", "\\n"),
    *("missing", "(blank)", "缺失"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
# These are classes in some targets. In a feature, they lose nothing by counting as missing.
OFTEN_MISSING = (
    *("none", "nil", "unknown", "未知", "无"),
    *("-", "--", "---", "\N{EN DASH}", "—", ".", ".."),
)


@dataclass(frozen=True)
class Habits:
    """What the user says about how a file is written."""

    encoding: str = "utf-8"
    decimal: str | None = None
    missing: tuple[str, ...] = ()  # further words for it
    not_missing: tuple[str, ...] = ()
    sheet: str | None = None
    usual_decimal: str | None = None  # for a file that has no sign of its own


@dataclass(frozen=True)
class Table:
    """A whole file, or some of its rows. `rows` has their numbers, as a spreadsheet shows them."""

    source: str
    names: list[str]
    columns: list[Any]  # Arrow arrays of text, with no nulls and no spaces around it
    rows: Indices
    habits: Habits
    separator: str | None = None  # None where the file stores numbers as numbers
    header_row: int = 1
    marks: set[str] = field(default_factory=set)  # the decimal marks seen so far in the file
    warned: set[str] = field(default_factory=set)  # what the file has had a warning about
    fixed_point: frozenset[str] = frozenset()  # columns of stored numbers that keep a last 0

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> int:
        """The place of the column with this name, or else the one like it."""
        alike = self._places[name_key(name)]
        places = [place for place in alike if self.names[place] == name] or alike
        if not places:
            raise ValueError(f"{self.source} has no column {quoted(name)}. {listed(self.names)}")
        if len(places) > 1:
            both = " and ".join(str(place + 1) for place in places[:2])
            raise ValueError(f"{self.source}: columns {both} are both named {quoted(name)}.")
        return places[0]

    def cells(self, name: str) -> Any:
        return self.columns[self.find(name)]

    def missing(self, name: str, is_label: bool = False) -> Mask:
        words = _words_for_missing(is_label, self.habits)
        return mask(pc.is_in(pc.utf8_lower(normalised(self.cells(name))), words))

    def warn(self, row: Any, name: str, reason: str) -> None:
        """Once for each column of the file."""
        self._warn_once(name, self._about(row, name, reason))

    def warn_of_rows(self, numbers: Indices, reason: str) -> None:
        """Of the file's first such row, if any."""
        if len(numbers):
            self._warn_once(reason, f"{self.source}, row {numbers[0]}: {reason}")

    def warn_of_empty_rows(self, reason: str, after: int = 0) -> None:
        """Whoever pastes answers beside the rows must know if some have none."""
        rows = np.append(after or self.header_row, self.rows)
        self.warn_of_rows(rows[:-1][np.diff(rows) > 1] + 1, reason)

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self.warned:
            self.warned.add(topic)
            warnings.warn(message, stacklevel=1)

    def where(self, kept: Mask) -> "Table":
        if kept.all():
            return self
        wanted = pa.array(kept)
        columns = [cells.filter(wanted) for cells in self.columns]
        return replace(self, columns=columns, rows=self.rows[kept])

    def refuse(self, row: Any, name: str, reason: str) -> NoReturn:
        raise ValueError(self._about(row, name, reason))

    def _about(self, row: Any, name: str, reason: str) -> str:
        """The reason follows the cell's text."""
        place = f"{self.source}, row {self.rows[row]}, column {quoted(self.names[self.find(name)])}"
        return f"{place}: {quoted(self.cells(name)[int(row)].as_py())} {reason}"

    @cached_property
    def numbers(self) -> dict[str, Any]:
        """The columns that have been read as numbers."""
        return {}

    @cached_property
    def unsearched(self) -> Iterator[Any]:
        """The columns that have not yet been searched for decimal marks."""
        return iter(self.columns)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, name in enumerate(self.names):
            places[name_key(name)].append(place)
        return places


@cache
def _words_for_missing(is_label: bool, habits: Habits) -> Any:
    words = {*MISSING, *(() if is_label else OFTEN_MISSING)}
    words -= {tidy(word).lower() for word in habits.not_missing}
    ends = "", ".0", ".00", ",0", ",00"  # as -999 is written in a column of decimals
    words |= {tidy(word).lower() + end for word in habits.missing for end in ends}
    return pa.array(words, pa.large_string())


def joined(parts: Sequence[Table]) -> Table:
    columns = [
        pa.concat_arrays(each) for each in zip(*(part.columns for part in parts), strict=True)
    ]
    return replace(parts[0], columns=columns, rows=np.concatenate([part.rows for part in parts]))


def column_names(cells: Sequence[Any], source: str) -> list[str]:
    if len(cells) > MOST_COLUMNS:
        raise ValueError(f"{source} has {len(cells):,} columns, and the limit is {MOST_COLUMNS:,}.")
    names = [" ".join(str(cell).split()) or f"column {k}" for k, cell in enumerate(cells, 1)]
    counts, numbers = Counter(names), defaultdict[str, Iterator[int]](lambda: count(1))
    return [f"{name} ({next(numbers[name])})" if counts[name] > 1 else name for name in names]


def listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - NAMES_SHOWN:,} more" * (len(names) > NAMES_SHOWN)
    return f"Its columns are {', '.join(map(quoted, names[:NAMES_SHOWN]))}{rest}."


def tidy(text: str) -> str:
    """With one way to write each character, and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def name_key(name: str) -> str:
    return re.sub("[ _]", "", tidy(name).casefold())


def normalised(cells: Any) -> Any:
    is_plain = pc.all(pc.string_is_ascii(cells)).as_py()
    return cells if is_plain else pc.utf8_normalize(cells, "NFKC")


def mask(flags: Any) -> Mask:
    return np.asarray(flags.to_numpy(zero_copy_only=False), np.bool_)
