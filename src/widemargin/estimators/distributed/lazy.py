"""Predictions for a Dask array: the model goes to each chunk, when the result is computed."""

import copy
from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_array

from widemargin.cluster.tasks import QUIET, current_client
from widemargin.estimators import validation
from widemargin.estimators.distributed.arrays import in_chunks, sized, whole_rows


def lazy_answers(estimator: Any, method: str, X: Any) -> Any:
    X = whole_rows(X)
    example = getattr(estimator, method)(np.ones((1, X.shape[1])))  # refuses now what would fail
    model = copy.copy(estimator)  # so that a later fit changes nothing
    model.n_jobs = model.n_jobs or 1  # Dask gives each thread a chunk
    if client := current_client():
        with dask.config.set(QUIET):
            model = client.submit(copy.copy, model, pure=False)
    sent, columns = dask.delayed(model, traverse=False), example.shape[1:]
    shape = {"chunks": (X.chunks[0], columns)} if columns else {"drop_axis": 1}
    return X.map_blocks(_answers, sent, method, example[:0], meta=example[:0], **shape)


def lazy_score(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    predicted = estimator.predict(sized(whole_rows(X)))
    y = in_chunks(estimator, y, "y", predicted.chunks[0])
    weights = in_chunks(estimator, sample_weight, "sample_weight", predicted.chunks[0])
    weights = weights.map_blocks(_numbers, "sample_weight", dtype=float)
    with dask.config.set(QUIET):
        if is_classifier(estimator):
            hits = da.map_blocks(_hits, y, predicted, meta=np.empty(0, bool))
            return float(da.average(hits, weights=weights))
        y = y.map_blocks(_numbers, "y", dtype=float)
        misses = y - predicted, y - da.average(y, weights=weights)
        error, spread = dask.compute(*(da.average(miss**2, weights=weights) for miss in misses))
    return float(1 - error / spread if spread else error == 0)


def _numbers(chunk: Any, name: str) -> Any:
    return check_array(chunk, dtype=float, ensure_2d=False, ensure_min_samples=0, input_name=name)


def _hits(y: Any, predicted: Any) -> Any:
    if len(y):
        unique_labels(validation.distinct_labels(y), predicted)  # refuses labels of another kind
    return y == predicted


def _answers(chunk: Any, model: Any, method: str, nothing: Any) -> Any:
    return getattr(model, method)(chunk) if chunk.shape[0] else nothing
