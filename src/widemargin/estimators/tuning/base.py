"""What `SVCCV` and `SVRCV` share: scale, search, and refit on all the rows."""

import math
import time
import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils._param_validation import HasMethods, StrOptions
from sklearn.utils.validation import _num_samples, check_is_fitted, validate_data

from widemargin.estimators import validation
from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.common import POSITIVE, Estimator
from widemargin.estimators.tuning.data import Data
from widemargin.estimators.tuning.preparation import Preparation, takes_sparse
from widemargin.estimators.tuning.progress import progress
from widemargin.estimators.tuning.splits import Splits
from widemargin.estimators.tuning.trials import Trials
from widemargin.kernels.definitions import KINDS
from widemargin.runtime.arrays import Floats, Indices
from widemargin.runtime.threads import Team
from widemargin.search.results import Outcome, Results
from widemargin.search.space import Point, Space
from widemargin.search.strategy import sample_shares, search
from widemargin.solvers.control import Control
from widemargin.training.rows import Examples

AS_IN_THE_SVM = "degree", "coef0", "tol", "cache_size", "n_jobs"
SCORED_BY_LABELS = "accuracy", "balanced_accuracy", "f1", "f1_macro", "f1_weighted"
MAX_POINTS = 100_000


class Tuned(Estimator):
    """A subclass says which SVM it tunes, and what its rows' labels and penalties are."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{
            name: KernelEstimator._parameter_constraints[name]
            for name in (*AS_IN_THE_SVM, "max_time", "verbose")
        },
        "Cs": ["array-like", None],
        "gammas": ["array-like", None],
        "kernel": [StrOptions(set(KINDS)), "array-like"],
        "scale": [StrOptions({"standard", "minmax"}), None],
        "preprocessor": [HasMethods(["fit_transform", "transform"]), None],
        "cv": ["cv_object"],
        "scoring": [StrOptions(set(get_scorer_names())), callable, None],
        "random_state": ["random_state"],
    }
    _usual_scoring: ClassVar[str]
    _refit_share = 0.25  # of max_time

    def _data(self, X: Any, y: Any, weights: Floats, is_weighted: bool) -> Data:
        raise NotImplementedError

    def _examples(self, data: Data, rows: Indices, weights: Floats) -> Examples:
        """For these rows and weights, at C = 1."""
        raise NotImplementedError

    def _can_learn(self, data: Data, train: Indices) -> bool:
        return len(train) > 0

    def _new_svm(self, **settings: Any) -> Any:
        raise NotImplementedError

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Search, and then train on all the rows. A row of weight k counts as k copies of it.

        `groups` go to the splitter. With a number for `cv`, each group stays within one fold.
        """
        self._validate_params()
        with validation.unchanged_on_failure(self):
            began, grids = time.monotonic(), self._grids()
            data = self._read(X, y, sample_weight)
            splits = Splits(self, data, groups)
            with Team(self.n_jobs) as team:
                self._search(data, splits, grids, self._search_control(team, began))
            self._refit(data, X, began)
        return self

    def predict(self, X: Any) -> Any:
        """The best model's prediction for each row."""
        queries = self._queries(X)
        return self.best_estimator_.predict(queries)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """By ``scoring``: by default accuracy, or R^2 for regression."""
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(get_scorer(self.scoring or self._usual_scoring)(self, X, y, **weighting))

    def _grids(self) -> list[list[Any] | None]:
        """The values that are given for C, gamma and epsilon."""
        kernels = [self.kernel] if isinstance(self.kernel, str) else self.kernel
        self._kernels = _values("kernel", kernels, StrOptions(set(KINDS)))
        limits = KernelEstimator._parameter_constraints["gamma"]
        grids = [
            _values("Cs", self.Cs, POSITIVE),
            _values("gammas", self.gammas, *limits),
            _values("epsilons", getattr(self, "epsilons", None), limits[1]),
        ]
        if (count := math.prod(len(grid or [0]) for grid in grids)) > MAX_POINTS:
            raise ValueError(f"The grid has {count:,} points, and the limit is {MAX_POINTS:,}.")
        return grids

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        for stale in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(stale, None)
        if self.preprocessor is None:
            X = validation.features(self, X, reset=True)
        else:
            (X,) = indexable(validate_data(self, X, skip_check_array=True))
        weights = validation.sample_weights(sample_weight, _num_samples(X))
        return self._data(X, y, weights, sample_weight is not None)

    def _search_control(self, team: Team, began: float) -> Control:
        control: Control = self._svm(Point("rbf", 1.0, 1.0, None))._control(team)
        control.start, control.polish = began, False
        control.signs_only = (self.scoring or self._usual_scoring) in SCORED_BY_LABELS
        if self.max_time is not None:
            control.max_time = self.max_time * (1 - self._refit_share)
        return control

    def _search(
        self, data: Data, splits: Splits, grids: list[list[Any] | None], control: Control
    ) -> None:
        with progress(self.verbose) as bars:
            whole = Trials(self, data, splits.within(1.0), control, bars)
            spaces = {name: Space(name, whole.scales, *grids) for name in self._kernels}
            shares = sample_shares(splits.distinct_rows, int(data.labels.max()) + 1)

            def trials_on(share: float) -> Trials:
                return (
                    whole if share == 1 else Trials(self, data, splits.within(share), control, bars)
                )

            results = (
                search(list(spaces.values()), shares, trials_on) if whole.usable else Results()
            )
        self._warn(whole, results, len(splits), control.timed_out)
        if not results.means:
            results.add(spaces[self._kernels[0]].middle, [Outcome()] * len(splits))
        points = sorted(
            results.means,
            key=lambda point: (
                self._kernels.index(point.kernel),
                spaces[point.kernel].order(point),
            ),
        )
        self._best, self.n_splits_ = results.best(points), len(splits)
        self.cv_results_ = results.table(points, [self._params(point) for point in points])
        self.best_index_ = points.index(self._best)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])

    def _warn(self, whole: Trials, results: Results, split_count: int, timed_out: bool) -> None:
        if results.means and max(results.means.values()) == -math.inf:
            raise ValueError(
                f"scoring={self.scoring!r} gave no number on any fold, so nothing can be chosen. Use larger folds, or another metric."
            )
        is_ours = self.cv is None or isinstance(self.cv, Integral)
        if not is_ours and len(whole.usable) < split_count:
            message = (
                f"{split_count - len(whole.usable)} of the {split_count} splits of cv have no rows "
                "to score, or too few rows or classes to train on"
            )
            if not whole.usable:
                raise ValueError(f"{message}.")
            warnings.warn(f"{message}. They are left out of the means.", stacklevel=4)
        if timed_out:
            sample = "" if results is whole.results else " on a sample of the rows"
            outcome = (
                f"It chose among the {len(results.means)} settings that it had tried{sample}."
                if results.means
                else "No setting had been validated, so it took the middle of each range."
            )
            message = f"The search terminated early (max_time={self.max_time}). {outcome}"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _refit(self, data: Data, X: Any, began: float) -> None:
        """A frame is given whole, so that `best_estimator_` knows its columns' names too."""
        start, limit = time.monotonic(), self.max_time
        if limit is not None:
            limit = max(limit - (start - began), self._refit_share * limit, 1e-9)
        data = data._replace(X=X) if hasattr(self, "feature_names_in_") else data
        rows = np.arange(len(data.weights))
        self.best_estimator_ = self._pipeline(data, rows, self._best, max_time=limit)
        self.certificate_ = self.best_estimator_[-1].certificate_
        self.refit_time_ = time.monotonic() - start

    def _params(self, point: Point) -> dict[str, Any]:
        named = point._asdict() | ({"kernel": None} if isinstance(self.kernel, str) else {})
        return {name: named[name] for name in sorted(named) if named[name] is not None}

    def _svm(self, point: Point, **changes: Any) -> Any:
        shared = {name: getattr(self, name) for name in AS_IN_THE_SVM}
        return self._new_svm(**shared | self._params(point) | {"kernel": point.kernel} | changes)

    def _pipeline(self, data: Data, rows: Indices, point: Point, **changes: Any) -> Pipeline:
        """Fitted to these rows. Those of weight zero keep their places, but nothing reads them."""
        weights = data.weights[rows]
        preparation = Preparation(self, data, rows[weights > 0])
        X = preparation.training
        if not weights.all():
            X = _safe_indexing(X, np.maximum((weights > 0).cumsum() - 1, 0))
        svm = self._svm(point, **changes).fit(X, data.y[rows], weights)
        return Pipeline([*preparation.steps, ("svm", svm)])

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self, "best_estimator_")
        steps = self.best_estimator_.named_steps
        if "preprocessor" in steps:
            return X
        matrix = validation.features(self, X, reset=False)
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            return X
        is_refused = sparse.issparse(matrix) and not takes_sparse(steps.get("scaler"))
        return matrix.toarray() if is_refused else matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if self.preprocessor is not None:
            tags.input_tags = get_tags(self.preprocessor).input_tags
        return tags


def _values(name: str, given: Any, *allowed: Any) -> Any:
    """A list without repeats, of floats and strings. None stays None."""
    if given is None:
        return None
    if len(given) == 0:
        raise ValueError(f"{name} is empty.")
    for value in given:
        if not any(constraint.is_satisfied_by(value) for constraint in allowed):
            raise ValueError(
                f"Each of {name} must be {' or '.join(map(str, allowed))}; got {value!r}."
            )
    return list(dict.fromkeys(str(v) if isinstance(v, str) else float(v) for v in given))
