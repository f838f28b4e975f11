"""The report: one HTML file that needs nothing else."""

import base64
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import jinja2
import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from widemargin import plot
from widemargin.analysis import sections
from widemargin.analysis.dataset import Examples
from widemargin.analysis.naming import NamedSVM
from widemargin.plot.drawing import style
from widemargin.tables.columns import Category
from widemargin.tables.model import TableModel, labels_of

MOST_CLASSES = 30  # in the confusion matrix
FEW_ROWS = 500  # too few for ten bins of probability
MOST_SHAPES = 500  # in a layer of a picture; more are drawn as pixels
# Text stays text, so the browser finds a font for any script.
SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "widemargin"}


class Picture(NamedTuple):
    title: str
    caption: str
    address: str


def report(model: TableModel, training: Examples, held: Examples, predictions: Any) -> str:
    summary, target = model.summary, model.target
    confusion = _confusion(target, held.y, predictions) if isinstance(target, Category) else None
    pictures = list(_pictures(model, training, held, predictions))
    loader = jinja2.PackageLoader("widemargin.analysis", "")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html")
    *model_sections, result = sections.of_model(summary)
    data_sections = sections.of_data(summary, most_columns=math.inf)
    return template.render(
        summary=summary,
        result=result,
        model=model_sections,
        data=data_sections,
        confusion=confusion,
        pictures=pictures,
        version=version("widemargin"),
    )


def _pictures(
    model: TableModel, training: Examples, held: Examples, predictions: Any
) -> Iterator[Picture]:
    named = NamedSVM(model.search.best_estimator_, model.layout, model.target)
    has_classes = isinstance(model.target, Category)
    known = held.take(held.y >= 0) if has_classes else held
    tested = named.rows(known) if len(known.y) else None
    if not has_classes:
        caption = "On the test rows. A pattern in them is something that the model misses."
        draw = partial(_residuals, model.target.name, held.y, predictions)
        yield _picture("Residuals", caption, draw)
    elif tested:
        caption = (
            "On the test rows. Points near the diagonal mean that the probabilities come true."
        )
        bins = 5 if len(held.y) < FEW_ROWS else 10
        yield _picture(
            "Calibration", caption, partial(plot.calibration, named.svm, *tested, n_bins=bins)
        )
    if model.summary["settings_tried"] > 1 and not math.isnan(model.search.best_score_):
        caption = (
            "The mean score over the folds, for each setting that was tried on all the training "
            "rows."
        )
        yield _picture("Validation", caption, partial(plot.validation_map, model.search))
    caption = "The features are scaled, as the SVM sees them."
    boundary = partial(plot.boundary, named.svm, *named.rows(training), validation=tested)
    yield _picture("The boundary" if has_classes else "The tube", caption, boundary)


def _confusion(target: Category, y: Any, predictions: Any) -> dict[str, Any]:
    """Of the commonest classes, in the order of their names."""
    codes = np.arange(min(len(target.levels), MOST_CLASSES))
    labels = labels_of(target)[codes]
    codes, counts = codes[labels.argsort()], np.zeros((len(codes), len(codes)), np.intp)
    if np.isin(y, codes).any():
        counts = confusion_matrix(y, predictions, labels=codes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        "labels": np.sort(labels),
        "counts": counts,
        "shares": shares,
        "others": len(target.levels) - len(codes),
    }


def _residuals(name: str, y: Any, predictions: Any, ax: Any) -> None:
    ax.scatter(
        predictions,
        y - predictions,
        s=12,
        color=style.BLUE,
        alpha=max(0.15, min(0.8, 300 / len(y))),
        linewidth=0,
    )
    ax.axhline(0, **style.MARGIN)
    style.chart(ax, f"predicted {style.plain(name)}", "actual − predicted")


def _picture(title: str, caption: str, draw: Callable[..., Any]) -> Picture:
    figure, content = Figure((7.4, 4.6), layout="compressed"), io.BytesIO()
    with mpl.rc_context(SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        draw(ax=(ax := figure.subplots()))
        for text in legend.get_texts() if (legend := ax.get_legend()) else []:
            text.set_text(re.sub("^validation row", "test row", text.get_text()))
        for layer in ax.collections:
            if len(np.asarray(layer.get_offsets())) > MOST_SHAPES:
                layer.set_rasterized(True)
        figure.savefig(
            content,
            format="svg",
            dpi=150,
            bbox_inches="tight",
            metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
        )
    return Picture(
        title, caption, f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"
    )
