"""A search under joblib's Dask back end: each fold and gamma is one job on the cluster."""

import time
from dataclasses import dataclass, replace
from typing import Any

import joblib

from widemargin.estimators.tuning.data import Data
from widemargin.estimators.tuning.progress import Progress
from widemargin.estimators.tuning.scoring import Scoring
from widemargin.estimators.tuning.splits import Split
from widemargin.estimators.tuning.trials import Found, Trials, paths_through
from widemargin.runtime.threads import Team
from widemargin.search.space import Point
from widemargin.solvers.control import Control


def is_spread() -> bool:
    """Whether the caller has chosen that back end. Within one of its jobs, a search stays put."""
    backend = joblib.parallel.get_active_backend()[0]
    return type(backend).__name__ == "DaskDistributedBackend" and not backend.nesting_level


@dataclass(eq=False)
class _Parcel:
    """What all the jobs share. joblib sends an argument once if it is large."""

    search: Any
    data: Data
    splits: list[Split]
    control: Control
    began: float  # by the wall clock, which is the only one that machines share

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return int(sizeof(tuple(self.data)) + sizeof(self.splits))


class SpreadTrials(Trials):
    def _try(self, found: Found) -> None:
        control = self._control
        theirs = replace(control, team=Team(1, self._search.device), write=None)
        began = time.time() - control.elapsed
        parcel = _Parcel(self._search, self._data, self._splits, theirs, began)
        jobs = [(path, split) for path in paths_through(found) for split in self.usable]
        run = joblib.Parallel(-1, batch_size=1, pre_dispatch="all", return_as="generator")
        results = run(joblib.delayed(_follow)(parcel, *job) for job in jobs)
        for (path, split), (outcomes, refusal) in zip(jobs, results, strict=True):
            for point in outcomes:
                found[point][split] = outcomes[point]
                self._progress.advance()
            control.timed_out |= len(outcomes) < len(path)
            self._scoring.refusal = refusal or self._scoring.refusal


def _follow(parcel: _Parcel, path: list[Point], split: int) -> tuple[Any, ValueError | None]:
    """The outcomes that there was time for, and any refusal by the scorer."""
    search, data = parcel.search, parcel.data
    control = replace(parcel.control, start=time.monotonic() - (time.time() - parcel.began))
    scoring = Scoring(search, data)
    found: Found = {point: {} for point in path}
    Trials(search, data, scoring, control, Progress(), [parcel.splits[split]])._try(found)
    return {point: each[0] for point, each in found.items() if each}, scoring.refusal
