"""Trying points on every fold: preparing the folds, sharing out the fits, and scoring them."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from widemargin.estimators.inputs import built_in_kernel
from widemargin.estimators.tuning.data import Data
from widemargin.estimators.tuning.preparation import Preparation
from widemargin.estimators.tuning.progress import Progress
from widemargin.estimators.tuning.scoring import Scoring
from widemargin.estimators.tuning.splits import Split
from widemargin.kernels.definitions import KINDS
from widemargin.kernels.matrices import bytes_of
from widemargin.runtime.arrays import Indices
from widemargin.search.fold import FOLDS_SHARE, Fold
from widemargin.search.path import fits_along
from widemargin.search.results import Outcome, Results
from widemargin.search.scales import Scales, scales_of
from widemargin.search.space import Point
from widemargin.solvers.control import Control
from widemargin.training.schedule import run_fits

COSTLY = 16  # times the likeliest C
Found = dict[Point, dict[int, Outcome]]  # by split


class Trials:
    """A `strategy.Validation` on some splits. Those that lack rows or classes are left out."""

    def __init__(
        self,
        search: Any,
        data: Data,
        scoring: Scoring,
        control: Control,
        progress: Progress,
        splits: list[Split],
    ) -> None:
        self._search, self._data, self._splits = search, data, splits
        self._control, self._progress = control, progress
        self._scoring, self._kept = scoring, dict[int, Fold]()
        self.usable = [
            k
            for k, (train, test) in enumerate(splits)
            if len(test) and search._can_learn(data, train)
        ]
        self.results = Results()

    def run(self, points: Sequence[Point], likeliest: Point) -> bool:
        rows = len(np.unique(np.concatenate(self._splits[0])))
        self._progress.expect(len(points) * len(self.usable), rows)
        for wave in _waves(points, likeliest) if self._control.limited else [points]:
            found: Found = {point: {} for point in wave}
            self._try(found)
            for point, outcomes in found.items():
                if len(outcomes) == len(self.usable):
                    each = [outcomes.get(split, Outcome()) for split in range(len(self._splits))]
                    self.results.add(point, each)
            if self._control.timed_out:
                return False
        return True

    @cached_property
    def scales(self) -> Scales:
        """Those of one fold's training rows or, if there is no fold, of all the rows."""
        rows = self._data.weights.nonzero()[0]
        fold = self._fold(self.usable[0]) if self.usable else self._prepared(rows, rows[:1])
        return scales_of(fold.points, fold.weights, fold.examples.penalties, fold.examples.targets)

    def has_cells(self) -> bool:
        """Whether the features take few values, as categories do."""
        points = self._fold(self.usable[0]).points
        values = points if isinstance(points, np.ndarray) else points.data
        return 2 * len(np.unique(values)) <= values.size

    def _fold(self, split: int) -> Fold:
        fold = self._kept.get(split) or self._prepared(*self._splits[split])
        if bytes_of(fold.points) * len(self._splits) <= FOLDS_SHARE * self._control.cache_bytes:
            self._kept[split] = fold
        return fold

    def _prepared(self, train: Indices, test: Indices) -> Fold:
        data, rows = self._data, np.append(train, test)
        weights = np.append(data.weights[train], np.zeros(len(test)))
        preparation = Preparation(self._search, data, train, _safe_indexing(data.X, train))
        X = preparation.stacked_on(_safe_indexing(data.X, test))
        del preparation  # and its copy of the rows
        return Fold(X, self._search._examples(data, rows, weights), weights, self._control)

    def _try(self, found: Found) -> None:
        for batch in self._batches():
            self._run_batch(batch, found)

    def _batches(self) -> Iterator[dict[int, Fold]]:
        batch, room = dict[int, Fold](), FOLDS_SHARE * self._control.cache_bytes
        for split in self.usable:
            if self._control.out_of_time():
                return
            batch[split] = self._fold(split)
            if split == self.usable[-1] or (len(batch) + 1) * batch[split].shared_bytes > room:
                yield batch
                batch.clear()

    def _run_batch(self, folds: dict[int, Fold], found: Found) -> None:
        paths, first = paths_through(found), next(iter(folds.values()))
        room = self._control.cache_bytes - len(folds) * first.shared_bytes
        # A fit that a scorer asks for has threads of its own, and must be where Ctrl-C arrives.
        most = 1 if self._scoring.may_refit else max(1, int(room // first.bytes_for_each_kernel))

        def follow(job: tuple[list[Point], int]) -> None:
            for point, outcome in self._outcomes(*job, folds[job[1]]):
                found[point][job[1]] = outcome
                self._progress.advance()

        for fold in folds.values():
            fold.expect({KINDS[path[0].kernel] for path in paths})
        jobs = [(path, split) for path in paths for split in folds]
        run_fits(follow, jobs, first.work * len(found) / len(paths), self._control.team, most)
        for fold in folds.values():
            fold.expect(set())

    def _outcomes(
        self, path: list[Point], split: int, fold: Fold
    ) -> Iterator[tuple[Point, Outcome]]:
        """For points that differ only in C and epsilon. It ends when time is up."""
        search, control, (train, test) = self._search, self._control, self._splits[split]
        if control.out_of_time():
            return
        places = fold.place_of.astype(np.intp)
        validate = self._scoring.judge(test, places[len(train) :], train)
        look_back = self._scoring.judge(train, places[: len(train)], train)
        plan = defaultdict(list)
        for point in path:
            plan[point.epsilon].append(point.C)
        points = (path[0]._replace(C=C, epsilon=epsilon) for epsilon in plan for C in plan[epsilon])
        began, last = time.perf_counter(), None
        kernel = built_in_kernel(search._svm(path[0]), fold.points, fold.weights)
        for point, fit in zip(points, fits_along(fold, kernel, plan, control), strict=True):
            if control.timed_out:
                return
            fitted = time.perf_counter()
            if fit is not last or not self._scoring.is_usual:
                refit = cache(partial(self._refit, train, point))
                last, scores = fit, (validate(fit.answers, refit), look_back(fit.answers, refit))
            times = fitted - began, time.perf_counter() - fitted
            if control.out_of_time():  # the scoring may have been cut short
                return
            yield point, Outcome(*scores, fit.support_count, *times, fit.converged)
            began = time.perf_counter()

    def _refit(self, train: Indices, point: Point) -> Any:
        left = max(self._control.max_time - self._control.elapsed, 1e-9)
        limit = left if self._control.limited else None
        return self._search._pipeline(self._data, train, point, max_time=limit)


def paths_through(points: Iterable[Point]) -> list[list[Point]]:
    """The points of each kernel and gamma. A large gamma is the slowest, so it comes first."""
    paths = defaultdict(list)
    for point in sorted(points, key=lambda point: point.complexity):
        paths[point.kernel, point.gamma].append(point)
    return sorted(paths.values(), key=lambda path: -path[0].complexity[2])


def _waves(points: Sequence[Point], likeliest: Point) -> list[list[Point]]:
    """Against the clock, finish a few likely and cheap points on all folds before the next few."""
    waves, centre = defaultdict(list), likeliest.complexity[2] or 1.0
    for point in points:
        gamma = point.complexity[2] or centre
        costliness = (point.C > likeliest.C) + (point.C > COSTLY * likeliest.C)
        waves[point != likeliest, costliness, max(gamma / centre, centre / gamma), gamma].append(
            point
        )
    return [waves[key] for key in sorted(waves)]
