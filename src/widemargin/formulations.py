"""Each SVM as the quadratic program of `solvers/problem.py`, scaled as in LIBSVM.

A model's score is f(x) = sum(beta K(., x)) + b. In every one, a row's penalty bounds its |beta|.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.problem import FRONTIER, MARGIN, Form, Problem, new_table


class Members(NamedTuple):
    """The rows of one problem or, for classifiers, of several that begin at `starts`."""

    ids: Indices
    y: Floats  # targets, or +1 and -1 for the two classes
    penalties: Floats
    starts: Indices
    pairs: Indices = np.zeros(1, np.intp)  # of classes: which problems these are
    reach: float | None = None  # the range of all the targets, if these are only some of them


Formulation = Callable[[Members], Problem]
_PLAIN = Form()
SMALLEST = 1e-140  # of a total or a range of targets: the objectives are about its square


def classification(members: Members) -> Problem:
    """The soft margin with hinge loss. With beta = y alpha and 0 <= alpha <= C, p is y."""
    ids, y, penalties, starts, *_ = members
    return Problem(ids, new_table(y, y * penalties), np.zeros(len(starts) - 1), _PLAIN)


def priced_classification(prices: Floats, members: Members) -> Problem:
    """The same, with each pair's penalties multiplied by its own price."""
    factors = prices[members.pairs].repeat(members.starts[1:] - members.starts[:-1])
    return classification(members._replace(penalties=factors * members.penalties))


def nu_classification(nu: float, members: Members) -> Problem:
    """The alphas of each class sum to nu / 2 of all the weight, and p is zero.

    Divided by its margin rho, the solution is that of the soft margin with C = 1 / rho.
    """
    ids, y, weights, starts, *_ = members
    # A total under every weight meets no bound, so all smaller ones give the same classifier.
    least = np.minimum.reduceat(weights, starts[:-1]) / 2
    totals = np.maximum(nu / 2 * np.add.reduceat(weights, starts[:-1]), least)
    return Problem(ids, new_table(0.0, y * weights), totals, Form(split=1, gauge=MARGIN))


def regression(epsilon: float, members: Members) -> Problem:
    """A row has two variables: beta >= 0 with p = y - epsilon, and beta <= 0 with y + epsilon."""
    ids, y, penalties, *_ = members
    reach = float(np.ptp(y)) if members.reach is None else members.reach
    if 0 < reach < SMALLEST:
        raise ValueError(f"The range of y is {reach:.3g}, and the limit is {SMALLEST}. Scale y.")
    epsilon = min(epsilon, reach)  # any wider tube also holds every row, around the same middle
    table = new_table(np.append(y - epsilon, y + epsilon), np.append(penalties, -penalties))
    return Problem(
        np.append(ids, ids), table, np.zeros(1), Form(unit=min(reach or 1.0, 1.0), copies=2)
    )


def nu_regression(nu: float, members: Members) -> Problem:
    """Each kind of variable sums to nu / 2 of all the penalties. The levels differ by 2 epsilon."""
    ids, table, _, form = regression(0.0, members)
    return Problem(ids, table, _total(nu / 2, members.penalties), form._replace(split=1))


def one_class(nu: float, members: Members) -> Problem:
    """beta >= 0 sums to nu of all the weight, and p is zero."""
    ids, _, weights, *_ = members
    return Problem(ids, new_table(0.0, weights), _total(nu, weights), Form(gauge=FRONTIER))


def _total(share: float, penalties: Floats) -> Floats:
    total: Floats = share * penalties.sum(keepdims=True)
    if not SMALLEST < total[0] < 1 / SMALLEST:
        raise ValueError(
            f"nu times the sum of the weights (and C) is {total[0]:.3g}. Float64 needs it to be "
            f"between {SMALLEST} and {1 / SMALLEST}."
        )
    return total
