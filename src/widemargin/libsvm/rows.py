"""Lines of `label index:value index:value ...`, as in data files and at the end of model files."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.files import Location, quoted, reading_text

LARGEST_INDEX = 100_000_000
BLOCK = 1 << 22  # characters to parse at once
_NUMBER = r"[-+.0-9eE]++"  # reading it checks the rest


class Rows(NamedTuple):
    """A feature's column in X is its index in the file, so column 0 is usually empty."""

    source: str
    lines: NDArray[np.intp]  # where each row is in the file
    heads: NDArray[np.float64]  # [row, number before the features]
    X: Any  # CSR, with the zeros that the file has written out

    @property
    def labels(self) -> NDArray[np.float64]:
        return self.heads[:, 0]

    def refuse(self, row: Any, reason: str) -> NoReturn:
        raise ValueError(f"{self.source}, line {self.lines[row]}: {reason}")

    def serial_numbers(self, most: int | None = None) -> NDArray[np.intp]:
        """With a precomputed kernel, feature 0 says which other feature is the row's own."""
        most, numbers = most or self.X.shape[1] - 1, self.X[:, :1].toarray()[:, 0]
        if not (valid := (numbers >= 1) & (numbers <= most) & (numbers % 1 == 0)).all():
            form = f"0:n, with a serial number n from 1 to {most:,}"
            self.refuse(valid.argmin(), f"with a precomputed kernel, a row must begin with {form}.")
        return np.asarray(numbers, np.intp)


def first_row_with(faulty: NDArray[np.bool_], starts: NDArray[Any]) -> int:
    """The row of the first faulty entry, for a CSR matrix whose rows have these starts."""
    return int(starts.searchsorted(faulty.argmax(), "right")) - 1


def are_labels(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether each can be a class, which is an int in C."""
    return np.asarray((numbers % 1 == 0) & (numbers >= -(2**31)) & (numbers < 2**31))


def read_rows(path: Location) -> Rows:
    return joined(stream_rows(path))


def stream_rows(path: Location) -> Iterator[Rows]:
    with reading_text(path) as file:
        yield from at_least_one(blocks(file, str(path)), path)


def at_least_one(parts: Iterator[Any], path: Location) -> Iterator[Any]:
    if (first := next(parts, None)) is None:
        raise ValueError(f"{path} has no rows.")
    yield first
    yield from parts


def blocks(lines: Iterable[str], source: str, first: int = 1, heads: int = 1) -> Iterator[Rows]:
    """Empty lines and comments are skipped. `first` is the number of the first line."""
    block, size = {}, 0
    for number, line in enumerate(lines, first):
        if text := line.partition("#")[0].strip():
            block[number], size = text, size + len(text)
        if size >= BLOCK:
            yield _parsed(block, source, heads)
            block, size = {}, 0
    if block:
        yield _parsed(block, source, heads)


def joined(parts: Iterable[Rows]) -> Rows:
    sources, lines, heads, matrices = zip(*parts, strict=True)
    width = max(X.shape[1] for X in matrices)
    for X in matrices:
        X.resize(X.shape[0], width)
    return Rows(sources[0], np.concatenate(lines), np.vstack(heads), sparse.vstack(matrices, "csr"))


def used_indices(X: Any) -> NDArray[Any]:
    """Those of the features that are not all zero; but at least one."""
    used = np.unique(X.indices[X.data != 0])
    return used if len(used) else np.ones(1, X.indices.dtype)


def formatted(heads: NDArray[Any], X: Any, digits: int = 17) -> str:
    """With 17 digits, every float64 reads back as itself."""
    indices, starts = np.unique(X.indices), X.indptr[:-1]
    slots = np.array([f"{index}:%.{digits}g " for index in indices.tolist()], object)
    layout = np.insert(
        slots[indices.searchsorted(X.indices)], starts, "\n" + "%.17g " * heads.shape[1]
    )
    numbers = np.insert(X.data, starts.repeat(heads.shape[1]), heads.ravel())
    return ("".join(layout.tolist())[1:] + "\n") % tuple(numbers.tolist())


def _parsed(block: dict[int, str], source: str, heads: int) -> Rows:
    shape = re.compile(rf"(?:{_NUMBER}(?:\s++|$)){{{heads}}}(?:[0-9]++:\s*+{_NUMBER}\s*+)*+")
    texts = block.values()
    numbers = np.array([np.nan])
    if all(map(shape.fullmatch, texts)):
        with suppress(ValueError):
            numbers = np.loadtxt([" ".join(texts).replace(":", " ")], ndmin=1)
    if not np.isfinite(numbers).all():
        faults = ((line, fault) for line in block if (fault := _fault(block[line], heads)))
        raise ValueError("{}, line {}: {}".format(source, *next(faults)))

    starts = np.append(0, np.cumsum([text.count(":") for text in texts]))
    head_places = (2 * starts[:-1] + heads * np.arange(len(block)))[:, None] + np.arange(heads)
    indices, values = np.delete(numbers, head_places.ravel()).reshape(-1, 2).T
    rows = Rows(source, np.fromiter(block, np.intp), numbers[head_places], None)

    def refuse_any(faulty: NDArray[np.bool_], reason: str) -> None:
        if faulty.any():
            row = first_row_with(faulty, starts)
            rows.refuse(row, f"the feature index {indices[faulty.argmax()]:.0f} {reason}.")

    refuse_any(indices > LARGEST_INDEX, f"is over the limit of {LARGEST_INDEX:,}")
    size = len(block), int(indices.max(initial=0)) + 1
    X = sparse.csr_array((values.copy(), indices.astype(np.int32), starts.astype(np.int32)), size)
    if not X.has_canonical_format:
        X.sort_indices()
        indices, owners = X.indices, np.arange(len(block)).repeat(np.diff(starts))
        refuse_any((np.diff(indices) == 0) & (np.diff(owners) == 0), "comes twice")
    return rows._replace(X=X)


def _fault(text: str, heads: int) -> str | None:
    words = re.sub(r":\s+", ":", text).split()
    if len(words) < heads:
        return f"it has {len(words)} of its {heads} coefficients."
    for word in words[:heads]:
        if not _is_number(word):
            return (
                f"it must begin with {'numbers' if heads > 1 else 'a number'}, not {quoted(word)}."
            )
    for word in words[heads:]:
        index, colon, value = word.partition(":")
        if index == "qid":
            return "qid marks a ranking file, and these SVMs do not rank. Remove it."
        if not (colon and re.fullmatch("[0-9]+", index) and _is_number(index)):
            return f"{quoted(word)} is not of the form index:value."
        if not _is_number(value):
            return f"the value of feature {index}, {quoted(value)}, is not a finite number."
    return None


def _is_number(word: str) -> bool:
    try:
        return bool(re.fullmatch(_NUMBER, word) and np.isfinite(float(word)))
    except ValueError:
        return False
