"""Sequential minimal optimisation on one block, with second-order selection.

A step raises beta[i] and lowers beta[j] by one amount. i has the top gradient. j gains the most,
(g[i] - g[j])^2 / (K[i,i] + K[j,j] - 2 K[i,j]), as in Fan, Chen and Lin (2005). The scans run in
the block's precision; beta is always float64. Two sides take steps in turn.
"""

import math

from widemargin.runtime.arrays import EPSILON, Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, helper
from widemargin.runtime.simd import (
    TAG_BITS,
    fma,
    full,
    lanes,
    largest,
    load,
    maximum,
    stack_array,
    store,
    tag_of,
    tagged,
)
from widemargin.runtime.tickets import await_baton, pass_baton
from widemargin.solvers.problem import BETA, GRADIENT, HIGH, LOW, extremes, level_between, side_of

CAPACITY = 1 << TAG_BITS
OVERSHOOT = 1.3  # over-relaxation: any value below 2 ascends, and this saves a fifth of the steps
BY_HAND = 24  # variables; up to so many, exact steps keep round numbers where optima are many
OUT_OF_REACH = 1e15  # spreads from the level; float32 can still square this
RUNAWAY = 1e6  # spreads; a slope gets there only if K is not positive semidefinite
LONGEST = 1e290  # step; every finite bound is nearer
_workspace = stack_array(6, CAPACITY)


@compiled
def smo(
    block: Reals, table: Floats, split: int, goal: float, max_steps: int, board: Indices
) -> int:
    """Improve table[BETA] until the spread is within `goal`. Return the steps taken.

    table[GRADIENT] is left as it was. `board` has the baton of `runtime/tickets.py`.
    """
    size, width = table.shape[1], lanes(block)
    beta, low, high = table[BETA], table[LOW], table[HIGH]
    far, flat, unit = (1e37, 1e-20, 1e-7) if block.itemsize == 4 else (1e300, 1e-200, EPSILON)
    work, overshoot = _workspace(block), OVERSHOOT if size > BY_HAND else 1.0
    # A side's barrier is zero where one of its variables can move that way, and far elsewhere.
    g, half_diagonal, barriers = work[0], work[1], work[2:]
    padded = (size + width - 1) // width * width
    for t in range(padded):
        g[t], half_diagonal[t] = 0, block[t, t] / 2 if t < size else 0
        for way in range(len(barriers)):
            barriers[way, t] = far
    first_level = last_level = spread = 0.0
    for side in range(split + 1):
        top, bottom = extremes(table, split, side)
        first_level, last_level = last_level, level_between(top, bottom, 0.0, 0.0)
        spread = max(spread, top - bottom)
    if spread <= goal:
        return 0
    pass_baton(board)
    for t in range(size):
        side = side_of(high[t], split)
        # Measured from the level and in spreads, g keeps its digits whatever the problem's scale.
        excess = (table[GRADIENT, t] - (last_level if side == split else first_level)) / spread
        g[t] = min(max(excess, -OUT_OF_REACH), OUT_OF_REACH)
        barriers[2 * side, t] = 0 if beta[t] < high[t] else far
        barriers[2 * side + 1, t] = 0 if beta[t] > low[t] else far

    i, j, step, steps, side, settled, goal = 0, 0, 0.0, 0, 0, 0, goal / spread
    while steps < max_steps and settled <= split:
        side = split - side
        rise_barrier, fall_barrier = barriers[2 * side], barriers[2 * side + 1]
        highest, move = full(block, -far), full(block, step)
        for t in range(0, padded, width):
            updated = fma(load(block, (j, t)) - load(block, (i, t)), move, load(g, t))
            store(g, t, updated)
            highest = maximum(tagged(updated - load(rise_barrier, t), t), highest)
        i = tag_of(block, largest(highest))

        least_curvature = unit * abs(half_diagonal[i]) + flat
        gains = slopes = zero = full(block, 0)
        for t in range(0, padded, width):
            slope = maximum(g[i] - load(g, t) - load(fall_barrier, t), zero)
            curvature = half_diagonal[i] + load(half_diagonal, t) - load(block, (i, t))
            gains = maximum(tagged(slope * slope / maximum(curvature, least_curvature), t), gains)
            slopes = maximum(slope, slopes)
        j = tag_of(block, largest(gains))
        if largest(slopes) <= goal or rise_barrier[i] != 0 or fall_barrier[j] != 0 or g[i] <= g[j]:
            i, j, step, settled = 0, 0, 0.0, settled + 1  # i and j may have been padding
            continue

        curvature_ij = 2 * max(half_diagonal[i] + half_diagonal[j] - block[i, j], least_curvature)
        best = overshoot * (g[i] - g[j]) / curvature_ij * spread
        room = min(high[i] - beta[i], beta[j] - low[j])
        change = min(best, room, LONGEST)
        beta[i] = moved(beta[i], change, high[i])
        beta[j] = moved(beta[j], -change, low[j])
        for t in i, j:
            rise_barrier[t] = 0 if beta[t] < high[t] else far
            fall_barrier[t] = 0 if beta[t] > low[t] else far
        step, steps, settled = change / spread, steps + 1, 0
        if room == math.inf and (curvature_ij <= 2 * least_curvature or g[i] - g[j] > RUNAWAY):
            break  # with no bound to stop them, more such steps would overflow
    await_baton(board)
    return steps


@helper
def moved(beta: float, change: float, bound: float) -> float:
    """beta + change, or the bound that it moves toward if only rounding would keep them apart."""
    short_by = abs(bound - beta) - abs(change)
    return bound if short_by <= 2 * EPSILON * (abs(beta) + abs(change)) else beta + change
