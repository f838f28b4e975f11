"""The model itself: its regions and margins over a plane, or its curve along a line."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import ndimage

from widemargin.explanation.checks.problem import FRONTIER, TUBE
from widemargin.plot.drawing import style
from widemargin.plot.drawing.rows import Colouring
from widemargin.plot.drawing.style import BOUNDARY, EVEN_ODDS, MARGIN, Drawn, Entry
from widemargin.plot.views.subject import Subject
from widemargin.plot.views.view import View
from widemargin.runtime.arrays import Floats

BUDGET = 3e10  # multiply-adds for a grid, which take about a second
DEEP, PALE = 0.26, 0.10  # tints beyond the margin, and within it
BRIEF = 4  # characters of a region's name, past which it is written small
REGION_NAME: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "weight": "bold",
    "zorder": 5,
    "in_layout": False,
    "bbox": {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0},
}


def draw_plane(
    ax: Any, subject: Subject, view: View, limits: Floats, colouring: Colouring
) -> Drawn:
    finest = 160 if subject.part is not None else 300  # votes have no slope to smooth their edges
    side = int(np.clip(math.sqrt(BUDGET / view.cost), 24, finest))
    grid = np.meshgrid(*np.linspace(limits[:, 0], limits[:, 1], side).T)
    values = view.model_at(np.column_stack([each.ravel() for each in grid]))
    if subject.part is None:
        return _classes(ax, grid, values.reshape(side, side), subject, colouring)
    scores, span = values.reshape(side, side), 2 * np.abs(values).max() + 2

    def lines(levels: list[float], look: dict[str, Any]) -> Any:
        if not any(scores.min() < level < scores.max() for level in levels):
            return None
        plural = {f"{name}s": [value] for name, value in look.items()}
        return ax.contour(*grid, scores, levels, zorder=4 if look is BOUNDARY else 2, **plural)

    if subject.task is FRONTIER:
        inside = style.tint(style.BLUE, DEEP)
        regions = ax.contourf(*grid, scores, [-span, -1e-300, span], colors=["white", inside])
        artists = {"regions_": regions, "boundary_": lines([0], BOUNDARY), "margins_": None}
        return artists, [
            (Line2D([], [], **BOUNDARY), "frontier, f = 0"),
            (Patch(color=inside), "inliers"),
        ]
    negative, positive = colouring.colours
    tints = map(style.tint, [negative, negative, positive, positive], [DEEP, PALE, PALE, DEEP])
    artists = {
        "regions_": ax.contourf(*grid, scores, [-span, -1, 0, 1, span], colors=list(tints)),
        "boundary_": lines([0], BOUNDARY),
        "margins_": lines([-1, 1], MARGIN),
        "even_odds_": lines(subject.even_odds, EVEN_ODDS),
    }
    return artists, _margin_entries(subject)


def draw_line(ax: Any, subject: Subject, view: View, limits: Floats) -> Drawn:
    """The score against one feature."""
    x = np.linspace(limits[0, 0], limits[0, 1], int(np.clip(BUDGET / view.cost, 40, 400)))
    scores = view.model_at(x[:, None])
    if subject.part is None:
        (curve,) = ax.step(x, scores, **BOUNDARY)
        ax.set_yticks(
            range(len(subject.classes)), style.class_names(subject.classes, style.IN_THE_FRAME)
        )
        ax.set_ylabel("class")
        return {"regions_": None, "boundary_": curve, "margins_": None}, [(curve, "prediction")]
    target = style.plain(getattr(subject.y, "name", None) or "y")
    ax.set_ylabel(target if subject.task is TUBE else "score, f(x)")
    if subject.task is TUBE:
        epsilon, shade = subject.check.epsilon, style.tint(style.BLUE, 2 * PALE)
        artists = {
            "regions_": ax.fill_between(
                x, scores - epsilon, scores + epsilon, color=shade, linewidth=0
            ),
            "boundary_": ax.plot(x, scores, **BOUNDARY)[0],
            "margins_": ax.plot(x, np.add.outer(scores, [-epsilon, epsilon]), **MARGIN),
        }
        tube = Patch(facecolor=shade, edgecolor=style.INK, linestyle="dashed")
        return artists, [
            (artists["boundary_"], "prediction, f"),
            (tube, f"tube, f ± {epsilon:.3g}"),
        ]
    levels = [] if subject.task is FRONTIER else [-1, 1]
    artists = {
        "regions_": None,
        "curve_": ax.plot(x, scores, color=style.GREY)[0],
        "boundary_": ax.axhline(0, **BOUNDARY),
        "margins_": [ax.axhline(level, **MARGIN) for level in levels],
        "even_odds_": next((ax.axhline(level, **EVEN_ODDS) for level in subject.even_odds), None),
    }
    return artists, [(artists["curve_"], "score, f"), *_margin_entries(subject)]


def _margin_entries(subject: Subject) -> list[Entry]:
    looks = [(BOUNDARY, "boundary, f = 0")]
    looks += [(MARGIN, "margins, f = ±1")] * (subject.task is not FRONTIER)
    looks += [(EVEN_ODDS, "probability ½, where\nthe prediction changes")] * len(subject.even_odds)
    return [(Line2D([], [], **look), label) for look, label in looks]


def _classes(ax: Any, grid: Any, winners: Any, subject: Subject, colouring: Colouring) -> Drawn:
    tints = ListedColormap([style.tint(colour, DEEP) for colour in colouring.colours])
    regions = ax.pcolormesh(
        *grid, winners, cmap=tints, vmin=-0.5, vmax=tints.N - 0.5, rasterized=True
    )
    edges, names = [], style.class_names(subject.classes, style.IN_THE_FRAME)
    look = REGION_NAME | {"fontsize": "medium" if max(map(len, names)) <= BRIEF else "x-small"}
    for label in np.unique(winners):
        wins = winners == label
        if not wins.all():
            blurred = ndimage.gaussian_filter(wins.astype(float), 1.2)
            edges.append(ax.contour(*grid, blurred, [0.5], colors=style.INK, linewidths=1.0))
        if len(style.PALETTE) < tints.N:  # write its name where its region is widest
            deepest = ndimage.distance_transform_edt(np.pad(wins, 1))[1:-1, 1:-1].argmax()
            ax.text(*(each.flat[deepest] for each in grid), names[label], **look)
    entry = Line2D([], [], color=style.INK, linewidth=1.0), "boundary"
    return {"regions_": regions, "boundary_": edges, "margins_": None}, [entry]
