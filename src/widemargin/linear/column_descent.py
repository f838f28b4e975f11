"""Coordinate descent on the weights, for the penalty of `l1.py`."""

import numpy as np

from widemargin.linear.descent import Descent, Sweep
from widemargin.linear.hessian import WIDEST, factoring_work
from widemargin.linear.passes import Storage, column_of, inner
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, TARGET, LinearProblem
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, inlined

MEMORY = 5  # sweeps
FACTORS, LAST_FACTORS = 30, 2  # as many as cost what `L1Newton` does, from afar and from CLOSE
CLOSE = 1e-3


def _best_betas(losses: Floats, residuals: Floats) -> Floats:
    return np.asarray((residuals / losses[SOFTNESS]).clip(losses[LOW], losses[HIGH]))


class ColumnDescent(Descent):
    """Each visit takes a Newton step in one weight. Every row of the design has one soft loss.

    Correlated columns make it creep. So it keeps one order, and every few sweeps extrapolates from
    them by Anderson's method: the mix of their points whose mixed steps are least.
    """

    _reshuffles = False

    def __init__(self, problem: LinearProblem, guess: Floats | None, budget: float) -> None:
        design, rows, losses, self._prices, _ = problem
        columns = design.transposed
        super().__init__(design, design.width, 4 * columns.row_cost, budget, pointwise=False)
        self._storage, self._losses, self._least_budget = columns.storage, losses, budget
        self.theta = np.zeros(design.width) if guess is None else guess.copy()
        residuals = losses[TARGET] - design.scores(rows, self.theta)
        self._history: list[tuple[Floats, Floats]] = []
        # A row's numbers lie together, as the visits jump from row to row.
        self._rows = np.column_stack([residuals, losses[LOW], losses[HIGH], 1 / losses[SOFTNESS]])

    @property
    def beta(self) -> Floats:
        return _best_betas(self._losses, self._rows[:, 0])

    def _sweep(self, order: Indices, first: int, end: int, kept: int, slack: float) -> Sweep:
        kept, gap, violation = _sweep(
            self._storage, self._rows, self._prices, self.theta, order, first, end, kept, slack
        )
        return kept, gap, violation

    def _work(self, coordinates: Indices) -> float:
        starts = self._storage[2]
        share = (starts[coordinates + 1] - starts[coordinates]).sum() / max(starts[-1], 1)
        return float(share * self._cost * len(self.theta))

    def _after_sweep(self) -> None:
        self._history.append((self.theta.copy(), self._rows[:, 0].copy()))
        if len(self._history) > MEMORY:
            self._extrapolate()
        # What Newton's method would cost depends on how many weights are in use.
        width = int(1.3 * np.count_nonzero(self.theta))
        width, factors = min(width, len(self.theta)), LAST_FACTORS if self._is_close else FACTORS
        self._budget = self._least_budget + factors * factoring_work(width)
        if width > WIDEST and width < 1.3 * self._design.count:  # more than it can take at once
            self._budget = np.inf

    @property
    def _is_close(self) -> bool:
        return self._estimates[-1] < CLOSE

    def _extrapolate(self) -> None:
        thetas, residuals = map(np.array, zip(*self._history, strict=True))
        self._history, used = [], thetas.any(axis=0)
        steps = np.diff(thetas.compress(used, axis=1), axis=0)
        products = np.einsum("ij,kj->ik", steps, steps)
        if not products.any():
            return
        mix = np.linalg.solve(products / products.max() + 1e-10 * np.eye(MEMORY), np.ones(MEMORY))
        theta, residual = (
            np.einsum("i,ij->j", mix / mix.sum(), x[1:]) for x in (thetas, residuals)
        )
        if self._primal(theta, residual) < self._primal(thetas[-1], residuals[-1]):
            self.theta, self._rows[:, 0] = theta, residual

    def _primal(self, theta: Floats, residuals: Floats) -> float:
        return (
            inner(self._prices, np.abs(theta))
            + inner(_best_betas(self._losses, residuals), residuals) / 2
        )

    def _objective(self) -> float:
        return float(np.abs(self.theta).sum())


@inlined
def _beta(row: Floats, change: float) -> float:
    return min(max((row[0] - change) * row[3], row[1]), row[2])  # type: ignore[no-any-return]


@compiled
def _sweep(
    storage: Storage,
    rows: Floats,
    prices: Floats,
    theta: Floats,
    order: Indices,
    first: int,
    end: int,
    kept: int,
    slack: float,
) -> Sweep:
    values, _, starts = storage
    gap = violation = 0.0
    for place in range(first, end):
        j = order[place]
        entries, old, price = values[starts[j] : starts[j + 1]], theta[j], prices[j]
        pull, curvature, most_curvature = 0.0, 0.0, 1e-300
        for k in range(len(entries)):
            row = rows[column_of(storage, j, k)]
            beta, bend = _beta(row, 0.0), row[3] * entries[k] * entries[k]
            pull += beta * entries[k]
            curvature, most_curvature = curvature + bend * (beta != 0), most_curvature + bend
        excess = abs(pull - price * np.sign(old)) if old else abs(pull) - price
        if excess < -min(slack, 0.2):
            continue
        order[place], order[kept], kept = order[kept], j, kept + 1
        if excess <= 0:
            continue
        gap, violation = gap + excess * (abs(old) + excess / most_curvature), max(violation, excess)
        # If rows that wake up spoil the step, it is retaken with more curvature.
        curvature = max(curvature, most_curvature / 1024)
        for _ in range(11):
            free = old + pull / curvature
            new = np.sign(free) * max(abs(free) - price / curvature, 0.0)
            step, growth = new - theta[j], 0.0
            for k in range(len(entries)):
                row = rows[column_of(storage, j, k)]
                row[0] -= step * entries[k]
                growth += _beta(row, 0.0) * entries[k]
            theta[j] = new
            if (pull - growth) * (new - old) <= 1.3 * curvature * (new - old) ** 2:
                break
            curvature *= 2
    return kept, gap, violation
