"""Coordinate descent on the weights, for the penalty of `l1.py`.

Sweeps soon find which weights are in use, and their signs. But correlated columns make them creep.
So each step ends with a leap: Newton's step in those weights alone, where the penalty is linear,

    (H + damping diag(H)) d = pull - price sign(theta),

solved roughly by conjugate gradients. A weight that would change its sign stops at zero.
"""

import math

import numpy as np

from widemargin.linear.descent import CALL_WORK
from widemargin.linear.hessian import ITERATION_WORK, WIDEST, factoring_work
from widemargin.linear.iteration import ROUGH, conjugate_gradients
from widemargin.linear.l1 import penalty_and_gap
from widemargin.linear.passes import Storage, column_of, inner
from widemargin.linear.problem import HIGH, LOW, SOFTNESS, TARGET, LinearProblem
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, inlined
from widemargin.runtime.threads import SLICE
from widemargin.solvers.control import Control

SWEEPS, ITERATIONS, MOST_STEPS = 3, 50, 300
SWEEP_PASSES = 6  # a sweep costs as much as this many products with its columns
FIRST_DAMPING, LEAST_DAMPING = 1e-3, 1e-12
# The lengths of leap to try, each with what its success does to the damping; and what none does.
LEAPS, FAILURE = ((1.0, 0.25), (0.5, 1.0), (0.25, 3.0), (0.1, 3.0)), 3.0
FACTORS, GRAMS, LEAST_SWEEPS = 100, 2, 12  # together, about what `L1Newton` costs
NEAR = 0.05  # of the objective: a step that gains less leaves a point worth going on from


class ColumnDescent:
    """A `Method` that stalls once `L1Newton` would be cheaper. Each row has one soft loss."""

    def __init__(self, problem: LinearProblem, guess: Floats | None, control: Control) -> None:
        self._design, self._all, self._losses, self._prices, _ = problem
        self._columns, self._control = self._design.transposed, control
        self.theta = np.zeros(self._design.width) if guess is None else guess.copy()
        # A row's numbers lie together, as the visits jump from row to row.
        self._rows = np.column_stack(
            [*self._losses[[TARGET, LOW, HIGH]], 1 / self._losses[SOFTNESS]]
        )
        self._random, self._damping = np.random.default_rng(0), FIRST_DAMPING
        self._spent, self._steps, self._sweeps = 0.0, 0, SWEEPS
        self.estimate, self.stalled, self.is_near = math.inf, False, False
        self.resume()
        self._primal = self._objective(
            np.arange(len(self.theta)), self.theta, self._rows[:, 0].copy()
        )

    @property
    def beta(self) -> Floats:
        return self._best_betas(self._rows[:, 0])

    def resume(self) -> None:
        self._rows[:, 0] = self._losses[TARGET] - self._design.scores(self._all, self.theta)
        self._pull = self._design.sums(self._all, self.beta)

    def advance(self, goal: float) -> bool:
        order = ((self.theta != 0) | (np.abs(self._pull) > self._prices)).nonzero()[0]
        self._sweeps += 2 * (self._damping == 1)  # leaps are then of no use
        for _ in range(self._sweeps):
            self._sweep(self._random.permutation(order))
            if self._control.out_of_time():
                break
        primal = self._leap(self.theta.nonzero()[0])
        self._pull = self._design.sums(self._all, self.beta)
        gap = penalty_and_gap(self.theta, self._pull, self._prices)[1]
        self.estimate = min(gap / (primal + 1e-300), 1.0)
        self.is_near, self._primal = primal > (1 - NEAR) * self._primal, primal
        self._steps += 1
        self.stalled = self._steps >= MOST_STEPS or self._spent > self._budget()
        return self.estimate <= goal

    def _sweep(self, order: Indices) -> None:
        work = SWEEP_PASSES * self._product_work(order)
        for some in np.array_split(order, 1 + int(work / SLICE)):
            self._design.team.check()
            _sweep(self._columns.storage, self._rows, self._prices, self.theta, some)
        self._spent += work + CALL_WORK

    def _leap(self, used: Indices) -> float:
        """Returns the objective."""
        old, residuals, beta = self.theta[used], self._rows[:, 0].copy(), self.beta
        primal = self._objective(used, old, residuals)
        slopes = self._columns.scores(used, beta) - self._prices[used] * np.sign(old)
        step = self._newtons_step(used, (beta != 0) / self._losses[SOFTNESS], slopes)
        for length, factor in LEAPS:
            new = old + length * step
            new[new * old < 0] = 0.0
            trial = residuals - self._columns.sums(used, new - old)
            if (lower := self._objective(used, new, trial)) < primal:
                self.theta[used], self._rows[:, 0] = new, trial
                self._damping = min(max(factor * self._damping, LEAST_DAMPING), 1.0)
                return lower
        self._damping = min(FAILURE * self._damping, 1.0)
        return primal

    def _newtons_step(self, used: Indices, curvatures: Floats, slopes: Floats) -> Floats:
        diagonal = self._design.squares(self._all, curvatures)[1][used]
        scales = 1 / np.where(diagonal > 0, diagonal, np.inf)  # with no curvature, it stays put
        columns, ridge = self._columns, self._damping * diagonal
        work = 2 * self._product_work(used) + ITERATION_WORK

        def multiply(v: Floats) -> Floats:
            self._spent += work
            return columns.scores(used, curvatures * columns.sums(used, v)) + ridge * v

        limits = ROUGH, ITERATIONS, self._control
        return conjugate_gradients(multiply, lambda v: scales * v, slopes, *limits)[0]

    def _best_betas(self, residuals: Floats) -> Floats:
        losses = self._losses
        return np.asarray((residuals / losses[SOFTNESS]).clip(losses[LOW], losses[HIGH]))

    def _objective(self, used: Indices, weights: Floats, residuals: Floats) -> float:
        loss = inner(self._best_betas(residuals), residuals) / 2
        return loss + inner(self._prices[used], np.abs(weights))

    def _product_work(self, columns: Indices) -> float:
        starts = self._columns.storage[2]
        share = (starts[columns + 1] - starts[columns]).sum() / max(starts[-1], 1)
        return float(share * self._design.count * self._design.row_cost)

    def _budget(self) -> float:
        """What Newton's method would cost depends on how many weights are in use."""
        design, used = self._design, self.theta.nonzero()[0]
        width = min(int(1.3 * len(used)), design.width)
        if WIDEST < width < 1.3 * design.count:  # more than it can take at once
            return math.inf
        whole = design.count * design.row_cost
        gram = design.count * design.gram_cost * (self._product_work(used) / whole) ** 2
        return FACTORS * factoring_work(width) + GRAMS * gram + LEAST_SWEEPS * SWEEP_PASSES * whole


@inlined
def _beta(row: Floats) -> float:
    return min(max(row[0] * row[3], row[1]), row[2])  # type: ignore[no-any-return]


@compiled
def _sweep(storage: Storage, rows: Floats, prices: Floats, theta: Floats, order: Indices) -> None:
    """Each visit takes a Newton step in one weight."""
    values, _, starts = storage
    for j in order:
        entries, old, price = values[starts[j] : starts[j + 1]], theta[j], prices[j]
        pull, curvature, most_curvature = 0.0, 0.0, 1e-300
        for k in range(len(entries)):
            row = rows[column_of(storage, j, k)]
            beta, bend = _beta(row), row[3] * entries[k] * entries[k]
            pull += beta * entries[k]
            curvature, most_curvature = curvature + bend * (beta != 0), most_curvature + bend
        if old == 0 and abs(pull) <= price:
            continue
        # If rows that wake up spoil the step, it is retaken with more curvature.
        curvature = max(curvature, most_curvature / 1024)
        for _ in range(11):
            free = old + pull / curvature
            new = np.sign(free) * max(abs(free) - price / curvature, 0.0)
            step, growth = new - theta[j], 0.0
            for k in range(len(entries)):
                row = rows[column_of(storage, j, k)]
                row[0] -= step * entries[k]
                growth += _beta(row) * entries[k]
            theta[j] = new
            if (pull - growth) * (new - old) <= 1.3 * curvature * (new - old) ** 2:
                break
            curvature *= 2
