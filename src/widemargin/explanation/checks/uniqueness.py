"""Whether an optimum has other multipliers than those at hand."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog

from widemargin.explanation.checks.check import Check

DEPENDENT = 1e-11  # a singular value, as a share of the largest


def has_other_multipliers(check: Check) -> bool:
    """They have if those on the margin can move, within their bounds, and change no score."""
    if len(on := check.on_margin) < 2:
        return False
    effects, is_free = check.effects(on), check.free[on]
    if is_free.any() and null_space(effects[:, is_free], DEPENDENT).size:
        return True
    if is_free.all() or not (moves := null_space(effects, DEPENDENT)).size:
        return False
    inward = (moves * np.where(check.bounded[on], -1, 1)[:, None])[~is_free]
    total = inward.sum(axis=0)
    limits = np.append(np.zeros(len(inward)), 1.0)
    return bool(
        linprog(-total, np.vstack([-inward, total]), limits, bounds=(None, None)).fun < -0.5
    )
