"""From a fitted estimator to LIBSVM's layout and signs."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.one_class import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.kernels.definitions import KINDS, Kernel
from widemargin.libsvm.model import CLASSIFIERS, OUR_KERNELS, SETTINGS, SVM_TYPES, Model
from widemargin.libsvm.rows import are_labels
from widemargin.prediction.expansion import Expansion
from widemargin.prediction.pairs import pairs_of, sign_for
from widemargin.prediction.probabilities import SUREST, Sigmoids
from widemargin.runtime.arrays import EPSILON, Floats, Indices

ROUNDING = 1e-4  # in a score: the most that summing over support vectors may cost
ESTIMATORS = dict(zip(SVM_TYPES, (SVC, NuSVC, OneClassSVM, SVR, NuSVR), strict=True))
_NAMES = {KINDS[ours]: theirs for theirs, ours in OUR_KERNELS.items() if ours in KINDS}


def converted(svm: Any, labels: Any = None, indices: Indices | None = None) -> Model:
    """`labels` stand for its `classes_`, and `indices` are the file's for its columns."""
    if not isinstance(svm, KernelEstimator):
        raise TypeError(
            f"A LIBSVM model file holds one of widemargin's kernel SVMs, with no scaling or "
            f"search; got {type(svm).__name__}. widemargin.save keeps more kinds of model."
        )
    check_is_fitted(svm)
    expansion = svm._scorer.expansion
    if not svm._reader.is_plain:
        raise TypeError("A LIBSVM model file cannot hold a kernel function.")
    if expansion.normals is not None and _loses_digits(expansion):
        expansion = _as_normals(expansion)
    kernel, vectors, counts, coefficients, intercepts, _ = expansion
    if indices is None:
        indices = np.arange(1, svm.n_features_in_ + 1)
    fields: dict[str, Any] = {}
    if isinstance(kernel, Kernel):
        kernel_type, own = _NAMES[kernel.kind], sparse.csr_array(vectors)
        fields = {name: getattr(kernel, name) for name in SETTINGS.get(kernel_type, ())}
        size = own.shape[0], indices[-1] + 1
        vectors = sparse.csr_array((own.data, indices[own.indices], own.indptr), size)
    else:
        kernel_type, vectors = "precomputed", sparse.csr_array(indices[vectors, None] + 0.0)
    svm_type = next((name for name, kind in ESTIMATORS.items() if isinstance(svm, kind)), "c_svc")
    if svm_type in CLASSIFIERS:
        labels = _whole(svm.classes_ if labels is None else labels)
        if sigmoids := getattr(svm, "_sigmoids", None):
            fields |= _sigmoids(sigmoids)
        if len(labels) == 2:  # the class that a positive score favours must come first
            order = np.roll(np.arange(counts.sum()), -counts[0])
            labels, counts = labels[::-1], counts[::-1]
            vectors, coefficients = vectors[order], coefficients[:, order]
        fields |= {"label": labels, "nr_sv": counts}
    return Model(svm_type, kernel_type, 0.0 - intercepts, coefficients, vectors, **fields)


def _sigmoids(sigmoids: Sigmoids) -> dict[str, Floats]:
    """A class that had no weight loses each of its pairs for certain."""
    slopes, offsets, present = sigmoids
    first, second = present[pairs_of(len(present)).classes.T]
    offsets = np.where(first == second, offsets, np.where(first, SUREST, -SUREST))
    return {"probA": -slopes * (first & second), "probB": -sign_for(len(present)) * offsets}


def _loses_digits(expansion: Expansion) -> bool:
    """Whether a linear model's sum over support vectors cancels, as far from the origin it does."""
    _, vectors, _, coefficients, _, _ = expansion
    squares = np.asarray(sparse.csr_array(vectors).power(2).sum(axis=1))
    return bool(
        EPSILON * squares.max(initial=0) * np.abs(coefficients).sum(axis=1).max() > ROUNDING
    )


def _as_normals(expansion: Expansion) -> Expansion:
    """The same linear model, with each pair's w as a support vector of the pair's first class."""
    kernel, _, counts, coefficients, intercepts, normals = expansion
    classes, slots, _ = pairs_of(len(counts))
    ones = (slots[:, 0] == np.arange(len(coefficients))[:, None]).astype(np.float64)
    counts = np.bincount(classes[:, 0], minlength=len(counts))
    return Expansion(kernel, normals, counts, ones, intercepts, normals)


def _whole(labels: Any) -> Indices:
    if not all(isinstance(label, int | float) for label in labels.tolist()) or not (
        are_labels(labels.astype(np.float64)).all()
    ):
        raise ValueError(
            f"LIBSVM's classes are whole numbers of 32 bits; got {labels[:3].tolist()}. Fit to the "
            "classes' numbers, or use widemargin.save."
        )
    return np.asarray(labels, np.intp)
