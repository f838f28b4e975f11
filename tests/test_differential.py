"""The start of the differential run."""

import pytest

from tests.differential import outcome, trial

TIES_ON_THE_SETTLED_SIDE = 30554
SEEDS = [seed for seed in range(300) if len(trial(seed).X) < 2000] + [TIES_ON_THE_SETTLED_SIDE]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_problem_is_solved_or_rightly_refused(seed):
    assert outcome(seed) != "gave up"
