"""The duality gap as the solver ran."""

from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from widemargin.estimators.common import Estimator
from widemargin.explanation.checks.problem import Data
from widemargin.explanation.explain import fit_of
from widemargin.explanation.models import LINEAR_KINDS, unwrapped
from widemargin.explanation.progress import checkpoints, stopped_at
from widemargin.plot.drawing import style
from widemargin.plot.drawing.style import Display
from widemargin.runtime.arrays import EPSILON

FEW_ROWS, POINTS_FOR_FEW, POINTS_FOR_MANY = 2000, 80, 16  # each point takes a fit


def gap(model: Any, X: Any, y: Any = None, *, sample_weight: Any = None, ax: Any = None) -> Display:
    """Draw the duality gap against the solver's steps.

    Each point is the certificate of the same fit with that ``max_iter``, so on large data this
    takes as long as several fits.

    Parameters
    ----------
    model : estimator
        One of widemargin's, fitted, other than ``ZeroOneSVC``.
    X, y, sample_weight, ax
        As in ``boundary``.

    Returns
    -------
    Display
        With ``trace_`` (a DataFrame by step), ``gap_``, ``violation_``, ``end_`` and ``legend_``.
    """
    found = unwrapped(model)
    svm, is_linear = found.svm, found.kind in LINEAR_KINDS
    if not isinstance(svm, Estimator) or found.kind == "ZeroOneSVC":
        raise TypeError("gap replays widemargin's own solver, for any estimator but ZeroOneSVC.")
    trace = _trace(svm, fit_of(found, X, y, sample_weight).data, y, sample_weight)
    last, final = trace.index[-1], svm.certificate_
    # The axis is logarithmic, and below this a gap is only rounding.
    drawn = trace.clip(lower=EPSILON * abs(final.dual) or 1e-300).where(trace < np.inf)

    ax, gaps, violations, end = style.axes(ax, (7.6, 4.0)), drawn["duality_gap"], None, None
    (curve,) = ax.plot(gaps, ".-", color=style.BLUE, linewidth=2)
    entries = [(curve, "duality gap" + "\n(infinite where absent)" * bool(gaps.isna().any()))]
    if not is_linear:  # theirs is the relative gap
        (violations,) = ax.plot(drawn["kkt_violation"], color=style.ORANGE, linestyle="dashdot")
        goal = ax.axhline(svm.tol, **style.MARGIN)
        entries += [(violations, "KKT violation"), (goal, f"tol = {svm.tol:g}")]
    ax.set_yscale("log")
    if final.kkt_violation < trace["kkt_violation"].iloc[-1] / 10:
        bottom, top = ax.get_ylim()
        heights = [np.nan_to_num(gaps.iloc[-1], nan=top), max(final.duality_gap, bottom / 3)]
        look = {"color": style.GREEN, "marker": "v", "markevery": [1], "clip_on": False}
        (end,) = ax.plot([last, last], heights, **look)
        ax.set_ylim(bottom=bottom / 3)
        entries.append((end, "exact finish"))
    style.chart(ax, "steps" if is_linear else "SMO steps", "distance from the optimum")
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    artists = {"gap_": curve, "violation_": violations, "end_": end}
    return style.display(ax, trace_=trace, **artists, legend_=style.side_legend(ax, entries))


def _trace(svm: Any, data: Data, y: Any, sample_weight: Any) -> pd.DataFrame:
    fit = partial(stopped_at, svm, X=data.seen, y=y, sample_weight=sample_weight)
    last = int(np.max(svm.n_iter_))
    if svm.fit_status_ == 0 and not svm.warm_start and np.max(fit(last + 1).n_iter_) > last:
        raise ValueError(
            "These steps are not the model's. Either the data is not that of its fit, or its "
            "linear kernel was solved for w directly; then draw LinearSVC or LinearSVR instead."
        )
    steps = checkpoints(last, POINTS_FOR_FEW if data.gram.count <= FEW_ROWS else POINTS_FOR_MANY)
    names = ["primal", "dual", "duality_gap", "kkt_violation"]
    figures = [attrgetter(*names)(fit(step).certificate_) for step in steps]
    return pd.DataFrame(figures, pd.Index(steps, name="step"), names)
