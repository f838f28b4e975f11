"""Many small problems over one kernel matrix, in one compiled call.

A small problem is a single block, so it needs no driver: SMO, then the exact finish, all in float64.
One that this does not settle within a bounded effort is left for the driver to continue.
"""

import numpy as np

from widemargin.kernels.operator import Operator
from widemargin.runtime.arrays import DOUBLE, RESOLUTION, Floats, Indices, aligned
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.simd import MAX_LANES
from widemargin.solvers.active_set import Basis, new_basis, pivot
from widemargin.solvers.certificate import Measures, measure, tidy
from widemargin.solvers.control import Control
from widemargin.solvers.problem import BETA, ERROR, GRADIENT, LINEAR, Problem
from widemargin.solvers.smo import smo

SMALL = 512  # variables


def solve_batch(
    problems: Problem, starts: Indices, exact: Operator, control: Control
) -> tuple[Floats, Indices]:
    """Work on problems laid end to end, in place. Return each one's measures and SMO steps.

    Problem k has the variables from starts[k] to starts[k + 1].
    """
    largest = int((starts[1:] - starts[:-1]).max())
    ids, lines = problems.ids, problems.ids
    if len(starts) > 2:
        used = np.bincount(ids) > 0
        ids, lines = used.nonzero()[0], (used.cumsum() - 1)[ids]
    matrix = exact.block(ids)
    block = matrix if len(starts) == 2 else aligned((largest, -(-largest // MAX_LANES) * MAX_LANES + 8), DOUBLE)
    workspace = block, np.empty(6 * largest), new_basis(largest)
    results = np.empty((len(Measures._fields), len(starts) - 1)), np.empty(len(starts) - 1, np.intp)
    limits = control.tol, control.max_steps
    _solve_each(matrix, lines, problems.table, starts, *workspace, *limits, *results)
    return results


@compiled
def _solve_each(
    matrix: Floats,
    lines: Indices,
    tables: Floats,
    starts: Indices,
    block: Floats,
    room: Floats,
    basis: Basis,
    tol: float,
    max_steps: int,
    measures: Floats,
    steps: Indices,
) -> None:
    for k in range(len(steps)):
        first, size = starts[k], starts[k + 1] - starts[k]
        table = room[: 6 * size].reshape((6, size))
        for row in range(6):
            for t in range(size):
                table[row, t] = tables[row, first + t]
        if len(steps) > 1:
            _gather(matrix, lines[first : first + size], block)
        steps[k] = smo(block, table, tol, min(20 * size, max_steps))
        if steps[k] < max_steps:
            for field in range(len(basis.progress)):
                basis.progress[field] = 0
            pivot(block, table, basis, _refresh(block, table) / 2, 2.0 * size**3 + 1e6)
        tidy(table)
        found = measure(table, _refresh(block, table))
        for field in range(len(found)):
            measures[field, k] = found[field]
        for row in range(BETA, 6):
            for t in range(size):
                tables[row, first + t] = table[row, t]


@helper
def _gather(matrix: Floats, lines: Indices, block: Floats) -> None:
    for i in range(len(lines)):
        source, target = matrix[lines[i]], block[i]
        for j in range(len(lines)):
            target[j] = source[lines[j]]
        for j in range(len(lines), min(len(target), len(lines) + MAX_LANES)):
            target[j] = 0.0


@helper
def _refresh(block: Floats, table: Floats) -> float:
    """Compute the gradient and its error from beta. Return the largest error."""
    beta, g, error = table[BETA], table[GRADIENT], table[ERROR]
    for t in range(len(g)):
        g[t], error[t] = table[LINEAR, t], 0.0
    for j in range(len(beta)):
        if beta[j] != 0:
            weight, line = beta[j], block[j]
            for t in range(len(g)):
                g[t] -= weight * line[t]
                error[t] += RESOLUTION * abs(weight * line[t])
    largest = 0.0
    for t in range(len(g)):
        largest = max(largest, error[t])
    return largest
