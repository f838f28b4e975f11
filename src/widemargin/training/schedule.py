"""How the pairs of classes become jobs, and which jobs get all the threads."""

import sys
from collections.abc import Callable, Sequence

import numpy as np

from widemargin.prediction.pairs import pairs_of
from widemargin.runtime.arrays import Indices
from widemargin.runtime.threads import WORTH_STARTING, Job, Team

GROUP_ROWS, GROUP_CLASSES = 384, 32  # two groups' kernel matrix serves all the pairs between them
WORTH_A_TEAM = 2000  # rows in one pair
PAIRS_ON_A_DEVICE = 4  # at once; more would only wait for the GIL


def run_pairs(
    run: Callable[[Indices], None], sizes: Indices, small: int, entry_cost: float, team: Team
) -> None:
    """Call `run` with each large pair alone and the others in batches, given the class sizes.

    A pair is large if it has over `small` rows. Pairs with an empty class are left out.
    """
    classes = pairs_of(len(sizes)).classes
    if len(classes) == 1:
        return run(np.zeros(1, np.intp))
    both = sizes[classes]
    rows = both.sum(axis=1) * both.all(axis=1)
    work = rows * rows * entry_cost
    jobs = _batches(((rows > 0) & (rows <= small)).nonzero()[0], classes, sizes)
    if work.sum() < WORTH_STARTING and rows.max() <= small:
        for job in jobs:
            run(job)
        return None
    heavy = (rows > WORTH_A_TEAM) & (work > work.sum() / (2 * team.size))
    for job in heavy.nonzero()[0][:, None]:
        run(job)
    # In this order, pairs that run side by side seldom wait for one class's cache.
    large = ((rows > small) & ~heavy).nonzero()[0]
    large = large[(classes[large].sum(axis=1) % len(sizes)).argsort(kind="stable")]
    team.map(run, [*large[:, None], *jobs], PAIRS_ON_A_DEVICE if team.device else team.size)
    return None


def run_fits(
    run: Callable[[Job], None],
    fits: Sequence[Job],
    work: float,
    team: Team,
    most: int = sys.maxsize,
) -> None:
    """Run whole fits, each of about this much `work`, at `most` so many at once.

    A thread to each beats sharing one fit's products, unless that would leave threads idle.
    """
    together = len(fits) if work * len(fits) > WORTH_STARTING else 0
    if work > 10 * WORTH_STARTING:
        together -= together % min(team.size, most)
    team.map(run, fits[:together], most)
    for fit in fits[together:]:
        run(fit)


def _batches(small: Indices, classes: Indices, sizes: Indices) -> list[Indices]:
    if len(small) == 0:
        return []
    if sizes.sum() <= 2 * GROUP_ROWS and len(sizes) <= 2 * GROUP_CLASSES:
        return [small]
    group = sizes.cumsum() // GROUP_ROWS + np.arange(len(sizes)) // GROUP_CLASSES
    keys = group[classes[small]] @ [group[-1] + 1, 1]
    order = keys.argsort(kind="stable")
    return np.split(small[order], np.diff(keys[order]).nonzero()[0] + 1)
