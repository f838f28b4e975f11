"""The losses of `problem.py`, rounded as `newton.py` says. A row's beta is then

    clip(trial, low, high),    trial = slope (r + blur ease last_beta),
                               slope = 1 / (softness + blur ease).

Residuals and trials are kept up by increments. Recomputing them would put the rounding of the
scores, times a steep slope, into beta.
"""

import numpy as np

from widemargin.linear.hessian import Hessian, Step
from widemargin.linear.problem import (
    HIGH,
    LOW,
    SOFTNESS,
    TARGET,
    Gaps,
    LinearProblem,
    clipped,
    total_gaps,
)
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.compiler import compiled, reduction
from widemargin.solvers.control import Control

RESIDUAL, BETA, TRIAL, SLOPE, CURVATURE, LAST_BETA = range(6)


class SmoothedLosses:
    """`ease` is each row's blur over its price, in the first round."""

    def __init__(
        self, problem: LinearProblem, ease: Floats, beta: Floats | None, control: Control
    ) -> None:
        self._design, self._rows, self._losses, ridge, _ = problem
        self._ease, self._blur, self._control = ease, 1.0, control
        self._state = np.zeros((6, len(ease)))
        self._state[RESIDUAL] = self._losses[TARGET]
        self._hessian = Hessian(self._design, self._rows, ridge)
        self._rates = self.beta = self._state[BETA]  # rates: of the scores, along the line
        self.curvatures, self.pull = self._state[CURVATURE], np.zeros(len(ridge))
        if beta is not None:
            self.beta[:], self.pull = beta, self._design.sums(self._rows, beta)
        self.begin_round(1.0)

    def begin_round(self, cut: float) -> None:
        self._blur /= cut
        self._state[LAST_BETA] = self.beta
        _round(self._losses, self._ease, self._blur, self._state)
        self._typical = float(self._state[SLOPE, len(self._ease) // 2])
        self.move(0.0)

    def refresh(self, theta: Floats) -> None:
        self._state[RESIDUAL] = self._losses[TARGET] - self._design.scores(self._rows, theta)
        self.pull = self._design.sums(self._rows, self.beta)

    def direction(self, gradient: Floats, accuracy: float) -> Step:
        return self._hessian.solve(
            self._state[CURVATURE], self._typical, -gradient, accuracy, self._control
        )

    def aim(self, direction: Floats) -> None:
        self._rates = self._design.scores(self._rows, direction)

    def bend(self, length: float) -> tuple[float, float]:
        return _bend(self._losses, self._state, self._rates, length)

    def move(self, length: float) -> int:
        rows, changes = np.empty(len(self._rows), np.intp), np.empty(len(self._rows))
        count, crossed = _move(
            self._losses, self._state, self._rates, length, self._rows, rows, changes
        )
        self.pull = self.pull + self._design.sums(rows[:count], changes[:count])
        return crossed

    def gaps(self) -> Gaps:
        return Gaps(*total_gaps(self._losses, self._state[RESIDUAL], self.beta))

    def drift(self) -> float:
        return self._blur * _drift(self._ease, self._state)


@compiled
def _drift(ease: Floats, state: Floats) -> float:
    return _sum_drifts(ease, state[BETA], state[LAST_BETA])


@reduction
def _sum_drifts(ease: Floats, beta: Floats, last_beta: Floats) -> float:
    total = 0.0
    for t in range(len(ease)):
        total += ease[t] * (beta[t] - last_beta[t]) * (beta[t] - last_beta[t])
    return total / 2


@compiled
def _round(losses: Floats, ease: Floats, blur: float, state: Floats) -> None:
    r, beta, trial, slope = state[RESIDUAL], state[BETA], state[TRIAL], state[SLOPE]
    softness = losses[SOFTNESS]
    for t in range(len(ease)):
        slope[t] = 1 / (softness[t] + blur * ease[t])
        trial[t] = slope[t] * (r[t] + blur * ease[t] * beta[t])


@compiled
def _bend(losses: Floats, state: Floats, rates: Floats, length: float) -> tuple[float, float]:
    return _sum_bends(losses, state, rates, length)


@reduction
def _sum_bends(losses: Floats, state: Floats, rates: Floats, length: float) -> tuple[float, float]:
    low, high, beta, trial, slope = (
        losses[LOW],
        losses[HIGH],
        state[BETA],
        state[TRIAL],
        state[SLOPE],
    )
    growth = curvature = 0.0
    for t in range(len(rates)):
        speed = slope[t] * rates[t]
        moved = trial[t] - length * speed
        new_beta = clipped(moved, low[t], high[t])
        growth += (beta[t] - new_beta) * rates[t]
        curvature += speed * rates[t] if new_beta == moved else 0.0
    return growth, curvature


@compiled
def _move(
    losses: Floats,
    state: Floats,
    rates: Floats,
    length: float,
    all_rows: Indices,
    rows: Indices,
    changes: Floats,
) -> tuple[int, int]:
    """List the changes in beta. Returns their number, and that of the rows that changed piece."""
    low, high, r, beta = losses[LOW], losses[HIGH], state[RESIDUAL], state[BETA]
    trial, slope, curvature = state[TRIAL], state[SLOPE], state[CURVATURE]
    count = crossed = 0
    for t in range(len(beta)):
        r[t] -= length * rates[t]
        trial[t] -= length * (slope[t] * rates[t])
        new_beta = clipped(trial[t], low[t], high[t])
        was_curved, is_curved, change = curvature[t] != 0, new_beta == trial[t], new_beta - beta[t]
        crossed += (change != 0) & ~(was_curved & is_curved)
        beta[t], curvature[t] = new_beta, slope[t] * is_curved
        rows[count], changes[count] = all_rows[t], change
        count += change != 0
    return count, crossed
