"""The one test: a score, its interval, and what a constant answer would have scored."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, r2_score

from widemargin.analysis.dataset import Examples

RESAMPLES, NUMBERS_AT_ONCE = 1000, 1 << 22


class Test(NamedTuple):
    predictions: NDArray[Any]
    score: float  # accuracy, or R^2
    interval: tuple[float, float]  # 95%
    baseline: float  # the same score, for always the commonest class or the mean of training
    metric_score: float  # by the search's own metric
    metric_baseline: float
    mean_error: float | None  # in the target's units


def test(search: Any, training: Examples, held: Examples) -> Test:
    """A row of a class that training lacked counts as wrong."""
    y, predictions = held.y, search.predict(held.X)
    if is_classifier(search):
        right = stats.binomtest(int((predictions == y).sum()), len(y))
        score, interval = right.statistic, right.proportion_ci(method="wilson")
        baseline = np.mean(y == np.bincount(training.y).argmax())
        held = held.take(np.isin(y, search.classes_))
    elif np.ptp(y):
        score, baseline = r2_score(y, predictions), r2_score(y, np.full(len(y), training.y.mean()))
        interval = _bootstrap(y, predictions, search.random_state)
    else:  # R^2 is undefined
        score, baseline, interval = np.nan, np.nan, (np.nan, np.nan)
    low, high = map(float, interval)
    score, baseline = own = float(score), float(baseline)
    if search.scoring:
        constant = (DummyClassifier if is_classifier(search) else DummyRegressor)()
        models = search, constant.fit(training.X, training.y)
        own = _scored(search.scoring, models[0], held), _scored(search.scoring, models[1], held)
    error = None if is_classifier(search) else float(np.abs(y - predictions).mean())
    return Test(predictions, score, (low, high), baseline, *own, error)


def _scored(metric: str, model: Any, held: Examples) -> float:
    try:
        return float(get_scorer(metric)(model, held.X, held.y))
    except ValueError:  # the test part lacks a class that the metric needs
        return np.nan


def _bootstrap(y: NDArray[Any], predictions: NDArray[Any], seed: int) -> Any:
    @np.errstate(all="ignore")
    def r2(y: Any, errors: Any, axis: int) -> Any:
        return np.nan_to_num(1 - errors.mean(axis) / y.var(axis), nan=1.0, neginf=-1e300)

    options = {"n_resamples": RESAMPLES, "batch": 1 + NUMBERS_AT_ONCE // len(y), "rng": seed}
    samples = y, (y - predictions) ** 2
    return stats.bootstrap(
        samples, r2, paired=True, method="percentile", **options
    ).confidence_interval
