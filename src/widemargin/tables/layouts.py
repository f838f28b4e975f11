"""Where a model's inputs are in a file: in columns of known names, or at LIBSVM's indices."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin.libsvm.rows import Rows
from widemargin.runtime.arrays import Indices
from widemargin.runtime.columns import within
from widemargin.tables.columns import Category, Column
from widemargin.tables.encoder import MISSING, Encoder
from widemargin.tables.readers import Part
from widemargin.tables.table import Table


@dataclass(frozen=True)
class Named:
    columns: list[Column]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def matrix(self, table: Part) -> Any:
        if not isinstance(table, Table):
            raise ValueError(f"{table.source} is LIBSVM text, and the model needs named columns.")
        X = np.column_stack([column.read(table) for column in self.columns])
        for column, values in zip(self.columns, X.T, strict=True):
            column.warn_of_novelty(table, values)
        return X

    def encoder(self, standardise: bool = True) -> Encoder:
        return Encoder(np.array([isinstance(each, Category) for each in self.columns]), standardise)

    def feature_names(self, encoder: Encoder) -> list[str]:
        names = [column.name for column in self.columns if not isinstance(column, Category)]
        for k, code in encoder.indicators_:
            column: Any = self.columns[k]
            names.append(
                f"{column.name} {'is missing' if code == MISSING else f'= {column.levels[code]}'}"
            )
        return names


@dataclass(frozen=True)
class Indexed:
    """Features at other indices were always zero in training, and are ignored."""

    indices: Indices
    is_dense: bool

    @property
    def names(self) -> list[str]:
        return []

    def matrix(self, rows: Part) -> Any:
        if not isinstance(rows, Rows):
            raise ValueError(f"{rows.source} is a table, and the model needs LIBSVM text.")
        X = within(rows.X, self.indices)
        return X.toarray() if self.is_dense else X


Layout = Named | Indexed
