"""One pair of classes: its rows, the best model found for them, and the work left to spend."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from widemargin.formulations import Members
from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Floats, Mask
from widemargin.solvers.control import Control
from widemargin.solvers.subsets.margin import SLACK
from widemargin.zero_one.certificate import is_proof
from widemargin.zero_one.thresholds import best_thresholds

RANKING_COST = 8000  # of sorting one row's score and the passes over it, in multiply-adds


@contextmanager
def limited(control: Control, **limits: Any) -> Iterator[Control]:
    """A copy with other limits. If it runs out of time, so has the fit."""
    copy = dataclasses.replace(control, **limits)
    yield copy
    if copy.timed_out:
        control.timed_out = True


class Candidate(NamedTuple):
    objective: float
    beta: Floats
    intercept: float
    margins: Floats  # y f
    floor: float  # the rounding in the margins of the support vectors

    @property
    def given_up(self) -> Mask:
        return self.margins < 1 - SLACK


class Search:
    """It starts from the better constant classifier. Work is counted as in `runtime/threads.py`."""

    def __init__(
        self, members: Members, operators: Operators, control: Control, name: str, steps: int
    ) -> None:
        self.ids, self.y, self.costs, *_ = members
        self.operators, self.control, self.name = operators, control, name
        self._rows = operators.exact.rows(self.ids, reuse=False)
        self.steps = steps  # of SMO
        self.bound = self.work = self._limit = 0.0
        self.closing_time = 0.0  # seconds: to score one last offer, and then the published model
        favoured = 1.0 if self.costs[self.y > 0].sum() >= self.costs[self.y < 0].sum() else -1.0
        price = float(self.costs[self.y != favoured].sum())
        self.best = Candidate(price, np.zeros(len(self.y)), favoured, favoured * self.y, 0.0)

    def grant(self, work: float) -> None:
        """Let the next stage spend this much."""
        self._limit = self.work + work

    @property
    def is_proved(self) -> bool:
        return bool(is_proof(self.bound, self.best.objective))

    @property
    def work_left(self) -> float:
        """Zero once time is up. Every stage asks often, so this is also where progress is told."""
        if self.control.report_due():
            self.control.report(
                f"{self.name}objective {self.best.objective:.6g}, "
                f"{np.count_nonzero(self.best.given_up):,} rows given up, "
                f"lower bound {self.bound:.6g}"
            )
        left = max(self._limit - self.work, 0.0)
        return 0.0 if left and self.is_late() else left

    def is_late(self) -> bool:
        return self.control.out_of_time(self.closing_time)

    def offer(self, beta: Floats, intercept: float | None = None) -> Floats:
        """Consider the best model in the direction of beta. Return each row's w.x.

        An indefinite kernel can make |w|^2 negative, and then there is no best length. Such a
        model is considered as it stands, if its `intercept` is given.
        """
        if not beta.any():
            return np.zeros(len(beta))
        scores, errors = self._scores(beta)
        # Against rounding, which a short w would otherwise let the scale magnify.
        signed = self.y * scores - errors
        squared_norm = float((beta * scores + np.abs(beta) * errors).sum())
        if squared_norm > 0:
            objective, u, v = best_thresholds(signed, self.y, self.costs, squared_norm)
            if objective >= self.best.objective:
                return scores
            scale, intercept = 2 / (u + v), (v - u) / (u + v)
        elif intercept is not None:
            price = self.costs[self.y * (scores + intercept) < 1 - SLACK].sum()
            objective, scale = squared_norm / 2 + price, 1.0
        else:
            return scores
        if objective < self.best.objective:
            margins, floor = self.y * (scale * scores + intercept), scale * errors[beta != 0].max()
            self.best = Candidate(objective, scale * beta, intercept, margins, floor)
        return scores

    def _scores(self, beta: Floats) -> tuple[Floats, Floats]:
        """Each row's w.x in float64, and its rounding."""
        exact, support, began = self.operators.exact, beta.nonzero()[0], self.control.elapsed
        sums, errors = np.zeros((2, 1, len(beta)))
        exact.product(self._rows, self.ids[support], beta[None, support], sums, errors)
        self.work += len(beta) * (len(support) * exact.cost + RANKING_COST)
        self.closing_time = 2 * (self.control.elapsed - began)
        return sums[0], errors[0]
