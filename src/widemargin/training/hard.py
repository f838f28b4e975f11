"""C = inf: which pairs have a hard margin or tube, and the objectives of those that do.

`solvers/hulls.py` has the maths.
"""

import math
from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import RESOLUTION, Floats
from widemargin.solvers.certificate import Measures
from widemargin.solvers.hulls import Hulls, hulls_of
from widemargin.solvers.problem import LINEAR, Problem


class Failure(NamedTuple):
    """A pair with no model, and its problem at the beta that shows it."""

    pair: int
    problem: Problem
    hulls: Hulls


def failure_of(
    pair: int, problem: Problem, measures: Measures, tol: float, cut_short: bool
) -> Failure | None:
    """None if the model meets its constraints to `tol`, or by more than a witness would allow."""
    hulls, tolerance = hulls_of(problem.table, problem.form.copies), tol * measures.unit
    blur = 4 * RESOLUTION * np.abs(problem.table[LINEAR]).max()  # the targets' own
    if measures.violation + measures.floor < max(tolerance, hulls.gain / 2, blur):
        return None
    if hulls.rule_out(tolerance) or (hulls.gain > 0 and not cut_short):
        return Failure(pair, problem, hulls)
    return None


def set_hard_gap(measures: Measures, tol: float, tube_coefficients: Floats | None) -> None:
    """Rows may fall short by v, the violation and its rounding, and the primal must pay for that.

    For classes, the model divided by 1 - v has no shortfall, so its objective is a true bound.
    No such repair exists for a tube, which pays v sum|beta|: the price of v, to first order.
    A model that misclassifies a row, or leaves the tube by more than `tol`, bounds nothing.
    """
    shortfall, quadratic = measures.violation + measures.floor, measures.quadratic
    primal = np.full(len(shortfall), math.inf)
    if tube_coefficients is None:
        np.divide(quadratic / 2, (1 - shortfall) ** 2, out=primal, where=shortfall < 1)
    elif measures.violation <= measures.allowed_violation(tol):
        primal = quadratic / 2 + shortfall * np.abs(tube_coefficients).sum()
    measures.gap[:] = np.maximum(primal - (measures.linear - quadratic / 2), 0.0)
