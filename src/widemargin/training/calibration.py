"""Calibrating a classifier: every row is scored by a fit that held it out.

Each such fit solves the soft margin whose solution is the whole model. So a fold of a nu
classifier or of a hard margin always has a model, on the same scale.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.kernels.definitions import Kernel
from widemargin.prediction.probabilities import Sigmoids
from widemargin.runtime.arrays import Floats
from widemargin.solvers.batch import SMALL
from widemargin.solvers.control import Control
from widemargin.training.fit import Model
from widemargin.training.folds import FOLDS, deal, units_of
from widemargin.training.held_out import Folds
from widemargin.training.platt import fit_sigmoids
from widemargin.training.rows import ABSENT, DistinctRows, Examples

LOOSER = 10  # times tol: a sigmoid has no use for more digits


def calibrate(
    X: Any, examples: Examples, weights: Floats, model: Model, seed: int, control: Control
) -> Sigmoids:
    """`weights` say how much each row of X counts in the sigmoids."""
    kernel, own = model.scorer.expansion.kernel, replace(control, write=None, gap_share=np.inf)
    own.tol *= LOOSER
    examples, prices = _as_soft_margin(examples, model)
    rows = DistinctRows(X if isinstance(kernel, Kernel) else None, examples)
    own.polish, labels = len(rows.index) <= SMALL, examples.labels[rows.index]
    emphasis = examples.penalties * (1.0 + examples.labels)  # it tells more rows apart
    traits = X if isinstance(kernel, Kernel) else kernel.traits(X, emphasis)
    units = units_of(traits, rows.index)
    fold_of = deal(units, labels, seed) % FOLDS
    scores = Folds(X, examples, prices, model, rows, fold_of, own, control.report).scores()
    control.timed_out |= own.timed_out
    used = rows.place_of != ABSENT
    totals = np.bincount(rows.place_of[used], weights[used]).astype(np.float64)
    return fit_sigmoids(scores, totals, rows.starts, int(units.max()) + 1)


def _as_soft_margin(examples: Examples, model: Model) -> tuple[Examples, Floats]:
    """Finite penalties, and each pair's multiplier of them."""
    prices = np.ones(len(model.steps))
    if model.margins is not None:
        prices /= np.where(model.margins < np.inf, model.margins, 1.0)
    if examples.penalties.max() == np.inf:  # without some rows, the alphas sum to no more
        examples = examples._replace(penalties=np.minimum(examples.penalties, 1.0))
        prices *= np.abs(model.scorer.expansion.coefficients).sum()
    return examples, prices
