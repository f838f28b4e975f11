"""Calibrating a classifier: every row is scored by a fit that held it out.

Each such fit starts from the whole model, and solves the soft margin whose solution that is. So
a fold of a nu classifier or of a hard margin always has a model, on the same scale.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from widemargin.formulations import priced_classification
from widemargin.kernels.definitions import Kernel
from widemargin.kernels.stored import stored_operators
from widemargin.prediction.pairs import pairs_of, sign_for
from widemargin.prediction.probabilities import Sigmoids
from widemargin.runtime.arrays import Floats, Mask
from widemargin.solvers.batch import SMALL
from widemargin.solvers.control import Control
from widemargin.training.fit import Guess, Model, operators_over, train
from widemargin.training.folds import FOLDS, deal, units_of
from widemargin.training.platt import fit_sigmoids
from widemargin.training.rows import ABSENT, DistinctRows, Examples
from widemargin.training.schedule import run_fits
from widemargin.training.series import Series

LOOSER = 10  # times tol: a sigmoid has no use for more digits


def calibrate(
    X: Any, examples: Examples, weights: Floats, model: Model, seed: int, control: Control
) -> Sigmoids:
    """`weights` say how much each row of X counts in the sigmoids. Late folds are left out."""
    kernel, own = model.scorer.expansion.kernel, replace(control, write=None, gap_share=np.inf)
    own.tol *= LOOSER
    examples, prices = _as_soft_margin(examples, model)
    rows = DistinctRows(X if isinstance(kernel, Kernel) else None, examples)
    own.polish = len(rows.index) <= SMALL
    labels, pairs = examples.labels[rows.index], pairs_of(examples.class_count)
    emphasis = examples.penalties * (1.0 + examples.labels)  # it tells more rows apart
    traits = X if isinstance(kernel, Kernel) else kernel.traits(X, emphasis)
    units = units_of(traits, rows.index)
    fold_of = deal(units, labels, seed) % FOLDS
    folds = (_PrimalFolds if model.is_primal else _KernelFolds)(
        X, examples, rows, prices, model, own
    )
    scores = np.full((examples.class_count - 1, len(labels)), np.nan)

    def score(fold: int) -> None:
        """Fill in the scores of a fold's rows, in the pairs of which both classes remain."""
        held = fold_of == fold
        remains = np.bincount(labels[~held], minlength=examples.class_count) > 0
        if remains.sum() > 1 and not (fold and own.out_of_time()):
            is_sound = np.min(remains[pairs.classes], axis=1)
            is_sound[model.undecided] = False
            their_pairs = pairs.of_class[labels[held]].T
            scores[:, held] = np.where(is_sound[their_pairs], folds.scores(held), np.nan)
            control.report(f"probabilities: fold {fold + 1} of {FOLDS}")

    run_fits(score, range(fold_of.max() + 1), folds.work, control.team)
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


class _KernelFolds:
    def __init__(
        self,
        X: Any,
        examples: Examples,
        rows: DistinctRows,
        prices: Floats,
        model: Model,
        control: Control,
    ) -> None:
        kernel, _, _, coefficients, _, _ = model.scorer.expansion
        priciest = rows.with_penalties(rows.penalties * prices.max())
        self._operators, self._small, _ = operators_over(kernel, X, priciest, control)
        count = len(rows.index)
        if rows.largest_pair <= SMALL and 8 * count**2 <= control.cache_bytes:
            matrix = self._operators.exact.block(np.arange(count))  # or each fold would make it
            self._operators = stored_operators(matrix, rows.starts, control.team)
        start = sign_for(examples.class_count) * rows.merged(model.support, coefficients)
        self._whole = Series(rows, partial(priced_classification, prices), start, control)
        self._whole.solve(self._operators, self._small)
        # Many pairs keep all the threads busy, so then the folds take turns.
        self.work = count**2 * self._operators.rough.cost * (len(prices) == 1)

    def scores(self, held: Mask) -> Floats:
        """[coefficient, held row], positive for a pair's first class."""
        fold = self._whole.without(held)
        fold.solve(self._operators, self._small)
        return fold.scores[:, held]


class _PrimalFolds(NamedTuple):
    """The linear kernel's primal route has no gradient to offer, but it scores cheaply."""

    X: Any
    examples: Examples
    rows: DistinctRows
    prices: Floats
    model: Model
    control: Control
    work: float = 0.0

    def scores(self, held: Mask) -> Floats:
        X, examples, rows, prices, model, control, _ = self
        kernel, _, _, coefficients, _, _ = model.scorer.expansion
        rest = examples._replace(penalties=examples.penalties * ~held[rows.place_of])
        guess, formulate = (
            Guess(model.support, coefficients),
            partial(priced_classification, prices),
        )
        scorer, index = train(kernel, X, rest, guess, control, formulate).scorer, rows.index[held]
        their_pairs = pairs_of(examples.class_count).of_class[examples.labels[index]]
        own = np.take_along_axis(scorer.pair_scores(X[index], control.team), their_pairs, axis=1)
        return sign_for(examples.class_count) * own.T
