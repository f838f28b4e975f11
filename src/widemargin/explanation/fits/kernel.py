"""From a kernel SVM's public attributes to its problems and answers."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.estimators import validation
from widemargin.estimators.common import Estimator
from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import CLASSES, FRONTIER, TUBE, Answer, Data, Problem
from widemargin.explanation.checks.variants import NuTubeCheck, ZeroOneCheck
from widemargin.explanation.fits.fit import Fit
from widemargin.explanation.gram import dense
from widemargin.explanation.models import Unwrapped
from widemargin.prediction.pairs import pairs_of, sign_for
from widemargin.runtime.arrays import Floats, Indices

# Distances between the support vectors and their rows of X, as shares of their spread.
SAME, SIMILAR = 1e-5, 0.3
TRAINING_ROWS = "X, y and sample_weight must be those that the model was fitted to, in that order."
UNREPEATABLE = "a transformer gave others in fit, as randomized PCA and TargetEncoder do"


class KernelFit(Fit):
    def __init__(self, model: Unwrapped, X: Any, y: Any, sample_weight: Any, tol: float) -> None:
        super().__init__(model, X, sample_weight, tol)
        self._kind, count, fitted = model.kind, self.data.gram.count, self.svm.shape_fit_[0]
        self._notes: list[str] = []
        if count != fitted:
            raise ValueError(f"X has {count:,} rows, and the fit had {fitted:,}. {TRAINING_ROWS}")
        self._support, self.answers = self._find_support(sample_weight), self.answers_in(y, count)
        by_class = np.arange(len(self.svm.n_support_)).repeat(self.svm.n_support_)
        if self.classes and not np.array_equal(self.answers[self._support], by_class):
            raise ValueError(f"The model's support vectors have other labels in y. {TRAINING_ROWS}")
        self._coefficients = dense(self.svm.dual_coef_)
        self._normals = getattr(self.svm, "coef_", None) if self.data.gram.is_linear else None
        self.parts = pairs_of(max(len(self.classes), 1)).classes

    @cached_property
    def class_weights(self) -> Floats:
        if self._kind == "NuSVC" and not isinstance(self.svm, Estimator):
            return np.ones(len(self.classes))  # scikit-learn's ignores class_weight
        return np.asarray(self.svm.class_weight_)

    def check(self, part: int) -> Check:
        problem, y_alpha = self._pair(part) if self.classes else self._whole()
        w = None if self._normals is None else dense(self._normals[[part]])[0]
        if w is None and self.data.gram.is_linear:  # scikit-learn's, with a FeatureMap
            w = y_alpha @ problem.points
        checks: dict[str, Callable[..., Check]] = {
            "ZeroOneSVC": ZeroOneCheck,
            "NuSVR": partial(NuTubeCheck, nu=getattr(self.svm, "nu", 0.0)),
        }
        answer = Answer(y_alpha, float(self.svm.intercept_[part]), w)
        check = checks.get(self._kind, Check)(problem, answer, self.tol)
        check.notes += self._notes
        if self._kind == "NuSVC":
            check.notes.append("C is the one at which SVC has this solution: sum(alpha) / (nu n).")
        return check

    def _whole(self) -> tuple[Problem, Floats]:
        data, svm = self.data, self.svm
        rows, y_alpha = np.arange(data.gram.count), np.zeros(data.gram.count)
        y_alpha[self._support] = self._coefficients[0]
        if self.task is FRONTIER:
            total = svm.nu * data.weights.sum()
            return Problem(data, FRONTIER, rows, self.answers, data.weights, total=total), y_alpha
        prices = validation.penalties(data.weights, svm.C)
        epsilon = svm.epsilon if self._kind == "SVR" else 0.0
        return Problem(data, TUBE, rows, self.answers, prices, epsilon=epsilon), y_alpha

    def _pair(self, part: int) -> tuple[Problem, Floats]:
        data, svm, labels, count = self.data, self.svm, self.answers, len(self.classes)
        (first, second), slots = self.parts[part], pairs_of(count).slots[part]
        rows = ((labels == first) | (labels == second)).nonzero()[0]
        y = sign_for(count) * np.where(labels[rows] == first, 1.0, -1.0)
        y_alpha = np.zeros(len(labels))
        for label, slot in zip((first, second), slots, strict=True):
            theirs = labels[self._support] == label
            y_alpha[self._support[theirs]] = self._coefficients[slot, theirs]
        weights = data.weights[rows] * self.class_weights[labels[rows]]
        C = _price_for(svm.nu, y_alpha, weights) if self._kind == "NuSVC" else svm.C
        prices = np.multiply(weights, C, out=np.zeros(len(rows)), where=weights > 0)
        classes = (self.classes[second], self.classes[first])[:: int(sign_for(count))]
        return Problem(data, CLASSES, rows, y, prices, classes), y_alpha[rows]

    def _find_support(self, sample_weight: Any) -> Indices:
        """Their positions in X, once it is plain that X is what they came from."""
        data, vectors = self.data, self.svm.support_vectors_
        support: Indices = self.svm.support_.astype(np.intp)
        rows, used = data.gram.checked, data.weights.nonzero()[0]
        if 0 in vectors.shape:  # as with a supplied kernel
            if not isinstance(self.svm, Estimator) and (used[support] != support).any():
                raise ValueError(
                    "With a supplied kernel and rows of no weight, scikit-learn misnumbers its "
                    "support vectors, and its predictions are wrong. Leave those rows out."
                )
            return support
        if rows.shape[1] != vectors.shape[1]:
            raise ValueError(
                f"X has {rows.shape[1]} features, and the fit had {vectors.shape[1]}. "
                "If the model is a Pipeline's last step, pass the Pipeline."
            )
        # scikit-learn numbers them as if the rows of no weight were not there.
        candidates = [support, used[support]] if support.max() < len(used) else [support]
        mismatches = [_mismatch(rows[each], vectors) for each in candidates]
        mismatch, support = min(mismatches), candidates[int(np.argmin(mismatches))]
        if mismatch > (SIMILAR if data.model.steps else SAME):
            cause = f" If they are, {UNREPEATABLE}, by too much to check." * bool(data.model.steps)
            raise ValueError(
                f"The model's support vectors are not rows of X. {TRAINING_ROWS}{cause}"
            )
        if mismatch > SAME:
            seen = dense(rows).copy()
            seen[support] = dense(vectors)
            self.data = Data(data.model, data.given, seen, sample_weight)
            self._notes.append(
                f"The rows differ by {mismatch:.2%} from those of the fit. Either X has changed, "
                f"or {UNREPEATABLE}. The support vectors are the model's own; the other rows' "
                "figures are approximate, and may fail for that alone."
            )
        return support


def _price_for(nu: float, y_alpha: Floats, weights: Floats) -> float:
    """A smaller nu than the lightest row's share gives the same classifier."""
    share = max(nu * weights.sum(), weights.min(where=weights > 0, initial=np.inf))
    return float(np.abs(y_alpha).sum() / share) or 1.0


def _mismatch(rows: Any, vectors: Any) -> float:
    if sparse.issparse(rows) or sparse.issparse(vectors):
        rows, vectors = sparse.csr_array(rows), sparse.csr_array(vectors)
        apart, spread = (rows - vectors).data, vectors.data
    else:
        apart, spread = rows - vectors, vectors - (1 - 1e-9) * vectors.mean(axis=0)
    return float(np.linalg.norm(apart) / (np.linalg.norm(spread) + 1e-150))
