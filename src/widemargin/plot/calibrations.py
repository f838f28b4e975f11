"""Whether the probabilities come true."""

from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.utils.validation import check_is_fitted, check_scalar

from widemargin.estimators.distributed.dispatch import refuse_dask
from widemargin.explanation.fits.fit import labels_in
from widemargin.plot.drawing import style
from widemargin.plot.drawing.style import Display


def calibration(model: Any, X: Any, y: Any, *, n_bins: int = 10, ax: Any = None) -> Display:
    """Draw how often a class occurs against the probability that the model gave it.

    With two classes that is ``classes_[1]``; with more, each row's most probable class.

    Parameters
    ----------
    model : classifier with ``predict_proba``
    X, y
        Rows that it was not fitted to.
    n_bins : int, default=10
        Of equal width. Each has its 95% Wilson interval.
    ax : Axes, optional

    Returns
    -------
    Display
        With ``curve_``, ``intervals_``, ``diagonal_``, ``shares_`` and ``legend_``.
    """
    check_is_fitted(model)
    refuse_dask(X=X)
    check_scalar(n_bins, "n_bins", int, min_val=1, max_val=1000)
    if not hasattr(model, "predict_proba"):
        raise ValueError("The model gives no probabilities. Fit it with probability=True.")
    probabilities = model.predict_proba(X)
    labels = labels_in(model, y, len(probabilities))
    if len(model.classes_) == 2:
        claimed, subject = (
            np.ones(len(labels), np.intp),
            f"class {style.class_names(model.classes_)[1]}",
        )
    else:
        claimed, subject = probabilities.argmax(axis=1), "the likeliest class"
    given = probabilities[np.arange(len(labels)), claimed]
    bins = np.minimum(given * n_bins, n_bins - 1).astype(np.intp)
    counts, sums, hits = (
        np.bincount(bins, each, n_bins) for each in (None, given, labels == claimed)
    )
    used = counts > 0
    means, rates = sums[used] / counts[used], hits[used] / counts[used]
    ends = [
        binomtest(int(k), int(n)).proportion_ci(method="wilson")
        for k, n in zip(hits[used], counts[used], strict=True)
    ]

    ax = style.axes(ax, (7.0, 4.4))
    shares = ax.stairs(counts / len(labels), np.linspace(0, 1, n_bins + 1), fill=True, color="0.87")
    (diagonal,) = ax.plot([0, 1], [0, 1], **style.MARGIN)
    intervals = ax.vlines(means, *np.transpose(ends), color=style.SKY, linewidth=2)
    (curve,) = ax.plot(means, rates, "o-", color=style.BLUE, clip_on=False)
    style.chart(ax, f"predicted probability of {subject}", "share of rows that are in that class")
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    entries = [
        (curve, f"the model, on {len(labels):,} rows"),
        (intervals, "95% interval"),
        (diagonal, "perfect calibration"),
        (shares, "share of rows in each bin"),
    ]
    artists = {"curve_": curve, "intervals_": intervals, "diagonal_": diagonal, "shares_": shares}
    return style.display(ax, **artists, legend_=style.side_legend(ax, entries))
