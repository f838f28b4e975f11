"""What the page sends: its points and settings, with their limits."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from widemargin.estimators.classifiers import SVC
from widemargin.estimators.zero_one import ZeroOneSVC
from widemargin.runtime.arrays import Floats, Indices

MOST_POINTS = 500  # so few are one block, which SMO takes pair by pair
LIVE_EFFORT = 0.005  # for the 0/1 loss: some 10 ms at 200 points

Coordinate = Annotated[float, Field(ge=-1000, le=1000)]
Point = tuple[Coordinate, Coordinate, Literal[-1, 1], bool]  # x1, x2, y, and whether it validates
View = tuple[Coordinate, Coordinate, Annotated[float, Field(ge=0.01, le=1000)]]  # centre and radius


class State(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    points: Annotated[tuple[Point, ...], Field(max_length=MOST_POINTS)]
    view: View
    margin: Literal["hard", "hinge", "zero-one"] = "hinge"
    kernel: Literal["linear", "poly", "rbf", "sigmoid"] = "linear"
    C: Annotated[float, Field(ge=1e-4, le=1e6)] = 1.0
    gamma: Annotated[float, Field(ge=1e-4, le=1e4)] | None = None  # None for "scale"
    degree: Annotated[int, Field(ge=1, le=10)] = 3
    coef0: Annotated[float, Field(ge=-10, le=10)] = 0.0
    step: Annotated[int, Field(ge=0, le=10**9)] | None = None  # of SMO; None for the finished fit

    def rows(self, validating: bool = False) -> tuple[Floats, Indices]:
        table = np.array(self.points, np.float64).reshape(-1, 4)
        table = table[table[:, 3] == validating]
        return table[:, :2], table[:, 2].astype(int)

    @property
    def limits(self) -> list[tuple[float, float]]:
        *centre, radius = self.view
        return [(round(middle - radius, 9), round(middle + radius, 9)) for middle in centre]

    @property
    def estimator(self) -> Any:
        return ZeroOneSVC if self.margin == "zero-one" else SVC

    @property
    def settings(self) -> dict[str, Any]:
        """The estimator's parameters, but for those that its kernel ignores."""
        settings: dict[str, Any] = {
            "kernel": self.kernel,
            "C": np.inf if self.margin == "hard" else self.C,
        }
        if self.kernel != "linear":
            settings["gamma"] = self.gamma or "scale"
        if self.kernel == "poly":
            settings["degree"] = self.degree
        if self.kernel in ("poly", "sigmoid"):
            settings["coef0"] = self.coef0
        return settings | ({"effort": LIVE_EFFORT} if self.margin == "zero-one" else {})
