"""What `SVCCV` and `SVRCV` share: scale, search, and refit on all the rows."""

import time
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils._param_validation import HasMethods, StrOptions
from sklearn.utils.validation import _num_samples, check_is_fitted, validate_data

from widemargin.estimators import validation
from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.common import Estimator
from widemargin.estimators.distributed.dispatch import refuse_dask
from widemargin.estimators.tuning.choosing import run_search
from widemargin.estimators.tuning.data import Data
from widemargin.estimators.tuning.grids import KERNELS, grids_of
from widemargin.estimators.tuning.preparation import Preparation, takes_sparse
from widemargin.estimators.tuning.splits import Splits
from widemargin.runtime.arrays import Floats, Indices, Labels
from widemargin.runtime.threads import Team
from widemargin.search.results import Results
from widemargin.search.space import Point
from widemargin.solvers.control import Control
from widemargin.training.rows import Examples

AS_IN_THE_SVM = "degree", "coef0", "tol", "cache_size", "n_jobs", "device"
LARGE_TARGET = 1e4  # its standard deviation, beyond which the last fit's tol grows with it
SCORED_BY_LABELS = "accuracy", "balanced_accuracy", "f1", "f1_macro", "f1_weighted"


class Tuned(Estimator):
    """A subclass says which SVM it tunes, and what its rows' labels and penalties are."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{
            name: KernelEstimator._parameter_constraints[name]
            for name in (*AS_IN_THE_SVM, "max_time", "verbose")
        },
        "Cs": ["array-like", None],
        "gammas": ["array-like", None],
        "kernel": [KERNELS, "array-like"],
        "scale": [StrOptions({"standard", "minmax"}), None],
        "preprocessor": [HasMethods(["fit_transform", "transform"]), None],
        "cv": ["cv_object"],
        "scoring": [StrOptions(set(get_scorer_names())), callable, None],
        "random_state": ["random_state"],
    }
    _usual_scoring: ClassVar[str]

    @property
    def _refit_share(self) -> float:
        """Of `max_time`."""
        return 0.4 if getattr(self, "probability", False) else 0.25

    def _answers(self, y: Any, weights: Floats) -> tuple[Any, Labels, Floats | None]:
        """The checked y, and its labels and targets."""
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
        refuse_dask(X=X, groups=groups)
        with validation.unchanged_on_failure(self):
            began, self._grids = time.monotonic(), grids_of(self)
            data = self._read(X, y, sample_weight)
            splits = Splits(self, data, groups)
            with Team(self.n_jobs, self.device) as team:
                results, points = run_search(self, data, splits, self._search_control(team, began))
            self.n_splits_ = len(splits)
            self._publish(results, points)
            self._refit(data, results.best(), began)
        return self

    def predict(self, X: Any) -> Any:
        """The best model's prediction for each row."""
        queries = self._queries(X)
        return self.best_estimator_.predict(queries)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """By ``scoring``: by default accuracy, or R^2 for regression."""
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        queries, scorer = self._queries(X), get_scorer(self.scoring or self._usual_scoring)
        return float(scorer(self.best_estimator_, queries, y, **weighting))

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Data:
        for stale in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(stale, None)
        if self.preprocessor is None:
            rows = validation.features(self, X, reset=True)
            given = X if hasattr(X, "columns") and not sparse.issparse(rows) else rows
        else:
            rows = given = indexable(validate_data(self, X, skip_check_array=True))[0]
        weights = validation.sample_weights(sample_weight, _num_samples(rows))
        return Data(rows, given, *self._answers(y, weights), weights, sample_weight is not None)

    def _search_control(self, team: Team, began: float) -> Control:
        control: Control = self._svm(Point("rbf", 1.0, 1.0, None))._control(team)
        control.start, control.polish = began, False
        control.signs_only = (self.scoring or self._usual_scoring) in SCORED_BY_LABELS
        if self.max_time is not None:
            control.max_time = self.max_time * (1 - self._refit_share)
        return control

    def _publish(self, results: Results, points: list[Point]) -> None:
        self.cv_results_ = results.table(points, [self._params(point) for point in points])
        self.best_index_ = points.index(results.best())
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])

    def _refit(self, data: Data, best: Point, began: float) -> None:
        start, limit = time.monotonic(), self.max_time
        if limit is not None:
            limit = max(limit - (start - began), self._refit_share * limit, 1e-9)
        rows = np.arange(len(data.weights))
        tol = self.tol * max(1.0, data.spread(rows) / LARGE_TARGET)
        self.best_estimator_ = self._pipeline(data, rows, best, max_time=limit, tol=tol)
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
        used = rows[weights > 0]
        preparation = Preparation(self, data, used, _safe_indexing(data.given, used))
        X = preparation.training
        if not weights.all():
            X = _safe_indexing(X, np.maximum((weights > 0).cumsum() - 1, 0))
        svm = self._svm(point, **changes).fit(X, data.y[rows], weights)
        return Pipeline([*preparation.steps, ("svm", svm)])

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self, "best_estimator_")
        refuse_dask(X=X)
        steps = self.best_estimator_.named_steps
        knows_names = hasattr(self.best_estimator_, "feature_names_in_")
        if "preprocessor" in steps or (knows_names and not sparse.issparse(X)):
            return X
        matrix = validation.features(self, X, reset=False)
        if isinstance(matrix, np.ndarray) or takes_sparse(steps.get("scaler")):
            return matrix
        return matrix.toarray()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if self.preprocessor is not None:
            tags.input_tags = get_tags(self.preprocessor).input_tags
        return tags
