"""What a fit says of some of its fold's points."""

from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from widemargin.kernels.evaluator import READING_COST
from widemargin.kernels.matrices import some_rows
from widemargin.prediction import votes
from widemargin.prediction.scoring import Scorer
from widemargin.runtime.arrays import Floats, Indices, Labels
from widemargin.runtime.threads import SLICE, Team
from widemargin.solvers.control import Control


class Answers(Protocol):
    def predictions(self, places: Indices) -> NDArray[Any]:
        """Labels, or the values of a regression."""

    def scores(self, places: Indices) -> Floats:
        """As `decision_function` gives them by default."""


class FromScores(NamedTuple):
    """For a single problem, whose gradient has scored every point."""

    values: Floats
    class_count: int

    def predictions(self, places: Indices) -> NDArray[Any]:
        scores = self.scores(places)
        return votes.winners(scores[None], 2) if self.class_count == 2 else scores

    def scores(self, places: Indices) -> Floats:
        return self.values.take(places)


class FromModel:
    def __init__(self, scorer: Scorer, data: Any, team: Team) -> None:
        self._scorer, self._data, self._team = scorer, data, team
        self._class_count = len(scorer.expansion.counts)

    def predictions(self, places: Indices) -> NDArray[Any]:
        if self._class_count == 1:
            return self.scores(places)
        return self._scorer.winners(some_rows(self._data, places), self._team)

    def scores(self, places: Indices) -> Floats:
        decisions = partial(votes.decisions, class_count=self._class_count)
        return self._scorer.map(decisions, some_rows(self._data, places), self._team)


class FromVotes(FromModel):
    """A training row that wins all its own class's pairs wins the vote, so it needs no scoring."""

    def __init__(
        self, scorer: Scorer, data: Any, control: Control, own_scores: Floats, labels: Labels
    ) -> None:
        """`own_scores` are [coefficient, row], for the first points."""
        super().__init__(scorer, data, control.team)
        self._control = control
        slots, count = own_scores.shape
        is_first = np.arange(slots)[:, None] >= labels[:count]
        sweeps = np.where(is_first, own_scores > 0, own_scores < 0).all(axis=0)
        self._winners = np.full(len(labels), votes.UNSURE)
        self._winners[:count][sweeps] = labels[:count][sweeps]

    def predictions(self, places: Indices) -> NDArray[Any]:
        """Some are missing if time runs out: with hundreds of classes, votes take seconds."""
        unsure = np.unique(places[self._winners[places] == votes.UNSURE])
        size = 1 + int(SLICE / (len(self._winners) * self._class_count) / READING_COST)
        for first in range(0, len(unsure), size):
            if not self._control.out_of_time():
                some = unsure[first : first + size]
                self._winners[some] = super().predictions(some)
        return self._winners[places]
