"""The lines in which LIBSVM's tools report, as scripts expect to find them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from widemargin.libsvm.model import CLASSIFIERS, REGRESSORS
from widemargin.libsvm.rows import Rows
from widemargin.prediction.pairs import pairs_of
from widemargin.runtime.arrays import Floats

if TYPE_CHECKING:
    from widemargin.libsvm.training import Trained

AT_BOUND = 1 - 1e-9  # of the bound, allowing for the rounding of merged copies


def of_training(trained: "Trained", rows: Rows) -> Iterator[str]:
    model, svm = trained
    if svm is None:
        yield "WARNING: training data in only one class."
    else:
        if model.svm_type in REGRESSORS and model.has_probabilities:
            yield of_noise(model, gap=" ")
        sizes = dict(zip(*np.unique(rows.labels, return_counts=True), strict=True))
        for pair, (coefficients, sides) in enumerate(_pairs(svm)):
            size = sum(sizes[label] for label in model.label[sides]) or len(rows.lines)
            yield f"*\noptimization finished, #iter = {np.ravel(svm.n_iter_)[pair]}"
            yield from _of_pair(trained, rows, pair, coefficients, sides, size)
    if model.svm_type in CLASSIFIERS:
        yield f"Total nSV = {len(svm.support_) if svm else 0}"


def _pairs(svm: Any) -> Iterator[tuple[Floats, Any]]:
    """Each pair's coefficients, and the places of its labels."""
    _, _, counts, coefficients, _, _ = svm._scorer.expansion
    if len(counts) == 1:
        yield coefficients[0], []
        return
    classes, slots, _ = pairs_of(len(counts))
    by_class = np.split(coefficients, counts.cumsum()[:-1], axis=1)
    for sides, (first, second) in zip(classes, slots, strict=True):
        yield np.append(by_class[sides[0]][first], by_class[sides[1]][second]), sides


def _of_pair(
    trained: "Trained", rows: Rows, pair: int, coefficients: Floats, sides: Any, size: int
) -> Iterator[str]:
    model, svm = trained
    alphas, objective = np.abs(coefficients), -svm.certificate_.parts[pair].dual
    bounds = np.full(2, float(getattr(svm, "C", 1.0)))  # of a positive and a negative coefficient
    if model.svm_type == "c_svc":
        bounds *= svm.class_weight_[1 - sides if len(model.label) == 2 else sides]
    elif model.svm_type == "nu_svc":
        bounds *= alphas.sum() / (svm.nu * size)
        objective += alphas.sum()
        yield f"C = {bounds[0]:f}"
    is_bounded = (alphas > 0) & (alphas >= AT_BOUND * np.where(coefficients > 0, *bounds))
    if model.svm_type in ("c_svc", "epsilon_svr") and bounds[0] == bounds[1]:
        yield f"nu = {alphas.sum() / (bounds[0] * size):f}"
    elif model.svm_type == "nu_svr":  # the tube's edge passes through the nearest support vector
        errors = rows.labels[svm.support_] - model.values(rows.X[svm.support_])[:, 0]
        yield f"epsilon = {min(np.abs(errors), default=0.0):f}"
    yield f"obj = {objective:f}, rho = {model.rho[pair]:f}"
    yield f"nSV = {np.count_nonzero(alphas)}, nBSV = {np.count_nonzero(is_bounded)}"


def of_noise(model: Any, gap: str = "") -> str:
    return (
        "Prob. model for test data: target value = predicted value + z,\n"
        f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={gap}{model.probA[0]:g}"
    )


def of_validation(svm_type: str, truth: Floats, predicted: NDArray[Any]) -> list[str]:
    if svm_type in REGRESSORS:
        return [f"Cross Validation {line}" for line in _of_errors(truth, predicted)]
    return [f"Cross Validation Accuracy = {100 * np.mean(truth == predicted):g}%"]


def of_prediction(svm_type: str, truth: Floats, predicted: NDArray[Any]) -> list[str]:
    if svm_type in REGRESSORS:
        return [f"{line} (regression)" for line in _of_errors(truth, predicted)]
    right, count = np.count_nonzero(truth == predicted), len(truth)
    return [f"Accuracy = {right / count * 100:g}% ({right}/{count}) (classification)"]


@np.errstate(all="ignore")
def _of_errors(truth: Floats, predicted: Floats) -> list[str]:
    a, b = truth - truth.mean(), predicted - predicted.mean()
    return [
        f"Mean squared error = {np.mean((truth - predicted) ** 2):g}",
        f"Squared correlation coefficient = {(a @ b) ** 2 / ((a @ a) * (b @ b)):g}",
    ]
