"""One pair of classes: its rows, the best model found for them, and the work left to spend."""

from typing import NamedTuple

import numpy as np

from widemargin.formulations import Members
from widemargin.kernels.operator import Operators
from widemargin.runtime.arrays import Floats, Mask
from widemargin.solvers.control import Control
from widemargin.solvers.subsets.margin import SLACK
from widemargin.zero_one.certificate import is_proof
from widemargin.zero_one.thresholds import best_thresholds

RANKING_COST = 8000  # of sorting one row's score and the passes over it, in multiply-adds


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

    def __init__(self, members: Members, operators: Operators, control: Control, name: str) -> None:
        self.ids, self.y, self.costs, _ = members
        self.operators, self.control, self.name = operators, control, name
        self._rows = operators.exact.rows(self.ids, reuse=False)
        self.work, self.steps, self.bound = 0.0, 0, 0.0
        self._limit = 0.0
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
        return 0.0 if left and self.control.out_of_time() else left

    def scoring_work(self, beta: Floats) -> float:
        return len(beta) * (np.count_nonzero(beta) * self.operators.exact.cost + RANKING_COST)

    def offer(self, beta: Floats, intercept: float | None = None) -> Floats:
        """Consider the best model in the direction of beta. Return each row's w.x.

        An indefinite kernel can make |w|^2 negative, and then there is no best length. Such a
        model is considered as it stands, if its `intercept` is given.
        """
        support = beta.nonzero()[0]
        sums, errors = np.zeros((2, 1, len(beta)))
        if len(support) == 0:
            return np.zeros(len(beta))
        self.operators.exact.product(
            self._rows, self.ids[support], beta[None, support], sums, errors
        )
        self.work += self.scoring_work(beta)
        scores: Floats = sums[0]
        # Against rounding, which a short w would otherwise let the scale magnify.
        signed = self.y * scores - errors[0]
        squared_norm = float((beta * scores + np.abs(beta) * errors[0]).sum())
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
            margins, floor = self.y * (scale * scores + intercept), scale * errors[0, support].max()
            self.best = Candidate(objective, scale * beta, intercept, margins, floor)
        return scores
