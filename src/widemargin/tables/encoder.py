"""From numbers and the codes of levels, with gaps, to the features that an SVM sees."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from widemargin.runtime.arrays import Floats

MOST_LEVELS = 100  # of a column; rarer ones are all zeros, as are those never seen
MISSING = -2  # the code that a gap has, as a level
DENSE_WIDTH = 256  # indicator columns


class Encoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Numbers get the median for a gap, and are standardised. Each level gets a 0/1 column, and so
    do the gaps of each column that had any.

    scikit-learn's transformers could do it, but their fitted state is private and changes between
    releases, and a saved model must outlast those.
    """

    def __init__(self, is_category: Any, standardise: bool = True) -> None:
        self.is_category, self.standardise = is_category, standardise

    def fit(self, X: Floats, y: object = None) -> Self:
        numbers = X[:, ~self.is_category]
        gaps = np.isnan(numbers)
        self.medians_ = np.nanmedian(np.where(gaps.all(axis=0), 0.0, numbers), axis=0)
        numbers = np.where(gaps, self.medians_, numbers)
        varies = self.standardise & (np.ptp(numbers, axis=0) > 0)
        self.means_ = numbers.mean(axis=0) * self.standardise
        self.scales_ = np.where(varies, numbers.std(axis=0), 0.0)
        self.scales_[self.scales_ == 0] = 1.0
        indicators = [(k, MISSING) for k in (~self.is_category).nonzero()[0][gaps.any(axis=0)]]
        for k in self.is_category.nonzero()[0]:
            codes, counts = np.unique(np.nan_to_num(X[:, k], nan=MISSING), return_counts=True)
            indicators += [
                (k, code) for code in codes[(-counts).argsort(stable=True)[:MOST_LEVELS]]
            ]
        self.indicators_ = np.array(indicators, np.intp).reshape(-1, 2)  # a column and a code
        return self

    def transform(self, X: Floats) -> Any:
        numbers = X[:, ~self.is_category]
        numbers = (np.where(np.isnan(numbers), self.medians_, numbers) - self.means_) / self.scales_
        flags = np.empty((len(self.indicators_), len(X)), np.bool_)
        for flag, (k, code) in zip(flags, self.indicators_, strict=True):
            flag[:] = np.isnan(X[:, k]) if code == MISSING else X[:, k] == code
        if len(flags) > max(DENSE_WIDTH, 4 * X.shape[1]):
            return sparse.hstack([sparse.csr_array(numbers), sparse.csr_array(flags.T)], "csr")
        return np.hstack([numbers, flags.T])
