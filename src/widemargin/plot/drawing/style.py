"""The look that the pictures share. Its colours stay apart under the common colour blindnesses."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice, takewhile
from numbers import Real
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from sklearn.utils import Bunch

from widemargin.explanation.printing.page import name, number

# Okabe and Ito's palette. The first two are for y = -1 and y = +1.
PALETTE = ORANGE, BLUE, GREEN, PINK, SKY, VERMILION, YELLOW = (
    "#e69f00",
    "#0072b2",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
)
INK, GREY = "#1a1a1a", "#6b6b6b"
BOUNDARY: dict[str, Any] = {"color": INK, "linewidth": 1.8, "linestyle": "solid"}
MARGIN: dict[str, Any] = {"color": INK, "linewidth": 1.0, "linestyle": "dashed"}
EVEN_ODDS: dict[str, Any] = {"color": VERMILION, "linewidth": 1.4, "linestyle": "dotted"}
MOST_COLOURS = 10
IN_A_LEGEND, IN_THE_FRAME = 28, 13  # characters of a class's name
Entry = tuple[Any, str]  # of a legend
Drawn = tuple[dict[str, Any], list[Entry]]  # artists by name, and their entries


class Display(Bunch):  # type: ignore[misc]
    """What was drawn: ``ax_``, ``figure_``, and the artists, each under its own name."""

    def __repr__(self) -> str:
        return f"Display({', '.join(self)})"


def axes(ax: Any, size: tuple[float, float] = (6.4, 4.0), **options: Any) -> Any:
    if ax is not None:
        return ax
    return plt.subplots(figsize=size, layout="compressed", subplot_kw=options)[1]


def display(ax: Any, **artists: Any) -> Display:
    return Display(ax_=ax, figure_=ax.figure, **artists)


def chart(ax: Any, x_label: str, y_label: str) -> None:
    """Labels and a quiet frame, for curves."""
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")


def legend(owner: Any, entries: Sequence[Entry], **options: Any) -> Any:
    """Labels are set afterwards, since matplotlib drops one that begins with an underscore."""
    handles, labels = zip(*entries, strict=True)
    stand_ins = [label.replace("_", " ", 1) for label in labels]
    drawn = owner.legend(handles, stand_ins, **{"fontsize": "small", "frameon": False} | options)
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)
    return drawn


def side_legend(ax: Any, entries: Sequence[Entry], gap: float = 0.02) -> Any:
    """Beside the axes if the figure will make room for it, and otherwise within them."""
    if ax.figure.get_layout_engine() is None:
        return legend(ax, entries, frameon=True, fontsize="x-small", loc="best")
    return legend(ax, entries, loc="upper left", bbox_to_anchor=(1 + gap, 1), borderaxespad=0)


def key(marker: str, colour: Any) -> Line2D:
    return Line2D(
        [], [], linestyle="", marker=marker, color=colour, markeredgecolor="white", markersize=8
    )


def colours(count: int) -> list[Any]:
    """Petroff's ten are safe too. More cannot be, so callers also write each class's name."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return list(islice(cycle(mpl.color_sequences["petroff10"]), count))


def tint(colour: Any, strength: float) -> Any:
    return tuple(1 - strength * (1 - part) for part in to_rgb(colour))


def plain(text: Any) -> str:
    """The user's word, which matplotlib must not read as mathematics."""
    return name(text).replace("$", r"\$")


def class_names(classes: Sequence[Any], most: int = IN_A_LEGEND) -> list[str]:
    """Short, and all different. Long ones lose the start that all share, then their middles."""
    names = list(map(str, classes))
    shared = list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False)))
    if (cut := min(len(shared), max(map(len, names)) - most + 1)) > 1:
        names = [f"…{each[cut:]}" for each in names]
    half = most // 2
    names = [each if len(each) <= most else f"{each[:half]}…{each[-half:]}" for each in names]
    counts = Counter(names := list(map(plain, names)))
    return [f"{each} ({k})" if counts[each] > 1 else each for k, each in enumerate(names, 1)]


def shown(value: Any) -> str:
    """A parameter's or a feature's value."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return number(float(value), digits=3).replace("inf", "∞")
    return plain(getattr(value, "__name__", type(value).__name__) if callable(value) else value)
