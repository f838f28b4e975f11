"""Running a search from start to end, and telling the user what it could not do."""

import math
import warnings
from functools import partial
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from widemargin.estimators.tuning.data import Data
from widemargin.estimators.tuning.progress import progress
from widemargin.estimators.tuning.scoring import Scoring
from widemargin.estimators.tuning.splits import Splits
from widemargin.estimators.tuning.spreading import SpreadTrials, is_spread
from widemargin.estimators.tuning.trials import Trials
from widemargin.search import strategy
from widemargin.search.results import Outcome, Results
from widemargin.search.space import Point, Space
from widemargin.solvers.control import Control

MANY_COPIES = 5  # of a distinct row, on average


def run_search(
    search: Any, data: Data, splits: Splits, control: Control
) -> tuple[Results, list[Point]]:
    """The results, which have at least one point, and their points in the order of a table."""
    (kernels, *axes), scoring, results = search._grids, Scoring(search, data), Results()
    with progress(search.verbose) as bars:
        trials_on = partial(
            SpreadTrials if is_spread() else Trials, search, data, scoring, control, bars
        )
        whole = trials_on(splits.within(1.0))
        if not splits.are_ours:
            _check_splits(len(whole.usable), len(splits))
        control.tol *= max(whole.scales.target or 1.0, 1.0)  # as if the target were standardised
        spaces = [Space(kernel, whole.scales, *axes) for kernel in kernels]
        if whole.usable:
            shares = strategy.sample_shares(splits.distinct_rows, int(data.labels.max()) + 1)
            samples = (trials_on(splits.within(share)) for share in shares)
            results = strategy.search(spaces, samples, whole)
    _check_scores(search, results, scoring.refusal)
    if control.timed_out:
        _warn_of_time(search, len(results.means), results is not whole.results)
    has_many_copies = data.weights.sum() > MANY_COPIES * splits.distinct_rows
    if not results.means:
        results.add(spaces[0].middle, [Outcome()] * len(splits))
    elif splits.are_ours and has_many_copies and not any(space.is_given for space in spaces):
        strategy.distrust_a_tie(spaces, results, whole.has_cells)
    return results, [point for space in spaces for point in space.in_order(results.means)]


def _check_scores(search: Any, results: Results, refusal: ValueError | None) -> None:
    scoring, reason = f"scoring={search.scoring!r}", f" It raised: {refusal}" if refusal else ""
    if results.means and max(results.means.values()) == -math.inf:
        message = f"{scoring} gave no number on any fold. Use larger folds, or another metric."
        raise ValueError(message + reason) from refusal
    if refusal:
        message = f"{scoring} failed on some folds, which are left out of the means."
        warnings.warn(message + reason, stacklevel=4)


def _check_splits(usable: int, count: int) -> None:
    message = (
        f"{count - usable} of the {count} splits of cv have no rows to score, or too few rows or "
        "classes to train on."
    )
    if not usable:
        raise ValueError(message)
    if usable < count:
        warnings.warn(f"{message} They are left out of the means.", stacklevel=4)


def _warn_of_time(search: Any, points: int, on_a_sample: bool) -> None:
    outcome = "No setting had been validated, so it took the middle of each range."
    if points:
        rows = "a sample of the rows" if on_a_sample else "all the rows"
        outcome = f"It chose among the {points} settings that it had validated on {rows}."
    message = f"The search terminated early (max_time={search.max_time}). {outcome}"
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
