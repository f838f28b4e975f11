"""Lower bounds by branch and bound. Leaving rows out lowers the optimum, so any part gives one."""

import math

import numpy as np

from widemargin.runtime.arrays import EPSILON, Indices, Reals
from widemargin.solvers.subsets.branching import NODES, explore, new_tree
from widemargin.solvers.subsets.margin import KERNEL_ROUNDING, SLACK
from widemargin.zero_one.blocks import LARGEST, Part
from widemargin.zero_one.search import Search

# A proof is not tried while the bound leaves both this share of the objective, and this many of the
# rows given up, unexplained. The work grows exponentially with the rows.
HOPELESS_SHARE, HOPELESS_ROWS = 0.4, 15


def is_in_reach(search: Search) -> bool:
    """Whether the bound is near, and one block can hold the rows that decide the optimum."""
    if math.isinf(search.bound):
        return False
    best, unexplained = search.best, 1 - search.bound / search.best.objective
    is_far = unexplained > HOPELESS_SHARE and unexplained * best.given_up.sum() > HOPELESS_ROWS
    return not is_far and int(np.count_nonzero(best.given_up | (best.beta != 0))) <= LARGEST


def prove(search: Search, target: float) -> bool:
    """Raise the bound to the target, or to the optimum. Return False if the work was too little."""
    if not search.work_left:
        return False
    positions = telling_rows(search)
    part = Part(search, positions, search.best.objective)
    tree = new_tree(part.y, search.best.margins[positions], target)
    examined = -1
    while tree.progress[NODES] > examined and search.work_left:
        examined = tree.progress[NODES]
        if part.run(explore, tree):
            # A model may be short of the margin by SLACK for free, and its w shorter by as much.
            search.bound = max(search.bound, (1 - SLACK) ** 2 * float(tree.bound[0]))
            return True
    return False


def raise_bound(search: Search, step: float) -> float:
    """Prove higher and higher targets while the work lasts. Return the step to try next."""
    while not search.is_proved:
        before, step = search.bound, min(step, (search.best.objective - search.bound) / 2)
        if not prove(search, before + step):
            return step / 2
        if search.bound < before + step / 2:  # rounding, or the part's own optimum, holds it back
            break
        step *= 2
    return step


def telling_rows(search: Search) -> Indices:
    """The worst of the rows given up, and the nearest to the margin of those kept."""
    order, given_up = search.best.margins.argsort(kind="stable"), search.best.given_up.sum()
    kept = max(LARGEST // 2, LARGEST - given_up)
    near = order[given_up : given_up + kept]
    return np.sort(np.append(order[: min(given_up, LARGEST - len(near))], near))


def is_semidefinite(kernel: Reals) -> bool:
    """To within rounding, and for coefficients that sum to zero, which is all that w needs."""
    matrix = kernel[:, : len(kernel)]
    rounding = KERNEL_ROUNDING * EPSILON * len(matrix) * np.abs(matrix).max()
    centred = matrix - matrix[0] - (matrix[:, :1] - matrix[0, 0])
    try:
        np.linalg.cholesky(centred + (rounding or 1.0) * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        return False
    return True
