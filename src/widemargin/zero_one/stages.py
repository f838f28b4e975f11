"""The order of one pair's stages, and their shares of the work.

Work is counted and not timed, so a fit is repeatable. It is granted in rounds that grow, so an easy
problem ends early, and a fit that `max_time` cuts short has had some of every stage.
"""

import math

import numpy as np

from widemargin.runtime.arrays import Floats
from widemargin.zero_one.annealing import anneal
from widemargin.zero_one.blocks import LARGEST
from widemargin.zero_one.proof import is_in_reach, prove, raise_bound
from widemargin.zero_one.ramps import descend_ramps
from widemargin.zero_one.search import Search

BUDGET = 1e11  # multiply-adds, for all the pairs together
FIRST_ROUND, GROWTH = 3e8, 4
MOVES, PROOF, BOUND = 0.3, 0.55, 0.15  # shares of a round
RAMPS, RAMP_SCORINGS = 0.2, 30  # a share of the budget, and as many scorings of the hinge model


def improve(search: Search, beta: Floats, intercept: float, effort: float, pairs: int) -> None:
    """Search from the hinge solution."""
    margins = search.y * (search.offer(beta, intercept) + intercept)
    random, step = np.random.default_rng(0), search.best.objective / 4
    budget = effort * BUDGET / pairs
    left, work = budget, min(FIRST_ROUND, budget / GROWTH)
    # Only an indefinite kernel gives an objective below zero, and then there is no least one.
    while left > 0 and search.best.objective > 0 and not search.control.timed_out:
        if _round(search, work, random):
            return
        if math.isfinite(search.bound):
            search.grant(BOUND * work)
            step = raise_bound(search, step)
        if work <= FIRST_ROUND and left == budget:
            scorings = effort * RAMP_SCORINGS * search.scoring_work(beta)
            descend_ramps(search, beta, margins, RAMPS * budget + scorings)
        left -= work
        work = GROWTH * work if left > 2 * GROWTH * work else left


def _round(search: Search, work: float, random: np.random.Generator) -> bool:
    """Local moves, then a try at the proof. Return whether the search is over."""
    is_provable = math.isfinite(search.bound) and is_in_reach(search)
    search.grant((MOVES if is_provable else MOVES + PROOF) * work)
    anneal(search, random)
    search.grant(PROOF * work)
    is_complete = is_provable and prove(search, math.inf)
    # A complete search of all the rows can fall short of a proof only by rounding.
    return search.is_proved or (is_complete and len(search.y) <= LARGEST)
