"""Newton's step for Crammer and Singer's loss.

With the set S of its classes below their bounds, a row adds to the Hessian

    slope / |S|  sum over the pairs k, l in S of  (e[k] - e[l]) (e[k] - e[l])'  (x)  x x'.
"""

from collections.abc import Iterator

import numpy as np

from widemargin.linear.crammer_singer import JointProblem
from widemargin.linear.design import Design
from widemargin.linear.hessian import WIDEST, Hessian, Step, factoring_work, propped
from widemargin.linear.iteration import MOST_ITERATIONS, TIGHT, Map, Products, scaling
from widemargin.linear.symmetric import Factor, zero_lines
from widemargin.runtime.arrays import Floats, Indices, Mask
from widemargin.solvers.control import Control

MOST_FACTORED = 2e7  # entries in all the classes' own matrices
PAIR_WORK = 6e5  # the Python for one class or pair of classes


def step_work(problem: JointProblem) -> float:
    """About what a step costs, beyond each class's passes."""
    classes, size = problem.class_count, problem.class_count * problem.design.width
    if size > WIDEST:
        return 100 * classes * PAIR_WORK
    return factoring_work(size) + min(classes**2 / 2, len(problem.rows)) * PAIR_WORK


class JointHessian:
    def __init__(self, problem: JointProblem, control: Control) -> None:
        self._problem, self._control = problem, control
        design, rows, _, _, classes, ridge = problem
        self._own = [Hessian(design, rows, ridge) for _ in range(classes)]

    def solve(self, free: Mask, slopes: Floats, vector: Floats, accuracy: float) -> Step:
        """`free` is [row, class]."""
        design, all_rows, _, _, classes, _ = self._problem
        counts = free.sum(axis=1)
        curved = (counts > 1).nonzero()[0]
        self._rows, self._free = all_rows[curved], np.ascontiguousarray(free[curved].T)
        self._slopes, self._shares = slopes[curved], slopes[curved] / counts[curved]
        self._typical = float(slopes.mean())
        whole = self._factor(design, np.arange(design.width)) if len(vector) <= WIDEST else None
        if whole and whole.is_exact:
            return whole.solve(vector), True

        self._members = [line.nonzero()[0] for line in self._free]
        curvatures = np.zeros((classes, len(slopes)))
        curvatures[:, curved] = self._free * (self._slopes - self._shares)
        diagonal = np.concatenate(
            [design.squares(self._rows, line[curved])[1] for line in curvatures]
        )
        ridge = self._propped(np.arange(design.width), diagonal)
        products = Products(design, ridge, self._rates, self._pulls, self._control)
        if whole:
            return products.mend(whole, vector), True
        precondition = scaling(ridge, diagonal, int(counts[curved].sum()) - len(curved))
        if design.width <= WIDEST / 2 and classes * design.width**2 <= MOST_FACTORED:
            precondition = self._by_class(curvatures)
        columns, block = design.heaviest
        if classes * len(columns) > WIDEST:
            step, _ = products.iterate(precondition, vector, accuracy, MOST_ITERATIONS)
            return step, accuracy <= TIGHT
        heavy = (design.width * np.arange(classes)[:, None] + columns).ravel()
        step, _ = products.solve(
            heavy, self._factor(block, columns), precondition, vector, accuracy, MOST_ITERATIONS
        )
        return step, accuracy <= TIGHT

    def _rates(self, design: Design, v: Floats) -> Floats:
        """[class, curved row], and zero where the class is at its bound."""
        rates = np.zeros(self._free.shape)
        for k, line in enumerate(v.reshape(len(rates), -1)):
            rates[k, self._members[k]] = design.scores(self._rows[self._members[k]], line)
        return rates

    def _pulls(self, design: Design, rates: Floats) -> Floats:
        changes = self._slopes * rates - self._shares * rates.sum(axis=0)
        each = zip(self._members, changes, strict=True)
        return np.concatenate([design.sums(self._rows[some], line[some]) for some, line in each])

    def _factor(self, design: Design, columns: Indices) -> Factor:
        """For a design of these columns."""
        width, size = design.width, len(self._free) * design.width
        matrix = zero_lines(1, size, size)[0]
        blocks = [slice(first, first + width) for first in range(0, size, width)]
        for k, m in self._pairs():
            both, one, other = (self._free[k] & self._free[m]).nonzero()[0], blocks[k], blocks[m]
            upper = np.triu(design.gram(self._rows[both], self._shares[both])[:width, :width])
            matrix[one, one] += upper
            matrix[other, other] += upper
            matrix[one, other] = -upper - np.triu(upper, 1).T
        return Factor(matrix, self._propped(columns, matrix.diagonal()[:size]))

    def _pairs(self) -> Iterator[tuple[int, int]]:
        """The pairs of classes that are in some row's S."""
        for k, line in enumerate(self._free):
            for later in np.flatnonzero(self._free[k + 1 :, line].any(axis=1)).tolist():
                yield k, k + 1 + later

    def _by_class(self, curvatures: Floats) -> Map:
        """A preconditioner that leaves out only what ties one class to another."""
        each = zip(self._own, curvatures, strict=True)
        factors = [hessian.factor(line, self._typical) for hessian, line in each]

        def precondition(v: Floats) -> Floats:
            lines = zip(factors, v.reshape(len(factors), -1), strict=True)
            return np.concatenate([factor.solve(line) for factor, line in lines])

        return precondition

    def _propped(self, columns: Indices, diagonal: Floats) -> Floats:
        design, _, _, _, classes, ridge = self._problem
        ridge = np.tile(ridge[columns], classes)
        of_one_row = self._typical * np.tile(design.mean_squares[columns], classes)
        # Intercepts with no ridge can all move together at no cost, which would be singular.
        return propped(ridge + 1e-8 * of_one_row * (ridge == 0), diagonal, of_one_row)
