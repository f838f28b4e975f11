"""The start of the differential run."""

import pytest

from tests.differential import variants
from tests.differential.plain import plain
from tests.differential.problems import trial

TIES_ON_THE_SETTLED_SIDE, IDLE_BUDGETS = 30554, (70099, 80528)
WEIGHTS_AND_A_CONSTANT_COLUMN, A_TINY_WEIGHT_FAR_AWAY = 43, 768
SEEDS = [seed for seed in range(300) if len(trial(seed).X) < 2000]


@pytest.mark.parametrize("seed", [*SEEDS, TIES_ON_THE_SETTLED_SIDE, *IDLE_BUDGETS])
def test_a_random_problem_is_solved_or_rightly_refused(seed):
    assert plain(seed) != "gave up"


@pytest.mark.parametrize("check", variants.CHECKS)
@pytest.mark.parametrize(
    "seed", [*range(20), WEIGHTS_AND_A_CONSTANT_COLUMN, A_TINY_WEIGHT_FAR_AWAY]
)
def test_so_it_is_in_the_other_ways_to_fit(check, seed):
    assert check(seed) != "gave up"
