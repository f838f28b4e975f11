"""The rows of a table that are not examples, and the account of them."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow.compute as pc

from widemargin.runtime.arrays import Indices, Mask
from widemargin.tables.numbers import numbers_in
from widemargin.tables.table import Table, mask, tidy

LeftOut = dict[str, Indices]  # rows' numbers, by reason

SUMMED_COLUMNS, SUMMED_ROWS = 20, 10  # the most in which to look for a sum, and the fewest in one
LAST_ROWS = 3  # among which a total may be
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|average|mean|合计|总计|平均)\W*", re.IGNORECASE
)


def not_data(table: Table, target: str) -> dict[str, Mask]:
    """Footnotes and totals, which would mislead the decisions about the columns."""
    filled: Any = sum(mask(pc.not_equal(cells, "")).astype(np.intp) for cells in table.columns)
    is_total = np.zeros(len(table), np.bool_)
    for row in range(len(table))[-LAST_ROWS:]:
        cells = next(
            cells for cells in [*table.columns, None] if cells is None or cells[row].as_py()
        )
        if cells is not None and _TOTAL.fullmatch(tidy(cells[row].as_py())):
            is_total[row] = mask(pc.equal(cells, cells[row])).sum() == 1
    is_total[-1] |= _ends_in_a_sum(table, target)
    is_alone = (filled == 1) & (len(table.columns) > 1)
    return {
        "a total": is_total,
        "no target": table.missing(target, is_label=True),
        "nothing but a target": is_alone,
    }


def _ends_in_a_sum(table: Table, target: str) -> bool:
    for name in [target, *table.names[:SUMMED_COLUMNS]]:
        with suppress(ValueError):  # it is raised again if the column is used
            *others, last = np.nan_to_num(numbers_in(table, name).values).tolist()
            if (
                np.count_nonzero(others) >= SUMMED_ROWS
                and min(others) >= 0
                and math.isclose(last, sum(others), rel_tol=1e-4)
            ):
                return True
    return False


def without(table: Table, faults: dict[str, Mask], left_out: LeftOut) -> Table:
    """The rows that go are added to `left_out`."""
    kept = np.ones(len(table), np.bool_)
    for reason, faulty in faults.items():
        if (faulty & kept).any():
            rows, kept = table.rows[faulty & kept], kept & ~faulty
            left_out[reason] = np.union1d(left_out.get(reason, rows), rows)
    if not kept.any():
        raise ValueError(
            f"{table.source} has no row with a target and something to predict it from."
        )
    return table.where(kept)
