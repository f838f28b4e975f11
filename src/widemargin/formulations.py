"""Each SVM as the quadratic program of `solvers/problem.py`."""

import numpy as np

from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.problem import Problem, new_problem


def classification(ids: Indices, signs: Floats, penalties: Floats) -> Problem:
    """The soft margin with hinge loss. With beta = y alpha and 0 <= alpha <= C, p is y."""
    bounds = signs * penalties
    return new_problem(ids, signs, np.minimum(bounds, 0), np.maximum(bounds, 0))
