"""What a check states: conditions that hold or fail, and objectives term by term."""

import math
from typing import Any, NamedTuple

import numpy as np

from widemargin.runtime.arrays import Floats, Mask


class Condition(NamedTuple):
    statement: str
    violation: float
    tolerance: float
    place: int | None = None  # of the worst row, among the problem's

    @property
    def holds(self) -> bool:
        return bool(self.violation <= self.tolerance)


class Objective(NamedTuple):
    """A sum, term by term."""

    formulas: list[str]  # each after the first begins with its sign
    terms: list[float]

    @property
    def value(self) -> float:
        return math.fsum(self.terms)


def plus(objective: Objective, formula: str, term: Any) -> Objective:
    return Objective([*objective.formulas, formula], [*objective.terms, float(term)])


def worst(statement: str, excesses: Floats, among: Mask | bool, tolerance: float) -> Condition:
    """The condition that none of these rows has an excess."""
    excesses = np.where(among, excesses, 0.0)
    place = int(excesses.argmax())
    if excesses[place] <= 0:
        return Condition(statement, 0.0, tolerance)
    return Condition(statement, float(excesses[place]), tolerance, place)
