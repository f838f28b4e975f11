"""The driver of the linear solvers. It tries methods in turn, and owns stopping and progress.

A method only estimates how far it is from the optimum. A judge decides, from fresh passes.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from widemargin.runtime.arrays import Floats
from widemargin.solvers.certificate import Measures
from widemargin.solvers.control import Control

SETBACKS = 8  # verdicts in a row that fail to halve the excess, after which a method is dropped


class Method(Protocol):
    theta: Floats
    estimate: float  # of the relative duality gap or the violation, whichever is wanted
    stalled: bool

    @property
    def beta(self) -> Floats: ...

    def advance(self, goal: float) -> bool:
        """Take one step. Return whether it is time for a verdict."""

    def resume(self) -> None:
        """Prepare to go on after a verdict that was not good enough."""


class Verdict(NamedTuple):
    excess: float  # the distance from the optimum, as a multiple of what is allowed
    measures: Measures
    theta: Floats
    beta: Floats


Judge = Callable[[Floats, Floats], Verdict]


def solve(
    methods: Iterator[Method], judge: Judge, goal: float, least: float, control: Control, name: str
) -> tuple[Verdict, int]:
    """The best verdict, and the steps taken. Methods are never asked for less than `least`."""
    best: Verdict | None = None
    steps, stopped = 0, control.max_steps == 0  # out of time, one step still makes a usable model

    def judge_best(method: Method) -> tuple[Verdict, float]:
        verdict = judge(method.theta, method.beta)
        return best if best and best.excess < verdict.excess else verdict, verdict.excess

    for method in methods:
        wanted, record, setbacks = goal, math.inf, 0
        while not (stopped or method.stalled or setbacks > SETBACKS):
            ready, steps = method.advance(wanted), steps + 1
            stopped = steps >= control.max_steps or control.out_of_time()
            if control.report_due():
                control.report(f"{name}{steps:,} steps, estimated error {method.estimate:.2g}")
            if ready:
                best, excess = judge_best(method)
                if excess <= 1:
                    return best, steps
                setbacks = setbacks + 1 if excess > record / 2 else 0
                record = min(record, excess)
                if method.estimate <= wanted:  # it was too hopeful
                    wanted = max(method.estimate * max(0.7 / excess, 0.03), min(goal, least))
                method.resume()
        if stopped:
            break
    return judge_best(method)[0], steps
