"""Dask arrays as callers bring them: in any chunks, whose sizes may not be known."""

import math
from typing import Any

import dask.array as da
import numpy as np

from widemargin.estimators import validation
from widemargin.estimators.distributed.dispatch import is_dask


def whole_rows(X: Any) -> da.Array:
    """X, chunked along its rows alone."""
    _check_is_array(X, "X")
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D array for X, got a {X.ndim}D Dask array instead.")
    X = sized(X) if math.isnan(X.shape[1]) else X
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def sized(array: Any) -> Any:
    """With the sizes of its chunks, which may take a pass over them."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def in_chunks(estimator: Any, column: Any, name: str, sizes: tuple[int, ...]) -> Any:
    """A value for each row, from Dask or not, in chunks of these sizes."""
    if is_dask(column):
        _check_is_array(column, name)
        column = sized(column)
        column = column[:, 0] if column.shape[1:] == (1,) else column
    elif name == "y":
        column = validation.column(estimator, column, sum(sizes))
    elif np.ndim(column) == 0:
        return da.full(sum(sizes), 1.0 if column is None else column, chunks=(sizes,), dtype=float)
    if np.shape(column) != (sum(sizes),):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {sum(sizes)}, and "
            f"{name} has the shape {np.shape(column)}."
        )
    if is_dask(column):
        return column.rechunk((sizes,))
    return da.from_array(np.asarray(column), (sizes,), name=False)


def _check_is_array(values: Any, name: str) -> None:
    if not isinstance(values, da.Array):
        raise TypeError(
            f"{name} is a Dask {type(values).__name__}, and must be a Dask array. For a frame or "
            f"a series, pass {name}.to_dask_array()."
        )
