"""Pictures are drawn off screen."""

import matplotlib as mpl

mpl.use("Agg")
