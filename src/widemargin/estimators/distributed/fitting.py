"""The estimators' fits to Dask arrays."""

import math
from functools import partial
from typing import Any

import numpy as np

from widemargin.cluster.kernel_fit import train_on_cluster
from widemargin.cluster.linear_fit import ClusterTrainer
from widemargin.cluster.tasks import Tasks
from widemargin.estimators.distributed.reading import Dataset
from widemargin.estimators.inputs import kernel_for
from widemargin.kernels.definitions import KINDS
from widemargin.solvers.control import Control
from widemargin.training.linear import LinearModel, Objective


def kernel_fit(estimator: Any, X: Any, y: Any, sample_weight: Any, control: Control) -> Any:
    """What `KernelEstimator._fit_here` gives."""
    kernel, C = estimator.kernel, float(getattr(estimator, "C", 1.0))
    is_built_in = isinstance(kernel, str) and kernel in KINDS
    _refuse(
        {
            "a precomputed kernel or a kernel function": not is_built_in,
            "C=inf": math.isinf(C),
            "probability=True": getattr(estimator, "probability", 0) not in (0, "deprecated"),
            f"device={estimator.device!r}": estimator.device != "cpu",
        }
    )
    with Tasks() as tasks:
        data = Dataset(estimator, X, y, sample_weight, tasks)
        examples = estimator._examples(*data.stand_in)
        rows = data.rows(C * getattr(estimator, "class_weight_", np.ones(1)))
        kernel = kernel_for(estimator, data.shape[1], data.variance)
        solve = partial(train_on_cluster, kernel, rows, examples, control)
        model = estimator._solve(solve, examples)
    estimator.n_features_in_, estimator.shape_fit_ = data.shape[1], data.shape
    estimator._is_sparse, estimator._largest_penalty = data.is_sparse, rows.largest_penalty
    estimator.support_vectors_ = estimator._as_in_fit(model.scorer.expansion.support_vectors)
    return model, examples, None


def linear_fit(
    estimator: Any, X: Any, y: Any, sample_weight: Any, objective: Objective, control: Control
) -> LinearModel:
    _refuse({"multi_class='crammer_singer'": estimator.multi_class == "crammer_singer"})
    with Tasks() as tasks:
        data = Dataset(estimator, X, y, sample_weight, tasks)
        examples, multipliers = estimator._examples(*data.stand_in)
        estimator.n_features_in_ = data.shape[1]
        estimator._shape_of_coef(examples)
        rows = data.rows(np.full(examples.class_count, float(estimator.C)))
        return ClusterTrainer(rows, objective, control).one_against_rest(multipliers)


def _refuse(settings: dict[str, bool]) -> None:
    for setting, is_used in settings.items():
        if is_used:
            raise ValueError(
                f"A fit to a Dask array cannot use {setting}. If the rows fit on one machine, "
                "pass X.compute() and y.compute()."
            )
