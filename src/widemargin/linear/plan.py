"""Which methods to try on a problem, and how Newton's begins. These choices affect only speed."""

from collections.abc import Iterator

import numpy as np

from widemargin.linear.crammer_singer import JointDescent, JointProblem
from widemargin.linear.descent import CALL_WORK
from widemargin.linear.design import TILE_ENTRY, Design
from widemargin.linear.driver import Method
from widemargin.linear.hessian import WIDEST
from widemargin.linear.joint_smoothed import SmoothedJointLoss
from widemargin.linear.l1 import ColumnDescent, L1Newton
from widemargin.linear.newton import Newton
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, LinearProblem
from widemargin.linear.row_descent import RowDescent, visit_cost
from widemargin.linear.smoothed import SmoothedLosses
from widemargin.runtime.arrays import Floats
from widemargin.solvers.control import Control

SOFT_STEPS, HINGE_STEPS, ITERATIONS = 6, 25, 60  # typical counts; iterations are for each step
STEP_WORK = 1.3e6  # the Python around one Newton step
FEWEST_SWEEPS = 18  # if Newton's method costs less, descent is not worth trying


def newton_work(design: Design, count: int, steps: int) -> float:
    """About what Newton's method costs, for `count` losses."""
    step = count * (1.3 * design.row_cost + 100) + STEP_WORK
    if design.width > WIDEST:
        return steps * ITERATIONS * step
    factoring = design.width**2 * (TILE_ENTRY * design.width / 6 + 100)
    return steps * (step + factoring) + (1 + steps / 15) * design.count * design.gram_cost


def first_ease(design: Design, unit: float, prices: Floats) -> Floats:
    """Corners begin as wide as the scores' `unit`.

    Where the prices are high for the rows' size, they begin wider, as if C were smaller. Otherwise
    the rows on the margin would be found one to a step, which matters with many features.
    """
    gentle = design.sizes[0].mean() / (100 + 100 * design.count / design.width**2)
    return np.maximum(unit / np.maximum(prices, 1e-200), gentle)


def l2_methods(
    problem: LinearProblem, guess: Floats | None, unit: float, pointwise: bool, control: Control
) -> Iterator[Method]:
    design, rows, losses, ridge, totals = problem
    is_soft, beta = bool(losses[SOFTNESS, 0]), None
    budget = newton_work(design, len(rows), SOFT_STEPS if is_soft else HINGE_STEPS)
    if budget > FEWEST_SWEEPS * (len(rows) * visit_cost(problem) + CALL_WORK):
        descent = RowDescent(problem, budget, pointwise)
        yield descent
        guess, beta = (descent.theta, descent.beta) if guess is None else (guess, None)
    if is_soft:
        ease = first_ease(design, 0.0, losses[SOFTNESS])
        ease *= ease > losses[SOFTNESS]
    else:
        ease = first_ease(design, unit, losses[HIGH] - losses[LOW])
    yield Newton(SmoothedLosses(problem, ease, beta, control), ridge, totals, guess, pointwise)


def l1_methods(problem: LinearProblem, guess: Floats | None, control: Control) -> Iterator[Method]:
    design, rows, _, _, _ = problem
    budget = newton_work(design, len(rows), HINGE_STEPS)
    if budget > FEWEST_SWEEPS * (4 * len(rows) * design.row_cost + CALL_WORK):
        descent = ColumnDescent(problem, guess, budget)
        yield descent
        guess = descent.theta
    yield L1Newton(problem, guess, control)


def joint_methods(
    problem: JointProblem, guess: Floats | None, control: Control
) -> Iterator[Method]:
    design, rows, _, prices, classes, ridge = problem
    descent = JointDescent(problem, classes * newton_work(design, len(rows), HINGE_STEPS))
    yield descent  # however rough, it leaves each row few rivals, and so makes a cheap Hessian
    smoothed = SmoothedJointLoss(problem, first_ease(design, 1.0, prices), descent.beta, control)
    ridge = np.tile(ridge, classes)
    yield Newton(smoothed, ridge, 0 * ridge, descent.theta if guess is None else guess, False)
