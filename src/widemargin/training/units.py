"""From the solver's units to a model's, by the gauges of `solvers/problem.py`."""

import numpy as np

from widemargin.prediction.pairs import pairs_of
from widemargin.runtime.arrays import Floats
from widemargin.solvers.certificate import Measures
from widemargin.solvers.control import Control
from widemargin.solvers.problem import FRONTIER, MARGIN
from widemargin.training.problems import Ledger

LEAST_MARGIN = 16  # floors


def published(ledger: Ledger, control: Control) -> tuple[Measures, Floats | None]:
    """The measures, and the margins if each pair's scores must be divided by its own."""
    measures, unit, tol = ledger.measures, ledger.measures.unit, control.tol
    if ledger.form.gauge == MARGIN:
        margins = _margins(ledger, control)
        return _per_unit_margin(measures, margins), margins
    if ledger.form.gauge == FRONTIER:
        unit = np.maximum(unit, measures.flat(tol) / tol)
    return measures._replace(violation=measures.violation / unit, floor=measures.floor / unit), None


def _margins(ledger: Ledger, control: Control) -> Floats:
    """Infinity stands for a pair with no margin, whose scores are then zero."""
    measures, sizes = ledger.measures, ledger.sizes
    cut_short = (ledger.steps >= control.max_steps) | control.timed_out
    # Where rows at the origin take all the weight, the scores and their floor vanish together.
    blur = np.maximum(LEAST_MARGIN * measures.floor, np.where(cut_short, 0, measures.violation))
    has_margin = measures.unit > blur
    if not has_margin[sizes[pairs_of(len(sizes)).classes].all(axis=1)].any():
        raise ValueError(
            "At this nu the classes overlap so much that the best margin is zero, or too thin "
            "for float64, so there is no classifier. Increase nu."
        )
    return np.where(has_margin, measures.unit, np.inf)


def _per_unit_margin(measures: Measures, margins: Floats) -> Measures:
    intercept, spread, violation, floor, gap, _, linear, quadratic = (
        value / margins for value in measures._replace(spread=measures.spread.clip(0))
    )
    violation[np.isinf(margins)] = 1.0  # a score of zero falls this far short
    gap, linear, quadratic = gap / margins, linear / margins, quadratic / margins
    return Measures(intercept, spread, violation, floor, gap, np.ones(len(gap)), linear, quadratic)
