"""The best length and intercept for a given direction of w.

Let u and v be the two classes' values of y w.x, ascending. A model that puts u[i] and v[j] on the
margin gives up the rows before them, and its objective is

    2 |w|^2 / (u[i] + v[j])^2 + (the cost of the rows before i) + (that of those before j).

The first term is convex, so the best j never rises with i, and bisection finds it for every i.
"""

import numpy as np

from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled


def best_thresholds(
    signed: Floats, y: Floats, costs: Floats, squared_norm: float
) -> tuple[float, float, float]:
    """The objective, u[i] and v[j], from each row's y w.x. The objective is infinite if none do."""
    (u, before_u), (v, before_v) = (_ranked(signed[side], costs[side]) for side in (y > 0, y < 0))
    partners, objectives = np.empty(len(u), np.intp), np.empty(len(u))
    _pair_off(u, before_u, v, before_v, squared_norm, partners, objectives)
    i = objectives.argmin()
    return float(objectives[i]), float(u[i]), float(v[partners[i]])


def _ranked(values: Floats, costs: Floats) -> tuple[Floats, Floats]:
    order = values.argsort(kind="stable")
    return values[order], np.append(0.0, costs[order[:-1]].cumsum())


@compiled
def _pair_off(
    u: Floats,
    before_u: Floats,
    v: Floats,
    before_v: Floats,
    squared_norm: float,
    partners: Indices,
    objectives: Floats,
) -> None:
    stride = 1
    while 2 * stride <= len(u):
        stride *= 2
    while stride:
        for i in range(stride - 1, len(u), 2 * stride):
            last = partners[i - stride] if i >= stride else len(v) - 1
            first = partners[i + stride] if i + stride < len(u) else 0
            partners[i], objectives[i] = last, np.inf
            for j in range(first, last + 1):
                width = u[i] + v[j]
                objective = 2 * squared_norm / width / width + before_u[i] + before_v[j]
                if width > 0 and objective < objectives[i]:
                    partners[i], objectives[i] = j, objective
        stride //= 2
