"""Scoring each row by a fit that held it out. Every such fit starts from the whole model."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from widemargin.formulations import priced_classification
from widemargin.kernels.operator import Operators
from widemargin.kernels.stored import stored_operators
from widemargin.prediction.pairs import pairs_of, sign_for
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.solvers.batch import SMALL
from widemargin.solvers.control import Control
from widemargin.training.fit import Guess, Model, operators_over, train
from widemargin.training.folds import FOLDS
from widemargin.training.rows import DistinctRows, Examples
from widemargin.training.schedule import run_fits
from widemargin.training.series import Series


class Folds(NamedTuple):
    """A soft margin whose solution is the `model`, and a fold for each of its distinct rows."""

    X: Any
    examples: Examples
    prices: Floats  # each pair's multiplier of the penalties
    model: Model
    rows: DistinctRows
    fold_of: Indices
    control: Control
    report: Callable[[str], None]

    def scores(self) -> Floats:
        """[coefficient, row], positive for a pair's first class, and NaN where there is none."""
        is_sound = self._is_sound()
        if self.model.is_primal:
            scores = self._one_by_one(self._refitted, is_sound, 0.0)
        else:
            scores = self._from_gradients(is_sound)
        return np.where(is_sound, scores, np.nan)

    def _is_sound(self) -> Mask:
        """Whether the pair has a model, and both its classes outside the row's fold."""
        class_count, labels = self.examples.class_count, self.examples.labels[self.rows.index]
        pairs, sizes = pairs_of(class_count), np.zeros((FOLDS, class_count), np.intp)
        np.add.at(sizes, (self.fold_of, labels), 1)
        is_sound = (sizes < sizes.sum(axis=0))[:, pairs.classes].all(axis=2)
        is_sound[:, self.model.undecided] = False
        return np.asarray(is_sound[self.fold_of, pairs.of_class[labels].T])

    def _from_gradients(self, is_sound: Mask) -> Floats:
        X, examples, prices, model, rows, fold_of, control, _ = self
        kernel, _, _, coefficients, _, _ = model.scorer.expansion
        priciest, count = rows.with_penalties(rows.penalties * prices.max()), len(rows.index)
        operators, small, _ = operators_over(kernel, X, priciest, control)
        start = sign_for(examples.class_count) * rows.merged(model.support, coefficients)
        whole = Series(rows, partial(priced_classification, prices), start, control)
        scores = whole.cross_validated(fold_of, operators.exact) if count <= SMALL else None
        if scores is not None:
            self.report(f"probabilities: all {FOLDS} folds")
            return scores
        if rows.largest_pair <= SMALL and 8 * count**2 <= control.cache_bytes:
            matrix = operators.exact.block(np.arange(count))  # or each fold would make it
            operators = stored_operators(matrix, rows.starts, control.team)
        whole.solve(operators, small)
        # Many pairs keep all the threads busy, so then the folds take turns.
        work = count**2 * operators.rough.cost * (len(prices) == 1)
        return self._one_by_one(partial(_resumed, whole, operators, small), is_sound, work)

    def _refitted(self, held: Mask) -> Floats:
        """The linear kernel's primal route has no gradient to offer, but it scores cheaply."""
        X, examples, prices, model, rows, _, control, _ = self
        kernel, _, _, coefficients, _, _ = model.scorer.expansion
        rest = examples._replace(penalties=examples.penalties * ~held[rows.place_of])
        guess, index = Guess(model.support, coefficients), rows.index[held]
        refit = train(kernel, X, rest, guess, control, partial(priced_classification, prices))
        scores = refit.scorer.pair_scores(X[index], control.team)
        their_pairs = pairs_of(examples.class_count).of_class[examples.labels[index]]
        return sign_for(examples.class_count) * np.take_along_axis(scores, their_pairs, axis=1).T

    def _one_by_one(self, score: Callable[[Mask], Floats], is_sound: Mask, work: float) -> Floats:
        """Late folds are left out."""
        scores = np.full(is_sound.shape, np.nan)

        def fill(fold: int) -> None:
            held = self.fold_of == fold
            if is_sound[:, held].any() and not (fold and self.control.out_of_time()):
                scores[:, held] = score(held)
                self.report(f"probabilities: fold {fold + 1} of {FOLDS}")

        run_fits(fill, range(self.fold_of.max() + 1), work, self.control.team)
        return scores


def _resumed(whole: Series, operators: Operators, small: int, held: Mask) -> Floats:
    fold = whole.without(held)
    fold.solve(operators, small)
    return fold.scores[:, held]
