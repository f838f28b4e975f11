"""The duality gap as the solver ran."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.common import Estimator
from widemargin.explanation.models import LINEAR_KINDS, unwrapped
from widemargin.explanation.progress import checkpoints, stopped_at
from widemargin.plot import style
from widemargin.plot.style import Display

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
    check_is_fitted(svm)
    data, last = (found.transform(X), y, sample_weight), int(np.max(svm.n_iter_))
    if (
        svm.fit_status_ == 0
        and not svm.warm_start
        and np.max(stopped_at(svm, last + 1, *data).n_iter_) > last
    ):
        raise ValueError(
            "These steps are not the model's. Either X and y are not those of its fit, or its "
            "linear kernel was solved for w directly; then draw LinearSVC or LinearSVR instead."
        )
    steps = checkpoints(
        last, POINTS_FOR_FEW if np.shape(data[0])[0] <= FEW_ROWS else POINTS_FOR_MANY
    )
    names = ["primal", "dual", "duality_gap", "kkt_violation"]
    certificates = (stopped_at(svm, step, *data).certificate_ for step in steps)
    trace = pd.DataFrame(
        [[getattr(each, name) for name in names] for each in certificates],
        pd.Index(steps, name="step"),
        names,
    )

    ax, positive = style.axes(ax), trace.where((trace > 0) & (trace < np.inf))
    (gaps,) = ax.plot(positive["duality_gap"], ".-", color=style.BLUE, linewidth=2)
    entries, violations = [(gaps, "duality gap: primal − dual")], None
    if not is_linear:  # theirs is the relative gap
        (violations,) = ax.plot(positive["kkt_violation"], color=style.ORANGE, linestyle="dashdot")
        entries += [
            (violations, "KKT violation"),
            (ax.axhline(svm.tol, **style.MARGIN), f"tol = {svm.tol:g}"),
        ]
    ax.set_yscale("log")
    final, end = svm.certificate_.duality_gap, None
    if final < trace["duality_gap"].iloc[-1] / 2:
        bottom = ax.get_ylim()[0] / 3
        heights = [positive["duality_gap"].iloc[-1], max(final, bottom)]
        (end,) = ax.plot(
            [last, last], heights, color=style.GREEN, marker="v", markevery=[1], clip_on=False
        )
        ax.set_ylim(bottom=bottom)
        entries.append((end, "exact finish"))
    style.chart(ax, "steps" if is_linear else "SMO steps", "distance from the optimum")
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    legend = style.legend(ax, entries, loc="upper right")
    return style.display(
        ax, trace_=trace, gap_=gaps, violation_=violations, end_=end, legend_=legend
    )
