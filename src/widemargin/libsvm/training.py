"""svm-train: its settings as one of our estimators, and its cross-validation."""

import math
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.estimators.separability import in_terms_of_file
from widemargin.libsvm import probabilities
from widemargin.libsvm.conversion import ESTIMATORS, converted
from widemargin.libsvm.model import CLASSIFIERS, OUR_KERNELS, REGRESSORS, SETTINGS, Model
from widemargin.libsvm.rows import Rows, are_labels, used_indices
from widemargin.runtime.arrays import Indices
from widemargin.runtime.columns import within
from widemargin.training.folds import FOLDS, deal, units_of


class Settings(NamedTuple):
    svm_type: str
    kernel_type: str
    weights: list[tuple[int, float]]  # a label, and a multiplier of its C
    probability: bool
    parameters: dict[str, Any]  # by the estimators' names; each takes those that it has


class Trained(NamedTuple):
    model: Model
    svm: Any  # None if there was only one class


class Trainer:
    def __init__(self, rows: Rows, settings: Settings) -> None:
        self.rows, self._settings, y = rows, settings, rows.labels
        self._gamma = settings.parameters["gamma"] or 1 / max(rows.X.shape[1] - 1, 1)
        self._is_classifier = settings.svm_type in CLASSIFIERS
        if self._is_classifier:
            if not (fit := are_labels(y)).all():
                rows.refuse(
                    fit.argmin(),
                    f"the class {y[fit.argmin()]} is not a whole number of 32 bits. For "
                    "regression, use -s 3 or -s 4.",
                )
            for label in sorted(
                {label for label, _ in settings.weights} - set(np.unique(y).tolist())
            ):
                warnings.warn(f"class label {label} specified in weight is not found", stacklevel=1)
        self._is_precomputed = settings.kernel_type == "precomputed"
        self._indices = rows.serial_numbers() if self._is_precomputed else used_indices(rows.X)
        if self._is_precomputed:
            distinct, places = np.unique(self._indices, return_inverse=True)
            self._X = within(rows.X, distinct).toarray()[:, places]
        else:
            self._X = within(rows.X, self._indices)

    def train(self) -> Trained:
        model, svm = self._fit(np.arange(len(self.rows.lines)))
        if self._settings.probability and model.svm_type in REGRESSORS:
            scale = probabilities.laplace_scale(self.rows.labels - self.held_out(FOLDS))
            model = replace(model, probA=np.array([scale]))
        elif self._settings.probability and model.svm_type == "one_class":
            marks = probabilities.density_marks(model.values(self.rows.X)[:, 0])
            if marks is None:
                message = "too few rows lie on one side of the frontier to estimate probabilities"
                warnings.warn(message, stacklevel=1)
            model = replace(model, prob_density_marks=marks)
        return Trained(model, svm)

    def held_out(self, folds: int) -> NDArray[Any]:
        """Each row's prediction by a model that was trained without it or its copies."""
        y, everything = self.rows.labels, np.arange(len(self.rows.lines))
        classes = np.unique(y * self._is_classifier, return_inverse=True)[1]
        fold_of = deal(units_of(self._X, everything), classes, seed=0) % folds
        if not fold_of.any():
            raise ValueError(f"Cross-validation needs two rows that differ, in {self.rows.source}.")
        predictions = np.empty(len(y))
        for fold in range(fold_of.max() + 1):
            model, held = self._fit(everything[fold_of != fold]).model, everything[fold_of == fold]
            by_chance = self._is_classifier and model.has_probabilities
            predictions[held] = model.answers(self.rows.X[held], by_chance)[0]
        return predictions

    def _fit(self, some: Indices) -> Trained:
        svm_type, kernel_type, weights, probability, parameters = self._settings
        y: NDArray[Any]
        X, y, indices, labels = self._X[some], self.rows.labels[some], self._indices, None
        if self._is_precomputed:
            X, indices = X[:, some], indices[some]
        given = parameters | {"kernel": OUR_KERNELS[kernel_type], "gamma": self._gamma}
        for unused in {*SETTINGS["polynomial"]} - {*SETTINGS.get(kernel_type, ())}:
            del given[unused]  # as in LIBSVM, it may then be anything
        if self._is_classifier:
            labels = _in_order(y)
            if len(labels) == 1:
                return Trained(self._constant(labels), None)
            labels = labels[::-1] if len(labels) == 2 else labels  # `converted` turns them back
            order = labels.argsort()
            y, given["probability"] = order[labels.searchsorted(y, sorter=order)], probability
            if svm_type == "c_svc":
                given["class_weight"] = {
                    code: math.prod(weight for each, weight in weights if each == label)
                    for code, label in enumerate(labels)
                }
        svm = ESTIMATORS[svm_type]()
        svm.set_params(**{name: given[name] for name in svm.get_params().keys() & given})
        svm._weighs_sigmoids = False  # LIBSVM's probabilities are of the classes as they come
        with in_terms_of_file(self.rows.source, "lines", self.rows.lines[some]):
            return Trained(converted(svm.fit(X, y), labels, indices), svm)

    def _constant(self, label: Indices) -> Model:
        svm_type, kernel_type, _, probability, parameters = self._settings
        no_pairs = np.empty(0)
        sigmoid = no_pairs if probability else None
        kernel = parameters["degree"], self._gamma, parameters["coef0"]
        terms = no_pairs, np.empty((0, 0)), sparse.csr_array((0, 1))
        return Model(
            svm_type, kernel_type, *terms, *kernel, label, np.zeros(1, np.intp), sigmoid, sigmoid
        )


def _in_order(y: NDArray[Any]) -> Indices:
    """The labels as they first appear; but of the two labels +1 and -1, +1 is first."""
    labels, firsts = np.unique(y.astype(np.intp), return_index=True)
    return labels[::-1] if labels.tolist() == [-1, 1] else labels[firsts.argsort()]
