"""From the hinge loss to the 0/1 loss, by ramps that grow steeper. It suits any number of rows.

The ramp of width s charges a row cost min(1, max(0, 1 - y f) / s). Around a given model that is at
most a constant for the rows beyond the ramp, and a hinge loss for the rest, so a step is a soft
margin on the rest. The last step, of no width, is the hard margin of the rows kept.
"""

import dataclasses
import sys

import numpy as np

from widemargin.formulations import Members, classification
from widemargin.runtime.arrays import Floats
from widemargin.solvers.driver import Driver
from widemargin.solvers.pace import smo_work
from widemargin.solvers.plan import LARGEST_BLOCK
from widemargin.solvers.problem import BETA
from widemargin.solvers.start import make_feasible
from widemargin.zero_one.search import Search

WIDEST = 2.0, 8.0, 1.0  # of each descent. The first is from the hinge, the others from the best
NARROWEST, NARROWING = 0.1, 0.72
RAMP_TOL, HARD_TOL = 1e-2, 1e-4
CALL_COST = 3e7  # of the Python in one solve, in multiply-adds


def descend_ramps(search: Search, beta: Floats, margins: Floats, work: float) -> None:
    """Start from the hinge solution, with this beta and these values of y f."""
    end = search.work + work
    for width in WIDEST:
        search.grant(0.8 * (end - search.work))
        while width > NARROWEST and search.work_left:
            bounds = np.where(1 - margins > width, 0.0, search.costs / width)
            beta, margins = _solve(search, bounds, beta, RAMP_TOL)
            width *= NARROWING
        search.grant(end - search.work)
        best = search.best
        if search.work_left:  # no alpha of a better model exceeds the objective
            _solve(search, np.where(best.given_up, 0.0, best.objective), best.beta, HARD_TOL)
        beta, margins = search.best.beta, search.best.margins


def _solve(search: Search, bounds: Floats, guess: Floats, tol: float) -> tuple[Floats, Floats]:
    """Offer the soft margin with these bounds on alpha. Return its beta and its y f."""
    y, starts = search.y, np.array([0, len(bounds)])
    if not (bounds[y > 0].any() and bounds[y < 0].any()):
        return guess, np.ones(len(y))
    problem = classification(Members(search.ids, y, bounds, starts))
    problem.table[BETA] = guess
    make_feasible(problem.table, problem.totals, problem.form, starts)

    step_work = smo_work(1, min(len(y), LARGEST_BLOCK)) + len(y) * search.operators.rough.cost / 4
    max_steps = int(min(search.work_left / step_work, sys.maxsize / 2))
    control = dataclasses.replace(search.control, tol=tol, max_steps=max_steps, write=None)
    driver = Driver(search.operators, control, search.name, 0)
    intercept = driver.solve(problem).intercept
    if control.timed_out:
        search.control.timed_out = True
    beta = problem.table[BETA]
    search.steps += driver.steps
    search.work += CALL_COST + driver.steps * step_work + search.scoring_work(beta)
    return beta, y * (search.offer(beta) + intercept)
