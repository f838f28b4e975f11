"""Which rows each fold trains on, and which it is scored on."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import check_array

from widemargin.estimators.common import seed_of
from widemargin.estimators.tuning.data import Data
from widemargin.kernels.matrices import as_matrix
from widemargin.runtime.arrays import Indices
from widemargin.solvers.start import GOLDEN_SECTION
from widemargin.training.folds import FOLDS, deal, units_of

Split = tuple[Indices, Indices]


class Splits:
    """Rows of weight zero are in none."""

    def __init__(self, estimator: Any, data: Data, groups: Any) -> None:
        count, cv, seed = len(data.weights), estimator.cv, seed_of(estimator.random_state)
        used = data.weights.nonzero()[0]
        labels = data.labels[used]
        turns = deal(_units(data.X, used), labels, seed)
        self.distinct_rows = int(turns.max()) + 1
        self._lots = np.full(count, np.inf)  # spread evenly over [0, 1) within each class
        self._lots[used] = turns * GOLDEN_SECTION % 1
        is_count = cv is None or isinstance(cv, Integral)
        self.are_ours = is_count and groups is None  # nothing but the rows has decided them
        if is_count:
            if groups is not None:
                turns = deal(_group_numbers(groups, count, used), labels, seed)
            folds = turns % int(cv or FOLDS)
            self._splits = [(used[folds != k], used[folds == k]) for k in range(folds.max() + 1)]
        else:
            splitter, rows = check_cv(cv, classifier=is_classifier(estimator)), np.arange(count)
            self._splits = [(rows[a], rows[b]) for a, b in splitter.split(data.X, data.y, groups)]
            if not self._splits:
                raise ValueError("cv gave no splits. If it is a generator, it may be used up.")

    def __len__(self) -> int:
        return len(self._splits)

    def within(self, share: float) -> list[Split]:
        """The same splits, of a stratified sample with this share of the distinct rows."""
        kept = self._lots < share
        return [(train[kept[train]], test[kept[test]]) for train, test in self._splits]


def _units(X: Any, used: Indices) -> Indices:
    """Rows that only a preprocessor can read are told apart by how they print."""
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"):
        return units_of(as_matrix(X if X.ndim == 2 else X.reshape(len(X), -1)), used)
    names = np.array([repr(row) for row in np.asarray(X, object)[used].tolist()], object)
    return np.unique(names, return_inverse=True)[1]


def _group_numbers(groups: Any, count: int, used: Indices) -> Indices:
    groups = check_array(groups, ensure_2d=False, dtype=None, input_name="groups")
    if groups.shape != (count,):
        raise ValueError(
            f"groups must have one entry for each of {count} rows; got {groups.shape}."
        )
    numbers: Indices = np.unique(groups[used], return_inverse=True)[1]
    if numbers.max() == 0:
        raise ValueError("Validation by groups needs at least 2 groups; got 1.")
    return numbers
