"""How many variables each of the driver's moves takes, and how far it solves them.

These numbers affect only speed. They come from a random search over real and generated problems,
in which moving any one of them by half changed the total time by a few percent.
"""

from typing import NamedTuple

from widemargin.solvers.state import Survey

BLOCKS = 256, 768  # the smallest, and the largest: about what L2 holds, in float32
DEVICE_BLOCK = 2048  # each block waits for the device, and its columns cost next to nothing
WORTH_SHRINKING = 2500  # variables


class Move(NamedTuple):
    size: int
    goal: float  # the spread to reach among its variables
    evenly: bool  # whether to sample the violators, or take the worst


def target(survey: Survey, goal: float, exact: bool, circling: bool) -> float:
    """The spread below which a search would only be fitting rounding errors.

    Error bounds are for the worst case, so float64 heeds them only once progress has stopped.
    Those of float32 pile up over many products, and real errors are some 1000 times smaller.
    """
    if exact:
        return max(goal, survey.noise / 2) if circling else goal
    likely_error = 0.001 * survey.noise
    return likely_error if likely_error > 2 * goal else goal


def block(variables: int, survey: Survey, target: float, on_device: bool) -> Move:
    smallest, largest = BLOCKS
    size = DEVICE_BLOCK if on_device else min(smallest + survey.free // 64 * 64, largest)
    if size >= variables:
        return Move(variables, 0.9 * target, evenly=False)
    # The worst of many violators lie together, and a few steps mend them all. A sample does not.
    crowded = survey.violators - survey.free > 1.5 * size
    # With few free variables SMO is quick, and solving the block outright saves rounds.
    reduction = 0.15 if crowded else 0.04 if survey.free > size // 3 else 0.0
    return Move(size, max(0.7 * target, reduction * survey.spread), crowded)


def active_set(variables: int, capacity: int, survey: Survey, target: float) -> Move:
    """What a block is to variables that are here, this is to those that are elsewhere."""
    settles = capacity >= min(variables, survey.violators)
    goal = target if settles else max(0.7 * target, 0.15 * survey.spread)
    return Move(min(variables, capacity), goal, evenly=True)


def shrink(variables: int, survey: Survey, target: float, misled: bool) -> Move | None:
    """None if shrinking would not pay. `misled`: the last part solved left the rest unsettled."""
    if variables < WORTH_SHRINKING:
        return None
    if survey.support == 0:  # no margin is known yet: learn it roughly from a sample
        return Move(int(0.3 * variables), max(target, 0.5 * survey.spread), evenly=True)
    if survey.violators + 64 > variables // 4:
        return None
    # Rows set aside will change the answer, so far from the target a rough one is enough.
    goal = max(target, 0.07 * survey.spread) if misled or survey.spread > 1500 * target else target
    return Move(max(variables // 20, int(1.4 * survey.violators) + 128), goal, evenly=False)
