"""From LinearSVC's and LinearSVR's public attributes to their problems and answers.

They publish no multipliers, so the best ones are found by solving again. The check of those owes
nothing to how they were found.
"""

from functools import cached_property
from typing import Any

import numpy as np

from widemargin.estimators import validation
from widemargin.estimators.linear import LinearSVC
from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.linear import LinearCheck
from widemargin.explanation.checks.problem import CLASSES, TUBE, Answer, Problem
from widemargin.explanation.fits.fit import Fit
from widemargin.explanation.gram import dense
from widemargin.explanation.models import Unwrapped
from widemargin.kernels.matrices import arranged
from widemargin.runtime.arrays import Floats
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
