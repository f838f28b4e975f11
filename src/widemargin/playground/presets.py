"""Where to start. The first three are the tutorial's examples."""

from typing import Any

import numpy as np
from sklearn.datasets import make_blobs, make_moons

from widemargin.playground.state import Point, State

EIGHT = [(3, 1), (3, -1), (6, 1), (6, -1)], [(1, 0), (0, 1), (0, -1), (-1, 0)]
RINGS = (
    [(0.1, 0), (-0.1, 0), (0.05, 0.087), (0.05, -0.087), (-0.05, 0.087), (-0.05, -0.087)],
    [(1, 0), (-1, 0), (0.5, 0.87), (0.5, -0.86), (-0.5, 0.87), (-0.5, -0.87)],
)
NEW_RINGS = (
    [(-0.037, 0.17), (-0.039, 0.14), (0.051, 0.19), (-0.10, 0.16), (0.022, 0.12)],
    [(-0.77, -0.51), (0.14, -1.09), (0.36, 0.84), (1.068, -0.16), (-0.64, 0.47)],
)


def presets() -> dict[str, tuple[str, State]]:
    """By name: something to try, and the state."""
    blobs = _labelled(make_blobs(30, centers=2, cluster_std=1.2, random_state=0), digits=6)
    moons = _labelled(make_moons(200, noise=0.25, random_state=0), training=140)
    corners = [(1, 1), (1, -1), (-1, -1), (-1, 1)]
    quarters = _labelled(
        make_blobs(60, centers=corners, cluster_std=0.35, random_state=0), training=40
    )
    clusters, sides = make_blobs(40, centers=[(-1.2, 0), (1.2, 0)], cluster_std=0.5, random_state=7)
    tall = _labelled((clusters * [1, 2.2], sides), training=16)
    return {
        "Eight points": (
            "Three points hold the boundary. Drag any other: it has no effect outside the margin.",
            State(points=_sides(EIGHT), view=(2.5, 0, 4.5), margin="hard"),
        ),
        "Two rings": (
            "No line parts the rings. Try each kernel, and the polynomial one at degrees 3 and 4.",
            State(points=_sides(RINGS) + _sides(NEW_RINGS, True), view=(0, 0, 1.4), kernel="rbf"),
        ),
        "Overlapping blobs": (
            "Lower C, and the margin widens. Ask for a hard margin to see why there is none.",
            State(points=blobs, view=(1, 2.5, 4.5), C=10),
        ),
        "Moons": (
            "Raise gamma and C, and watch the validation accuracy fall behind the training one.",
            State(points=moons, view=(0.5, 0.25, 2.2), kernel="rbf", gamma=1, C=3),
        ),
        "XOR": (
            "The product of x1 and x2 parts these classes, and a kernel of degree 2 has it.",
            State(points=quarters, view=(0, 0, 2.4), kernel="poly", degree=2, gamma=1, coef0=1),
        ),
        "An outlier": (
            "One far, mislabelled point turns the hinge's boundary. Switch to the 0/1 loss.",
            State(points=(*tall, (7, 3.5, -1, False)), view=(2.5, 0.5, 5.2)),
        ),
    }


def _sides(classes: Any, validating: bool = False) -> tuple[Point, ...]:
    positive, negative = classes
    return _points(
        [*positive, *negative],
        [1] * len(positive) + [-1] * len(negative),
        0 if validating else None,
    )


def _labelled(data: Any, training: int | None = None, digits: int = 2) -> tuple[Point, ...]:
    X, y = data
    return _points(np.round(X, digits).tolist(), (y % 2 * 2 - 1).tolist(), training)


def _points(X: Any, y: Any, training: int | None) -> tuple[Point, ...]:
    """Those after the first so many `training` points validate."""
    return tuple(
        (x1, x2, y[k], training is not None and k >= training) for k, (x1, x2) in enumerate(X)
    )
