"""Rows lifted into three dimensions by a feature map, and the plane that parts them there."""

import itertools
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from widemargin.explanation.checks.problem import CLASSES
from widemargin.explanation.gram import dense
from widemargin.explanation.models import feature_names
from widemargin.plot.drawing import style
from widemargin.plot.drawing.rows import Colouring, Points, draw_rows
from widemargin.plot.drawing.style import Display
from widemargin.plot.views.subject import Subject
from widemargin.runtime.arrays import Floats

PLANE: dict[str, Any] = {
    "facecolor": (0.55, 0.55, 0.55, 0.35),
    "edgecolor": style.INK,
    "linewidth": 1.2,
}


def lift(
    model: Any,
    X: Any,
    y: Any,
    *,
    labels: Any = None,
    pair: Any = None,
    sample_weight: Any = None,
    ax: Any = None,
) -> Display:
    """Draw the rows in feature space, with the separating plane and its margins.

    Parameters
    ----------
    model : classifier
        Linear in three features: those of ``kernel=FeatureMap(phi)``, of a ``Pipeline``, or of X.
        If phi gives one feature of two, it is the height above them.
    X, y, pair, sample_weight
        As in ``boundary``.
    labels : three strings, optional
        For the axes.
    ax : Axes3D, optional

    Returns
    -------
    Display
        With ``plane_``, ``margins_``, ``surface_`` (the contours of a height), ``training_``,
        ``free_``, ``bounded_`` and ``legend_``.
    """
    subject = Subject(model, X, y, sample_weight, pair)
    gram, w = subject.data.gram, subject.check.answer.w
    is_height = w is not None and len(w) == 1 and gram.checked.shape[1] == 2
    if subject.task is not CLASSES or w is None or not (len(w) == 3 or is_height):
        raise ValueError(
            "lift needs a classifier that is linear in three features, such as "
            "SVC(kernel=FeatureMap(phi)) where phi gives three features, or one feature of two."
        )
    if ax is not None and ax.name != "3d":
        raise ValueError("ax must have projection='3d'.")

    def lifted(seen: Any) -> Floats:
        features = dense(gram.queries(seen))
        return np.column_stack([dense(seen), features]) if is_height else features

    places, colouring = lifted(subject.data.seen), Colouring(subject)
    w, b = np.append([0, 0], w) if is_height else w, subject.check.answer.b
    room = 0.08 * np.where(np.ptp(places, axis=0) > 0, np.ptp(places, axis=0), 1.0)
    box = np.array([places.min(axis=0) - room, places.max(axis=0) + room])
    ax = style.axes(ax, (7.8, 5.0), projection="3d")
    ax.computed_zorder = False  # or the plane would cover all the rows, or none
    surface = None
    if is_height:
        grid = np.meshgrid(*np.linspace(box[0, :2], box[1, :2], 60).T)
        heights = lifted(np.reshape(grid, (2, -1)).T)[:, 2].reshape(grid[0].shape)
        levels = np.linspace(box[0, 2], box[1, 2], 14)[1:-1]
        surface = ax.contour(*grid, heights, levels, colors="0.7", linewidths=0.6, zorder=1)
    plane = Poly3DCollection(
        [each for each in [_section(box, w, b)] if len(each)], zorder=2, **PLANE
    )
    ax.add_collection3d(plane, autolim=False)
    margins = [
        ax.plot(*_section(box, w, b - level).T, **style.MARGIN, zorder=2)[0] for level in (-1, 1)
    ]
    points = Points(places, colouring.labels(subject.fit.answers))
    dots, entries = draw_rows(ax, subject, colouring, points)
    if labels is None:
        own = [*map(style.plain, feature_names(subject.data.seen, gram.checked.shape[1])), "φ(x)"]
        is_mapped = gram.data is not gram.checked or subject.model.steps
        labels = [f"φ{k}(x)" for k in (1, 2, 3)] if is_mapped and not is_height else own[:3]
    for name, label, limits in zip("xyz", labels, box.T, strict=True):
        ax.set(**{f"{name}label": label, f"{name}lim": limits})
        getattr(ax, f"{name}axis").set_pane_color("0.97")
    ax.locator_params(nbins=4)
    ax.grid(False)
    ax.view_init(*_edge_on(w * np.ptp(box, axis=0)))
    ax.set_box_aspect((1, 1, 0.85))
    entries += [
        (Patch(**PLANE), "plane, f = 0"),
        (Line2D([], [], **style.MARGIN), "margins, f = ±1"),
    ]
    legend = style.side_legend(ax, entries, gap=0.1)
    return style.display(
        ax, plane_=plane, margins_=margins, surface_=surface, **dots, legend_=legend
    )


def _section(box: Floats, w: Floats, b: float) -> Floats:
    """The closed outline in which the plane w.x + b = 0 cuts a box."""
    corners = np.array(list(itertools.product(*box.T)))
    scores, cuts = corners @ w + b, []
    for i, j in itertools.combinations(range(8), 2):
        if (i ^ j).bit_count() == 1 and (scores[i] > 0) != (scores[j] > 0):  # an edge that crosses
            cuts.append(
                corners[i] + scores[i] / (scores[i] - scores[j]) * (corners[j] - corners[i])
            )
    if not cuts:
        return np.empty((0, 3))
    across = np.delete(cuts - np.mean(cuts, axis=0), np.abs(w).argmax(), axis=1)
    order = np.arctan2(*across.T).argsort()
    return np.array(cuts)[[*order, order[0]]]


def _edge_on(normal: Floats) -> tuple[float, float]:
    """An elevation and azimuth from which the plane is seen at a slant, so that the gap shows."""
    elevation, azimuths = np.radians(12), np.radians(np.arange(-170, 180, 5))
    eyes = np.cos(elevation) * np.array(
        [np.cos(azimuths), np.sin(azimuths), 0 * azimuths + np.tan(elevation)]
    )
    slants = np.abs(normal @ eyes) / (np.linalg.norm(normal) or 1.0)
    awkwardness = np.abs(slants - 0.2) + 0.03 * np.abs(azimuths - np.radians(-60))
    return 12, float(np.degrees(azimuths[awkwardness.argmin()]))
