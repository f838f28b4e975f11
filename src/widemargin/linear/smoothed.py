"""The losses of `problem.py`, rounded as `newton.py` says. A row's beta is then

    clip(trial, low, high),    trial = slope (r + blur ease last_beta),
                               slope = 1 / (softness + blur ease).

Residuals and trials are kept up by increments. Recomputing them would put the rounding of the
scores, times a steep slope, into beta.
"""

import numpy as np

from widemargin.linear.design import Design
from widemargin.linear.hessian import Gram, Hessian, Step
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
from widemargin.runtime.arrays import Floats, Indices, Reals
from widemargin.runtime.compiler import compiled, reduction
from widemargin.solvers.control import Control

RESIDUAL, BETA, TRIAL, SLOPE, CURVATURE, LAST_BETA = range(6)


class Rounded:
    """The part that has numbers for each row. `ease` is its blur over its price, at first."""

    def __init__(self, rows: Indices, losses: Floats, ease: Floats) -> None:
        self.rows, self.losses, self._ease, self._blur = rows, losses, ease, 1.0
        self.state = np.zeros((6, len(ease)))
        self.state[RESIDUAL] = losses[TARGET]
        self._rates = self.state[BETA]  # of the scores, along the line

    def __sizeof__(self) -> int:
        return 2 * self.state.nbytes

    def begin_round(self, cut: float) -> float:
        """Returns a typical slope. Beta is out of date until the next `move`."""
        self._blur /= cut
        self.state[LAST_BETA] = self.state[BETA]
        _round(self.losses, self._ease, self._blur, self.state)
        return float(self.state[SLOPE, len(self._ease) // 2])

    def refresh(self, design: Design, theta: Floats) -> Floats:
        """Returns the pull."""
        self.state[RESIDUAL] = self.losses[TARGET] - design.scores(self.rows, theta)
        return design.sums(self.rows, self.state[BETA])

    def aim(self, design: Design, direction: Floats) -> None:
        self._rates = design.scores(self.rows, direction)

    def bend(self, length: float) -> tuple[float, float]:
        return _bend(self.losses, self.state, self._rates, length)

    def move(self, design: Design, length: float) -> tuple[Floats, int]:
        """Returns the change in the pull, and how many rows have changed piece."""
        rows, changes = np.empty(len(self.rows), np.intp), np.empty(len(self.rows))
        line = self._rates, length
        count, crossed = _move(self.losses, self.state, *line, self.rows, rows, changes)
        return design.sums(rows[:count], changes[:count]), crossed

    def gaps(self) -> Gaps:
        return Gaps(*total_gaps(self.losses, self.state[RESIDUAL], self.state[BETA]))

    def drift(self) -> float:
        return self._blur * _drift(self._ease, self.state)


class SmoothedLosses:
    """The `newton.Smoothed` of rows that are all on this machine."""

    def __init__(
        self, problem: LinearProblem, ease: Floats, beta: Floats | None, control: Control
    ) -> None:
        self._design, self._rows, losses, ridge, _ = problem
        self._rounded, self._control = Rounded(self._rows, losses, ease), control
        self._hessian = Hessian(self._design, self._rows, ridge)
        self._columns = np.arange(len(ridge))
        self._gram = Gram(self._design, self._rows)
        self.beta, self._curvatures = self._rounded.state[BETA], self._rounded.state[CURVATURE]
        self.bend, self.gaps, self.drift = (
            self._rounded.bend,
            self._rounded.gaps,
            self._rounded.drift,
        )
        self.pull = np.zeros(len(ridge))
        if beta is not None:
            self.beta[:], self.pull = beta, self._design.sums(self._rows, beta)
        self.begin_round(1.0)

    def begin_round(self, cut: float) -> None:
        self._typical = self._rounded.begin_round(cut)
        self.move(0.0)

    def refresh(self, theta: Floats) -> None:
        self.pull = self._rounded.refresh(self._design, theta)

    def direction(self, gradient: Floats, accuracy: float) -> Step:
        curved = self._curvatures, self._typical
        return self._hessian.solve(*curved, -gradient, accuracy, self._control)

    def gram(self, columns: Indices) -> Reals:
        if not np.array_equal(columns, self._columns):
            self._columns = columns
            self._gram = Gram(self._design.some_columns(columns), self._rows)
        return self._gram.update(self._curvatures, 0.0)

    def aim(self, direction: Floats) -> None:
        self._rounded.aim(self._design, direction)

    def move(self, length: float) -> int:
        change, crossed = self._rounded.move(self._design, length)
        self.pull = self.pull + change
        return crossed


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
