"""Bounds on the rounding error of kernel products.

An entry, with its share of the rounding of the weighted sum, is off by at most

    reach(x) reach(z) (relative |K(x, z)| + absolute).

This form separates x from z, so a product can sum the bound beside the values at little cost.

In float32, with unit roundoff u, the argument t is off by at most e(x) + e(z), where
e(x) = u (depth + 7) size(x) / 2, size(x) = scale |x|^2 + 2 |term(x)| (or half that for RBF, whose
terms are counted in the 7), and depth is the longest chain of additions in a dot product of x.
The kernel's function and the weighted sum add a relative error of at most SUMMING u. Then:

    rbf      the relative error is at most r(x) + r(z), with r = 1.1 ln(2) e + SUMMING u / 2
    rbf - 1  the error is at most r(x) + r(z), with r = 1.1 ln(2) e + SUMMING u min(scale |x|^2, 1)
    sigmoid  the error is at most r(x) + r(z), with r = e + SUMMING u / 2
    poly     the error is at most reach(x) reach(z), with
             reach^2 = 1.1 u (degree (depth + 9) + SUMMING) ceiling

and r(x) + r(z) <= reach(x) reach(z) for reach = sqrt(r^2 / s + s), whatever s is (Cauchy-Schwarz).
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.kernels.definitions import POLY, RBF, SIGMOID, Kernel
from widemargin.kernels.summing import CHUNK, GROUP
from widemargin.runtime.arrays import RESOLUTION, Floats, Indices
from widemargin.runtime.vector_math import SINGLE_CUTOFF

UNIT = 2.0**-24
SUMMING = GROUP + CHUNK // GROUP + 12
SMALL = 0.02  # the analysis is of first order, and holds for errors up to this
COMFORTABLE = 1e-12, 1e12  # kernel values that neither overflow nor vanish in float32 arithmetic


class Rounding(NamedTuple):
    reach: Floats  # infinite for a point that float32 cannot handle
    relative: float
    absolute: float
    typical: float = 0.0  # s, which rows and columns must share

    @property
    def is_bounded(self) -> bool:
        return bool(self.reach.max() < np.inf)


def double_rounding(count: int) -> Rounding:
    return Rounding(np.broadcast_to(1.0, count), RESOLUTION, 0.0)


@np.errstate(over="ignore", invalid="ignore")
def single_rounding(
    kernel: Kernel,
    depth: int | Indices,
    squared_norms: Floats,
    columns: Rounding | None,
    summing: int = SUMMING,
) -> Rounding:
    """For some points or, given the rounding of the `columns`, for rows to set against them."""
    if kernel.kind in (RBF, SIGMOID):
        growth = UNIT * (depth + 7) / 2 * (1.1 * math.log(2) if kernel.kind == RBF else 1.0)
        least = UNIT * summing / 2 + (0 if kernel.kind == RBF else growth * abs(kernel.coef0))
        sizes = kernel.scale * squared_norms
        r = growth * sizes + (2 * least * sizes.clip(None, 1.0) if kernel.less_one else least)
        s = columns.typical if columns else float(r.mean())
        reach = np.sqrt(r * r / s + s)
        reach[~(r < SMALL)] = np.inf
        if kernel.code == RBF:
            return Rounding(reach, 1.0, 2.0 ** (SINGLE_CUTOFF + 1) / s, s)
        return Rounding(reach, 0.0, 1.0, s)
    share = UNIT * ((kernel.degree if kernel.kind == POLY else 1) * (depth + 9.0) + summing)
    ceiling = np.maximum(kernel.ceiling(squared_norms), COMFORTABLE[0] ** 2)
    fits = (ceiling < COMFORTABLE[1]) & (COMFORTABLE[0] < ceiling.max()) & (share < SMALL)
    return Rounding(np.where(fits, np.sqrt(1.1 * share * ceiling), np.inf), 0.0, 1.0)
