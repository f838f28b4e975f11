"""Setting a test part aside, and searching on the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from widemargin.analysis.dataset import Dataset
from widemargin.estimators.tuning.choosing import MANY_COPIES
from widemargin.estimators.tuning.faces import SVCCV, SVRCV
from widemargin.files import quoted
from widemargin.runtime.arrays import Indices
from widemargin.tables.columns import Category
from widemargin.tables.layouts import Named
from widemargin.training.folds import FOLDS, deal, units_of

FEWEST_ROWS, FEW_VALUES = 6, 20
SHORT_NAMES = {
    "mae": "neg_mean_absolute_error",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "log_loss": "neg_log_loss",
}
OF_VALUES = "r2", "_error", "deviance", "explained_variance"  # parts of the names of such metrics
OF_TWO_CLASSES = "f1", "precision", "recall", "jaccard", "roc_auc", "average_precision"
BALANCED = "balanced_accuracy", "f1", "f1_macro", "recall", "recall_macro"


@dataclass(frozen=True)
class Settings:
    """What the user has fixed. The rest is searched."""

    kernels: tuple[str, ...] = ()
    Cs: tuple[float, ...] = ()
    gammas: tuple[float, ...] = ()
    epsilons: tuple[float, ...] = ()
    degree: int = 3
    metric: str | None = None
    seed: int = 0
    max_time: float | None = None


def held_out(data: Dataset, seed: int) -> Indices:
    """A fifth of each class. Copies of a row go together, or the test would reward memory alone.

    But where rows have many copies because each column has few values, new ones will be copies too.
    """
    X, y, _ = data.examples
    if len(y) < FEWEST_ROWS:
        raise ValueError(
            f"{data.source} has {len(y)} usable rows, and it takes {FEWEST_ROWS} to train and "
            "test. widemargin explain fits a table of any size."
        )
    everything = np.arange(len(y))
    labels = y if isinstance(data.target, Category) else np.zeros(len(y), np.intp)
    units = units_of(X, everything)
    if units.max() < FOLDS or (len(y) > MANY_COPIES * (units.max() + 1) and _has_few_values(data)):
        units = everything
    is_held = deal(units, labels, seed) % FOLDS == FOLDS // 2
    is_held &= np.isin(labels, labels[~is_held])  # every class must be learned
    if not is_held.any():
        raise ValueError(
            f"{data.source} has too few rows of each class to set some aside. Give --test."
        )
    return np.flatnonzero(is_held)


def _has_few_values(data: Dataset) -> bool:
    X = data.examples.X
    if not isinstance(data.layout, Named):
        return len(np.unique(X if data.layout.is_dense else X.data)) <= FEW_VALUES
    return all(
        len(np.unique(values)) <= FEW_VALUES for values in X.T[~data.layout.encoder().is_category]
    )


def search_for(data: Dataset, settings: Settings) -> Any:
    kernels, has_classes = settings.kernels or ("rbf",), isinstance(data.target, Category)
    scoring = _scoring(data, settings.metric)
    shared: dict[str, Any] = {
        "kernel": kernels[0] if len(kernels) == 1 else list(kernels),
        "Cs": list(settings.Cs) or None,
        "gammas": list(settings.gammas) or None,
        "degree": settings.degree,
        "coef0": float("poly" in kernels),  # without it, a polynomial has no terms of lower degree
        "scoring": scoring,
        "random_state": settings.seed,
        "max_time": settings.max_time,
        "verbose": True,
        **_preparation(data),
    }
    if has_classes:
        return SVCCV(
            probability=True, class_weight="balanced" if scoring in BALANCED else None, **shared
        )
    return SVRCV(epsilons=list(settings.epsilons) or None, **shared)


def _preparation(data: Dataset) -> dict[str, Any]:
    """Standardising would make a rare level or word outweigh the common ones."""
    if isinstance(data.layout, Named):
        return {"preprocessor": data.layout.encoder(), "scale": None}
    if data.layout.is_dense:
        return {"scale": "standard"}
    return {"scale": "minmax" if np.abs(data.examples.X.data).max(initial=0) > 1 else None}


def _scoring(data: Dataset, metric: str | None) -> str | None:
    if metric is None:
        return None
    name = SHORT_NAMES.get(metric.lower(), metric.lower())
    if name not in get_scorer_names():
        raise ValueError(
            f"There is no metric {quoted(metric)}. Some are accuracy, balanced_accuracy, f1, "
            "f1_macro, roc_auc, r2, mae and rmse."
        )
    classes = len(data.target.levels) if isinstance(data.target, Category) else 0
    if any(part in name for part in OF_VALUES) == bool(classes):
        task = "classification" if classes else "regression"
        raise ValueError(
            f"The metric {metric} does not suit {task}. Choose another, or give --task."
        )
    if name in OF_TWO_CLASSES and classes > 2:
        raise ValueError(
            f"The metric {metric} is for two classes, and the target has {classes}. Try f1_macro "
            "or balanced_accuracy."
        )
    return name
