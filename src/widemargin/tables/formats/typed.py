"""Parquet files and DataFrames, whose columns have names and types."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from widemargin.files import Location, reading
from widemargin.tables.formats.grids import rows_at_once
from widemargin.tables.table import Habits, Table, column_names

LIKE_THOUSANDS = r"\.\d{3}$"  # a stored number gets one more digit, so --decimal cannot misread it


def parts(path: Location, wanted: Sequence[str], habits: Habits) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    with reading(path) as file:
        try:
            content, first = ParquetFile(file), 1
            names = column_names(content.schema_arrow.names, str(path))
            kinds = zip(names, content.schema_arrow.types, strict=True)
            decimals = frozenset(name for name, kind in kinds if pa.types.is_decimal(kind))
            for batch in content.iter_batches(rows_at_once(len(names))):
                rows = np.arange(first, first := first + len(batch))
                columns = [as_text(values, habits) for values in batch.columns]
                yield Table(str(path), names, columns, rows, habits, fixed_point=decimals)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path} is damaged, or not a Parquet file: {error}") from None


def from_frame(frame: Any, habits: Habits) -> Table:
    """A pandas DataFrame. Its rows are numbered from 0."""
    columns = [
        pa.array(cells.astype("string") if cells.dtype == object else cells)
        for _, cells in frame.items()
    ]
    names = column_names(list(frame.columns), "The frame")
    return Table(
        "The frame",
        names,
        [as_text(values, habits) for values in columns],
        np.arange(len(frame)),
        habits,
    )


def as_text(values: Any, habits: Habits) -> Any:
    """A number gets the fewest digits that read back as itself. A list counts as empty."""
    try:
        text = pc.fill_null(values.cast(pa.large_string()), "")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        text = pa.repeat(pa.scalar("", pa.large_string()), len(values))
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if habits.decimal == "," and (
        pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
    ):
        return pc.replace_substring_regex(text, f"({LIKE_THOUSANDS})", r"\10")
    return pc.utf8_trim_whitespace(text)
