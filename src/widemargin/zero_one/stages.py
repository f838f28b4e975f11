"""The order of one pair's stages, and their shares of the work.

Work is counted and not timed, so a fit is repeatable. It is granted in rounds that grow, so an easy
problem ends early, and a fit that `max_time` cuts short has had some of every stage.
"""

import math
from collections.abc import Iterator

import numpy as np

from widemargin.runtime.arrays import Floats
from widemargin.zero_one.annealing import anneal
from widemargin.zero_one.proof import is_in_reach, prove, raise_bound
from widemargin.zero_one.ramps import descend_ramps, solving_work
from widemargin.zero_one.search import Search

BUDGET = 1e11  # multiply-adds, for all the pairs together
FIRST_ROUND, GROWTH = 3e8, 4
MOVES, PROOF, BOUND = 0.3, 0.55, 0.15  # shares of a round
RAMPS, HINGE_FITS = 0.2, 8  # ramps have a share of the budget, and as much as this many hinge fits


def improve(search: Search, beta: Floats, intercept: float, effort: float, pairs: int) -> None:
    """Search from the hinge solution."""
    margins = search.y * (search.offer(beta, intercept) + intercept)
    if search.best.objective <= 0:  # only by an indefinite kernel, and then it has no least value
        return
    budget, random = effort * BUDGET / pairs, np.random.default_rng(0)
    step = min(search.best.objective / 4, 2 * float(search.costs.mean()))
    for number, work in enumerate(_rounds(budget)):
        _move_and_prove(search, work, random)
        if search.is_proved or search.is_late():
            return
        if math.isfinite(search.bound):
            search.grant(BOUND * work)
            step = raise_bound(search, step)
        if number == 0:
            hinge_fits = effort * HINGE_FITS * solving_work(search, beta, search.steps)
            descend_ramps(search, beta, margins, RAMPS * budget + hinge_fits)


def _rounds(budget: float) -> Iterator[float]:
    work = min(FIRST_ROUND, budget / 2 / GROWTH)
    while budget > 2 * work > 0:
        yield work
        budget, work = budget - work, GROWTH * work
    yield budget


def _move_and_prove(search: Search, work: float, random: np.random.Generator) -> None:
    is_worth_trying = is_in_reach(search)
    search.grant((MOVES if is_worth_trying else MOVES + PROOF) * work)
    anneal(search, random)
    if is_worth_trying:
        search.grant(PROOF * work)
        prove(search, math.inf)
