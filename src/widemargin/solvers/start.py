"""A feasible starting point, from a guess at beta that may be all zeros."""

import math

from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, helper
from widemargin.solvers.problem import BETA, HIGH, LOW, Form, side_of, total_of
from widemargin.solvers.smo import moved

GOLDEN_SECTION = (math.sqrt(5) - 1) / 2
NEARLY = 1 - 1e-9  # a guess that reaches this share of its bound was on it before it was scaled


@compiled
def make_feasible(table: Floats, totals: Floats, form: Form, starts: Indices) -> None:
    """Bring beta within its bounds and to its sums, for problems that begin at `starts`."""
    for k in range(len(totals)):
        part = slice(starts[k], starts[k + 1])
        for side in range(form.split + 1):
            total = total_of(totals[k], form.split, side)
            _settle(table[LOW, part], table[HIGH, part], table[BETA, part], form, side, total)


@helper
def _settle(low: Floats, high: Floats, beta: Floats, form: Form, side: int, total: float) -> None:
    guessed = 0.0
    for t in range(len(beta)):
        guessed += beta[t] * (side_of(high[t], form.split) == side)
    factor = total / guessed if guessed and (guessed > 0) == (total > 0) and total else 1.0
    missing = total
    for t in range(len(beta)):
        if side_of(high[t], form.split) == side:
            bound, value = low[t] + high[t], factor * beta[t]
            on_its_side = low[t] < value < high[t]
            beta[t] = bound if value / bound > NEARLY else value if on_its_side else 0.0
            missing -= beta[t]
    # The free variables make up the difference if they can, then other support vectors, then the
    # rest. Strides spread the changes evenly, since rows often come sorted.
    points = len(beta) // form.copies
    stride = int(GOLDEN_SECTION * points)
    while math.gcd(stride, points) != 1:
        stride += 1
    for turn in range(3 * points):
        if missing == 0:
            break
        for t in range(turn * stride % points, len(beta), points):
            rank = 0 if low[t] < beta[t] < high[t] else 1 if beta[t] else 2
            change = min(max(missing, low[t] - beta[t]), high[t] - beta[t])
            if change and rank * points <= turn and side_of(high[t], form.split) == side:
                beta[t] = moved(beta[t], change, high[t] if change > 0 else low[t])
                missing -= change
