"""One fit of a linear estimator: from rows and an objective to weights with their certificate."""

from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.kernels.matrices import Matrix
from widemargin.linear import crammer_singer, gaps, plan
from widemargin.linear.driver import Verdict, solve
from widemargin.linear.layout import ORIGIN, centre_of, design_for
from widemargin.linear.problem import TARGET, LinearProblem, hinges
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.threads import WORTH_STARTING
from widemargin.solvers.batch import SMALL
from widemargin.solvers.certificate import Certificate, Measures
from widemargin.solvers.control import Control
from widemargin.training.rows import DistinctRows, Examples

# The gaps to aim at where that is cheap, so that small fits can be checked by hand. With squared
# losses the gap is about the square of the error.
EXACT, EXACT_AT_CORNERS = 1e-15, 1e-11
FEW_NUMBERS = 20_000
SIDE_BY_SIDE = 2e7  # entries; with more, each class's own arrays would take too much memory


class Objective(NamedTuple):
    squared: bool
    l1: bool
    intercept_scaling: float  # 0 for no intercept
    penalize_intercept: bool


class Hyperplanes(NamedTuple):
    normals: Floats  # [output, feature]
    intercepts: Floats


class LinearModel(NamedTuple):
    planes: Hyperplanes
    steps: int  # the most for one output
    certificate: Certificate


class Trainer:
    """Holds the design that all of a fit's problems share."""

    def __init__(
        self,
        X: Matrix,
        examples: Examples,
        objective: Objective,
        guess: Hyperplanes | None,
        control: Control,
    ) -> None:
        self._objective, self._control = objective, control
        self._rows = rows = DistinctRows(X, examples)
        self._all, scaling = np.arange(len(rows.index)), objective.intercept_scaling
        control.report(f"{len(self._all):,} distinct rows")
        self._is_free = bool(scaling) and not objective.penalize_intercept
        self._centre = centre_of(X, rows.index) if self._is_free else ORIGIN
        self._features = X.shape[1]
        self._column = self._centre.intercept_column if self._is_free else scaling
        added = np.full((len(self._all), 1 if scaling else 0), self._column)
        self._design = design_for(X, rows.index, self._centre, added, control.team)
        self._ridge = np.ones(self._design.width)
        self._ridge[-1] = not self._is_free
        self._guesses = None if guess is None else guess.normals
        if guess is not None and scaling:
            intercepts = guess.intercepts + self._centre.scores(guess.normals)
            self._guesses = np.column_stack([guess.normals, intercepts / self._column])
        exact = EXACT if objective.squared else EXACT_AT_CORNERS
        is_small = len(self._all) <= SMALL and self._design.matrix.size <= FEW_NUMBERS
        self._aim = min(exact if is_small else 0.5, control.tol / 2)

    def regression(self, epsilon: float) -> LinearModel:
        assert self._rows.targets is not None
        y, prices, squared = self._rows.targets, self._rows.penalties, self._objective.squared
        # A tube that holds every row leaves a range of intercepts, and this is its middle.
        middle = (y.min() + y.max()) / 2 if np.ptp(y) <= 2 * epsilon else np.median(y)
        middle = float(middle) if self._is_free else 0.0
        y = y - middle
        if epsilon == 0:
            rows, losses = self._all, hinges(y, prices, prices, squared)
        else:  # a loss for each side of the tube
            sides = (
                hinges(y - epsilon, 0 * prices, prices, squared),
                hinges(y + epsilon, prices, 0 * prices, squared),
            )
            rows, losses = np.tile(self._all, 2), np.hstack(sides)
        model = self._model([self._solve(rows, losses, self._start(0, middle), "")])
        model.planes.intercepts[0] += middle
        return model

    def one_against_rest(self, class_weights: Floats) -> LinearModel:
        """As in LIBLINEAR, with over two classes a class's weight counts only on its own side."""
        labels, present = self._classes(class_weights)

        def solve_class(label: int) -> tuple[Verdict, int]:
            own, prices = labels == label, self._rows.penalties
            is_pair = len(class_weights) == 2
            below = ~own * prices * (class_weights[0] if is_pair else 1.0)
            above = own * prices * class_weights[label]
            losses = hinges(2.0 * own - 1, below, above, self._objective.squared)
            name = "" if is_pair else f"class {label + 1} of {len(class_weights)}: "
            return self._solve(self._all, losses, self._start(0 if is_pair else label), name)

        if len(class_weights) == 2:
            return self._model([solve_class(1)])
        size, jobs = self._design.matrix.size, present.tolist()
        worth_threads = 100 * self._design.row_cost * len(labels) * len(jobs) > WORTH_STARTING
        if worth_threads and (size < SIDE_BY_SIDE or size > 100 * len(labels)):
            results = self._control.team.map(solve_class, jobs)
        else:
            results = [solve_class(label) for label in jobs]
        return _with_absent_classes(self._model(results), present, len(class_weights))

    def jointly(self, class_weights: Floats) -> LinearModel:
        labels, present = self._classes(class_weights)
        prices = self._rows.penalties * class_weights[labels]
        rows = prices.nonzero()[0]
        data = rows, present.searchsorted(labels[rows]), prices[rows], len(present)
        problem = crammer_singer.JointProblem(self._design, *data, self._ridge)
        guess = (
            self._guesses[present].ravel()
            if self._guesses is not None and len(class_weights) > 2
            else None
        )
        methods = plan.joint_methods(problem, guess, self._control)
        judge = partial(gaps.with_headroom, partial(crammer_singer.judge, problem, self._aim))
        model = self._model([solve(methods, judge, self._aim, EXACT, self._control, "")])
        if len(class_weights) == 2:
            return model._replace(
                planes=Hyperplanes(*(np.diff(part, axis=0) for part in model.planes))
            )
        return _with_absent_classes(model, present, len(class_weights))

    def _classes(self, class_weights: Floats) -> tuple[Indices, Indices]:
        """Each row's class, and the classes that have any weight."""
        sizes = np.diff(self._rows.starts)
        return np.arange(len(sizes)).repeat(sizes), (sizes * class_weights).nonzero()[0]

    def _solve(
        self, rows: Indices, losses: Floats, guess: Floats | None, name: str
    ) -> tuple[Verdict, int]:
        problem = LinearProblem(self._design, rows, losses, self._ridge, np.zeros(len(self._ridge)))
        if self._objective.l1:
            methods = plan.l1_methods(problem, guess, self._control)
        else:
            unit = float(np.abs(losses[TARGET]).mean()) or 1.0
            methods = plan.l2_methods(problem, guess, None, unit, False, self._control)
        judge = partial(
            gaps.with_headroom, partial(gaps.judge, problem, self._objective.l1, self._aim)
        )
        return solve(methods, judge, self._aim, EXACT, self._control, name)

    def _start(self, output: int, middle: float = 0.0) -> Floats | None:
        """A guess at theta, for targets that are measured from `middle`."""
        if self._guesses is None:
            return None
        theta: Floats = self._guesses[output].copy()
        theta[-1] -= middle and middle / self._column
        return theta

    def _model(self, results: list[tuple[Verdict, int]]) -> LinearModel:
        verdicts, steps = zip(*results, strict=True)
        theta = np.vstack([verdict.theta for verdict in verdicts])
        normals = np.ascontiguousarray(theta[:, : self._features])
        intercepts = self._column * theta[:, -1] - self._centre.scores(normals) + 0.0
        measures = Measures(*np.array([verdict.measures for verdict in verdicts]).T)
        certificate = Certificate(measures, self._control.tol, None)
        self._control.report(
            f"{sum(steps):,} steps, relative duality gap {certificate.kkt_violation:.2g}"
        )
        return LinearModel(Hyperplanes(normals, intercepts), max(steps), certificate)


def _with_absent_classes(model: LinearModel, present: Indices, class_count: int) -> LinearModel:
    """A class with no weight scores 1 below the mean of the others, so it never wins."""
    if len(present) == class_count:
        return model
    normals = np.tile(model.planes.normals.mean(axis=0), (class_count, 1))
    intercepts = np.full(class_count, model.planes.intercepts.mean() - 1)
    normals[present], intercepts[present] = model.planes
    return model._replace(planes=Hyperplanes(normals, intercepts))
