"""The rows of a table that are not examples, and the account of them."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from widemargin.analysis.totals import totals_in
from widemargin.runtime.arrays import Indices, Mask
from widemargin.tables.table import Table, mask

LeftOut = dict[str, Indices]  # rows' numbers, by reason


def not_data(table: Table, target: str) -> dict[str, Mask]:
    """Footnotes and totals, which would mislead the decisions about the columns."""
    filled: Any = sum(mask(pc.not_equal(cells, "")).astype(np.intp) for cells in table.columns)
    return {
        "a total": totals_in(table, table.names[table.find(target)]),
        "no target": table.missing(target, is_label=True),
        "nothing but a target": (filled == 1) & (len(table.columns) > 1),
    }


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
