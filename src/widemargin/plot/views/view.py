"""The line or plane of the data that a picture shows."""

from collections.abc import Callable
from typing import Any, NamedTuple

from widemargin.runtime.arrays import Floats

OFF_THE_PLANE = "The curves are the model on this plane; the rows lie off it."


class View(NamedTuple):
    labels: list[str]  # of its one or two axes
    place: Callable[[Any], Floats]  # from rows of X to [row, axis]
    model_at: Callable[[Floats], Any]  # from there to scores or, with all the classes, to winners
    cost: float  # of that, for one place
    caption: str = ""
    is_along_w: bool = False  # its first axis is the score, or in proportion to it
