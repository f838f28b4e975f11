"""LinearSVC and LinearSVR, whose `tol` bounds the relative duality gap.

They publish no multipliers, so the best ones are found by solving again. The check of them owes
nothing to that: any alpha within its bounds gives a true lower bound. With theta = (w, b / s) for
an intercept that is penalised as a feature of value s, and pull = sum(y_alpha (x, s)), the gap is

    sum(loss - alpha shortfall + alpha^2 / 4C)  +  |theta - pull|^2 / 2,

where the hinge has no alpha^2, and for the l1 penalty the last term is sum|theta| - theta.pull.
"""

from functools import cached_property
from typing import Any

import numpy as np

from widemargin.estimators import validation
from widemargin.estimators.linear import LinearSVC
from widemargin.explanation.check import Check, Condition, Objective, plus, worst
from widemargin.explanation.fits import Fit
from widemargin.explanation.gram import dense
from widemargin.explanation.models import Unwrapped
from widemargin.explanation.problem import CLASSES, TUBE, Answer, Problem
from widemargin.kernels.matrices import arranged
from widemargin.runtime.arrays import Floats, Mask
from widemargin.runtime.threads import Team
from widemargin.training import linear
from widemargin.training.rows import Examples


class LinearFit(Fit):
    def __init__(self, model: Unwrapped, X: Any, y: Any, sample_weight: Any, tol: float) -> None:
        super().__init__(model, X, sample_weight, tol)
        svm = self.svm
        validation.features(svm, self.data.seen, reset=False)
        self.answers = self.answers_in(y, self.data.gram.count)
        self.has_margins = getattr(svm, "multi_class", None) != "crammer_singer"
        self._normals = np.atleast_2d(dense(svm.coef_))
        self._intercepts = np.broadcast_to(svm.intercept_, len(self._normals))
        self.parts = np.arange(len(self._normals))[:, None] + (len(self.classes) == 2)
        self._multipliers: dict[int, Floats] = {}
        self._objective = linear.Objective(
            squared=svm.loss.startswith("squared"),
            l1=getattr(svm, "penalty", "l2") == "l1",
            intercept_scaling=float(svm.intercept_scaling) if svm.fit_intercept else 0.0,
            penalize_intercept=getattr(svm, "penalize_intercept", True),
        )

    @cached_property
    def class_weights(self) -> Floats:
        svm, weights = self.svm, self.data.weights
        return validation.class_weights(svm.class_weight, svm.classes_, self.answers, weights)

    def check(self, part: int) -> Check:
        if not self.has_margins:
            raise ValueError(
                "multi_class='crammer_singer' solves all the classes in one problem, with no "
                "multiplier or margin for a row alone. Use multi_class='ovr' to explain a fit."
            )
        problem = self._problem(int(self.parts[part, 0]))
        if part not in self._multipliers:
            self._multipliers[part] = _best_multipliers(problem, self._objective, self.tol)
        answer = Answer(self._multipliers[part], float(self._intercepts[part]), self._normals[part])
        return LinearCheck(problem, answer, self.tol, self._objective)

    def _problem(self, label: int) -> Problem:
        data, svm, y = self.data, self.svm, self.answers
        rows, prices = np.arange(data.gram.count), svm.C * data.weights
        if not self.classes:
            return Problem(data, TUBE, rows, y, prices, epsilon=svm.epsilon)
        is_pair = len(self.classes) == 2
        prices *= np.where(is_pair | (y == label), self.class_weights[y], 1.0)
        classes = self.classes[0] if is_pair else ..., self.classes[label]
        return Problem(data, CLASSES, rows, np.where(y == label, 1.0, -1.0), prices, classes)


def _best_multipliers(problem: Problem, objective: linear.Objective, tol: float) -> Floats:
    labels = (problem.targets > 0).astype(np.int16)
    examples = Examples(labels, 2, problem.prices)
    if problem.task is TUBE:
        examples = Examples(0 * labels, 1, problem.prices, problem.targets)
    with Team(None) as team:
        control = LinearSVC(tol=tol / 100, max_iter=5000)._control(team)
        keeping = linear.WarmStart(None, [])
        trainer = linear.Trainer(arranged(problem.points), examples, objective, keeping, control)
        if problem.task is TUBE:
            return trainer.multipliers(trainer.regression(problem.epsilon))
        return trainer.multipliers(trainer.one_against_rest(np.ones(2)))


class LinearCheck(Check):
    is_hard = False

    def __init__(
        self, problem: Problem, answer: Answer, tol: float, objective: linear.Objective
    ) -> None:
        super().__init__(problem, answer, tol)
        self._squared, self._l1, scaling, penalised = objective
        self._scaling = scaling if penalised else 0.0
        self._is_free = bool(scaling) and not penalised
        self.notes.append(
            "The model keeps no multipliers: these are the optimum's. The violations of the last "
            "two conditions are their shares of the duality gap, over the primal."
        )
        if self._scaling:
            self.notes.append(
                f"b is penalised as the weight of a further feature, of value {scaling:g}. "
                "In the objectives and conditions, w and x include it."
            )

    @property
    def name(self) -> str:
        return super().name + ", squared slack" * self._squared + ", l1 penalty" * self._l1

    @property
    def bounds(self) -> Floats:
        return np.where(self.used, np.inf, 0.0) if self._squared else self.problem.prices

    @property
    def pinned(self) -> Mask:
        return self.free & (not self._squared)

    def loss(self, slacks: Floats) -> Floats:
        return slacks**2 if self._squared else slacks

    @cached_property
    def _theta(self) -> Floats:
        assert self.answer.w is not None
        return np.append(self.answer.w, self.answer.b / self._scaling if self._scaling else 0.0)

    @cached_property
    def _whole_pull(self) -> Floats:
        return np.append(self.pull, self._scaling * self.answer.y_alpha.sum())

    @cached_property
    def _losses(self) -> Floats:
        return self.problem.prices * self.loss(self.slacks)

    @cached_property
    def _softenings(self) -> Floats:
        return self._squared * self.alpha**2 / 4 / np.where(self.used, self.problem.prices, 1.0)

    def primal(self) -> Objective:
        penalty = Objective(["|w|^2 / 2"], [float(self._theta @ self._theta) / 2])
        if self._l1:
            penalty = Objective(["sum|w|"], [float(np.abs(self._theta).sum())])
        return plus(penalty, f"+ sum(C slack{'^2' * self._squared})", self._losses.sum())

    def dual(self) -> Objective:
        objective, pull = self._gain(), self._whole_pull
        if self._squared:
            objective = plus(objective, "- sum(alpha^2 / 4C)", -self._softenings.sum())
        if self._l1:
            return objective
        return plus(objective, f"- |sum({self.task.y_alpha} x)|^2 / 2", -(pull @ pull) / 2)

    def _within_bounds(self) -> Condition:
        condition = super()._within_bounds()
        return condition._replace(statement="alpha >= 0") if self._squared else condition

    def _totals(self) -> list[Condition]:
        conditions = super()._totals() if self._is_free else []
        if self._l1:
            statement, pulls = f"|sum({self.task.y_alpha} x)| <= 1", np.abs(self._whole_pull)
            conditions.append(worst(statement, pulls - 1, True, self.tol)._replace(place=None))
        return conditions

    def _stationarity(self) -> list[Condition]:
        theta, pull, pulled = self._theta, self._whole_pull, f"sum({self.task.y_alpha} x)"
        if self._l1:
            gap = np.abs(theta).sum() - theta @ pull
            return [self._share(f"{pulled} = sign(w) where w != 0", gap)]
        return [self._share(f"w = {pulled}", (theta - pull) @ (theta - pull) / 2)]

    def _slackness(self) -> list[Condition]:
        gaps = self._losses - self.alpha * self.shortfalls + self._softenings
        statement = f"alpha = C where slack > 0, and 0 {self.task.roles[0]}"
        share = self._share("alpha = 2 C slack" if self._squared else statement, gaps.sum())
        return [share._replace(place=int(gaps.argmax()))]

    def _share(self, statement: str, gap: Any) -> Condition:
        primal = self.primal().value or 1.0
        rounding = self.rounding * np.abs(self.alpha).sum() / primal
        return Condition(statement, max(float(gap), 0.0) / primal, max(self.tol, rounding))
