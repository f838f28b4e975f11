"""The distinct training rows, by class. Copies of a row become one row of their total weight."""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.copies import find_copies
from widemargin.kernels.matrices import Matrix
from widemargin.runtime.arrays import EPSILON, Floats, Indices
from widemargin.runtime.compiler import compiled


class Examples(NamedTuple):
    """What is known of each row of X. Without classes, there is one class and every label is 0."""

    labels: Indices
    class_count: int
    penalties: Floats  # the bound on its coefficient: C times both kinds of weight
    targets: Floats | None = None


class DistinctRows:
    """Rows with no penalty are left out. Copies are sought in X, if it is given.

    `index` is each distinct row's position in X, and `starts` where each class begins among them.
    Their `penalties` are summed over the copies.
    """

    def __init__(self, X: Matrix | None, examples: Examples) -> None:
        labels, class_count, penalties, targets = examples
        answers = labels if targets is None else targets.view(np.intp)
        self._used = used = penalties.nonzero()[0]
        if len(used) < len(labels):
            labels, answers, penalties = labels[used], answers[used], penalties[used]
        firsts = self._groups = np.arange(len(used))
        if X is not None:
            firsts, self._groups = find_copies(X, used, answers)
        self._labels, self._own_penalties = labels, penalties
        self._order = labels[firsts].astype(np.int16).argsort(kind="stable")
        firsts = firsts[self._order]
        self.index = used[firsts]
        self.starts = labels[firsts].searchsorted(np.arange(class_count + 1))
        self.penalties = np.bincount(self._groups, penalties)[self._order].astype(np.float64)
        self.targets = None if targets is None else targets[self.index]

    def merged(self, support: Indices, coefficients: Floats) -> Floats:
        """The inverse of `support`. Positions that are not among these rows are ignored."""
        places = self._used.searchsorted(support).clip(max=len(self._used) - 1)
        groups, present = self._groups[places], self._used[places] == support
        totals = [np.bincount(groups, row * present, len(self.index)) for row in coefficients]
        return np.array(totals, np.float64)[:, self._order]

    def support(self, coefficients: Floats) -> tuple[Indices, Floats]:
        """The support vectors' positions in X, by class, and their shares of the coefficients."""
        supporting = coefficients.any(axis=0)
        if len(self.index) == len(self._used):
            return self.index[supporting], coefficients.compress(supporting, axis=1)
        column_of = np.full(len(self.index), -1)
        column_of[self._order[supporting]] = np.arange(np.count_nonzero(supporting))
        copies = np.flatnonzero(column_of[self._groups] >= 0)
        copies = copies[self._labels[copies].argsort(kind="stable")]
        shares = np.empty((len(coefficients), len(copies)))
        totals = coefficients.compress(supporting, axis=1), self.penalties[supporting]
        _share_out(*totals, column_of[self._groups[copies]], self._own_penalties[copies], shares)
        needed = shares.any(axis=0)
        return self._used[copies[needed]], shares.compress(needed, axis=1)


@compiled
def _share_out(
    left: Floats, penalties: Floats, columns: Indices, own_penalties: Floats, shares: Floats
) -> None:
    """Fill the copies to their bounds one by one, so that few are support vectors."""
    for r in range(len(left)):
        for t in range(len(columns)):
            total, bound = left[r, columns[t]], own_penalties[t]
            if abs(total) == penalties[columns[t]]:  # every copy is exactly at its bound
                shares[r, t] = bound if total > 0 else -bound
            else:
                shares[r, t] = min(max(total, -bound), bound)
                rest = total - shares[r, t]
                left[r, columns[t]] = rest if abs(rest) > 4 * EPSILON * abs(total) else 0.0
