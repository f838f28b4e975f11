"""From the hinge loss to the 0/1 loss, by ramps that grow steeper. It suits any number of rows.

The ramp of width s charges a row cost min(1, max(0, 1 - y f) / s). Around a given model that is at
most a constant for the rows beyond the ramp, and a hinge loss for the rest, so a step is a soft
margin on the rest. The last step, of no width, is the hard margin of the rows kept.
"""

import sys

import numpy as np

from widemargin.formulations import Members, classification
from widemargin.runtime.arrays import Floats
from widemargin.solvers.driver import Driver
from widemargin.solvers.pace import smo_work
from widemargin.solvers.plan import BLOCKS
from widemargin.solvers.problem import BETA, GRADIENT
from widemargin.solvers.start import make_feasible
from widemargin.zero_one.search import RANKING_COST, Search, limited
from widemargin.zero_one.thresholds import best_thresholds

WIDTHS = np.geomspace(2, 0.1, 10)
RAMP_SHARE = 0.7  # of the work; the rest is for the hard margin
RAMP_TOL, HARD_TOL = 1e-2, 1e-4
CALL_COST = 3e7  # of the Python in one solve, in multiply-adds


def descend_ramps(search: Search, beta: Floats, margins: Floats, work: float) -> None:
    """Start from the hinge solution, with this beta and these values of y f."""
    end = search.work + work
    search.grant(RAMP_SHARE * work)
    search.offer(_best_step(search, beta, margins))
    search.grant(max(end - search.work, (1 - RAMP_SHARE) * work))
    best = search.best
    if search.work_left and best.beta.any():  # no alpha of a better model exceeds the objective
        bounds = np.where(best.given_up, 0.0, best.objective)
        search.offer(_solve(search, bounds, best.beta, HARD_TOL)[0])


def solving_work(search: Search, beta: Floats, steps: int) -> float:
    """Of a soft margin that ends at beta after these SMO steps."""
    products = np.count_nonzero(beta) * search.operators.exact.cost
    return float(CALL_COST + steps * _step_work(search) + len(beta) * (products + RANKING_COST))


def _step_work(search: Search) -> float:
    rows = len(search.y)
    return smo_work(1, min(rows, max(BLOCKS))) + rows * search.operators.rough.cost / 4


def _best_step(search: Search, beta: Floats, margins: Floats) -> Floats:
    """Its beta, judged by the solver's own scores, since scoring in float64 is dear."""
    y, least, chosen = search.y, search.best.objective, np.zeros(len(beta))
    for width in WIDTHS:
        bounds = np.where(1 - margins > width, 0.0, search.costs / width)
        if not (search.work_left and bounds[y > 0].any() and bounds[y < 0].any()):
            break
        beta, scores, intercept = _solve(search, bounds, beta, RAMP_TOL)
        margins, squared_norm = y * (scores + intercept), float((beta * scores).sum())
        objective, _, _ = best_thresholds(y * scores, y, search.costs, squared_norm)
        if squared_norm > 0 and objective < least:
            least, chosen = objective, beta
    return chosen


def _solve(
    search: Search, bounds: Floats, guess: Floats, tol: float
) -> tuple[Floats, Floats, float]:
    """The soft margin with these bounds on alpha: its beta, each row's rough w.x, and b."""
    starts = np.array([0, len(bounds)])
    problem = classification(Members(search.ids, search.y, bounds, starts))
    problem.table[BETA] = guess
    make_feasible(problem.table, problem.totals, problem.form, starts)
    max_steps = int(min(search.work_left / _step_work(search), sys.maxsize / 2))
    max_time = search.control.max_time - search.closing_time
    limits = {"tol": tol, "max_steps": max_steps, "max_time": max_time, "write": None}
    with limited(search.control, **limits) as control:
        driver = Driver(control, search.name, 0)
        intercept = driver.solve(problem, search.operators).intercept
    beta = problem.table[BETA]
    search.steps += driver.steps
    search.work += solving_work(search, beta, driver.steps)
    return beta, search.y - problem.table[GRADIENT], intercept
