"""A model over its rows: the boundary, the tube or the frontier."""

from typing import Any

import numpy as np

from widemargin.explanation.checks.problem import TUBE
from widemargin.plot.drawing import style, surfaces
from widemargin.plot.drawing.rows import Colouring, Points, draw_rows
from widemargin.plot.drawing.style import Display, Entry
from widemargin.plot.views.projections import projection_of
from widemargin.plot.views.slices import slice_of
from widemargin.plot.views.subject import Subject
from widemargin.plot.views.view import View
from widemargin.runtime.arrays import Floats

PADDING = 0.1  # of the rows' range
TRUE_ANGLES = 4  # axes whose ranges are within this factor get one scale, so right angles show


def boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    validation: Any = None,
    features: Any = None,
    pair: Any = None,
    limits: Any = None,
    sample_weight: Any = None,
    ax: Any = None,
) -> Display:
    """Draw a classifier's boundary and margins, a regressor's tube, or a one-class frontier.

    Parameters
    ----------
    model : estimator
        A fitted SVM, ours or scikit-learn's: alone, in a ``Pipeline`` or in a search.
    X, y, sample_weight
        What it was fitted to.
    validation : (X, y), optional
        Other rows, drawn as triangles.
    features : two names or positions, or one for regression, optional
        The axes, with the other features at their medians. By default, data with more features
        than axes is projected.
    pair : two classes, optional
        Show their margins alone. For ``LinearSVC``, one class against the rest.
    limits : ((left, right), (bottom, top)), optional
        The region to draw. By default it holds every row.
    ax : Axes, optional

    Returns
    -------
    Display
        With ``regions_``, ``boundary_``, ``margins_``, ``even_odds_``, ``training_``,
        ``validation_``, ``free_``, ``bounded_``, ``given_up_`` and ``legend_``. What the picture
        lacks is None.
    """
    subject = Subject(model, X, y, sample_weight, pair)
    view = view_of(subject, features)
    drawn, entries = draw(subject, view, validation, ax, limits)
    drawn.ax_.set_title(view.caption, fontsize="small", color=style.GREY, loc="left")
    drawn.legend_ = style.side_legend(drawn.ax_, entries)
    return drawn


def view_of(subject: Subject, features: Any, along_w: bool = True) -> View:
    if not subject.data.gram.is_numeric:
        raise ValueError(
            "A precomputed kernel, or one on things other than numeric rows, has no plane to "
            "draw. plot.losses shows its rows by their scores."
        )
    return slice_of(subject, features) or projection_of(subject, along_w)


def draw(
    subject: Subject, view: View, validation: Any, ax: Any, limits: Any = None, scale: float = 1.0
) -> tuple[Display, list[Entry]]:
    """All but the title and the legend. `scale` is of the points' area."""
    colouring, is_line = Colouring(subject), len(view.labels) == 1

    def points(X: Any, y: Any) -> Points:
        places = view.place(X)
        heights = answers = subject.fit.answers_in(y, len(places))
        if is_line and subject.task is not TUBE and subject.part is not None:
            heights = subject.scores(subject.model.transform(X))
        places = np.column_stack([places, heights]) if is_line else places
        return Points(places, colouring.labels(answers))

    training = points(subject.data.given, subject.y)
    training.labels[subject.data.weights == 0] = -1
    held_out = None if validation is None else points(*subject.held_out(validation))
    shown, is_given = [each for each in (training, held_out) if each], limits is not None
    limits = _checked(limits) if is_given else _limits(shown, is_line or view.is_along_w)
    same_scale = not (is_line or view.is_along_w) and _are_alike(np.ptp(limits, axis=1))
    height = 4.4
    if same_scale:
        height = float(np.clip(5.2 * np.ptp(limits[1]) / np.ptp(limits[0]) + 0.8, 2.6, 5.0))
    ax = style.axes(ax, (7.6, height))
    if is_line:
        artists, entries = surfaces.draw_line(ax, subject, view, limits)
        ax.set(xlim=limits[0], xlabel=view.labels[0], **{"ylim": limits[1]} if is_given else {})
    else:
        artists, entries = surfaces.draw_plane(ax, subject, view, limits, colouring)
        ax.set(xlim=limits[0], ylim=limits[1], xlabel=view.labels[0], ylabel=view.labels[1])
        ax.set_aspect("equal" if same_scale else "auto")
    dots, keys = draw_rows(ax, subject, colouring, training, held_out, scale)
    return style.display(ax, **{"even_odds_": None} | artists, **dots), keys + entries


def _limits(shown: list[Points], apart: bool) -> Floats:
    """[axis, end]. Axes are kept `apart` where they measure different things."""
    places = np.vstack([points.places[points.labels >= 0] for points in shown])
    low, high = np.nanmin(places, axis=0), np.nanmax(places, axis=0)
    is_constant = high - low <= 1e-12 * np.maximum(np.abs(places[0]), (high - low).max())
    spans = np.where(is_constant, (high - low).max() or 1.0, high - low)
    room = PADDING * (spans.max() if _are_alike(spans) and not apart else spans / 2)
    room = np.where(is_constant, spans / 2, room)
    return np.column_stack([low - room, high + room])


def _are_alike(spans: Floats) -> bool:
    return bool(spans.max() <= TRUE_ANGLES * spans.min())


def _checked(limits: Any) -> Floats:
    ends = np.asarray(limits, np.float64)
    if ends.shape != (2, 2) or not (np.isfinite(ends).all() and (np.diff(ends) > 0).all()):
        raise ValueError(f"limits must be ((left, right), (bottom, top)); got {limits!r}.")
    return ends
