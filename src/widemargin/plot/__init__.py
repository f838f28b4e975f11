"""Pictures of support vector machines, ours or scikit-learn's.

Each function draws on the `ax` that it is given, or on a new figure, and returns a `Display`.
"""

from widemargin.plot.boundaries import boundary
from widemargin.plot.calibrations import calibration
from widemargin.plot.concepts import losses, similarity
from widemargin.plot.convergence import gap
from widemargin.plot.drawing.style import Display
from widemargin.plot.lifts import lift
from widemargin.plot.panels import compare
from widemargin.plot.searches import validation_map

__all__ = [
    "Display",
    "boundary",
    "calibration",
    "compare",
    "gap",
    "lift",
    "losses",
    "similarity",
    "validation_map",
]
