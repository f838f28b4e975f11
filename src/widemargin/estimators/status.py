"""Telling the user about a fit that is not certified to `tol`."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from widemargin.prediction.pairs import pairs_of
from widemargin.solvers.control import Control
from widemargin.training.fit import Model
from widemargin.training.rows import Examples


def fit_status(estimator: Any, model: Model, examples: Examples, control: Control) -> int:
    """The value of `fit_status_`. It warns unless the certificate holds at `tol`."""
    certificate, tol = model.certificate, estimator.tol
    violation, floor = certificate.kkt_violation, certificate.floor
    if certificate.converged and floor <= tol:
        return 0
    limit = f"max_iter={estimator.max_iter}" if model.steps.max() >= control.max_steps else ""
    limit = limit or (f"max_time={estimator.max_time}" if control.timed_out else "")
    # Programs filter scikit-learn's warning by its text, so ours begins with the same words.
    advice = "Consider pre-processing your data with StandardScaler or MinMaxScaler."
    gave_up = not certificate.converged or bool(limit and violation > tol)
    # Rounding can be as large as the margin, or as a tenth of the targets' range.
    targets = None if examples.targets is None else examples.targets[examples.penalties > 0]
    swamped = floor >= (1 if targets is None else max(1, np.ptp(targets)) / 10)
    proven = model.is_primal and certificate.duality_gap <= tol * certificate.primal
    if len(model.undecided):
        pairs = estimator.classes_[pairs_of(examples.class_count).classes[model.undecided]]
        message = (
            f"At nu={estimator.nu} the best margin is zero for {len(pairs)} pair(s) of classes, "
            f"such as {pairs[0].tolist()}, so the model cannot tell those apart. Increase nu."
        )
    elif gave_up:
        message = (
            f"Solver terminated early ({limit or 'it could make no more progress'}).  {advice} "
            f"The KKT violation is {violation:.3g}, against tol={tol}."
        )
    elif proven:
        swamped = False
        message = (
            f"Float64 resolves the scores that dual_coef_ gives to about {floor:.3g}, not to "
            f"tol={tol}. The model uses coef_, which the duality gap shows to be optimal. "
            f"To check it by dual_coef_, scale the data, or {estimator._remedy}."
        )
    else:
        verdict = "the model cannot be trusted" if swamped else "it is certified only to that"
        message = (
            f"Float64 resolves this problem's scores to about {floor:.3g}, not to tol={tol}, so "
            f"{verdict}. Scale the data, or {estimator._remedy}."
        )
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return int(gave_up or swamped)
