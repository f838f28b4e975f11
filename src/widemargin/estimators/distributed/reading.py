"""Checking training data where it is, chunk by chunk.

What is checked of all the rows together is checked by the estimator, on a stand-in for them: two
rows for each class, with that class's weight, or the two extremes of the targets.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array

from widemargin.cluster.rows import Rows
from widemargin.cluster.tasks import Tasks
from widemargin.estimators import validation
from widemargin.estimators.distributed.arrays import in_chunks, whole_rows
from widemargin.kernels.factory import variance
from widemargin.kernels.matrices import as_matrix
from widemargin.runtime.arrays import Floats
from widemargin.training.rows import Examples

KINDS = {"classifier": "class", "regressor": "target"}  # of y; an outlier detector has none
MOST_LABELS = 30_001  # from one chunk: enough to be refused by any estimator


class _Chunk(NamedTuple):
    rows: int
    bytes: int  # in float64
    is_ready: bool  # rows can be taken from it as it is
    is_sparse: bool


class StandIn(NamedTuple):
    y: Any
    weights: Floats


class Dataset:
    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any, tasks: Tasks) -> None:
        sizes = self._read_rows(whole_rows(X), tasks)
        aligned = partial(in_chunks, estimator, sizes=sizes)
        self._kind = KINDS.get(get_tags(estimator).estimator_type)
        self._weights = tasks.chunks(aligned(sample_weight, "sample_weight")).map(_checked_weights)
        self._y = tasks.chunks(aligned(y, "y") if self._kind else aligned(0, "absent y"))
        summaries = self._y.map(_summary, self._weights, kind=self._kind).gather()
        values, totals = zip(*summaries, strict=True)
        self._used = np.flatnonzero([total.any() for total in totals])
        self.stand_in = _stand_in(np.concatenate(values), np.concatenate(totals), self._kind)

    def _read_rows(self, X: Any, tasks: Tasks) -> tuple[int, ...]:
        """Keep the chunks that have any rows, and return their sizes."""
        given = tasks.chunks(X)
        chunks = given.map(_described, width=X.shape[1]).gather()
        sizes = [chunk.rows for chunk in chunks]
        self.shape, self.is_sparse = (sum(sizes), int(X.shape[1])), any(c.is_sparse for c in chunks)
        if 0 in self.shape:
            raise ValueError(f"X has the shape {self.shape}, and a fit needs a row and a feature.")
        given = given if all(chunk.is_ready for chunk in chunks) else given.map(_checked)
        filled = np.flatnonzero(sizes)
        self._X, self._firsts = given.only(filled), (np.cumsum(sizes) - sizes)[filled]
        self._row_bytes = sum(chunk.bytes for chunk in chunks) / self.shape[0]
        return tuple(filter(None, sizes))

    def variance(self) -> float:
        """Of all the entries of X, each weighted as its row is."""
        moments = self._X.only(self._used).map(_moments, self._weights.only(self._used)).gather()
        totals, means, variances = np.array(moments).T
        if not variances.any() and np.allclose(means, means[0], 1e-9, 0):
            return 0.0  # exactly, where rounding in the means would leave a trace
        between = (means - np.average(means, weights=totals)) ** 2
        return float(np.average(variances + between, weights=totals))

    def rows(self, prices: Floats) -> Rows:
        """A row's penalty is its weight times its class's price."""
        classes = self.stand_in.y[::2] if self._kind == "class" else None
        labelled = partial(_examples, kind=self._kind, classes=classes, prices=prices)
        examples = self._y.map(labelled, self._weights)
        counts, largest = map(np.array, zip(*examples.map(_tally).gather(), strict=True))
        used = np.flatnonzero(counts.any(axis=1))
        reach = np.ptp(self.stand_in.y) if self._kind == "target" else 0
        kept = self._X.only(used), examples.only(used), self._firsts[used], counts[used]
        return Rows(*kept, self.shape, self._row_bytes, float(largest.max()), float(reach))


def _stand_in(values: Any, totals: Floats, kind: str | None) -> StandIn:
    y, places = np.unique(values, return_inverse=True)
    if kind == "class":
        y, weights = y.repeat(2), np.bincount(places, totals).repeat(2) / 2
    else:
        y, weights = y[[0, -1]] if len(y) else np.zeros(2), np.full(2, totals.sum() / 2)
    return StandIn(y, validation.sample_weights(weights, len(y)))


def _checked(chunk: Any) -> Any:
    limits = {"ensure_min_samples": 0, "ensure_min_features": 0}
    return check_array(chunk, accept_sparse="csr", input_name="X", **limits)


def _described(chunk: Any, width: int) -> _Chunk:
    checked = _checked(chunk)
    if checked.shape[1] != width:
        raise ValueError(
            f"X declares {width} columns, and one of its chunks has {checked.shape[1]}. "
            "Where map_blocks changes the width, give it the new `chunks`."
        )
    is_sparse = sparse.issparse(checked)
    size = 12 * checked.nnz + 8 * checked.shape[0] if is_sparse else 8 * checked.size
    return _Chunk(checked.shape[0], size, checked is chunk, is_sparse)


def _checked_weights(weights: Any) -> Floats:
    """One chunk's may all be zero."""
    return validation.sample_weights(np.append(weights, 1.0), len(weights) + 1)[:-1]


def _summary(y: Any, weights: Floats, kind: str | None) -> tuple[Any, Any]:
    """Values that stand for a chunk's y, and their weights."""
    if kind == "class":
        classes = validation.distinct_labels(y)
        return classes[:MOST_LABELS], np.bincount(classes.searchsorted(y), weights)[:MOST_LABELS]
    targets = validation.targets(None, y, len(y))[weights > 0]
    ends = np.array([targets.min(), targets.max()] if len(targets) else [])
    return ends, np.full(len(ends), weights.sum() / 2)


def _moments(chunk: Any, weights: Floats) -> tuple[float, float, float]:
    X, total = as_matrix(chunk), float(weights.sum())
    return total, float(np.mean((weights / total) @ X)), variance(X, weights)


def _examples(y: Any, weights: Floats, kind: str | None, classes: Any, prices: Floats) -> Examples:
    labels = (classes.searchsorted(y) if kind == "class" else np.zeros(len(y))).astype(np.int16)
    targets = validation.targets(None, y, len(y)) if kind == "target" else None
    return Examples(labels, len(prices), weights * prices[labels], targets)


def _tally(examples: Examples) -> tuple[Any, float]:
    labels, class_count, penalties, _ = examples
    return np.bincount(labels[penalties > 0], minlength=class_count), penalties.max()
