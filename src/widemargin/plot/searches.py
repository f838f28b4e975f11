"""The validation scores of a search."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Patch, Rectangle
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin.plot.drawing import style
from widemargin.plot.drawing.style import Display

MOST_CELLS, MOST_NUMBERED = 40, 14  # along one axis
TICK_ROOM = 56  # characters
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
UNTRIED: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.8", "hatch": "///"}


def validation_map(search: Any, *, ax: Any = None) -> Display:
    """Draw a search's mean validation score over C and gamma, or along the one that it varied.

    Parameters
    ----------
    search : fitted SVCCV, SVRCV or GridSearchCV
        Only the chosen kernel is shown. Over any other parameter, each cell has its best score.
    ax : Axes, optional

    Returns
    -------
    Display
        With ``scores_`` (a DataFrame), ``best_`` and ``legend_``; and ``mesh_`` and ``colorbar_``
        for a map, or ``curve_``.
    """
    search = search[-1] if isinstance(search, Pipeline) else search
    check_is_fitted(search)
    if not hasattr(search, "cv_results_"):
        raise TypeError(f"Expected a search, such as SVCCV; got {type(search).__name__}.")
    metric = search.refit if getattr(search, "multimetric_", False) else "score"
    tried = pd.DataFrame(
        [
            {name.rpartition("__")[2]: value for name, value in each.items()}
            for each in search.cv_results_["params"]
        ]
    )
    tried["score"] = search.cv_results_[f"mean_test_{metric}"]
    best = tried.loc[search.best_index_]
    if "kernel" in tried:
        tried = tried[tried["kernel"] == best["kernel"]]
    varied = [name for name in tried if name != "score" and tried[name].map(str).nunique() > 1]
    shown = [name for name in ("C", "gamma") if name in varied] or [
        name for name in ("C", "gamma") if name in tried
    ][:1]
    if not shown:
        raise ValueError("The search varied neither C nor gamma.")
    ticks = {
        name: sorted(tried[name].dropna().unique(), key=lambda v: (isinstance(v, str), v))
        for name in shown
    }
    if max(map(len, ticks.values())) > MOST_CELLS and len(shown) == 2:
        raise ValueError(f"A map needs a grid, of up to {MOST_CELLS} values of C and of gamma.")
    scores = tried.groupby(shown, sort=False)["score"].max()
    usual = metric if search.scoring else "accuracy" if is_classifier(search) else "R²"
    scoring = search.scoring if isinstance(search.scoring, str) else usual
    label = f"mean validation {style.plain(scoring)}"
    notes = [f"kernel = {style.plain(best['kernel'])}"] if "kernel" in best else []
    notes += [f"the best over {style.plain(name)}" for name in varied if name not in shown]
    chosen = ", ".join(f"{name} = {style.shown(best[name])}" for name in shown)
    if len(shown) == 2:
        ax = style.axes(ax, (7.0, 5.0))
        artists = _map(ax, scores.unstack(0).loc[ticks["gamma"], ticks["C"]], best, label)
    else:
        ax = style.axes(ax)
        artists = _curve(ax, scores.loc[ticks[shown[0]]], best, label)
    entries = [(artists["best_"], f"chosen: {chosen}, scoring {best['score']:.3g}")]
    entries += [(Patch(**UNTRIED), "not tried")] * bool(
        len(shown) == 2 and artists["scores_"].isna().any(axis=None)
    )
    title = "; ".join(notes) or None
    legend = style.legend(
        ax,
        entries,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        borderaxespad=0.2,
        title=title,
        title_fontsize="small",
        alignment="left",
    )
    return style.display(ax, **artists, legend_=legend)


def _map(ax: Any, scores: Any, best: Any, label: str) -> dict[str, Any]:
    values = np.ma.masked_invalid(scores.to_numpy(float))
    # The colours go to the better scores, where the choice lies.
    highest = float(values.max())
    lowest = min(float(np.quantile(values.compressed(), 0.2)), highest - 1e-3 * abs(highest))
    ax.add_patch(Rectangle((0, 0), 1, 1, transform=ax.transAxes, zorder=0, linewidth=0, **UNTRIED))
    columns, rows = (np.arange(count + 1) - 0.5 for count in values.shape[::-1])
    mesh = ax.pcolormesh(columns, rows, values, cmap="viridis", vmin=lowest, vmax=highest)
    colorbar = ax.figure.colorbar(mesh, ax=ax, label=label, extend="min")
    if max(values.shape) <= MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(values.filled(np.nan)):
            if np.isnan(value):
                continue
            ink = "white" if mesh.norm(value) < 0.6 else style.INK
            text = f"{value:.3f}".replace("0.", ".", 1) if abs(value) < 1 else f"{value:.3g}"
            ax.text(column, row, text, color=ink, ha="center", va="center", fontsize="x-small")
    corner = scores.columns.get_loc(best["C"]) - 0.5, scores.index.get_loc(best["gamma"]) - 0.5
    frame = Rectangle(
        corner, 1, 1, fill=False, edgecolor=style.VERMILION, linewidth=2.5, clip_on=False, zorder=3
    )
    for axis, ticks in (ax.xaxis, scores.columns), (ax.yaxis, scores.index):
        step = 1 + len(ticks) // MOST_NUMBERED
        axis.set_ticks(range(0, len(ticks), step), _ticks(ticks[::step]))
    if sum(len(label.get_text()) + 1 for label in ax.get_xticklabels()) > TICK_ROOM:
        ax.tick_params("x", labelrotation=90)
    ax.set(xlabel="C", ylabel="gamma")
    return {"scores_": scores, "mesh_": mesh, "colorbar_": colorbar, "best_": ax.add_patch(frame)}


def _curve(ax: Any, scores: Any, best: Any, label: str) -> dict[str, Any]:
    name, places = scores.index.name, np.arange(len(scores))
    (curve,) = ax.plot(places, scores, "o-", color=style.BLUE)
    look = {"markersize": 13, "fillstyle": "none", "markeredgewidth": 2, "color": style.VERMILION}
    (ring,) = ax.plot(scores.index.get_loc(best[name]), best["score"], "s", **look)
    step = 1 + len(scores) // MOST_NUMBERED
    ax.set_xticks(places[::step], _ticks(scores.index[::step]))
    style.chart(ax, name, label)
    return {"scores_": scores.to_frame(), "curve_": curve, "best_": ring}


def _ticks(values: Any) -> list[str]:
    """As powers of two, if they all are."""
    if len(values) > 3 and all(isinstance(v, Real) and math.frexp(v)[0] == 0.5 for v in values):
        return [f"2{str(math.frexp(value)[1] - 1).translate(SUPERSCRIPTS)}" for value in values]
    return [style.shown(value) for value in values]
