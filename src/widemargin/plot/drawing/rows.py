"""Rows as points: coloured by class, shaped by use, and ringed if they are support vectors."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import CircleCollection

from widemargin.explanation.checks.problem import CLASSES
from widemargin.plot.drawing import style
from widemargin.plot.drawing.style import Drawn, Entry
from widemargin.plot.views.subject import Subject
from widemargin.runtime.arrays import Floats, Indices

MOST_POINTS = 1500  # of training rows, and of validation rows
TRAINING, VALIDATION = "o", "^"
RINGS = {"free_": (1.4, "solid"), "bounded_": (0.9, (0, (1.6, 1.6)))}  # line width and style


class Points(NamedTuple):
    places: Floats  # [row, axis]
    labels: Indices  # positions in a `Colouring`; a row that is not shown has -1


class Colouring:
    """The classes that a picture shows. Of two, the first is that of y = -1."""

    def __init__(self, subject: Subject) -> None:
        self._is_labelled = subject.task is CLASSES
        self.names: list[str] = []
        self.colours: list[Any] = [style.BLUE]
        if self._is_labelled:
            classes, palette = subject.classes, style.colours(len(subject.classes))
            shown = classes if subject.part is None else subject.check.problem.classes
            names = dict(zip(classes, style.class_names(classes), strict=True))
            self.names = ["the rest" if c is ... else f"class {names[c]}" for c in shown]
            self.colours = [style.GREY if c is ... else palette[classes.index(c)] for c in shown]
            absent = 0 if ... in shown else -1
            self._labels = np.array([shown.index(c) if c in shown else absent for c in classes])

    def labels(self, answers: Any) -> Indices:
        return self._labels[answers] if self._is_labelled else np.zeros(len(answers), np.intp)


def draw_rows(
    ax: Any,
    subject: Subject,
    colouring: Colouring,
    training: Points,
    validation: Points | None = None,
    scale: float = 1.0,
) -> Drawn:
    """`scale` is of the points' area."""
    size = scale * float(np.clip(8000 / (np.count_nonzero(training.labels >= 0) + 100), 12, 60))
    options = {"depthshade": False} if ax.name == "3d" else {}
    artists: dict[str, Any] = {"validation_": None, "given_up_": None}
    entries: list[Entry] = []
    if len(colouring.names) <= style.MOST_COLOURS:
        keys = (style.key("s", colour) for colour in colouring.colours)
        entries += zip(keys, colouring.names, strict=False)
    for use, points, marker in (
        ("training", training, TRAINING),
        ("validation", validation, VALIDATION),
    ):
        if points is not None:
            rows, count = _sample(points)
            look = {"marker": marker, "edgecolors": "white", "linewidths": min(0.5, size / 60)}
            colours = [colouring.colours[k] for k in points.labels[rows]] or None
            area = size * (1.35 if marker == VALIDATION else 1)
            artists[f"{use}_"] = ax.scatter(
                *points.places[rows].T, s=area, c=colours, zorder=3, **look, **options
            )
            label = f"{use} row" + f"\n({len(rows):,} of {count:,})" * (len(rows) < count)
            entries.append(
                (style.key(marker, style.GREY if colouring.names else style.BLUE), label)
            )

    shown, marks = _sample(training)[0], subject.marks()
    # Where rings are many, they thin out so that the rows and the curves still show.
    weight = float(
        np.clip(np.sqrt(60 * scale / (1 + sum(marks[name][shown].sum() for name in RINGS))), 0.3, 1)
    )
    for name, (width, dashes) in RINGS.items():
        ring: dict[str, Any] = {
            "facecolors": "none",
            "edgecolors": style.INK,
            "linestyles": [dashes],
        }
        places = training.places[shown[marks[name][shown]]]
        area = 2 * size + 30 * weight
        artists[name] = ax.scatter(
            *places.T, s=area, linewidths=width * weight, zorder=4, **ring, **options
        )
        label = f"{name[:-1]} " * subject.has_bounds + "support vector"
        entries += [(CircleCollection([70], linewidths=width, **ring), label)] * bool(
            marks[name].any()
        )
    if marks["given_up_"].any():
        places = training.places[shown[marks["given_up_"][shown]]]
        look = {"marker": "x", "color": style.INK, "linewidths": 0.9, "zorder": 4}
        artists["given_up_"] = ax.scatter(*places.T, s=1.3 * size, **look, **options)
        entries.append((artists["given_up_"], "row given up"))
    return artists, entries


def _sample(points: Points) -> tuple[Indices, int]:
    """A fair sample, shuffled so that no class covers another, and how many it stands for."""
    rows = np.random.default_rng(0).permutation((points.labels >= 0).nonzero()[0])
    return rows[:MOST_POINTS], len(rows)
