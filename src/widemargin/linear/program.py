"""The program of `solvers/problem.py` for the linear kernel, solved through its primal.

A variable is a loss with the target p, and each side's level is an intercept with no ridge. The
verdict is the kernel solver's own certificate, for w = X'beta. But that sum can lose all its digits
where theta has not, as with huge features. Then theta is the model, and the violation is the worse
of the two.
"""

import numpy as np

from widemargin.kernels.matrices import Matrix
from widemargin.linear import plan
from widemargin.linear.driver import Verdict, solve
from widemargin.linear.layout import ORIGIN, centre_of, design_for
from widemargin.linear.passes import inner
from widemargin.linear.problem import LinearProblem, hinges
from widemargin.runtime.arrays import RESOLUTION, Floats, Indices
from widemargin.solvers.batch import SMALL
from widemargin.solvers.certificate import Measures, measure, tidy
from widemargin.solvers.control import Control
from widemargin.solvers.problem import (
    BETA,
    ERROR,
    FIXED,
    FRONTIER,
    GRADIENT,
    HIGH,
    LINEAR,
    LOW,
    Problem,
)
from widemargin.solvers.start import make_feasible

AIM = 0.4  # of tol, for each row: a spread is the sum of two rows' violations
EXACT = 1e-11  # the tol for a small problem


class PrimalProgram:
    """For a problem whose variables have the points X[index]."""

    def __init__(self, problem: Problem, X: Matrix, index: Indices, control: Control) -> None:
        self._problem, self._control, self._features = problem, control, X.shape[1]
        _, table, totals, form = problem
        self._tol = min(control.tol, EXACT) if len(index) <= SMALL else control.tol
        copies = 1 if form.split else form.copies  # copies share a row if they share a level
        index, rising = index[: len(index) // copies], table[HIGH] > 0
        centre = centre_of(X, index)
        self.centre, column = ORIGIN if form.gauge == FRONTIER else centre, centre.intercept_column
        sides = np.column_stack([~rising, rising]) if form.split else np.ones((len(index), 1))
        design = design_for(X, index, self.centre, column * sides, control.team)

        self._points, levels = np.arange(len(index)), sides.shape[1]
        ridge = np.append(np.ones(X.shape[1]), np.zeros(levels))
        pulls = np.append(np.zeros(X.shape[1]), column * totals[0] * np.array([-1, 1])[-levels:])
        targets = table[LINEAR] - (np.median(table[LINEAR]) if form.copies > 1 else 0.0)
        losses = hinges(targets, -table[LOW], table[HIGH], squared=False)
        self._primal = LinearProblem(design, np.tile(self._points, copies), losses, ridge, pulls)
        # With no targets, scores are about what one row at its bound would give.
        self._size = float(np.abs(targets).mean() or column**2 * (table[HIGH] - table[LOW]).mean())

    def solve(self, is_warm: bool, name: str) -> tuple[Measures, Floats, int]:
        """Improve the problem's beta in place. Returns its measures, w, and the steps taken."""
        _, table, _, form = self._problem
        start = plan.Start(self._pull(), table[BETA].copy()) if is_warm else plan.Start()
        methods = plan.l2_methods(self._primal, start, self._size, True, self._control)
        goal = AIM * self._tol * (form.unit if form.gauge == FIXED else self._size)
        verdict, steps = solve(
            methods, self._judge, goal, RESOLUTION * self._size, self._control, name
        )
        table[BETA] = verdict.beta
        return verdict.measures, verdict.theta[: self._features], steps

    def _judge(self, theta: Floats, beta: Floats) -> Verdict:
        self._adopt(beta)
        pull, beta = self._pull(), self._problem.table[BETA].copy()
        self._problem.table[ERROR] = RESOLUTION * self._largest_mass()
        dual, allowed, dual_excess = self._measure(pull, pull)
        if dual_excess <= 1 and dual.floor <= allowed:
            return Verdict(dual_excess, dual, pull, beta)

        w = theta * self._primal.ridge
        own, allowed, excess = self._measure(w, pull)
        if dual_excess <= excess:
            return Verdict(dual_excess, dual, pull, beta)
        violation = max(own.violation, dual.violation + abs(dual.intercept - own.intercept))
        # The floor is estimated from one row, and rounding in the pull can be a few times that.
        floor = float(np.clip(violation, dual.floor, 4 * dual.floor))
        gap = own.gap + inner(w - pull, w - pull) / 2
        own = own._replace(violation=violation, floor=floor, gap=gap)
        excess = max(excess, violation / floor if floor > allowed else dual_excess)
        return Verdict(excess, own, w, beta)

    def _adopt(self, beta: Floats) -> None:
        """Take a method's beta, which meets the totals only as it converges."""
        _, table, totals, form = self._problem
        table[BETA] = beta
        size = np.abs(beta).sum()
        miss = abs(beta.sum()) + abs(size - 2 * totals[0]) if form.split else beta.sum() - totals[0]
        if abs(miss) > 1e-12 * size:
            make_feasible(table, totals, form, np.array([0, len(beta)]))
        elif form.gauge == FRONTIER:
            # The scores may all be equal, and then even this miss would show if one row took it.
            room = np.minimum(table[HIGH] - beta, beta)
            table[BETA] -= miss * room / max(room.sum(), abs(miss), 1e-300)
        tidy(table, form.split, totals[0])

    def _pull(self) -> Floats:
        design, rows, _, ridge, _ = self._primal
        return ridge * design.sums(rows, self._problem.table[BETA])

    def _measure(self, w: Floats, pull: Floats) -> tuple[Measures, float, float]:
        """The measures of a model with these weights, the spread allowed, and its excess."""
        _, table, totals, form = self._problem
        scores = self._primal.design.scores(self._points, w)
        table[GRADIENT] = table[LINEAR] - np.resize(scores, table.shape[1])
        measures = measure(table, form, totals[0])._replace(quadratic=inner(pull, pull))
        # A floor above tol is no reason to stop, as theta's own scores are not bound by it.
        tol = self._control.tol * (measures.unit if form.gauge == FIXED else self._size)
        rounding = measures.allowed_violation(self._tol, form.gauge) * (measures.floor < tol)
        allowed = max(self._tol * measures.unit, rounding, 1e-300)
        return measures, allowed, max(measures.spread / allowed, self._control.gap_excess(measures))

    def _largest_mass(self) -> float:
        """|K| |beta| for the longest row on the margin or, failing that, in the support."""
        (_, table, _, _), (design, rows, _, ridge, _) = self._problem, self._primal
        beta = table[BETA]
        is_free = (table[LOW] < beta) & (beta < table[HIGH])
        candidates = rows[is_free if is_free.any() else beta != 0]
        if len(candidates) == 0:
            return 0.0
        longest = candidates[design.norms[candidates].argmax()]
        point, support = ridge * design.sums(np.array([longest]), np.ones(1)), beta.nonzero()[0]
        return inner(np.abs(design.scores(rows[support], point)), np.abs(beta[support]))
