"""The model's regions and curves as SVG paths, in the data's own coordinates."""

from collections.abc import Iterable
from typing import Any

import contourpy
import numpy as np
from scipy.spatial import ConvexHull

from widemargin.runtime.arrays import Floats

SIDE = 129  # of the grid of scores


def contours(model: Any, limits: list[tuple[float, float]]) -> dict[str, Any]:
    x, y = np.meshgrid(*(np.linspace(low, high, SIDE) for low, high in limits))
    scores = model.decision_function(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    tracer: Any = contourpy.contour_generator(
        x, y, scores, fill_type="ChunkCombinedOffset", line_type="Separate"
    )
    regions = []
    for (points,), (starts,) in tracer.multi_filled([-np.inf, -1, 0, 1, np.inf]):
        regions.append("" if points is None else path(np.split(points, starts[1:-1])))
    below, boundary, above = tracer.multi_lines([-1, 0, 1])
    return {"regions": regions, "boundary": path(boundary), "margins": path([*below, *above])}


def hull(points: Floats) -> str:
    points = np.unique(points, axis=0)
    if len(points) > 2:  # joggling lets Qhull take points that are all in line
        points = points[ConvexHull(points, qhull_options="QJ").vertices]
    return path([points]) + "Z"


def path(lines: Iterable[Any]) -> str:
    return "".join("M" + " ".join(f"{x:.6g},{y:.6g}" for x, y in line.tolist()) for line in lines)
