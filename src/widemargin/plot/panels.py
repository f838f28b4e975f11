"""The same rows under several settings, side by side."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone

from widemargin.estimators.distributed.dispatch import refuse_dask
from widemargin.explanation.checks.problem import CLASSES, FRONTIER, TUBE
from widemargin.explanation.models import unwrapped
from widemargin.plot.boundaries import draw, view_of
from widemargin.plot.drawing import style
from widemargin.plot.drawing.style import Display, Entry
from widemargin.plot.views.subject import Subject

MOST_PANELS, WIDTH = 36, 3.4  # and the inches of each


def compare(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    validation: Any = None,
    features: Any = None,
    ax: Any = None,
    **settings: Any,
) -> Display:
    """Fit a copy of the model for each setting, and draw each with its scores and margin.

    Parameters
    ----------
    model : estimator
        An SVM or a ``Pipeline``, fitted or not, or a fitted search. It is left as it is.
    X, y, validation, features
        As in ``boundary``.
    ax : array of Axes, optional
        One for each panel.
    **settings
        Lists of values for one or two of the SVM's or the pipeline's parameters,
        such as ``C=[0.1, 1, 10]``. Of two,
        the first varies down the page.

    Returns
    -------
    Display
        With an array as ``ax_``, and ``panels_``, ``models_`` and ``legend_``.
    """
    refuse_dask(X=X)
    choices, shape = _choices(settings)
    if ax is not None and np.size(ax) != len(choices):
        raise ValueError(f"There are {len(choices)} panels, and ax has {np.size(ax)} axes.")
    models = [_fitted(model, choice, X, y) for choice in choices]
    subjects = [Subject(each, X, y, None) for each in models]
    views = [view_of(subject, features, along_w=False) for subject in subjects]
    view = views[0]
    grid = _grid(shape, len(choices), not view.is_along_w) if ax is None else np.asarray(ax)
    panels, entries = [], []
    for subject, own_view, choice, each in zip(subjects, views, choices, grid.flat, strict=False):
        panel, keys = draw(subject, own_view, validation, each, scale=0.6)
        setting = ", ".join(f"{name} = {style.shown(value)}" for name, value in choice.items())
        each.set_title(setting, weight="bold", fontsize="medium", pad=30)
        each.annotate(
            _figures(subject, validation),
            (0.5, 1),
            (0, 4),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="center",
            va="bottom",
            fontsize="small",
        )
        panels.append(panel)
        entries.append(keys)
    figure, keys = grid.flat[0].figure, _merged(entries)
    if ax is None:
        _fit_height(figure, grid, view.caption)
        legend = style.legend(
            figure, keys, loc="outside lower center", ncols=min(4, 2 * shape[1] - 1)
        )
        for _ in range(2):  # around panels of a fixed shape, the layout settles only by turns
            figure.get_layout_engine().execute(figure)
    else:
        legend = style.side_legend(grid.flat[-1], keys)
        grid.flat[0].set_xlabel(f"{view.labels[0]}\n{view.caption}".strip())
    return Display(ax_=grid, figure_=figure, panels_=panels, models_=models, legend_=legend)


def _choices(settings: dict[str, Any]) -> tuple[list[dict[str, Any]], tuple[int, int]]:
    """Each panel's settings, and the rows and columns of panels."""
    are_lists = all(isinstance(v, Iterable) and not isinstance(v, str) for v in settings.values())
    lists = [list(values) for values in settings.values()] if are_lists else []
    count = math.prod(map(len, lists))
    if not (0 < len(lists) <= 2 and count):
        raise ValueError("Give a list of values for one or two parameters, such as C=[0.1, 1, 10].")
    if count > MOST_PANELS:
        raise ValueError(f"That is {count} panels, and the limit is {MOST_PANELS}.")
    columns = len(lists[1]) if len(lists) == 2 else count if count <= 4 else 3
    choices = [dict(zip(settings, values, strict=True)) for values in itertools.product(*lists)]
    return choices, (-(-count // columns), columns)


def _fitted(model: Any, choice: dict[str, Any], X: Any, y: Any) -> Any:
    copy = clone(getattr(model, "best_estimator_", model))
    for name, value in choice.items():
        (copy if "__" in name else unwrapped(copy).svm).set_params(**{name: value})
    return copy.fit(X, y)


def _grid(shape: tuple[int, int], count: int, same_x: bool) -> Any:
    grid = plt.subplots(*shape, sharex=same_x, sharey=True, squeeze=False, layout="compressed")[1]
    for spare in grid.flat[count:]:
        spare.set_visible(False)
    return grid


def _fit_height(figure: Any, grid: Any, caption: str) -> None:
    """Size the figure to the shape that its panels have taken, and label only the outer ones."""
    first, (rows, columns) = grid.flat[0], grid.shape
    shape = 0.85 if first.get_aspect() == "auto" else first.get_data_ratio()
    for each in grid[:, 1:].flat:
        each.set_ylabel("")
    for each, below in zip(grid.flat, grid.flat[columns:], strict=False):
        if below.get_visible():
            each.set_xlabel("")
        else:
            each.tick_params(labelbottom=True)
    height = rows * (min(shape, 1.3) * (WIDTH - 0.3) + 0.8) + 1.1 + 0.4 * bool(caption)
    figure.set_size_inches(max(WIDTH * columns + 0.4, 4.4), height)
    if caption:
        figure.suptitle(caption, fontsize="small", color=style.GREY)


def _merged(entries: list[list[Entry]]) -> list[Entry]:
    """Each kind once, in the order of the fullest panel. The tubes' widths are in the titles."""
    every = itertools.chain(*sorted(entries, key=len, reverse=True))
    kinds = {label.partition(", f ± ")[0]: key for key, label in every}
    return [(key, label) for label, key in kinds.items()]


def _figures(subject: Subject, validation: Any) -> str:
    def score(X: Any, y: Any = None) -> str:
        seen = subject.model.transform(X)
        if subject.task is FRONTIER:
            return f"{np.mean(subject.svm.predict(seen) > 0):.0%} inside"
        value = subject.svm.score(seen, y)
        return f"{value:.1%}" if subject.task is CLASSES else f"R² {value:.2f}"

    scores = f"training {score(subject.data.given, subject.y)}"
    if validation is not None:
        scores += f", validation {score(*subject.held_out(validation))}"
    if not subject.checks:
        return scores
    width = min(check.margin_width for check in subject.checks)
    name = (
        "tube" if subject.task is TUBE else "margin" if subject.part is not None else "least margin"
    )
    size = (
        "no margin width" if math.isnan(width) else f"{name} width {width:.3g}".replace("inf", "∞")
    )
    marks = subject.marks()
    count = int((marks["free_"] | marks["bounded_"]).sum())
    return f"{scores}\n{size}, {count:,} support vector{'s' * (count != 1)}"
