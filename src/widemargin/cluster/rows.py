"""Training rows on the workers. Each chunk of the caller's array is one shard."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.cluster.tasks import OnWorkers
from widemargin.kernels.matrices import Matrix, as_matrix, some_rows
from widemargin.runtime.arrays import Indices

SAMPLE = 64  # rows, at least


class Rows(NamedTuple):
    """Only the chunks that have a row of any weight."""

    X: OnWorkers  # each is a numeric array or CSR, as it was given
    examples: OnWorkers
    firsts: Indices  # each chunk's first row, in the whole array
    counts: Indices  # [chunk, class], of the rows that have a penalty
    shape: tuple[int, int]
    row_bytes: float  # in float64, on average
    largest_penalty: float
    reach: float  # the range of the targets, if there are any

    def take(self, ids: list[Indices]) -> OnWorkers:
        """Some rows of each chunk, where they are. Chunks with none are left out."""
        wanted = [k for k, some in enumerate(ids) if len(some)]
        return self.X.only(wanted).map(rows_of, [ids[k] for k in wanted])

    def fetch(self, ids: list[Indices]) -> Matrix:
        """Some rows of each chunk, here."""
        return stacked(self.take(ids).gather())

    def at(self, positions: Indices) -> Matrix:
        """The rows at these ascending positions in the whole array, here."""
        if len(positions) == 0:
            return self.sample()[:0]
        runs = np.split(positions, positions.searchsorted(self.firsts[1:]))
        return self.fetch([run - first for run, first in zip(runs, self.firsts, strict=True)])

    def sample(self) -> Matrix:
        """Rows with a penalty, from each chunk by its share of them."""
        sizes = self.counts.sum(axis=1)
        quotas = np.diff(np.ceil(SAMPLE * sizes.cumsum() / sizes.sum()), prepend=0).astype(int)
        return self.fetch(self.examples.map(_evenly, quotas.tolist()).gather())


def rows_of(chunk: Any, ids: Indices) -> Matrix:
    return as_matrix(some_rows(chunk, ids))


def stacked(parts: list[Matrix]) -> Matrix:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return as_matrix(sparse.vstack([sparse.csr_array(part) for part in parts], "csr"))


def _evenly(examples: Any, count: int) -> Indices:
    used: Indices = examples.penalties.nonzero()[0]
    return np.unique(used[np.arange(count) * len(used) // max(count, 1)])
