"""A model as LIBSVM holds it, which predicts by LIBSVM's rules.

A pair's value is sum(coefficient K(x, support vector)) - rho. The pairs run over the labels in the
file's order. A positive value votes for its pair's first label, and tied votes go to the earliest.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.kernels.definitions import KINDS, LINEAR, Kernel
from widemargin.kernels.matrices import arranged
from widemargin.kernels.supplied import Precomputed
from widemargin.libsvm import probabilities
from widemargin.libsvm.rows import used_indices
from widemargin.prediction import votes
from widemargin.prediction.expansion import Expansion
from widemargin.prediction.linear import linear_normals
from widemargin.prediction.pairs import pairs_of
from widemargin.prediction.scoring import Scorer
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.columns import within
from widemargin.runtime.threads import Team

SVM_TYPES = "c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"  # by their numbers in -s
KERNEL_TYPES = "linear", "polynomial", "rbf", "sigmoid", "precomputed"  # and in -t
OUR_KERNELS = dict(zip(KERNEL_TYPES, ("linear", "poly", *KERNEL_TYPES[2:]), strict=True))
SETTINGS = {
    "polynomial": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
CLASSIFIERS, REGRESSORS = SVM_TYPES[:2], SVM_TYPES[3:]
SCORES_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A LIBSVM model file's content. Its fields have the names and the order of the file's.

    The methods take an array or sparse matrix whose first column is feature 1, or 0 if the model is
    ``zero_based``. With a precomputed kernel, feature 1 is the kernel's value for the first
    training row. Their results are laid out as scikit-learn's are, by ``classes_``.
    """

    svm_type: str
    kernel_type: str
    rho: Floats
    sv_coef: Floats  # [other class, support vector]
    SV: Any  # CSR, with a column for each index from 0
    degree: int = 3
    gamma: float = 0.0
    coef0: float = 0.0
    label: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    nr_sv: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    probA: Floats | None = None
    probB: Floats | None = None
    prob_density_marks: Floats | None = None
    zero_based: bool = False

    def __repr__(self) -> str:
        return f"<LIBSVM model: {self.svm_type}, {self.kernel_type}, total_sv {self.SV.shape[0]}>"

    @property
    def classes_(self) -> Indices:
        return np.sort(self.label)

    def predict(self, X: Any) -> NDArray[Any]:
        """What ``svm-predict`` gives: a label or a value. With one class, -1 is an outlier."""
        return self.answers(self._indexed(X))[0]

    def decision_function(self, X: Any) -> Floats:
        """Positive for ``classes_[1]``; or with more classes, as with ``"ovo"``."""
        values = self.values(self._indexed(X))
        if self.svm_type not in CLASSIFIERS:
            return values[:, 0]
        count = len(self.label)
        if count == 2:
            return values[:, 0] * (1 if self.label[0] > self.label[1] else -1)
        first, second = self.label.argsort()[np.array(np.triu_indices(count, 1))]
        pairs = pairs_of(count).of_class[first, second - (second > first)]
        return np.asarray(values[:, pairs] * np.where(first < second, 1, -1))

    def predict_proba(self, X: Any) -> Floats:
        """What ``svm-predict -b 1`` gives. With one class, the columns are inlier and outlier."""
        if not self.has_probabilities or self.svm_type in REGRESSORS:
            raise ValueError("The model gives no probabilities of classes.")
        chances = self.answers(self._indexed(X), with_probabilities=True)[1]
        return chances[:, self.label.argsort()] if len(self.label) else chances

    @property
    def has_probabilities(self) -> bool:
        if self.svm_type == "one_class":
            return self.prob_density_marks is not None
        return self.probA is not None and (self.svm_type in REGRESSORS or self.probB is not None)

    def answers(self, X: Any, with_probabilities: bool = False) -> tuple[NDArray[Any], Floats]:
        """Each row's prediction, and its probabilities or none, for columns as in `SV`."""
        step = max(1, SCORES_AT_ONCE // max(len(self.rho), 1))
        parts = (self.values(X[first : first + step]) for first in range(0, X.shape[0], step))
        found = [self._answers(values, with_probabilities) for values in parts]
        predictions, chances = map(np.concatenate, zip(*found, strict=True))
        return predictions, chances

    def values(self, X: Any) -> Floats:
        """[row, pair], for columns as in `SV`."""
        if not len(self.rho):
            return np.empty((X.shape[0], 0))
        known = within(X, self._indices)
        if self.kernel_type == "precomputed":
            queries = known.toarray()
        else:  # features that no support vector has count only through their length, in an RBF
            is_other = ~np.isin(X.indices, self._indices)
            others = sparse.csr_array((X.data * is_other, X.indices, X.indptr), X.shape)
            lengths = np.sqrt(others.power(2).sum(axis=1))[:, None]
            queries = sparse.hstack([known, sparse.csr_array(lengths)], "csr")
        with Team(None) as team:
            return self._scorer.pair_scores(queries, team) - self.rho

    def _answers(self, values: Floats, with_probabilities: bool) -> tuple[NDArray[Any], Floats]:
        count, chances = len(self.label), np.empty((len(values), 0))
        if self.svm_type in REGRESSORS:
            return values[:, 0], chances
        if self.svm_type == "one_class":
            if with_probabilities:
                chances = probabilities.of_inliers(values[:, 0], self.prob_density_marks)
            return np.where(values[:, 0] > 0, 1, -1), chances
        if with_probabilities:
            chances = probabilities.of_classes(values, self.probA, self.probB, count)
            return self.label[chances.argmax(axis=1)], chances
        if count <= 2:
            return self.label[(values <= 0).sum(axis=1)], chances
        return self.label[votes.winners(np.ascontiguousarray(values.T), count)], chances

    @cached_property
    def _serial_numbers(self) -> Indices:
        return np.asarray(self.SV[:, :1].toarray()[:, 0], np.intp)

    @cached_property
    def _indices(self) -> Indices:
        """The columns that the model reads."""
        if self.kernel_type == "precomputed":
            return np.unique(self._serial_numbers)
        return used_indices(self.SV)

    @cached_property
    def _scorer(self) -> Scorer:
        counts = self.nr_sv if len(self.label) else np.array([self.SV.shape[0]])
        terms = counts, self.sv_coef, np.zeros_like(self.rho)
        if self.kernel_type == "precomputed":
            places = self._indices.searchsorted(self._serial_numbers)
            return Scorer(Expansion(Precomputed(), places, *terms, None))
        kind = KINDS[OUR_KERNELS[self.kernel_type]]
        kernel = Kernel(kind, self.gamma, self.degree, self.coef0, balanced=False)
        vectors, normals = within(self.SV, self._indices), None
        vectors.resize(vectors.shape[0], vectors.shape[1] + 1)
        if kind == LINEAR:
            origin = np.empty(0, np.intp), np.empty(0)
            with np.errstate(all="ignore"):  # scoring refuses what overflows
                normals = linear_normals(vectors, counts, self.sv_coef, origin)[0]
        return Scorer(Expansion(kernel, arranged(vectors), *terms, normals))

    def _indexed(self, X: Any) -> Any:
        X = sparse.csr_array(X if sparse.issparse(X) else np.asarray(X, float), dtype=np.float64)
        if X.ndim != 2 or not X.shape[0] or not np.isfinite(X.data).all():
            raise ValueError("X must be a matrix of finite numbers, with at least one row.")
        if self.kernel_type == "precomputed" and X.shape[1] < self._indices.max(initial=0):
            raise ValueError(f"X needs a column for each of {self._indices.max()} training rows.")
        if 0 in self._indices and not self.zero_based:
            raise ValueError("The model has a feature 0, so read it with zero_based=True.")
        shift = int(not self.zero_based)
        X = sparse.csr_array(
            (X.data, X.indices + shift, X.indptr), (X.shape[0], X.shape[1] + 1), copy=True
        )
        X.sum_duplicates()
        return X
