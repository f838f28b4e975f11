"""Our estimators as fields: their parameters, their public attributes, and what those leave out.

Compiled code checks no index, so a model's arrays must be seen to fit one another as it is loaded.
"""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.inputs import reader_for
from widemargin.estimators.linear import LinearSVC, LinearSVR
from widemargin.estimators.tuning.base import Tuned
from widemargin.kernels.definitions import KINDS, Kernel
from widemargin.kernels.matrices import as_matrix
from widemargin.kernels.supplied import Precomputed
from widemargin.prediction.expansion import Expansion
from widemargin.prediction.probabilities import Sigmoids
from widemargin.prediction.scoring import Scorer
from widemargin.solvers.certificate import Certificate, Measures
from widemargin.zero_one.certificate import Evidence, ZeroOneCertificate

Fields = dict[str, Any]
DERIVED = "certificate_", "dual_coef_", "support_vectors_"  # from the other fields


def fields_of(svm: Any) -> Fields:
    parameters = svm.get_params(deep=False)
    parameters.pop("device", None)  # the file must work on a machine that has none
    fields: Fields = {f"parameters.{name}": value for name, value in parameters.items()}
    fields |= {name: value for name, value in vars(svm).items() if _is_attribute(name)}
    if not isinstance(svm, Tuned):
        fields["certificate"] = _certificate_fields(svm.certificate_)
    if isinstance(svm, LinearSVC | LinearSVR):
        fields["multipliers"] = svm._betas
    return fields | (_kernel_fields(svm) if isinstance(svm, KernelEstimator) else {})


def restored(kind: Any, fields: Fields) -> Any:
    given = {name.partition(".")[2]: value for name, value in fields.items() if "." in name}
    svm = kind(**given)
    vars(svm).update({name: value for name, value in fields.items() if _is_attribute(name)})
    if isinstance(svm, Tuned):
        svm.certificate_ = fields["best_estimator_"][-1].certificate_
        return svm
    svm.certificate_ = _certificate(fields["certificate"])
    if isinstance(svm, KernelEstimator):
        _restore_kernel_model(svm, fields)
    else:
        _restore_linear_model(svm, fields)
    return svm


def _restore_linear_model(svm: Any, fields: Fields) -> None:
    classes = len(svm.classes_) if isinstance(svm, LinearSVC) else 0
    outputs = classes if classes > 2 else 1
    _checked(svm.coef_, (outputs, svm.n_features_in_)[not classes :])
    _checked(np.array(svm.intercept_), (outputs,) * np.ndim(svm.intercept_))
    svm._betas = [_checked(betas, np.shape(betas)) for betas in fields["multipliers"]]


def _is_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_") and name not in DERIVED


def _certificate_fields(certificate: Certificate) -> Fields:
    if isinstance(certificate, ZeroOneCertificate):
        return {"pairs": [pair._asdict() for pair in certificate._pairs]}
    measures = certificate._measures._replace(quadratic=certificate._quadratics)
    return {"tol": certificate._tol, **measures._asdict()}


def _certificate(fields: Fields) -> Certificate:
    if "pairs" in fields:
        return ZeroOneCertificate([Evidence(**pair) for pair in fields["pairs"]])
    return Certificate(Measures(*map(fields.__getitem__, Measures._fields)), fields["tol"], None)


def _kernel_fields(svm: Any) -> Fields:
    """The kernel is the fit's own, since parameters can be changed after it."""
    kernel, vectors, _, coefficients, _, normals = svm._scorer.expansion
    if not svm._reader.is_plain:
        raise TypeError(
            "A model file holds no code, so it cannot hold a kernel function or FeatureMap. Fit "
            "with kernel='precomputed' or to the mapped features, or use pickle."
        )
    fields = {"kernel": "precomputed", "coefficients": coefficients}
    if isinstance(kernel, Kernel):
        fields |= {
            "kernel": list(KINDS)[kernel.kind],
            "degree": kernel.degree,
            "coef0": kernel.coef0,
        }
        fields |= {"support_vectors": vectors, "normals": normals}
    fields |= {"is_sparse": svm._is_sparse, "largest_penalty": svm._largest_penalty}
    sigmoids = getattr(svm, "_sigmoids", None)
    return fields | ({"calibrated_classes": sigmoids.present} if sigmoids else {})


def _restore_kernel_model(svm: Any, fields: Fields) -> None:
    counts, width = svm.n_support_.astype(np.intp), svm.n_features_in_
    classes, total = len(getattr(svm, "classes_", [None])), sum(counts.tolist())
    pairs = max(classes * (classes - 1) // 2, 1)
    if counts.shape != (classes,) or counts.min() < 0 or svm.support_.shape != (total,):
        raise ValueError("the counts of support vectors disagree")
    if not ((svm.support_ >= 0) & (svm.support_ < svm.shape_fit_[0])).all():
        raise ValueError("a support vector is not among the training rows")
    coefficients = _checked(fields["coefficients"], (max(classes - 1, 1), total))
    svm.intercept_ = _checked(svm.intercept_, (pairs,))
    svm._reader, svm._is_sparse = reader_for(str(fields["kernel"]), None), fields["is_sparse"]
    kernel: Kernel | Precomputed
    if fields["kernel"] == "precomputed":
        kernel, vectors, normals = Precomputed(), svm.support_.astype(np.intp), None
        svm.support_vectors_ = np.empty((0, 0))
        if tuple(svm.shape_fit_) != (width, width):
            raise ValueError("the kernel matrix is not square")
    else:
        settings = float(svm.gamma_), int(fields["degree"]), float(fields["coef0"])
        if not (np.isfinite(settings).all() and settings[0] >= 0 and 0 <= settings[1] < 2**31):
            raise ValueError("the kernel's settings are out of range")
        kernel = Kernel(KINDS[fields["kernel"]], *settings, svm._is_balanced)
        vectors = _checked(fields["support_vectors"], (total, width))
        normals = (
            _checked(fields["normals"], (pairs, width)) if fields["kernel"] == "linear" else None
        )
        svm.support_vectors_ = svm._as_in_fit(vectors)
    svm._scorer = Scorer(Expansion(kernel, vectors, counts, coefficients, svm.intercept_, normals))
    svm.dual_coef_, svm._largest_penalty = svm._as_in_fit(coefficients), fields["largest_penalty"]
    if hasattr(svm, "probA_"):
        svm._sigmoids = None
    if "calibrated_classes" in fields:
        slopes, offsets = (-_checked(each, (pairs,)) for each in (svm.probA_, svm.probB_))
        present = _checked(fields["calibrated_classes"], (classes,)).astype(np.bool_)
        svm._sigmoids = Sigmoids(slopes, offsets, present)


def _checked(array: Any, shape: tuple[int, ...]) -> Any:
    """As the lower layers take it."""
    if array.shape != shape:
        raise ValueError(f"an array has the shape {array.shape} in place of {shape}")
    array = as_matrix(array)
    if not np.isfinite(array.data if sparse.issparse(array) else array).all():
        raise ValueError("an array is not finite")
    return array
