"""Finding the rows that sum up others: subtotals, totals, and the footer under them."""

import math
import re
from collections import deque
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow.compute as pc

from widemargin.runtime.arrays import Floats, Mask
from widemargin.tables.numbers import numbers_in
from widemargin.tables.table import Table, mask, tidy

COLUMNS, LAST_ROWS = 20, 20  # the most in which to look for labels and sums, and for a footer
SUMMED_ROWS = 10  # the fewest that show a sum without its label
GROUPS = 3  # the fewest that show subtotals without their labels
NESTED = 100  # the most subtotals under one that is not the grand total
PATIENCE = 100  # labelled rows with no sign of a sum, after which the label is only a word
ROUNDING = 1e-3  # of a sum, whose terms may have been rounded since
_SUMS = (
    "(grand |sub-?|sous-)?totals?|totale|totaal|sum|(gesamt|zwischen)?summe|(ins)?gesamt|"
    "(gesamt|teil)?ergebnis"
)
_MEANS = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio"
_HAS_SUM = rf"(^|\PL)({_SUMS})($|\PL)|[合总小][计計]|汇总"
_HAS_MEAN = rf"(^|\PL)({_MEANS})($|\PL)|平均"
_OPENS_FOOTER = re.compile(rf"({_SUMS}|{_MEANS}|median|[合总][计計]|平均值?)\W*", re.IGNORECASE)
_IN_FOOTER = re.compile(r"(min|max)(imum)?|count|anzahl|sd|st(d|andard)?\W*dev\w*", re.IGNORECASE)


def totals_in(table: Table, target: str) -> Mask:
    """A word alone shows little: there are firms called Total, and grades called Average."""
    others = (name for name in table.names if name != target and _filled(table, name).any())
    names = [*islice(others, COLUMNS), target]
    values = np.column_stack([_values(table, name) for name in names])
    says_sum, says_mean = (_saying(table, names, each) for each in (_HAS_SUM, _HAS_MEAN))
    terms = np.nan_to_num(values)
    is_total = _sums(terms, says_sum, says_mean)
    is_total |= _sums(terms[::-1], says_sum[::-1], says_mean[::-1])[::-1]  # sums above their groups
    is_total |= _unlabelled_sums(terms)
    is_total |= _means(values, says_mean, is_total)
    terms[is_total] = 0
    is_total[-1] |= _ends_in_a_sum(terms)
    is_total[_footer(table, names, values, is_total) :] = True
    return is_total


def _filled(table: Table, name: str) -> Mask:
    return mask(pc.not_equal(table.cells(name), ""))


def _values(table: Table, name: str) -> Floats:
    with suppress(ValueError):  # it is raised again if the column is used
        return numbers_in(table, name).values
    return np.where(_filled(table, name), 0.0, np.nan)


def _saying(table: Table, names: list[str], words: str) -> Mask:
    found = [pc.match_substring_regex(table.cells(name), words, ignore_case=True) for name in names]
    return np.asarray(np.any([mask(each) for each in found], axis=0))


def _sums(terms: Floats, is_labelled: Mask, may_end_a_group: Mask) -> Mask:
    """The labelled rows that add up the rows since an earlier one, or since the top."""
    rows, agrees = np.flatnonzero(is_labelled | may_end_a_group), np.zeros(terms.shape, np.bool_)
    running, starts = np.zeros(terms.shape[1]), deque[Floats](maxlen=NESTED)
    for k, row in enumerate(rows):
        if k == PATIENCE and agrees.sum(axis=0).max() < PATIENCE / 3:
            break
        running = running + terms[rows[k - 1] + 1 if k else 0 : row].sum(axis=0)
        misses = np.abs(running - terms[row] - np.array([0 * running, *starts])).min(axis=0)
        agrees[row] = is_labelled[row] & (misses < ROUNDING * np.abs(terms[row]))
        running = running + np.where(agrees[row], 0, terms[row])
        starts.append(running)
    columns = zip(np.abs(terms.T), agrees.T, strict=True)
    is_summed = [_is_beyond_chance(sizes, sums, int(is_labelled.sum())) for sizes, sums in columns]
    votes, voters = agrees[:, is_summed].sum(axis=1), (terms[:, is_summed] != 0).sum(axis=1)
    return np.asarray((votes > 0) & (2 * votes >= voters))


def _is_beyond_chance(sizes: Floats, is_sum: Mask, labelled: int) -> bool:
    """Small numbers often add up by chance. True sums are larger than any other row; and they are
    long numbers in nearly every labelled row, or else they account for much of the column.
    """
    sums, others = sizes[is_sum], sizes[~is_sum]
    large = sums[sums > others.max(initial=0)]
    if len(sums) >= 0.8 * labelled and ((large >= 100) | (large % 1 > 0)).any():
        return True
    large = large[large > 2 * others.max(initial=0)]
    share = 0.5 if len(large) > 1 else 1 - ROUNDING
    return bool(np.count_nonzero(others) >= SUMMED_ROWS and large.sum() > share * others.sum())


def _unlabelled_sums(terms: Floats) -> Mask:
    """Those of a column that is nothing but groups and their exact sums, as a pivot table is."""
    is_sum = np.zeros(len(terms), np.bool_)
    for column in terms.T[(terms >= 0).all(axis=0) & terms.any(axis=0)]:
        rows = column.nonzero()[0]
        grand = rows[-1:][np.isclose(3 * column[rows[-1:]], column.sum(), 1e-9, 0)]
        rows = rows[: len(rows) - len(grand)]
        for order in rows, rows[::-1]:
            if places := _closing(column[order]):
                is_sum[order[places]] = is_sum[grand] = True
    return is_sum


def _closing(values: Floats) -> list[int]:
    """The places of the sums. Repeats, and a cycle such as 1, 2, 3, have none."""
    places, running, largest = list[int](), 0.0, values.max(initial=0)
    for place, value in enumerate(values):
        if math.isclose(value, running):
            places.append(place)
            running = 0.0
        elif (running := running + value) > largest * (1 + ROUNDING):
            return []
    are_groups = GROUPS <= len(np.unique(values[places])) > len(places) / 2
    is_long = len(values) - len(places) >= max(SUMMED_ROWS, 2 * len(places))
    return places if are_groups and is_long and not running else []


def _means(values: Floats, is_labelled: Mask, is_sum: Mask) -> Mask:
    """The labelled rows whose numbers are all means of the group above, if most such rows' are."""
    is_mean, group, lead = np.zeros(len(values), np.bool_), values[:0], 0
    breaks = np.flatnonzero(is_labelled | is_sum)
    for before, row in zip(np.append(-1, breaks), breaks, strict=False):
        group = values[before + 1 : row] if row > before + 1 else group
        if is_labelled[row]:
            is_mean[row] = _is_mean(values[row], group)
            lead += 1 if is_mean[row] else -1
        if lead < -PATIENCE:
            break
    return is_mean if lead > 0 else np.zeros_like(is_mean)


def _is_mean(row: Floats, group: Floats) -> bool:
    is_given = np.isfinite(row) & np.isfinite(group).any(axis=0)
    if not is_given.any():
        return False
    means = np.nanmean(group[:, is_given], axis=0)
    varies = (np.abs(group[:, is_given] - means) > 2 * ROUNDING * np.abs(means)).any()
    return bool(varies and np.allclose(row[is_given], means, ROUNDING, 0))


def _ends_in_a_sum(terms: Floats) -> bool:
    return any(
        np.count_nonzero(column[:-1]) >= SUMMED_ROWS
        and column[:-1].min() >= 0
        and math.isclose(column[-1], column[:-1].sum(), rel_tol=1e-4)
        for column in terms.T
    )


def _footer(table: Table, names: list[str], values: Floats, is_total: Mask) -> int:
    """Where it starts: at a total or an average that no row of data follows."""
    start, filled = len(table), np.column_stack([_filled(table, name) for name in names])
    for row in reversed(range(len(table))[-LAST_ROWS:]):
        cells: Any = table.cells(names[filled[row].argmax()])
        label = tidy(cells[row].as_py())
        is_odd = _is_odd(values, filled, is_total, row)
        is_named = _OPENS_FOOTER.fullmatch(label) and mask(pc.equal(cells, cells[row])).sum() == 1
        if is_total[row] or (is_named and (is_odd or label.lower() != "total")):
            start = row
        elif not (is_odd or _IN_FOOTER.fullmatch(label)):
            break
    return start


def _is_odd(values: Floats, filled: Mask, is_total: Mask, row: int) -> bool:
    """Whether it is half empty, has a word among numbers, or outweighs the rows above it."""
    above = np.flatnonzero(~is_total[:row])
    if not len(above):
        return False
    is_usual, is_numeric = (
        each[above].mean(axis=0) > 0.5 for each in (filled, np.isfinite(values))
    )
    first, sizes = filled[row].argmax(), np.abs(np.nan_to_num(values[above]))
    is_large = (np.abs(values[row]) > 0.9 * sizes.sum(axis=0)) & (
        np.count_nonzero(sizes, axis=0) >= SUMMED_ROWS
    )
    return bool(
        2 * filled[row, is_usual].sum() <= is_usual.sum()
        or (is_numeric[first] and np.isnan(values[row, first]))
        or is_large.any()
    )
