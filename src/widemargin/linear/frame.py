"""Between a linear model as its user sees it, and the theta that the solvers work on."""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.matrices import Matrix
from widemargin.linear.design import Design
from widemargin.linear.layout import ORIGIN, centre_of, compacted, design_for
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.threads import Team


class Hyperplanes(NamedTuple):
    normals: Floats  # [output, feature]
    intercepts: Floats


class Frame:
    """For rows like X[index], which are the `used` ones of so many `features`.

    A `scaling` of 0 means no intercept.
    """

    def __init__(
        self,
        X: Matrix,
        index: Indices,
        features: int,
        used: Indices | slice,
        scaling: float,
        penalised: bool,
    ) -> None:
        self._features, self._used = features, used
        self.is_free, self._width = bool(scaling) and not penalised, X.shape[1]
        self._centre = centre_of(X, index) if self.is_free else ORIGIN
        self._column = self._centre.intercept_column if self.is_free else scaling
        self.ridge = np.ones(self._width + bool(scaling))
        self.ridge[-1] = not self.is_free

    def design(self, X: Matrix, index: Indices, team: Team) -> Design:
        added = np.full((len(index), len(self.ridge) - self._width), self._column)
        return design_for(X, index, self._centre, added, team)

    def planes(self, theta: Floats) -> Hyperplanes:
        """theta has a row for each output."""
        normals, w = np.zeros((len(theta), self._features)), theta[:, : self._width]
        normals[:, self._used] = w
        return Hyperplanes(normals, self._column * theta[:, -1] - self._centre.scores(w) + 0.0)

    def theta(self, planes: Hyperplanes) -> Floats:
        w = np.ascontiguousarray(planes.normals[:, self._used])
        if not self._column:
            return w
        return np.column_stack([w, (planes.intercepts + self._centre.scores(w)) / self._column])


def framed(
    X: Matrix, index: Indices, scaling: float, penalised: bool, team: Team
) -> tuple[Frame, Design]:
    """For the rows X[index]."""
    features = X.shape[1]
    used: Indices | slice = slice(None)
    if not isinstance(X, np.ndarray) and 0 < X.nnz < 10 * features:  # as hashed features are
        X, used = compacted(X)
    frame = Frame(X, index, features, used, scaling, penalised)
    return frame, frame.design(X, index, team)
