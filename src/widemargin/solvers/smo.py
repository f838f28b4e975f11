"""Sequential minimal optimisation on one block, with second-order selection.

A step raises beta[i] and lowers beta[j] by one amount. i has the top gradient. j gains the most,
(g[i] - g[j])^2 / (K[i,i] + K[j,j] - 2 K[i,j]), as in Fan, Chen and Lin (2005). The scans run in
the block's precision; beta is always float64.
"""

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
from widemargin.solvers.problem import BETA, GRADIENT, HIGH, LOW, extremes

CAPACITY = 1 << TAG_BITS
OVERSHOOT = 1.3  # over-relaxation: any value below 2 ascends, and this saves a fifth of the steps
_workspace = stack_array(4, CAPACITY)


@compiled
def smo(block: Reals, table: Floats, goal: float, max_steps: int, board: Indices) -> int:
    """Improve table[BETA] until the spread is within `goal`. Return the steps taken.

    table[GRADIENT] is left as it was. `board` has the baton of `runtime/tickets.py`.
    """
    size, width = table.shape[1], lanes(block)
    beta, low, high = table[BETA], table[LOW], table[HIGH]
    far, flat, unit = (1e37, 1e-20, 1e-7) if block.itemsize == 4 else (1e300, 1e-200, EPSILON)
    work = _workspace(block)
    # A barrier is zero where the variable can move that way, and far where it cannot.
    g, half_diagonal, rise_barrier, fall_barrier = work[0], work[1], work[2], work[3]
    top, bottom = extremes(table)
    if top - bottom <= goal:
        return 0
    pass_baton(board)
    padded = (size + width - 1) // width * width
    for t in range(size):
        g[t] = table[GRADIENT, t] - (top + bottom) / 2  # small numbers keep their digits
        half_diagonal[t] = block[t, t] / 2
        rise_barrier[t] = 0 if beta[t] < high[t] else far
        fall_barrier[t] = 0 if beta[t] > low[t] else far
    for t in range(size, padded):
        g[t], half_diagonal[t], rise_barrier[t], fall_barrier[t] = 0, 0, far, far

    i, j, step, steps = 0, 0, 0.0, 0
    while steps < max_steps:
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
            break

        curvature_ij = 2 * max(half_diagonal[i] + half_diagonal[j] - block[i, j], least_curvature)
        step = min(OVERSHOOT * (g[i] - g[j]) / curvature_ij, high[i] - beta[i], beta[j] - low[j])
        beta[i] = moved(beta[i], step, high[i])
        beta[j] = moved(beta[j], -step, low[j])
        for t in i, j:
            rise_barrier[t] = 0 if beta[t] < high[t] else far
            fall_barrier[t] = 0 if beta[t] > low[t] else far
        steps += 1
    await_baton(board)
    return steps


@helper
def moved(beta: float, change: float, bound: float) -> float:
    """beta + change, or the bound that it moves toward if only rounding would keep them apart."""
    short_by = abs(bound - beta) - abs(change)
    return bound if short_by <= 2 * EPSILON * (abs(beta) + abs(change)) else beta + change
