"""The distinct training rows, by class. Copies of a row become one row of their total weight."""

import copy
from typing import NamedTuple, Self

import numpy as np

from widemargin.kernels.copies import find_copies
from widemargin.kernels.matrices import Matrix
from widemargin.runtime.arrays import EPSILON, Floats, Indices, Labels
from widemargin.runtime.compiler import compiled
from widemargin.runtime.threads import Team

ABSENT = -1


class Examples(NamedTuple):
    """What is known of each row of X. Without classes, there is one class and every label is 0."""

    labels: Labels
    class_count: int
    penalties: Floats  # the bound on its coefficient: C times both kinds of weight
    targets: Floats | None = None


class DistinctRows:
    """Rows with no penalty are left out. Copies are sought in X, if it is given.

    `index` is each distinct row's position in X, and `starts` where each class begins among them.
    Their `penalties` are summed over the copies.
    """

    def __init__(self, X: Matrix | None, examples: Examples, team: Team | None = None) -> None:
        labels, class_count, penalties, targets = examples
        answers = labels.astype(np.intp) if targets is None else targets.view(np.intp)
        used = penalties.nonzero()[0]
        if len(used) < len(labels):
            labels, answers, penalties = labels[used], answers[used], penalties[used]
        firsts = groups = np.arange(len(used))
        if X is not None:
            firsts, groups = find_copies(X, used, answers, team)
        order = labels[firsts].argsort(kind="stable")
        self.index = used[firsts[order]]
        self.starts = labels[firsts[order]].searchsorted(np.arange(class_count + 1))
        self.penalties = np.bincount(groups, penalties)[order].astype(np.float64)
        self.is_hard = bool(self.penalties[0] == np.inf)  # then they all are
        self.targets = None if targets is None else targets[self.index]
        self._examples = examples
        places = np.empty(len(order), np.int32)
        places[order] = np.arange(len(order))
        self.place_of = np.full(len(examples.labels), ABSENT, np.int32)  # [row of X]
        self.place_of[used] = places[groups]

    @property
    def largest_pair(self) -> int:
        """The rows in the largest problem: those of the two largest classes, or of the only one."""
        return int(np.sort(np.diff(self.starts))[-2:].sum())

    @property
    def variables_each(self) -> int:
        return 1 if self.targets is None else 2

    def with_penalties(self, penalties: Floats) -> Self:
        """The same rows under other penalties, which must be finite. Zero holds a row out."""
        rows = copy.copy(self)
        rows.penalties, rows.is_hard = penalties, False
        return rows

    def with_bystanders(self) -> Self:
        """These rows and then, with no penalty and in the last class, every row of X left out."""
        others = (self.place_of == ABSENT).nonzero()[0]
        rows = self.with_penalties(np.append(self.penalties, np.zeros(len(others))))
        rows.index, rows.place_of = np.append(self.index, others), self.place_of.copy()
        rows.starts = np.append(self.starts[:-1], len(rows.index))
        rows.place_of[others] = np.arange(len(self.index), len(rows.index))
        if self.targets is not None:  # their own targets must have no effect
            rows.targets = np.append(self.targets, np.full(len(others), self.targets[0]))
        return rows

    def merged(self, support: Indices, coefficients: Floats) -> Floats:
        """The inverse of `support`. It ignores positions that are not among these rows."""
        places = self.place_of.take(support, mode="clip")
        present = (places != ABSENT) & (support < len(self.place_of))
        totals = [
            np.bincount(places[present], row[present], len(self.index)) for row in coefficients
        ]
        return np.array(totals, np.float64)

    def shared(self, values: Floats) -> Floats:
        """For each row of X, its part of its distinct row's value, in proportion to its penalty."""
        return (values / self.penalties)[self.place_of] * self._examples.penalties + 0.0

    def support(self, coefficients: Floats) -> tuple[Indices, Floats]:
        """The support vectors' positions in X, by class, and their shares of the coefficients."""
        supporting = coefficients.any(axis=0)
        labels, _, own_penalties, _ = self._examples
        if len(self.index) == np.count_nonzero(own_penalties):
            return self.index[supporting], coefficients.compress(supporting, axis=1)
        copies = np.append(supporting, False)[self.place_of].nonzero()[0]
        copies = copies[labels[copies].argsort(kind="stable")]
        columns = (supporting.cumsum() - 1)[self.place_of[copies]]
        shares = np.empty((len(coefficients), len(copies)))
        totals = coefficients.compress(supporting, axis=1), self.penalties[supporting]
        _share_out(*totals, columns, own_penalties[copies], shares)
        needed = shares.any(axis=0)
        return copies[needed], shares.compress(needed, axis=1)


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
