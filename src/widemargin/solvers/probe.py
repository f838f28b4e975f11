"""A quick search for a witness among a few rows: one for a subset is one for the whole.

A smooth kernel has few dimensions to spare within a small region, so the witness is likeliest
among close neighbours, where the whole problem would take thousands of support vectors to find it.
"""

import numpy as np

from widemargin.kernels.operator import Operator
from widemargin.runtime.arrays import RESOLUTION, Indices
from widemargin.runtime.threads import SLICE
from widemargin.solvers.active_set import new_basis, pivot
from widemargin.solvers.control import Control
from widemargin.solvers.hulls import hulls_of
from widemargin.solvers.pace import PIVOT_COST
from widemargin.solvers.problem import BETA, ERROR, GRADIENT, LINEAR, Problem

FEWEST, MOST = 256, 2048  # rows
WORTH_PROBING = 2500  # rows
CLOSING = 6  # the squared distance falls by about this power of a neighbourhood's size
SLICES = 100  # of work, for one subset


def probe(problem: Problem, exact: Operator, control: Control) -> bool:
    """Try a sample, then ever more rows around its hardest spot. A witness found becomes beta."""
    ids, table, _, form = problem
    count, tolerance = len(ids) // form.copies, control.tol * form.unit
    if count < WORTH_PROBING:
        return False
    most, size = min(MOST, count // 2), FEWEST // 2
    chosen = np.arange(FEWEST) * count // FEWEST
    while not control.out_of_time():
        positions = np.concatenate([chosen + copy * count for copy in range(form.copies)])
        part = problem._replace(ids=ids[positions], table=table.take(positions, axis=1))
        _solve(part, exact, control)
        hulls = hulls_of(part.table, form.copies)
        if hulls.rule_out(tolerance):
            table[BETA] = 0.0
            table[BETA, positions] = part.table[BETA]
            return True
        in_reach = hulls.squared_distance < hulls.rounding * (most / size) ** CLOSING
        if 2 * size > most or not (in_reach or size < FEWEST):
            break
        size *= 2
        chosen = _neighbours(exact, ids[:count], part.ids[[part.table[ERROR].argmax()]], size)
    return False


def _solve(part: Problem, exact: Operator, control: Control) -> None:
    """By the active-set method alone, from zero: SMO crawls on such problems."""
    ids, table, _, form = part
    table[BETA], table[GRADIENT] = 0.0, table[LINEAR]
    block, basis, goal = exact.block(ids), new_basis(len(ids)), control.tol * form.unit
    for _ in range(SLICES):
        if pivot(block, table, 0, basis, goal, SLICE / PIVOT_COST) or control.out_of_time():
            break
    support = table[BETA].nonzero()[0]
    terms = block[support, : len(ids)] * table[BETA, support, None]
    table[GRADIENT] = table[LINEAR] - terms.sum(axis=0)
    table[ERROR] = RESOLUTION * np.abs(terms).sum(axis=0)


def _neighbours(exact: Operator, ids: Indices, seed: Indices, count: int) -> Indices:
    """The positions of the ids that the kernel ties most strongly to the seed."""
    ties, errors = np.zeros((2, 1, len(ids)))
    exact.product(exact.rows(ids, reuse=False), seed, np.ones((1, 1)), ties, errors)
    return np.sort(np.argpartition(ties[0], -count)[-count:])
