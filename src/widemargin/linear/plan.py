"""Which methods to try on a problem, and how Newton's begins. These choices affect only speed."""

from collections.abc import Iterator

import numpy as np

from widemargin.linear.column_descent import ColumnDescent
from widemargin.linear.crammer_singer import JointDescent, JointProblem
from widemargin.linear.descent import CALL_WORK
from widemargin.linear.design import Design
from widemargin.linear.driver import Method
from widemargin.linear.finish import MOST_ROWS, Finish
from widemargin.linear.hessian import WIDEST, factoring_work
from widemargin.linear.joint_smoothed import SmoothedJointLoss
from widemargin.linear.l1 import FEW_COLUMNS, L1Newton
from widemargin.linear.newton import Newton
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, TARGET, LinearProblem
from widemargin.linear.row_descent import RowDescent, visit_cost
from widemargin.linear.smoothed import SmoothedLosses
from widemargin.runtime.arrays import Floats
from widemargin.solvers.control import Control

FEW_FEATURES = 30
SOFT_STEPS, ITERATIONS = 6, 60  # typical counts; iterations are for each step
STEP_WORK = 1.3e6  # the Python around one Newton step
FEWEST_SWEEPS = 18  # if Newton's method costs less, descent is not worth trying
FINISH_ROWS, FINISH_SWEEPS = 2500, 20  # the most rows for `Finish`, and the descent before it
L1_SWEEPS = 12  # about what Newton's method costs on the few columns that l1 uses
NEAR = 0.05  # a descent that ends with less of a gap is worth going on from
FIRST_PULL = 10.0  # on the strongest few columns, in l1's first round


def hinge_steps(design: Design) -> int:
    return min(10 + design.width // 8, 50)


def newton_work(design: Design, count: int, steps: int) -> float:
    """About what Newton's method costs, for `count` losses."""
    step = count * (1.3 * design.row_cost + 100) + STEP_WORK
    if design.width > WIDEST:
        return steps * ITERATIONS * step
    return (
        steps * (step + factoring_work(design.width))
        + (1 + steps / 15) * design.count * design.gram_cost
    )


def first_ease(design: Design, unit: float, prices: Floats) -> Floats:
    """Corners begin as wide as the scores' `unit`.

    Where the prices are high for the rows' size, they begin wider, as if C were smaller. Otherwise
    the rows on the margin would be found one to a step, which matters with many features.
    """
    gentle = design.sizes[0].mean() / (1e2 if design.width > FEW_FEATURES else 1e9)
    return np.asarray(np.maximum(unit / np.maximum(prices, 1e-200), gentle))


def l2_methods(
    problem: LinearProblem,
    guess: Floats | None,
    beta: Floats | None,
    unit: float,
    pointwise: bool,
    control: Control,
) -> Iterator[Method]:
    design, rows, losses, ridge, totals = problem
    is_soft = bool(losses[SOFTNESS, 0])
    budget = newton_work(design, len(rows), SOFT_STEPS if is_soft else hinge_steps(design))
    sweep = len(rows) * visit_cost(problem) + CALL_WORK
    finishes = (
        not is_soft and ridge.all() and len(rows) <= FINISH_ROWS and design.width <= MOST_ROWS
    )
    if finishes or budget > FEWEST_SWEEPS * sweep:
        descent = RowDescent(problem, FINISH_SWEEPS * sweep if finishes else budget, pointwise)
        yield descent
        if finishes and (len(rows) <= MOST_ROWS or descent.active <= MOST_ROWS):
            yield Finish(problem, descent.beta, control)
        guess, beta = (descent.theta, descent.beta) if guess is None else (guess, beta)
    if is_soft:
        ease = first_ease(design, 0.0, losses[SOFTNESS])
        ease *= ease[0] > 4 * losses[SOFTNESS].mean()
    else:
        ease = first_ease(design, unit, losses[HIGH] - losses[LOW])
    yield Newton(SmoothedLosses(problem, ease, beta, control), ridge, totals, guess, pointwise)


def l1_methods(problem: LinearProblem, guess: Floats | None, control: Control) -> Iterator[Method]:
    design, rows, losses, _, _ = problem
    if design.width > FEW_COLUMNS:
        descent = ColumnDescent(
            problem, guess, L1_SWEEPS * (4 * len(rows) * design.row_cost + CALL_WORK)
        )
        yield descent
        guess = descent.theta if descent.estimate < NEAR else None
    ease = np.zeros(len(rows))
    if guess is None and design.width > FEW_FEATURES:
        # Begin as if C were not far above the one at which the first weight is used.
        pulls = np.abs(design.sums(rows, losses[TARGET] / losses[SOFTNESS]))
        excess = np.sort(pulls)[-min(FEW_FEATURES, len(pulls))] / FIRST_PULL
        ease = losses[SOFTNESS] * max(excess - 1, 0.0) * (len(rows) < 30 * design.width)
    smoothed = SmoothedLosses(problem, ease, None, control)
    if guess is not None:
        smoothed.refresh(guess)
        smoothed.begin_round(1.0)
    yield L1Newton(problem, smoothed, np.zeros(design.width) if guess is None else guess, control)


def joint_methods(
    problem: JointProblem, guess: Floats | None, control: Control
) -> Iterator[Method]:
    design, rows, _, prices, classes, ridge = problem
    descent = JointDescent(problem, classes * newton_work(design, len(rows), hinge_steps(design)))
    yield descent  # however rough, it leaves each row few rivals, and so makes a cheap Hessian
    smoothed = SmoothedJointLoss(problem, first_ease(design, 1.0, prices), descent.beta, control)
    ridge = np.tile(ridge, classes)
    yield Newton(smoothed, ridge, 0 * ridge, descent.theta if guess is None else guess, False)
