"""Which methods to try on a problem, and how they begin. These choices affect only speed.

Descent is granted the work that Newton's method would probably take. The figures in that estimate
are rough means over real and generated problems.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from widemargin.linear import joint_hessian
from widemargin.linear.column_descent import ColumnDescent
from widemargin.linear.crammer_singer import JointProblem
from widemargin.linear.descent import CALL_WORK
from widemargin.linear.design import Design, Sizes
from widemargin.linear.driver import Method
from widemargin.linear.finish import MOST_ROWS, Finish
from widemargin.linear.hessian import WIDEST, factoring_work
from widemargin.linear.joint_descent import JointDescent
from widemargin.linear.joint_smoothed import SmoothedJointLoss
from widemargin.linear.l1 import FEW_COLUMNS, L1Newton
from widemargin.linear.newton import Newton
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, TARGET, LinearProblem
from widemargin.linear.row_descent import RowDescent, visit_cost
from widemargin.linear.smoothed import SmoothedLosses
from widemargin.linear.walk import Walk
from widemargin.runtime.arrays import Floats
from widemargin.solvers.control import Control

FEW_FEATURES = 30
SOFT_STEPS = 6
STEP_WORK = 1.3e6  # the Python around one Newton step
FEWEST_SWEEPS = 18  # if Newton's method costs less, descent is not worth trying
# Descent crawls past both: a row's squared norm over its loss's softness, and rows over columns.
STEEP, TALL = 5.0, 1.75
# Of its budget, on hinges with more rows than columns: descent's tail is far longer there than its
# rate foretells, and Newton's method has no more use for a better start.
TALL_SHARE = 0.015
FINISH_ROWS, FINISH_SWEEPS = 2500, 20  # the most rows for `Finish`, and the descent before it
WALK_ROWS, WALK_COLUMNS, WALK_NUMBERS = 1500, 48, 25_000  # the most for `Walk`
FEW_STEPS = 100  # a limit below this asks for an early stop, which `Walk` has no use for
FIRST_PULL = 10.0  # on the strongest few columns, in l1's first round
# The steepest that a corner begins, times a row's squared norm. With many features and a steeper
# start, the rows on the margin would be found one to a step. With few, only rounding matters.
GENTLE, RESOLVABLE = 1e2, 1e9


class Start(NamedTuple):
    theta: Floats | None = None
    beta: Floats | None = None


def l2_methods(
    problem: LinearProblem, start: Start, unit: float, pointwise: bool, control: Control
) -> Iterator[Method]:
    """`unit` is about the size of the scores."""
    design, rows, losses, ridge, totals = problem
    (theta, beta), is_soft = start, bool(losses[SOFTNESS, 0])
    if beta is not None:
        beta = beta.clip(losses[LOW], losses[HIGH]) if beta.shape == rows.shape else None
    if _suits_walk(problem, control):
        yield Walk(problem, False, theta)

    budget = newton_work(design, len(rows), SOFT_STEPS if is_soft else _hinge_steps(design))
    if not is_soft and WIDEST < design.width < design.count:
        budget *= TALL_SHARE
    sweep = len(rows) * visit_cost(problem) + CALL_WORK
    is_small = len(rows) <= FINISH_ROWS and design.width <= MOST_ROWS
    can_finish = is_small and ridge.all() and not is_soft
    if can_finish or (budget > FEWEST_SWEEPS * sweep and not _would_crawl(problem)):
        budget = FINISH_SWEEPS * sweep if can_finish else budget
        descent = RowDescent(problem, theta, beta, budget, pointwise)
        yield descent
        if can_finish and descent.active <= MOST_ROWS:
            yield Finish(problem, descent.beta, control)
        if theta is None:
            theta, beta = descent.theta, descent.beta

    ease = first_ease(design.sizes, losses, unit)
    yield Newton(SmoothedLosses(problem, ease, beta, control), ridge, totals, theta, pointwise)


def first_ease(sizes: Sizes, losses: Floats, unit: float) -> Floats:
    """For `smoothed.py`. `unit` is about the size of the scores."""
    least = _least_ease(sizes)
    if not losses[SOFTNESS, 0]:  # corners begin as wide as the scores
        prices: Floats = np.maximum(losses[HIGH] - losses[LOW], 1e-200)
        return np.maximum(least, unit / prices)
    is_soft_enough = least < 4 * losses[SOFTNESS].mean()  # for a single round
    return np.full(losses.shape[1], 0.0 if is_soft_enough else least)


def l1_methods(problem: LinearProblem, theta: Floats | None, control: Control) -> Iterator[Method]:
    design, rows, losses, _, _ = problem
    if _suits_walk(problem, control):
        yield Walk(problem, True, theta)

    if design.width > FEW_COLUMNS:
        descent = ColumnDescent(problem, theta, control)
        yield descent
        theta = descent.theta if descent.is_near else None

    ease = np.zeros(len(rows))
    may_separate = design.width > FEW_FEATURES and len(rows) < 30 * design.width
    if theta is None and may_separate:  # begin as if C were so small that few weights are used
        pulls = np.abs(design.sums(rows, losses[TARGET] / losses[SOFTNESS]))
        ease = losses[SOFTNESS] * max(np.sort(pulls)[-FEW_FEATURES] / FIRST_PULL - 1, 0.0)
    smoothed = SmoothedLosses(problem, ease, None, control)
    if theta is not None:
        smoothed.refresh(theta)
        smoothed.begin_round(1.0)
    start = np.zeros(design.width) if theta is None else theta
    yield L1Newton(smoothed, problem.ridge, start, control)


def joint_methods(problem: JointProblem, beta: Floats | None, control: Control) -> Iterator[Method]:
    design, rows, _, prices, classes, ridge = problem
    steps = _hinge_steps(design)
    budget = classes * newton_work(design, len(rows), steps)
    descent = JointDescent(problem, beta, budget + steps * joint_hessian.step_work(problem))
    yield descent  # however rough, it leaves each row few rivals, and so makes a cheap Hessian
    ease, ridge = np.maximum(1 / prices, _least_ease(design.sizes)), np.tile(ridge, classes)
    smoothed = SmoothedJointLoss(problem, ease, descent.beta, control)
    yield Newton(smoothed, ridge, 0 * ridge, descent.theta, False)


def newton_work(design: Design, count: int, steps: int) -> float:
    """For `count` losses."""
    step = count * (1.3 * design.row_cost + 100) + STEP_WORK
    if design.width > WIDEST:
        iterations = 2 * steps + 8  # of each step; both grow as the corners sharpen
        return steps * iterations * step
    grams = 1 + steps / 15  # the first is whole, and the others are updates
    return steps * (step + factoring_work(design.width)) + grams * design.count * design.gram_cost


def _suits_walk(problem: LinearProblem, control: Control) -> bool:
    design, rows, losses, ridge, _ = problem
    is_small = len(rows) <= WALK_ROWS and len(rows) * design.width <= WALK_NUMBERS
    return bool(
        is_small
        and design.width <= WALK_COLUMNS
        and isinstance(design.matrix, np.ndarray)
        and (losses[SOFTNESS, 0] or ridge.all())
        and control.max_steps >= FEW_STEPS
    )


def _would_crawl(problem: LinearProblem) -> bool:
    """Whether descent is known to lose. On soft losses, its sweeps grow with their steepness."""
    design, _, losses, _, _ = problem
    if not losses[SOFTNESS, 0] or design.count <= design.width:
        return False
    is_quadratic = losses[LOW, 0] < 0 < losses[HIGH, 0]
    is_steep = design.sizes.mean_norm > STEEP * np.median(losses[SOFTNESS])
    return bool(is_quadratic or (is_steep and FEW_FEATURES < design.width < design.count / TALL))


def _hinge_steps(design: Design) -> int:
    return min(10 + design.width // 8, 50)


def _least_ease(sizes: Sizes) -> float:
    return sizes.mean_norm / (GENTLE if len(sizes.mean_squares) > FEW_FEATURES else RESOLVABLE)
