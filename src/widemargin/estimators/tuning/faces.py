"""The estimators that choose their own settings."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from widemargin.estimators import validation
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.manual import documented
from widemargin.estimators.probability import check_calibrated, offers_probabilities
from widemargin.estimators.regressors import SVR
from widemargin.estimators.tuning.base import Tuned
from widemargin.estimators.tuning.data import Data
from widemargin.runtime.arrays import Floats, Indices, Labels
from widemargin.training.rows import Examples


@documented
class SVCCV(ClassifierMixin, Tuned):  # type: ignore[misc]
    """Support vector classifier that scales its rows, and chooses C and gamma by validation.

    Parameters
    ----------
    <search parameters>
    class_weight, probability
        As in ``SVC``. Only the last fit is calibrated, unless ``scoring`` needs probabilities.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    <search attributes>

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from widemargin import SVCCV
    >>> model = SVCCV().fit(*load_wine(return_X_y=True))
    >>> sorted(model.best_params_), model.best_score_ > 0.97
    (['C', 'gamma'], True)
    """

    _parameter_constraints: ClassVar = {
        **Tuned._parameter_constraints,
        "class_weight": SVC._parameter_constraints["class_weight"],
        "probability": ["boolean"],
    }
    _usual_scoring = "accuracy"
    score = Tuned.score

    def __init__(
        self,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        kernel: str | Sequence[str] = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        scale: Literal["standard", "minmax"] | None = "standard",
        preprocessor: Any = None,
        cv: Any = None,
        scoring: str | Callable[..., float] | None = None,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool | int = False,
        device: str = "cpu",
    ) -> None:
        self._keep(locals())

    def decision_function(self, X: Any) -> Any:
        """The best model's raw scores, as ``SVC`` gives them."""
        queries = self._queries(X)
        return self.best_estimator_.decision_function(queries)

    @available_if(offers_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The probability of each of ``classes_``, for each row. It needs ``probability=True``."""
        queries = self._queries(X)
        check_calibrated(self.best_estimator_[-1])
        return self.best_estimator_.predict_proba(queries)

    @available_if(offers_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of ``predict_proba``."""
        queries = self._queries(X)
        check_calibrated(self.best_estimator_[-1])
        return self.best_estimator_.predict_log_proba(queries)

    def _answers(self, y: Any, weights: Floats) -> tuple[Any, Labels, None]:
        self.classes_, labels = validation.class_labels(self, y, len(weights))
        y = self.classes_[labels]
        SVC(class_weight=self.class_weight)._examples(y, weights)  # refuses what the last fit would
        return y, labels, None

    def _examples(self, data: Data, rows: Indices, weights: Floats) -> Examples:
        labels = data.labels[rows]
        multipliers = validation.class_weights(self.class_weight, self.classes_, labels, weights)
        penalties = validation.penalties(weights, 1.0, multipliers[labels])
        return Examples(labels, len(self.classes_), penalties)

    def _can_learn(self, data: Data, train: Indices) -> bool:
        every_class = np.arange(len(self.classes_), dtype=np.int16)
        counted = validation.class_weights(
            self.class_weight, self.classes_, every_class, np.ones(len(every_class))
        )
        return int(np.count_nonzero(counted[np.unique(data.labels[train])])) > 1

    def _new_svm(self, **settings: Any) -> SVC:
        own = {
            name: getattr(self, name) for name in ("class_weight", "probability", "random_state")
        }
        return SVC(**own, **settings)


@documented
class SVRCV(RegressorMixin, Tuned):  # type: ignore[misc]
    """Support vector regression that scales its rows, and chooses C, gamma and epsilon.

    Parameters
    ----------
    <search parameters>
    epsilons : array-like or None, default=None
        As ``Cs``. Both are in the units of y, and their adaptive ranges follow its spread.

    Attributes
    ----------
    <search attributes>

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import SVRCV
    >>> X = np.linspace(0, 600, 100)[:, None]
    >>> model = SVRCV().fit(X, 1e6 * np.sin(X[:, 0] / 100))
    >>> sorted(model.best_params_), model.best_score_ > 0.999
    (['C', 'epsilon', 'gamma'], True)
    """

    _parameter_constraints: ClassVar = {
        **Tuned._parameter_constraints,
        "epsilons": ["array-like", None],
    }
    _usual_scoring = "r2"
    score = Tuned.score

    def __init__(
        self,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        epsilons: ArrayLike | None = None,
        kernel: str | Sequence[str] = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        scale: Literal["standard", "minmax"] | None = "standard",
        preprocessor: Any = None,
        cv: Any = None,
        scoring: str | Callable[..., float] | None = None,
        tol: float = 1e-3,
        cache_size: float = 200,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool | int = False,
        device: str = "cpu",
    ) -> None:
        self._keep(locals())

    def _answers(self, y: Any, weights: Floats) -> tuple[Any, Labels, Floats]:
        targets = validation.targets(self, y, len(weights))
        return targets, np.zeros(len(weights), np.int16), targets

    def _examples(self, data: Data, rows: Indices, weights: Floats) -> Examples:
        return Examples(data.labels[rows], 1, weights, data.y[rows])

    def _new_svm(self, **settings: Any) -> SVR:
        return SVR(**settings)
