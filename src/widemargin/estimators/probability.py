"""What `probability=True` adds to a kernel classifier."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils._param_validation import Hidden, StrOptions
from sklearn.utils.metaestimators import available_if

from widemargin.estimators import validation
from widemargin.estimators.common import Input, seed_of
from widemargin.estimators.distributed.dispatch import by_chunks
from widemargin.estimators.voting import KernelClassifier
from widemargin.prediction.probabilities import Sigmoids
from widemargin.prediction.rules import Rule
from widemargin.runtime.arrays import Floats
from widemargin.runtime.threads import Team
from widemargin.solvers.control import Control
from widemargin.training.calibration import calibrate
from widemargin.training.fit import Model
from widemargin.training.rows import Examples

MODELS_SHARE = 0.5  # of max_time; the folds have the rest


def wants_probabilities(estimator: Any) -> bool:
    return estimator.probability not in (False, "deprecated")


def offers_probabilities(estimator: Any) -> bool:
    if not wants_probabilities(estimator):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


def check_calibrated(estimator: Any) -> Sigmoids:
    sigmoids: Sigmoids | None = estimator._sigmoids
    if sigmoids is None:
        raise NotFittedError("predict_proba is not available when fitted with probability=False")
    return sigmoids


class CalibratedClassifier(KernelClassifier):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelClassifier._parameter_constraints,
        "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],  # scikit-learn's default
    }
    _weighs_sigmoids = True  # by `class_weight`

    @available_if(offers_probabilities)  # type: ignore[untyped-decorator]
    @by_chunks
    def predict_proba(self, X: Input) -> Floats:
        """The probability of each of ``classes_``, for each row. It needs ``probability=True``."""
        queries = self._queries(X)
        with Team(self.n_jobs, self.device) as team:
            return self._scorer.map(check_calibrated(self).probabilities, queries, team)

    @available_if(offers_probabilities)  # type: ignore[untyped-decorator]
    @by_chunks
    def predict_log_proba(self, X: Input) -> Floats:
        """The logarithm of ``predict_proba``. For a class that had no weight, it is -inf."""
        with np.errstate(divide="ignore"):
            logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def _rule(self) -> Rule:
        sigmoids = self._sigmoids if wants_probabilities(self) else None
        return super()._rule()._replace(sigmoids=sigmoids)

    def _control(self, team: Team) -> Control:
        control = super()._control(team)
        control.max_time *= MODELS_SHARE if wants_probabilities(self) else 1.0
        return control

    def _calibrate(
        self, model: Model, data: Any, examples: Examples, sample_weight: Any, control: Control
    ) -> None:
        self._sigmoids, self.probA_, self.probB_ = None, np.empty(0), np.empty(0)
        if not wants_probabilities(self):
            return
        weights = validation.sample_weights(sample_weight, len(examples.labels))
        weights *= self.class_weight_[examples.labels] if self._weighs_sigmoids else 1.0
        control.max_time, seed = control.max_time / MODELS_SHARE, seed_of(self.random_state)
        self._sigmoids = calibrate(data, examples, weights, model, seed, control)
        self.probA_, self.probB_ = -self._sigmoids.slopes, -self._sigmoids.offsets
        if control.timed_out and not self.fit_status_:
            self.fit_status_ = 1
            warnings.warn(
                f"Calibration terminated early (max_time={self.max_time}). The scores are "
                "certified, but the probabilities rest on unfinished folds.",
                ConvergenceWarning,
                stacklevel=4,
            )
