"""One fit of a linear estimator: from rows and an objective to weights with their certificate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.kernels.matrices import Matrix
from widemargin.linear import crammer_singer, gaps, plan
from widemargin.linear.driver import Judge, Method, Verdict, solve
from widemargin.linear.frame import Frame, Hyperplanes, framed
from widemargin.linear.plan import Start
from widemargin.linear.problem import HIGH, LOW, TARGET, LinearProblem, hinges
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.threads import WORTH_STARTING
from widemargin.solvers.batch import SMALL
from widemargin.solvers.certificate import Certificate, Measures
from widemargin.solvers.control import Control
from widemargin.training.rows import DistinctRows, Examples

# The gaps to aim at where that is cheap, so that small fits can be checked by hand. Where the
# objective is smooth, the gap is about the square of the error.
EXACT, EXACT_AT_CORNERS = 1e-15, 1e-11
FEW_NUMBERS, FEW_CLASSES = 20_000, 10
SIDE_BY_SIDE = 2e7  # entries; with more, each class's own arrays would take too much memory
Result = tuple[Verdict, int, float]  # the steps taken, and what to add to the intercept
LossesOf = Callable[[Indices, Floats], Floats]  # rows, from their labels and prices


class Objective(NamedTuple):
    squared: bool
    l1: bool
    intercept_scaling: float  # 0 for no intercept
    penalize_intercept: bool


class WarmStart(NamedTuple):
    """What the last fit left, if anything. This fit will leave its betas too."""

    planes: Hyperplanes | None
    betas: list[Floats]  # for each problem


class LinearModel(NamedTuple):
    planes: Hyperplanes
    steps: int  # the most for one problem
    certificate: Certificate
    betas: list[Floats]


class BaseTrainer(ABC):
    """The steps that are the same wherever the rows are. `counts` are those of each class."""

    def __init__(
        self, frame: Frame, counts: Indices, objective: Objective, control: Control
    ) -> None:
        self._frame, self._counts, self._objective = frame, counts, objective
        self._control, self._aim = control, min(control.tol / 2, 0.5)
        self._warm: WarmStart | None = None

    def one_against_rest(self, class_weights: Floats) -> LinearModel:
        present, is_pair = self._present(class_weights), len(class_weights) == 2

        def solve_class(number: int) -> Result:
            label = 1 if is_pair else int(present[number])
            losses_of = partial(_against_rest, label, class_weights, self._objective.squared)
            name = "" if is_pair else f"class {label + 1} of {len(class_weights)}: "
            return self._solve_class(losses_of, label - is_pair, number, name)

        if is_pair:
            return self._model([solve_class(0)])
        results = self._each(solve_class, range(len(present)))
        return _with_absent_classes(self._model(results), present, len(class_weights))

    @abstractmethod
    def _solve_class(self, losses_of: LossesOf, output: int, number: int, name: str) -> Result: ...

    def _each(self, solve_class: Callable[[int], Result], jobs: range) -> list[Result]:
        return [solve_class(number) for number in jobs]

    def _present(self, class_weights: Floats) -> Indices:
        """The classes that have any weight."""
        return (self._counts * class_weights).nonzero()[0]

    def _run(
        self, methods: Iterator[Method], judge: Judge, name: str, middle: float = 0.0
    ) -> Result:
        judge = partial(gaps.with_headroom, judge)
        verdict, steps = solve(methods, judge, self._aim, EXACT, self._control, name)
        return verdict if self._warm else verdict._replace(beta=np.empty(0)), steps, middle

    def _model(self, results: list[Result]) -> LinearModel:
        verdicts, steps, middles = zip(*results, strict=True)
        planes = self._frame.planes(np.vstack([verdict.theta for verdict in verdicts]))
        planes.intercepts[:] += middles
        measures = Measures(*np.array([verdict.measures for verdict in verdicts]).T)
        certificate = Certificate(measures, self._control.tol, None)
        self._control.report(
            f"{sum(steps):,} steps, relative duality gap {certificate.kkt_violation:.2g}"
        )
        betas = [verdict.beta for verdict in verdicts] if self._warm else []
        return LinearModel(planes, max(steps), certificate, betas)


class Trainer(BaseTrainer):
    """Holds the design that all of a fit's problems share."""

    def __init__(
        self,
        X: Matrix,
        examples: Examples,
        objective: Objective,
        warm: WarmStart | None,
        control: Control,
    ) -> None:
        self._rows = rows = DistinctRows(X, examples, control.team)
        self._all = np.arange(len(rows.index))
        control.report(f"{len(self._all):,} distinct rows")
        intercept = objective.intercept_scaling, objective.penalize_intercept
        frame, self._design = framed(X, rows.index, *intercept, control.team)
        super().__init__(frame, np.diff(rows.starts), objective, control)
        self._warm, self._labels = warm, np.arange(len(self._counts)).repeat(self._counts)
        is_small = len(self._all) <= SMALL and self._design.matrix.size <= FEW_NUMBERS
        if is_small and examples.class_count <= FEW_CLASSES:
            is_smooth = objective.squared and not objective.l1
            self._aim = min(self._aim, EXACT if is_smooth else EXACT_AT_CORNERS)

    def regression(self, epsilon: float) -> LinearModel:
        assert self._rows.targets is not None
        y, prices, squared = self._rows.targets, self._rows.penalties, self._objective.squared
        if epsilon == 0:
            rows, losses = self._all, hinges(y, prices, prices, squared)
        else:
            lower_side = hinges(y - epsilon, 0 * prices, prices, squared)
            upper_side = hinges(y + epsilon, prices, 0 * prices, squared)
            rows, losses = np.tile(self._all, 2), np.hstack([lower_side, upper_side])
        return self._model([self._solve(rows, losses, 0, 0, "")])

    def jointly(self, class_weights: Floats) -> LinearModel:
        labels, present = self._labels, self._present(class_weights)
        if len(present) == len(class_weights) == 2:
            return self._model([self._jointly_for_two(class_weights)])
        prices = self._rows.penalties * class_weights[labels]
        rows = prices.nonzero()[0]
        data = rows, present.searchsorted(labels[rows]), prices[rows], len(present)
        problem = crammer_singer.JointProblem(self._design, *data, self._frame.ridge)
        methods = plan.joint_methods(problem, self._start([], 0).beta, self._control)
        model = self._model(
            [self._run(methods, partial(crammer_singer.judge, problem, self._aim), "")]
        )
        model = _with_absent_classes(model, present, len(class_weights))
        if len(class_weights) == 2:
            return model._replace(planes=Hyperplanes(*(np.diff(p, axis=0) for p in model.planes)))
        return model

    def _jointly_for_two(self, class_weights: Floats) -> Result:
        """Their weights are opposite. In the difference, it is half the hinge's objective at 2C."""
        losses = _against_rest(1, 2 * class_weights, False, self._labels, self._rows.penalties)
        verdict, steps, middle = self._solve(self._all, losses, 0, 0, "")
        found = verdict.measures
        halved = found._replace(gap=found.gap / 2, linear=found.linear / 2)
        return verdict._replace(measures=halved), steps, middle

    def multipliers(self, model: LinearModel) -> Floats:
        """Each row of X's beta, for a model of one problem that kept them. Copies share theirs."""
        return self._rows.shared(model.betas[0].reshape(-1, len(self._all)).sum(axis=0))

    def _solve_class(self, losses_of: LossesOf, output: int, number: int, name: str) -> Result:
        losses = losses_of(self._labels, self._rows.penalties)
        return self._solve(self._all, losses, output, number, name)

    def _each(self, solve_class: Callable[[int], Result], jobs: range) -> list[Result]:
        size, count = self._design.matrix.size, self._design.count
        work_of_a_pass = self._design.row_cost * count
        has_room = size < SIDE_BY_SIDE or size > 100 * count
        if has_room and work_of_a_pass > max(WORTH_STARTING / 20 / len(jobs), plan.STEP_WORK):
            return self._control.team.map(solve_class, jobs)
        return super()._each(solve_class, jobs)  # mostly Python, which threads cannot share

    def _start(self, outputs: list[int], number: int, middle: float = 0.0) -> Start:
        """For the problem of this number, whose targets are measured from `middle`."""
        if self._warm is None or self._warm.planes is None:
            return Start()
        (normals, intercepts), betas = self._warm.planes, self._warm.betas
        theta = self._frame.theta(Hyperplanes(normals[outputs], intercepts[outputs] - middle))
        return Start(theta.ravel(), betas[number] if number < len(betas) else None)

    def _solve(self, rows: Indices, losses: Floats, output: int, number: int, name: str) -> Result:
        middle, is_enough = 0.0, False
        if self._frame.is_free:
            middle, is_enough = middle_of(losses, is_regression=self._rows.targets is not None)
            losses[TARGET] -= middle
        start = Start() if is_enough else self._start([output], number, middle)
        design, ridge = self._design, self._frame.ridge
        problem = LinearProblem(design, rows, losses, ridge, np.zeros(len(ridge)))
        if self._objective.l1:
            methods = plan.l1_methods(problem, start.theta, self._control)
        else:
            unit = float(np.abs(losses[TARGET]).sum()) / len(rows) or 1.0
            methods = plan.l2_methods(problem, start, unit, False, self._control)
        judge = partial(gaps.judge, problem, self._objective.l1, self._aim)
        return self._run(methods, judge, name, middle)


def _against_rest(
    label: int, class_weights: Floats, squared: bool, labels: Indices, prices: Floats
) -> Floats:
    """As in LIBLINEAR, with over two classes a class's weight counts only on its own side."""
    own, others = labels == label, class_weights[0] if len(class_weights) == 2 else 1.0
    return hinges(
        2.0 * own - 1, ~own * prices * others, own * prices * class_weights[label], squared
    )


def middle_of(losses: Floats, is_regression: bool) -> tuple[float, bool]:
    """What to measure targets from, and whether that intercept alone leaves no loss.

    It does for one class, or a tube that holds every row. The optimum is then exactly zero.
    """
    least = losses[TARGET, losses[HIGH] > 0].max(initial=-np.inf)
    most = losses[TARGET, losses[LOW] < 0].min(initial=np.inf)
    if least <= most:
        return float(np.mean([end for end in (least, most) if np.isfinite(end)])), True
    return float(np.median(losses[TARGET])) if is_regression else 0.0, False


def _with_absent_classes(model: LinearModel, present: Indices, class_count: int) -> LinearModel:
    """A class with no weight scores the mean of the others, less 1 if there is an intercept."""
    if len(present) == class_count:
        return model
    normals = np.tile(model.planes.normals.mean(axis=0), (class_count, 1))
    intercepts = np.full(class_count, model.planes.intercepts.mean() - 1)
    normals[present], intercepts[present] = model.planes
    return model._replace(planes=Hyperplanes(normals, intercepts))
