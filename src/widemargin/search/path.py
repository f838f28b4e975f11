"""One kernel on one fold, for ascending values of C. Each fit starts from the last."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.formulations import Formulation, classification, regression
from widemargin.kernels.definitions import LINEAR, Kernel
from widemargin.prediction.pairs import sign_for
from widemargin.runtime.arrays import Floats
from widemargin.search.answers import Answers, FromModel, FromScores, FromVotes
from widemargin.search.fold import Fold, Source
from widemargin.solvers.control import Control
from widemargin.training.fit import Guess, scorer_for, train
from widemargin.training.series import Series

Plan = Mapping[float | None, Sequence[float]]  # epsilon, or None for classes -> C, ascending


class Fit(NamedTuple):
    answers: Answers
    support_count: int
    converged: bool


def fits_along(fold: Fold, kernel: Kernel, plan: Plan, control: Control) -> Iterator[Fit]:
    """In the plan's order. Where a larger C changes nothing, it gives the same object again."""
    source = None
    for epsilon, Cs in plan.items():
        formulate: Formulation = classification if epsilon is None else partial(regression, epsilon)
        if kernel.kind == LINEAR:
            yield from _whole_fits(fold, kernel, formulate, Cs, control)
        else:
            source = source or fold.source(kernel, max(map(max, plan.values())))
            yield from _series(fold, source, formulate, Cs, control)


def _series(
    fold: Fold,
    source: Source,
    formulate: Formulation,
    Cs: Sequence[float],
    control: Control,
) -> Iterator[Fit]:
    weights = fold.rows.penalties
    series = Series(fold.rows.with_penalties(Cs[0] * weights), formulate, None, control)
    for C in Cs:
        if Cs[0] < C:
            series.raise_penalties(C * weights)
        if not series.is_settled:
            series.solve(source.operators, source.small)
            measures = series.measures
            converged = measures.violation <= measures.allowed_violation(control.tol)
            count = _support_count(fold, series.coefficients / C)
            fit = Fit(_answers(series, fold, source, control), count, bool(converged.all()))
        yield fit


def _answers(series: Series, fold: Fold, source: Source, control: Control) -> Answers:
    if fold.class_count <= 2:
        return FromScores(sign_for(fold.class_count) * series.scores[0], fold.class_count)
    support = np.flatnonzero(series.coefficients.any(axis=0))
    counts = np.bincount(fold.labels[support], minlength=fold.class_count)
    model = support, counts, series.coefficients.take(support, axis=1), series.measures.intercept
    scorer = scorer_for(source.kernel, source.data, *model, centre=None)
    return FromVotes(scorer, source.data, control, series.scores, fold.labels)


def _whole_fits(
    fold: Fold,
    kernel: Kernel,
    formulate: Formulation,
    Cs: Sequence[float],
    control: Control,
) -> Iterator[Fit]:
    """For the linear kernel, which may take the primal route, and whose scores cost little."""
    support, shares = np.empty(0, np.intp), None  # of their bounds
    for C in Cs:
        examples = fold.examples._replace(penalties=C * fold.examples.penalties)
        guess, own = None if shares is None else Guess(support, C * shares), replace(control)
        model = train(kernel, fold.points, examples, guess, own, formulate)
        control.timed_out |= own.timed_out
        support, shares = model.support, model.scorer.expansion.coefficients / C
        spread = np.zeros((len(shares), len(fold.labels)))
        spread[:, support] = shares
        answers = FromModel(model.scorer, fold.points, control.team)
        yield Fit(answers, _support_count(fold, spread), model.certificate.converged)


def _support_count(fold: Fold, coefficients: Floats) -> int:
    """As an estimator would have it, with copies apart. The coefficients are for C = 1."""
    return len(fold.distinct.support(coefficients[:, : len(fold.distinct.index)])[0])
