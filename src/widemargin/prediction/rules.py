"""How a classifier chooses a class, from scores[pair, row]."""

from typing import NamedTuple

import numpy as np

from widemargin.prediction import votes
from widemargin.prediction.probabilities import Sigmoids
from widemargin.runtime.arrays import Floats, Indices


class Rule(NamedTuple):
    """The most probable class if there are sigmoids, and else the vote."""

    class_count: int
    sigmoids: Sigmoids | None = None
    break_ties: bool = False

    def winners(self, scores: Floats) -> Indices:
        return self.verdict(scores)[0]

    def verdict(self, scores: Floats) -> tuple[Indices, Floats | None]:
        """The winners and, if they were chosen by them, the probabilities."""
        if self.sigmoids:
            probabilities = self.sigmoids.probabilities(scores)
            return probabilities.argmax(axis=1), probabilities
        if self.break_ties and self.class_count > 2:
            return votes.one_against_rest(scores, self.class_count).argmax(axis=0), None
        return votes.winners(scores, self.class_count), None

    @property
    def can_be_sure(self) -> bool:
        """No bound is known on what an error does to coupled probabilities."""
        return self.class_count <= 2 or not self.sigmoids

    def sure_winners(self, scores: Floats, errors: Floats) -> Indices:
        """For scores with errors. UNSURE where they could change the result."""
        if not self.sigmoids:  # a sure vote has no tie to break
            return votes.sure_winners(scores, errors, self.class_count)
        with np.errstate(invalid="ignore"):
            lower, upper = self.winners(scores - errors), self.winners(scores + errors)
            is_sure = (lower == upper) & np.isfinite(scores[0] + errors[0])
        return np.where(is_sure, lower, votes.UNSURE)
