"""Many small problems over one kernel matrix, in one compiled call.

A small problem is a single block, so it needs no driver: SMO, then the exact finish, in float64.
One that this does not settle within a bounded effort is left for the driver to continue.
"""

import numpy as np

from widemargin.kernels.operator import Operator
from widemargin.runtime.arrays import DOUBLE, RESOLUTION, Floats, Indices, Mask, Reals
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.simd import MAX_LANES, new_lines
from widemargin.runtime.tickets import new_board
from widemargin.solvers.active_set import Basis, new_basis, pivot
from widemargin.solvers.certificate import Measures, measure, tidy
from widemargin.solvers.control import Control
from widemargin.solvers.problem import (
    BETA,
    ERROR,
    FIXED,
    GRADIENT,
    HIGH,
    LINEAR,
    LOW,
    Form,
    Problem,
)
from widemargin.solvers.smo import smo

SMALL, MODEST = 512, 1400  # variables: the most for any kernel, and for one that is costly to ask
QUICK_FINISH = 200  # free variables; with more, the finish would cost more than all the rest
STAGES = 6  # runs of SMO, where the size of the scores is learned on the way
HASTY_STEPS = 16  # for each problem once time is up: enough for a usable model


def solve_batch(
    problems: Problem, starts: Indices, exact: Operator, control: Control
) -> tuple[Floats, Indices, Mask]:
    """Work in place on problems laid end to end: the k-th runs from starts[k] to starts[k + 1].

    Returns each one's measures and SMO steps, and whether the driver should continue it.
    """
    count, largest = len(starts) - 1, int((starts[1:] - starts[:-1]).max())
    if count == 1 and problems.form.copies == 1:
        lines = np.arange(largest)
        matrix = block = exact.block(problems.ids)
    else:
        used = np.bincount(problems.ids) > 0
        lines = (used.cumsum() - 1)[problems.ids]
        matrix, block = exact.block(used.nonzero()[0]), new_lines(largest, largest, DOUBLE)
    max_steps = min(control.max_steps, HASTY_STEPS) if control.out_of_time() else control.max_steps
    measures, steps = np.empty((len(Measures._fields), count)), np.empty(count, np.intp)
    workspace = block, np.empty(len(problems.table) * largest), new_basis(largest), new_board()
    _, tables, totals, form = problems
    limits = control.tol, max_steps, QUICK_FINISH if control.polish else -1
    _solve_each(matrix, lines, tables, totals, form, starts, *workspace, *limits, measures, steps)
    found = Measures(*measures)
    unfinished = (found.spread > control.tol * found.unit) | (control.gap_excess(found) > 1)
    return measures, steps, unfinished & (steps < max_steps)


@compiled
def _solve_each(
    matrix: Reals,
    lines: Indices,
    tables: Floats,
    totals: Floats,
    form: Form,
    starts: Indices,
    block: Reals,
    room: Floats,
    basis: Basis,
    board: Indices,
    tol: float,
    max_steps: int,
    quick_finish: int,
    measures: Floats,
    steps: Indices,
) -> None:
    for k in range(len(steps)):
        first, size = starts[k], starts[k + 1] - starts[k]
        table = room[: len(tables) * size].reshape((len(tables), size))
        for row in range(len(table)):
            for t in range(size):
                table[row, t] = tables[row, first + t]
        if len(steps) > 1 or form.copies > 1:
            _gather(matrix, lines[first : first + size], block)
        steps[k], allowed = 0, min(20 * size, max_steps)
        for _ in range(1 if form.gauge == FIXED else STAGES):
            _refresh(block, table)
            found = measure(table, form, totals[k])
            goal = max(tol * found.unit, 0.0 if form.gauge == FIXED else found.spread / 100)
            if found.spread <= goal:
                break
            steps[k] += smo(block, table, form.split, goal, allowed - steps[k], board)
        if steps[k] < max_steps and (steps[k] == allowed or _free_count(table) <= quick_finish):
            for field in range(len(basis.progress)):
                basis.progress[field] = 0
            goal = min(_refresh(block, table) / 2, 1e-9 * found.unit)
            pivot(block, table, form.split, basis, goal, 2.0 * min(size, SMALL) ** 3 + 1e6)
        tidy(table, form.split, totals[k])
        _refresh(block, table)
        found = measure(table, form, totals[k])
        for field in range(len(found)):
            measures[field, k] = found[field]
        for row in range(BETA, len(table)):
            for t in range(size):
                tables[row, first + t] = table[row, t]


@helper
def _free_count(table: Floats) -> int:
    count = 0
    for t in range(table.shape[1]):
        count += table[LOW, t] < table[BETA, t] < table[HIGH, t]
    return count


@helper
def _gather(matrix: Reals, lines: Indices, block: Reals) -> None:
    for i in range(len(lines)):
        source, target = matrix[lines[i]], block[i]
        for j in range(len(lines)):
            target[j] = source[lines[j]]
        for j in range(len(lines), min(len(target), len(lines) + MAX_LANES)):
            target[j] = 0.0


@helper
def _refresh(block: Reals, table: Floats) -> float:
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
