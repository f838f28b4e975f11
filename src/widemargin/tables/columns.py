"""A column as a model knows it, and reading it from any table that has its name."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from widemargin.runtime.arrays import Floats
from widemargin.tables.numbers import format_sign, numbers_in
from widemargin.tables.table import Table, tidy

FAR = 5  # times the range of a column, beyond its ends
LARGEST_SHARE = 2  # a column with larger values may be percentages that lack their sign
UNKNOWN = -1  # the code of a level that the column did not have
MANY_SPELLINGS = 0.1  # the share of cells in another case, beyond which short codes differ by it
_GUARD = re.compile("^'(?=[-+=@])")
_WHOLE = re.compile(r"(?:\+|(-))?0*(\d+)(?:[.,]0{1,2}|\.0{4,})?")


@dataclass(frozen=True)
class Number:
    name: str
    unit: str = ""
    span: tuple[float, float] = -math.inf, math.inf  # of the values that the model knows

    def read(self, table: Table) -> Floats:
        """NaN where it is missing."""
        numbers = numbers_in(table, self.name, self.unit)
        if numbers.strays.any() and not self.unit and (sign := format_sign(table, self.name)):
            numbers = numbers_in(table, self.name, sign)
            if sign == "%" and not numbers.strays.any():
                self._check_shares(table, numbers.values)
        if numbers.strays.any():
            advice = "Correct it or, if it means that there is no value, name it with --missing."
            table.refuse(numbers.strays.argmax(), self.name, f"{numbers.complaint}. {advice}")
        return numbers.values

    def _check_shares(self, table: Table, shares: Floats) -> None:
        """5.5% is 0.055 only if the model knows shares, among which 5.5 would have no place."""
        known, row = np.abs(self.span).max(), np.nanargmax(np.abs(shares))
        if shares[row] and (known > LARGEST_SHARE or 100 * abs(shares[row]) < 3 * known):
            table.refuse(
                row,
                self.name,
                f"could be {shares[row]:.12g} or {100 * shares[row]:.12g}, as the model was "
                "trained without the percent sign. Write the column as it was in training.",
            )

    def warn_of_novelty(self, table: Table, values: Floats) -> None:
        low, high = self.span
        if (is_far := np.maximum(low - values, values - high) > FAR * (high - low)).any():
            reason = f"is far outside the range that the model knows, {low:.6g} to {high:.6g}."
            table.warn(is_far.argmax(), self.name, reason)


@dataclass(frozen=True)
class Category:
    name: str
    levels: list[str]  # the commonest first, each as it is most often spelled
    is_cased: bool = False  # as with the genotypes AA, Aa and aa
    is_label: bool = False

    @classmethod
    def of(cls, table: Table, name: str, is_label: bool = False) -> "Category":
        """The order of its levels does not depend on their names, so nor does a model."""
        tally = pc.value_counts(table.cells(name).filter(~table.missing(name, is_label)))
        counts = dict(zip(*(part.to_pylist() for part in tally.flatten()), strict=True))
        groups, is_cased = _grouped(counts, False), False
        if all(len(spelling) <= 2 for spelling in counts):
            others = sum(group.total() - max(group.values()) for group in groups)
            is_cased = others > MANY_SPELLINGS * sum(counts.values())
            groups = _grouped(counts, is_cased)
        levels = [unicodedata.normalize("NFC", group.most_common(1)[0][0]) for group in groups]
        return cls(name, levels, is_cased, is_label)

    def read(self, table: Table) -> Floats:
        """Each cell's place among the levels: UNKNOWN if it has none, and NaN if it is missing."""
        cells = table.cells(self.name).dictionary_encode()
        keys = (_key(spelling, self.is_cased) for spelling in cells.dictionary.to_pylist())
        codes = np.array(list(map(self._code, keys)), np.float64)
        return np.where(
            table.missing(self.name, self.is_label), np.nan, codes[cells.indices.to_numpy()]
        )

    def warn_of_novelty(self, table: Table, codes: Floats) -> None:
        if (is_new := codes == UNKNOWN).any():
            reason = "is new to the model. Such values count as none of the column's levels."
            table.warn(is_new.argmax(), self.name, reason)

    def _code(self, key: str) -> int:
        """A spreadsheet's apostrophe, as `predict` writes it in '-ve, is no part of a level."""
        return self._codes.get(key, self._codes.get(_GUARD.sub("", key), UNKNOWN))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {_key(level, self.is_cased): code for code, level in enumerate(self.levels)}


Column = Number | Category


def _key(spelling: str, is_cased: bool) -> str:
    """What spellings of one level share: "Male" and " male.", or "1" and "1.0"."""
    text = tidy(spelling).removesuffix(".")
    if whole := _WHOLE.fullmatch(text):
        return (whole[1] or "") + whole[2]
    return text if is_cased else text.casefold()


def _grouped(counts: dict[str, int], is_cased: bool) -> list[Counter[str]]:
    groups = defaultdict[str, Counter[str]](Counter)
    for spelling, count in counts.items():
        groups[_key(spelling, is_cased)][spelling] = count
    return sorted(groups.values(), key=Counter.total, reverse=True)


def whole_numbers(levels: list[str]) -> list[int] | None:
    """The levels as numbers, if they all are and none would lose a leading zero."""
    if all(_WHOLE.fullmatch(level) and not re.match(r"0\d|.{19}", level) for level in levels):
        return [int(_key(level, False)) for level in levels]
    return None
