"""The distinct training rows, by class. Copies of a row become one row of their total weight."""

import numpy as np

from widemargin.kernels.points import find_copies
from widemargin.runtime.arrays import EPSILON, Floats, Indices
from widemargin.runtime.compiler import compiled


class DistinctRows:
    """Rows of weight zero are left out.

    `index` is each distinct row's position in X, and `starts` where each class begins among them.
    Their `penalties`, C times both kinds of weight, are summed over the copies.
    """

    def __init__(
        self, X: Floats, labels: Indices, weights: Floats, C: float, class_weights: Floats
    ) -> None:
        with np.errstate(over="ignore"):
            penalties = weights * (C * class_weights).take(labels)
        self._used = used = penalties.nonzero()[0]
        if len(used) < len(weights):
            labels, penalties = labels[used], penalties[used]
        firsts, self._groups = find_copies(X, used, labels)
        self._labels, self._own_penalties = labels, penalties
        self._order = labels[firsts].astype(np.int16).argsort(kind="stable")
        firsts = firsts[self._order]
        self.index = used[firsts]
        self.starts = labels[firsts].searchsorted(np.arange(len(class_weights) + 1))
        if np.count_nonzero(self.starts[1:] - self.starts[:-1]) < 2:
            raise ValueError(
                "Invalid input - all samples with positive weights belong to the same class. "
                "A row's weight is the product of C, sample_weight and class_weight."
            )
        self.penalties = np.bincount(self._groups, penalties)[self._order].astype(np.float64)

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
