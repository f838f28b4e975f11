"""Calibrating a classifier: every row is scored by a fit that held it out.

Each such fit starts from the whole model, and solves the soft margin whose solution that is. So
a fold of a nu classifier or of a hard margin always has a model, on the same scale.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from widemargin.formulations import priced_classification
from widemargin.kernels.definitions import Kernel
from widemargin.prediction.pairs import pairs_of
from widemargin.prediction.probabilities import Sigmoids
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.solvers.control import Control
from widemargin.training.fit import Guess, Model, operators_over, train
from widemargin.training.folds import FOLDS, deal, units_of
from widemargin.training.platt import fit_sigmoids
from widemargin.training.rows import ABSENT, DistinctRows, Examples
from widemargin.training.schedule import run_fits
from widemargin.training.series import Series

LOOSER = 10  # times tol: a sigmoid has no use for more digits


def calibrate(
    X: Any,
    examples: Examples,
    weights: Floats,
    model: Model,
    seed: int,
    control: Control,
) -> Sigmoids:
    """`weights` say how much each row of X counts in the sigmoids. Late folds are left out."""
    folds = _Folds(X, examples, model, seed, control)
    run_fits(folds.score, range(min(FOLDS, folds.fold_of.max() + 1)), folds.work, control.team)
    control.timed_out |= folds.control.timed_out
    rows, used = folds.rows, folds.rows.place_of != ABSENT
    totals = np.bincount(rows.place_of[used], weights[used]).astype(np.float64)
    return fit_sigmoids(folds.scores, totals, rows.starts)


class _Folds:
    def __init__(
        self,
        X: Any,
        examples: Examples,
        model: Model,
        seed: int,
        control: Control,
    ) -> None:
        self.control = replace(control, tol=LOOSER * control.tol, gap_share=np.inf, write=None)
        self._report, self._model, self._X = control.report, model, X
        self._kernel = kernel = model.scorer.expansion.kernel
        coefficients, prices = model.scorer.expansion.coefficients, np.ones(len(model.steps))
        if model.margins is not None:
            prices /= np.where(model.margins < np.inf, model.margins, 1.0)
        if examples.penalties.max() == np.inf:  # without some rows, the alphas sum to no more
            examples = examples._replace(penalties=np.minimum(examples.penalties, 1.0))
            prices *= np.abs(coefficients).sum()
        self._examples, self._formulate = examples, partial(priced_classification, prices)
        self.rows = rows = DistinctRows(X if isinstance(kernel, Kernel) else None, examples)
        self._sign = -1.0 if examples.class_count == 2 else 1.0
        self._start = self._sign * rows.merged(model.support, coefficients)
        self._labels = examples.labels[rows.index]
        traits = (
            X
            if isinstance(kernel, Kernel)
            else kernel.traits(X, examples.penalties * (1.0 + examples.labels))
        )
        self.fold_of = deal(units_of(traits, rows.index), self._labels, seed) % FOLDS
        self.scores, self.work = np.full(self._start.shape, np.nan), 0.0
        if not model.is_primal:
            priciest = rows.with_penalties(rows.penalties * prices.max())
            self._operators, self._small, _ = operators_over(kernel, X, priciest, control)
            self._whole = Series(rows, self._formulate, self._start, self.control)
            self._whole.solve(self._operators, self._small)
            self.work = len(rows.index) ** 2 * self._operators.rough.cost * (len(prices) == 1)

    def score(self, fold: int) -> None:
        """Fill in the scores of a fold's rows, in the pairs of which both classes remain."""
        held = self.fold_of == fold
        remains = np.bincount(self._labels[~held], minlength=self._examples.class_count) > 0
        if remains.sum() < 2 or (fold and self.control.out_of_time()):
            return
        pairs = pairs_of(len(remains))
        their_pairs = pairs.of_class[self._labels[held]].T
        scores = (
            self._from_planes(held, their_pairs)
            if self._model.is_primal
            else self._from_gradient(held)
        )
        is_sound = remains[pairs.classes].all(axis=1)
        is_sound[self._model.undecided] = False
        self.scores[:, held] = np.where(is_sound[their_pairs], scores, np.nan)
        self._report(f"probabilities: fold {fold + 1} of {FOLDS}")

    def _from_gradient(self, held: Mask) -> Floats:
        fold = self._whole.without(held)
        fold.solve(self._operators, self._small)
        return fold.scores[:, held]

    def _from_planes(self, held: Mask, their_pairs: Indices) -> Floats:
        """The linear kernel's primal route has no gradient to offer, but scores cheaply."""
        model, examples = self._model, self._examples
        examples = examples._replace(penalties=examples.penalties * ~held[self.rows.place_of])
        guess = Guess(model.support, model.scorer.expansion.coefficients)
        fitted = train(self._kernel, self._X, examples, guess, self.control, self._formulate)
        scores = fitted.scorer.pair_scores(self._X[self.rows.index[held]], self.control.team)
        return self._sign * np.take_along_axis(scores.T, their_pairs, axis=0)
