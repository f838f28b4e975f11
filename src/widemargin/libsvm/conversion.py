"""From a fitted estimator to LIBSVM's layout and signs."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.one_class import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.libsvm.model import CLASSIFIERS, OUR_KERNELS, SVM_TYPES, Model
from widemargin.libsvm.rows import are_labels
from widemargin.runtime.arrays import Indices

ESTIMATORS = dict(zip(SVM_TYPES, (SVC, NuSVC, OneClassSVM, SVR, NuSVR), strict=True))


def converted(svm: Any, labels: Any = None, indices: Indices | None = None) -> Model:
    """`labels` stand for its `classes_`, and `indices` are the file's for its columns."""
    if not isinstance(svm, KernelEstimator):
        raise TypeError(
            f"A LIBSVM model file holds one of widemargin's kernel SVMs, with no scaling or "
            f"search; got {type(svm).__name__}. widemargin.save keeps more kinds of model."
        )
    check_is_fitted(svm)
    if not isinstance(svm.kernel, str):
        raise TypeError("A LIBSVM model file cannot hold a kernel function.")
    svm_type = next((name for name, kind in ESTIMATORS.items() if isinstance(svm, kind)), "c_svc")
    kernel, vectors, counts, coefficients, intercepts, _ = svm._scorer.expansion
    kernel_type = next(theirs for theirs, ours in OUR_KERNELS.items() if ours == svm.kernel)
    if indices is None:
        indices = np.arange(1, svm.n_features_in_ + 1)
    fields: dict[str, Any] = {}
    if kernel_type == "precomputed":
        vectors = sparse.csr_array(indices[vectors, None].astype(np.float64))
    else:
        fields = {name: getattr(kernel, name) for name in ("degree", "gamma", "coef0")}
        own = sparse.csr_array(vectors)
        size = own.shape[0], indices[-1] + 1
        vectors = sparse.csr_array((own.data, indices[own.indices], own.indptr), size)
    if svm_type in CLASSIFIERS:
        labels = _whole(svm.classes_ if labels is None else labels)
        if len(getattr(svm, "probA_", ())):
            fields |= {"probA": svm.probA_, "probB": svm.probB_}
        if len(labels) == 2:  # the class that a positive score favours must come first
            order = np.roll(np.arange(counts.sum()), -counts[0])
            labels, counts = labels[::-1], counts[::-1]
            vectors, coefficients = vectors[order], coefficients[:, order]
            fields |= {"probB": -fields["probB"]} if "probB" in fields else {}
        fields |= {"label": labels, "nr_sv": counts}
    return Model(svm_type, kernel_type, 0.0 - intercepts, coefficients, vectors, **fields)


def _whole(labels: Any) -> Indices:
    if not all(isinstance(label, int | float) for label in labels.tolist()) or not (
        are_labels(labels.astype(np.float64)).all()
    ):
        raise ValueError(
            f"LIBSVM's classes are whole numbers of 32 bits; got {labels[:3].tolist()}. Fit to the "
            "classes' numbers, or use widemargin.save."
        )
    return np.asarray(labels, np.intp)
