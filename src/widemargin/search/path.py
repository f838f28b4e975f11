"""One kernel on one fold, for many values of C and epsilon. Each fit starts from a neighbour."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from widemargin import formulations
from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.search.answers import Answers, FromModel, FromScores, FromVotes
from widemargin.search.fold import Fold
from widemargin.solvers.batch import SMALL
from widemargin.solvers.control import Control
from widemargin.solvers.resuming import P
from widemargin.training.fit import Guess, scorer_for, train
from widemargin.training.series import Series

Plan = Mapping[float | None, Sequence[float]]  # epsilon, or None for classes -> C, ascending


class Fit(NamedTuple):
    C: float
    epsilon: float | None
    answers: Answers  # the same object as the last fit's, if the model is the same
    support_count: int
    converged: bool


def fits_along(fold: Fold, kernel: Kernel, plan: Plan, control: Control) -> Iterator[Fit]:
    return (_linear_fits if kernel.kind == LINEAR else _kernel_fits)(fold, kernel, plan, control)


def _kernel_fits(fold: Fold, kernel: Kernel, plan: Plan, control: Control) -> Iterator[Fit]:
    """From the middle value of C, down and then up.

    A small C has the most support vectors. This way each one's column is needed once, as it enters,
    where a start from the smallest C would need it again as it leaves.
    """
    operators, *source = fold.operators(kernel, max(Cs[-1] for Cs in plan.values()))
    rows, middle = fold.rows, None
    for epsilon, Cs in plan.items():
        half = len(Cs) // 2
        if middle is None:
            first = rows.with_penalties(Cs[half] * rows.penalties)
            middle = Series(
                first, _formulation(epsilon), None, control, len(plan) * len(Cs) >= P.get("long", 3)
            )
        else:
            middle.scale(Cs[half] * rows.penalties)
            middle.reformulate(_formulation(epsilon))
        middle.solve(operators, SMALL)
        yield (start := _fit_of(middle, fold, *source, Cs[half], epsilon))
        for onward in Cs[:half][::-1], Cs[half + 1 :]:
            series, fit = middle.branch(), start
            for C in onward:
                series.scale(C * rows.penalties)
                if series.is_settled:
                    fit = fit._replace(C=C)
                else:
                    series.solve(operators, SMALL)
                    fit = _fit_of(series, fold, *source, C, epsilon)
                yield fit


def _fit_of(
    series: Series, fold: Fold, kernel: Any, data: Any, C: float, epsilon: float | None
) -> Fit:
    coefficients, measures = series.coefficients[:, : len(fold.distinct.index)], series.measures
    if fold.class_count <= 2:  # pairs favour their first class, but here the second is positive
        answers: Answers = FromScores(
            series.scores[0] * (-1 if epsilon is None else 1), fold.class_count
        )
    else:
        support = coefficients.any(axis=0).nonzero()[0]
        counts = np.bincount(fold.labels[support], minlength=fold.class_count)
        model = support, counts, coefficients.take(support, axis=1), measures.intercept, None
        answers = FromVotes(
            scorer_for(kernel, data, *model), data, series.control.team, series.scores, fold.labels
        )
    limit = np.maximum(series.control.tol * measures.unit, measures.floor)
    converged = bool((measures.violation <= limit).all())
    return Fit(C, epsilon, answers, len(fold.distinct.support(coefficients / C)[0]), converged)


def _linear_fits(fold: Fold, kernel: Kernel, plan: Plan, control: Control) -> Iterator[Fit]:
    """Whole fits, since they may take the primal route, and their scores cost next to nothing."""
    for epsilon, Cs in plan.items():
        guess = None
        for C in Cs:
            examples = fold.examples._replace(penalties=C * fold.examples.penalties)
            start = Guess(guess.support, C * guess.coefficients) if guess else None
            model = train(
                kernel, fold.points, examples, start, own := replace(control), _formulation(epsilon)
            )
            control.timed_out |= own.timed_out
            guess = Guess(model.support, model.scorer.expansion.coefficients / C)
            merged = np.zeros((len(guess.coefficients), len(fold.distinct.index)))
            merged[:, guess.support] = guess.coefficients
            answers = FromModel(model.scorer, fold.points, control.team)
            count = len(fold.distinct.support(merged)[0])
            yield Fit(C, epsilon, answers, count, model.certificate.converged)


def _formulation(epsilon: float | None) -> formulations.Formulation:
    if epsilon is None:
        return formulations.classification
    return partial(formulations.regression, epsilon)
