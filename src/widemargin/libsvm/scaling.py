"""svm-scale: each feature's range is mapped to one interval, and the labels' to another."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.files import Location, quoted, reading_text
from widemargin.libsvm.rows import LARGEST_INDEX, Rows, first_row_with, formatted, used_indices
from widemargin.runtime.columns import within

CELLS_AT_ONCE, MOST_LACKING = 1 << 19, 20
DIGITS = 6  # of a scaled feature, as LIBSVM prints it
Pair = tuple[float, float]


class Ranges(NamedTuple):
    """What a range file holds. A constant feature has no range, and is dropped."""

    limits: Pair
    indices: NDArray[Any]
    spans: NDArray[np.float64]  # [least or greatest, feature]
    label_limits: Pair | None
    label_span: Pair

    @classmethod
    def of(cls, rows: Rows, limits: Pair, label_limits: Pair | None) -> "Ranges":
        indices = used_indices(rows.X)
        columns = within(rows.X, indices).tocsc()
        spans = np.array([columns.min(axis=0).toarray(), columns.max(axis=0).toarray()])
        varies, label_span = spans[0] != spans[1], (rows.labels.min(), rows.labels.max())
        return cls(limits, indices[varies], spans[:, varies], label_limits, label_span)

    def lacking(self, rows: Rows) -> NDArray[Any]:
        """The first few features that these rows have, and that have no range."""
        return np.setdiff1d(rows.X.indices[rows.X.data != 0], self.indices)[:MOST_LACKING]

    def text(self) -> str:
        pair = "{:.17g} {:.17g}\n".format
        lines = (
            ["y\n", pair(*self.label_limits), pair(*self.label_span)] if self.label_limits else []
        )
        lines += ["x\n", pair(*self.limits)]
        lines += [f"{k} {pair(*span)}" for k, span in zip(self.indices, self.spans.T, strict=True)]
        return "".join(lines)

    def scaled(self, rows: Rows) -> Iterator[str]:
        """The rows as text, some at a time, since scaling can fill in every zero."""
        X, labels = within(rows.X, self.indices), rows.heads
        if self.label_limits:
            labels = _mapped(labels, self.label_span, self.label_limits)
            if not (is_finite := np.isfinite(labels)).all():
                span = "{:g} to {:g}".format(*self.label_span)
                rows.refuse(
                    is_finite.argmin(), f"its label cannot be scaled from the range {span}."
                )
        filled = _mapped(0.0, self.spans, self.limits).nonzero()[0]
        step = max(1, CELLS_AT_ONCE // (len(filled) + X.nnz // X.shape[0] + 1))
        for first in range(0, X.shape[0], step):
            part = _with_zeros_at(X[first : first + step], filled)
            values = _mapped(part.data, self.spans[:, part.indices], self.limits)
            if (overflows := ~np.isfinite(values)).any():
                row = first_row_with(overflows, part.indptr)
                rows.refuse(first + row, "a value is too large to scale.")
            size = part.shape[0], LARGEST_INDEX + 1
            part = sparse.csr_array((values, self.indices[part.indices], part.indptr), size)
            part.eliminate_zeros()
            yield formatted(labels[first : first + step], part, DIGITS)


@np.errstate(all="ignore")
def _mapped(values: Any, span: Any, limits: Pair) -> NDArray[np.float64]:
    """The ends of the span go to the limits exactly, and nothing is clipped."""
    (least, greatest), (lower, upper) = span, limits
    between = lower + (upper - lower) * (values - least) / (greatest - least)
    return np.where(values == least, lower, np.where(values == greatest, upper, between))


def _with_zeros_at(X: Any, columns: NDArray[Any]) -> Any:
    """The same matrix, with an entry stored in each of these columns of every row."""
    entries, count = X.tocoo(), X.shape[0]
    rows = np.append(entries.row, np.arange(count).repeat(len(columns)))
    places = np.append(entries.col, np.tile(columns, count))
    values = np.append(entries.data, np.zeros(count * len(columns)))
    return sparse.csr_array((values, (rows, places)), X.shape)


def read_ranges(path: Location, own: Ranges) -> Ranges:
    """If the file says nothing of the labels, they are scaled as in `own`."""
    with reading_text(path) as file:
        texts = list(file)
    lines = [(number, line.strip()) for number, line in enumerate(texts, 1) if line.strip()]

    def numbers(place: int, count: int) -> Any:
        if place >= len(lines):
            raise ValueError(f"{path} ends early, so it is not a whole range file.")
        number, line = lines[place]
        try:
            found = tuple(map(float, line.split()))
        except ValueError:
            found = ()
        if len(found) != count or not np.isfinite(found).all():
            raise ValueError(
                f"{path}, line {number}: expected {count} numbers, not {quoted(line)}."
            )
        if count == 3 and not (found[0].is_integer() and 0 <= found[0] <= LARGEST_INDEX):
            raise ValueError(f"{path}, line {number}: an index is from 0 to {LARGEST_INDEX:,}.")
        return found

    start = 3 if lines and lines[0][1] == "y" else 0
    if [line for _, line in lines[start : start + 1]] != ["x"]:
        raise ValueError(f"{path} is not a range file: it lacks the line 'x'.")
    table = np.array([numbers(place, 3) for place in range(start + 2, len(lines))]).reshape(-1, 3)
    table = np.unique(table, axis=0)
    if len(repeated := table[1:, 0][np.diff(table[:, 0]) == 0]):
        raise ValueError(f"{path} has two ranges for feature {repeated[0]:.0f}.")
    if not texts[-1][-1].isspace():
        warnings.warn(f"{path} may be cut short: its last line has no end.", stacklevel=1)
    table = table[table[:, 1] != table[:, 2]]
    labels = (numbers(1, 2), numbers(2, 2)) if start else (own.label_limits, own.label_span)
    return Ranges(numbers(start + 1, 2), table[:, 0].astype(np.int32), table[:, 1:].T, *labels)
