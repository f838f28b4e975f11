"""The linear models' objectives in plain NumPy, from their weights alone. The tests use it too."""

import numpy as np

from benchmarks.reference import dense


def objective(model, X, y, sample_weight=1.0):
    """For a LinearSVC or LinearSVR, ours or scikit-learn's."""
    W = np.atleast_2d(dense(model.coef_))
    b = np.broadcast_to(model.intercept_, len(W))
    return objective_at(W, b, model.get_params(), X, y, sample_weight)


def objective_at(W, b, settings, X, y, sample_weight=1.0):
    """`settings` are the estimator's parameters, and its class weights are a dict or None."""
    y, scores = np.asarray(y), X @ W.T + b
    prices = settings["C"] * np.broadcast_to(sample_weight, len(y))
    if settings.get("penalize_intercept", True):
        W = np.column_stack([W, b / settings["intercept_scaling"]])
    power = 2 if settings["loss"].startswith("squared") else 1
    if "epsilon" in settings:
        beyond = np.maximum(np.abs(y - scores[:, 0]) - settings["epsilon"], 0)
        return (W**2).sum() / 2 + prices @ beyond**power

    classes = np.unique(y)
    own = y[:, None] == classes
    multipliers = own @ [(settings["class_weight"] or {}).get(label, 1.0) for label in classes]
    if settings["multi_class"] == "crammer_singer":
        if len(classes) == 2:
            W, scores = np.vstack([-W, W]) / 2, np.hstack([-scores, scores]) / 2
        return (W**2).sum() / 2 + prices * multipliers @ ((scores + ~own).max(axis=1) - scores[own])
    own = own[:, -len(W) :]
    costs = prices[:, None] * np.where(own | (len(classes) == 2), multipliers[:, None], 1.0)
    penalty = np.abs(W).sum() if settings["penalty"] == "l1" else (W**2).sum() / 2
    return penalty + (costs * np.maximum(1 - np.where(own, scores, -scores), 0) ** power).sum()
