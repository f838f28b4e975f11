"""The two functions behind an SVM: the loss that a row pays, and the kernel's idea of nearness."""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances
from sklearn.utils import resample

from widemargin.estimators.distributed.dispatch import refuse_dask
from widemargin.explanation.checks.problem import CLASSES
from widemargin.explanation.gram import kernel_matrix
from widemargin.plot.drawing import style
from widemargin.plot.drawing.rows import MOST_POINTS
from widemargin.plot.drawing.style import Display
from widemargin.plot.views.subject import Subject

ROLE_LOOKS = (style.SKY, "o"), (style.GREEN, "D"), (style.ORANGE, "s"), (style.VERMILION, "X")
DASHES = "solid", "dashed", "dashdot", "dotted"


def losses(
    model: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    pair: Any = None,
    sample_weight: Any = None,
    ax: Any = None,
) -> Display:
    """Draw the hinge and the 0/1 loss against the signed score, with the rows on their own loss.

    The arguments are those of ``boundary``. Without a model it draws the curves alone.

    Returns
    -------
    Display
        With ``hinge_``, ``zero_one_``, ``rows_`` (a dict by role) and ``legend_``.
    """
    subject = None if model is None else Subject(model, X, y, sample_weight, pair)
    if subject and subject.task is not CLASSES:
        raise ValueError("losses needs a classifier. plot.boundary draws a tube or a frontier.")
    scores = subject.check.signed_scores[subject.check.used] if subject else np.empty(0)
    low, high = scores.min(initial=-1) - 0.4, scores.max(initial=2) + 0.4
    high = min(high, max(5.0, -low))  # farther out, rows pay nothing and would squeeze the rest
    t, ax = np.union1d(np.linspace(low, high, 200), [1]), style.axes(ax)
    ax.axvspan(0, 1, color="0.94", zorder=0)
    ax.axvline(0, **style.BOUNDARY | {"linewidth": 1.0})
    ax.axvline(1, **style.MARGIN)
    top = ax.secondary_xaxis("top")
    top.set_xticks([0, 1], ["boundary ", " margin"], fontsize="small", color=style.GREY)
    for label, side in zip(top.get_xticklabels(), ("right", "left"), strict=True):
        label.set_horizontalalignment(side)
    top.spines["top"].set_visible(False)
    (hinge,) = ax.plot(t, np.maximum(1 - t, 0), color=style.BLUE, linewidth=2)
    (zero_one,) = ax.plot(
        [low, 1, np.nan, 1, high],
        [1, 1, np.nan, 0, 0],
        color=style.INK,
        linewidth=2,
        linestyle=(0, (1, 1)),
    )
    entries = [(hinge, "hinge: max(0, 1 − t)"), (zero_one, "0/1: one if t < 1")]
    rows = {}
    if subject:
        check = subject.check
        if getattr(subject.svm, "loss", None) == "squared_hinge":
            entries += [
                (ax.plot(t, check.loss(np.maximum(1 - t, 0)), color=style.PINK)[0], "squared hinge")
            ]
        for role, (name, (colour, marker)) in enumerate(
            zip(CLASSES.roles, ROLE_LOOKS, strict=True)
        ):
            theirs = (check.used & (check.roles == role)).nonzero()[0]
            shown = theirs[:: 1 + len(theirs) // MOST_POINTS]
            look = {"color": colour, "marker": marker, "edgecolors": "white", "linewidths": 0.4}
            rows[name] = ax.scatter(
                check.signed_scores[shown], check.loss(check.slacks[shown]), 56, zorder=3, **look
            )
            entries.append((rows[name], f"{name}: {len(theirs):,} row{'s' * (len(theirs) != 1)}"))
    beyond = np.count_nonzero(scores > high)
    aside = f"  ({beyond:,} more to the right)" if beyond else ""
    style.chart(ax, f"signed score, t = y f(x){aside}", "loss")
    ax.set_xlim(low, high)
    legend = style.legend(ax, entries, loc="upper right", frameon=True, edgecolor="none")
    return style.display(ax, hinge_=hinge, zero_one_=zero_one, rows_=rows, legend_=legend)


def similarity(gamma: Any = (0.5, 2), X: Any = None, *, ax: Any = None) -> Display:
    """Draw the RBF kernel against distance, for one value of gamma or several.

    With X, as the SVM would see it, a histogram shows how far apart its rows are. A gamma whose
    curve falls across that histogram tells near rows from far ones.

    Returns
    -------
    Display
        With ``curves_``, ``distances_`` and ``legend_``.
    """
    refuse_dask(X=X)
    gammas = np.array(gamma, ndmin=1)
    if not (
        gammas.size and gammas.dtype.kind in "iuf" and ((gammas > 0) & (gammas < np.inf)).all()
    ):
        raise ValueError(f"gamma must be positive numbers, such as model.gamma_; got {gamma!r}.")
    reach, bars, entries = 2.2 / np.sqrt(gammas.min()), None, []
    if X is not None:
        some = resample(
            X, replace=False, n_samples=min(np.shape(X)[0], MOST_POINTS), random_state=0
        )
        apart = pairwise_distances(some)[np.triu_indices(np.shape(some)[0], 1)]
        reach = float(np.quantile(apart, 0.995)) if apart.any() else reach
    ax, distances = style.axes(ax), np.linspace(0, reach, 400)
    if X is not None:
        counts, edges = np.histogram(apart, 40, (0, reach))
        bars = ax.stairs(0.5 * counts / max(counts.max(), 1), edges, fill=True, color="0.85")
    for k, (each, colour) in enumerate(zip(gammas, style.colours(len(gammas)), strict=True)):
        values = kernel_matrix(distances[:, None], [[0]], gamma=each)
        (curve,) = ax.plot(distances, values, color=colour, linestyle=DASHES[k % 4], linewidth=2)
        entries.append((curve, f"gamma = {each:.3g}"))
    curves = [curve for curve, _ in entries]
    entries += [] if bars is None else [(bars, "distances between rows")]
    style.chart(ax, "distance, |x − z|", "similarity, exp(−gamma |x − z|²)")
    ax.set(xlim=(0, reach), ylim=(0, 1.03))
    return style.display(
        ax, curves_=curves, distances_=bars, legend_=style.legend(ax, entries, loc="upper right")
    )
