"""Views of the rows as the SVM sees them, after any transformers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from widemargin.explanation.checks.problem import TUBE
from widemargin.explanation.gram import dense
from widemargin.explanation.models import feature_names
from widemargin.plot.drawing.style import plain
from widemargin.plot.views.subject import Subject
from widemargin.plot.views.view import OFF_THE_PLANE, View
from widemargin.prediction.expansion import Expansion
from widemargin.prediction.scoring import Scorer
from widemargin.runtime.arrays import Floats
from widemargin.runtime.threads import Team

SAMPLE, ITERATIONS = 2000, 60  # rows and rounds in which to find the principal components
WIDE = 50  # features, past which a plane is scored in four


def projection_of(subject: Subject, along_w: bool) -> View:
    data, transform = subject.data, subject.model.transform
    width = data.gram.checked.shape[1]
    if width <= subject.axes:
        labels = [f"{plain(each)}, transformed" for each in feature_names(data.seen, width)]
        model_at = partial(subject.values_at, np.asarray)
        return View(labels, lambda X: dense(transform(X)), model_at, subject.cost)
    if subject.task is TUBE:
        caption = f"All {width:,} features, by the prediction that they give."

        def predicted(X: Any) -> Floats:
            return subject.scores(transform(X))[:, None]

        return View(["prediction, f(x)"], predicted, np.ravel, 1.0, caption, is_along_w=True)
    is_linear = getattr(subject.svm, "kernel", "linear") == "linear"
    w = subject.check.answer.w if along_w and is_linear and subject.part is not None else None
    return _on_components(subject) if w is None or not w.any() else _along(subject, w)


def _on_components(subject: Subject) -> View:
    centre, directions = _principal(subject.data.gram.checked, None)
    caption = f"A projection of {len(centre):,} features on two principal components."
    model_at: Callable[[Floats], Any]
    if len(centre) > WIDE and subject.is_plain_expansion:
        model_at, cost = _narrowed(subject, centre, directions)
    else:
        model_at = partial(subject.values_at, lambda places: centre + places @ directions)
        cost = subject.cost
    place = partial(_place, subject, centre, directions)
    return View(
        ["component 1", "component 2"], place, model_at, cost, f"{caption}\n{OFF_THE_PLANE}"
    )


def _along(subject: Subject, w: Floats) -> View:
    """A linear model's score is constant across w, so a plane that holds w is true to every row."""
    norm = float(np.linalg.norm(w))
    centre, directions = _principal(subject.data.gram.checked, w / norm)
    centre -= (w @ centre + subject.check.answer.b) / norm * directions[0]
    return View(
        ["signed distance from the boundary", "principal component across w"],
        partial(_place, subject, centre, directions),
        lambda places: norm * places[:, 0],
        1.0,
        f"A projection of {len(w):,} features that keeps each row's distance from the boundary.",
        is_along_w=True,
    )


def _place(subject: Subject, centre: Floats, directions: Floats, X: Any) -> Floats:
    seen = subject.model.transform(X)
    rows = seen if sparse.issparse(seen) else dense(seen)
    return np.asarray(rows @ directions.T - directions @ centre)


def _principal(points: Any, first: Floats | None) -> tuple[Floats, Floats]:
    """The mean, and two orthogonal unit vectors: any `first`, then those of the most variance.

    Subspace iteration, which leaves sparse rows sparse and minds no lack of rank.
    """
    centre, rows = np.asarray(points.mean(axis=0)).ravel(), points[:: 1 + points.shape[0] // SAMPLE]
    fixed = np.empty((len(centre), 0)) if first is None else first[:, None]
    found = np.random.default_rng(0).normal(size=(len(centre), 2 - fixed.shape[1]))
    for _ in range(ITERATIONS):
        scores = rows @ found - centre @ found
        pulled = rows.T @ scores - np.outer(centre, scores.sum(axis=0))
        found = np.linalg.qr(np.hstack([fixed, pulled]))[0][:, fixed.shape[1] :]
    largest = np.take_along_axis(found, np.abs(found).argmax(axis=0)[None], axis=0)
    return centre, np.hstack([fixed, found * np.sign(largest)]).T


def _narrowed(
    subject: Subject, centre: Floats, directions: Floats
) -> tuple[Callable[[Floats], Any], float]:
    """The same model on the plane, in four features however wide the rows are; and its cost.

    The plane lies within three dimensions. A support vector's coordinates in those, and its
    distance from them as a fourth, keep its dot product with every point there, and its length.
    """
    svm, basis = subject.svm, np.linalg.qr(np.vstack([directions, centre]).T)[0]
    within = svm.support_vectors_ @ basis
    beyond = row_norms(svm.support_vectors_, squared=True) - row_norms(within, squared=True)
    vectors = np.column_stack([within, np.sqrt(beyond.clip(0))])
    model = svm.n_support_.astype(np.intp), dense(svm.dual_coef_), svm.intercept_
    scorer = Scorer(Expansion(subject.data.gram.kernel, vectors, *model, None))

    def model_at(places: Floats) -> Any:
        rows = np.column_stack([centre @ basis + places @ (directions @ basis), 0 * places[:, 0]])
        with Team(None) as team:
            if subject.part is None:
                return scorer.winners(rows, team)
            return scorer.pair_scores(rows, team)[:, subject.part]

    return model_at, len(vectors) * (20.0 + len(subject.classes)) + 100 * len(svm.intercept_)
