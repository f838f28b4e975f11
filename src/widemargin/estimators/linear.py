"""Linear SVMs, with the objectives of scikit-learn's."""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model._base import LinearClassifierMixin, SparseCoefMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators import validation
from widemargin.estimators.common import POSITIVE, Estimator, Input
from widemargin.estimators.distributed.dispatch import ScoresOnCluster, by_chunks, takes_dask
from widemargin.estimators.manual import documented
from widemargin.kernels.matrices import arranged
from widemargin.linear.frame import Hyperplanes
from widemargin.runtime.arrays import Floats
from widemargin.runtime.threads import Team
from widemargin.solvers.control import Control
from widemargin.training.linear import LinearModel, Objective, Trainer, WarmStart
from widemargin.training.rows import Examples

MOST_CLASSES = 30_000
MOST_WEIGHTS, MOST_JOINT_COEFFICIENTS = 10**9, 10**8  # each would take about 8 GB


class _LinearEstimator(Estimator):
    """A subclass says what its rows' labels and penalties are, and which problems to solve."""

    coef_: Any  # `sparsify` makes it sparse
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Estimator._parameter_constraints,
        "C": [POSITIVE],
        "dual": ["boolean", StrOptions({"auto"})],
        "fit_intercept": ["boolean"],
        "intercept_scaling": [POSITIVE],
        "penalize_intercept": ["boolean"],
        "random_state": ["random_state"],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
    }

    def fit(self, X: Input, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X. A row of weight k counts as k copies of it."""
        self._validate_params()
        objective = self._objective()
        with validation.unchanged_on_failure(self), Team(self.n_jobs) as team:
            control = self._control(team)
            self.__dict__.pop("feature_names_in_", None)
            if takes_dask(self, X):
                from widemargin.estimators.distributed.fitting import linear_fit

                model = linear_fit(self, X, y, sample_weight, objective, control)
            else:
                X = validation.features(self, X, reset=True)
                weights = validation.sample_weights(sample_weight, X.shape[0])
                examples, multipliers = self._examples(y, weights)
                del weights  # with millions of rows, each such array counts
                warm = self._warm_start(self._shape_of_coef(examples))
                trainer = Trainer(arranged(X), examples, objective, warm, control)
                model = self._solve(trainer, multipliers)
            normals, intercepts = model.planes
            # In C's order, SciPy would copy all the weights for each product with sparse rows.
            self.coef_ = np.asfortranarray(normals) if isinstance(self, LinearSVC) else normals[0]
            self.intercept_ = intercepts if self.fit_intercept else 0.0
            self.n_iter_, self.certificate_ = model.steps, model.certificate
            self._betas = model.betas
            self.fit_status_ = self._fit_status(control)
        return self

    def _examples(self, y: Any, weights: Floats) -> tuple[Examples, Floats]:
        """The rows, and each class's multiplier of their penalties."""
        raise NotImplementedError

    def _solve(self, trainer: Trainer, multipliers: Floats) -> LinearModel:
        raise NotImplementedError

    def _shape_of_coef(self, examples: Examples) -> tuple[int, int]:
        shape = (examples.class_count if examples.class_count > 2 else 1), self.n_features_in_
        if shape[0] * shape[1] > MOST_WEIGHTS:
            raise ValueError(
                f"coef_ would have shape {shape}, and the limit is {MOST_WEIGHTS:,} numbers."
            )
        return shape

    def _objective(self) -> Objective:
        """It refuses the combinations that scikit-learn does, though `dual` changes nothing."""
        penalty = getattr(self, "penalty", "l2")
        is_joint = getattr(self, "multi_class", None) == "crammer_singer"
        squared, l1 = self.loss.startswith("squared"), penalty == "l1"
        dual = (not l1) if isinstance(self.dual, str) else bool(self.dual)
        if not is_joint and ((l1 and (dual or not squared)) or not (squared or dual)):
            cause = (
                "The l1 penalty needs the squared hinge"
                if l1 and not squared
                else "Set dual='auto'"
            )
            raise ValueError(
                f"Unsupported set of arguments: penalty={penalty!r}, loss={self.loss!r}, "
                f"dual={self.dual!r}. {cause}."
            )
        scaling = float(self.intercept_scaling) if self.fit_intercept else 0.0
        return Objective(
            squared and not is_joint, l1 and not is_joint, scaling, bool(self.penalize_intercept)
        )

    def _warm_start(self, shape: tuple[int, int]) -> WarmStart | None:
        if not self.warm_start:
            return None
        coef: Any = getattr(self, "coef_", ())
        normals = np.array(coef.toarray() if sparse.issparse(coef) else coef, np.float64, ndmin=2)
        if normals.shape != shape:
            return WarmStart(None, [])
        planes = Hyperplanes(normals, np.broadcast_to(self.intercept_, shape[0]))
        return WarmStart(planes, getattr(self, "_betas", []))

    def _fit_status(self, control: Control) -> int:
        """It warns unless the gap is within `tol`."""
        gap, floor = self.certificate_.kkt_violation, self.certificate_.floor
        if max(gap, floor) <= self.tol:
            return 0
        found = f"The relative duality gap is {gap:.3g}, against tol={self.tol}."
        if control.timed_out:
            message = f"Solver terminated early (max_time={self.max_time}). {found}"
        elif self.n_iter_ >= self.max_iter:  # programs filter scikit-learn's warning by its text
            message = f"Liblinear failed to converge, increase the number of iterations. {found}"
        elif self.certificate_.converged:
            message = (
                f"Float64 resolves this problem's relative duality gap to about {floor:.3g}, not "
                f"to tol={self.tol}. Raise tol, scale the data, or use a smaller C."
            )
        else:
            message = f"The solver could make no more progress. {found} Scale the data."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return int(not self.certificate_.converged or floor >= 1)

    def _scores(self, X: Input) -> Floats:
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        X = validation.features(self, X, reset=False)
        with np.errstate(all="ignore"):
            scores = X @ self.coef_.T
            scores = (scores.toarray() if sparse.issparse(scores) else scores) + self.intercept_
        if not np.isfinite(scores).all():
            raise ValueError("X holds values so large that the decision function overflows.")
        return np.asarray(scores[:, 0] if scores.shape[1:] == (1,) else scores)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@documented
class LinearSVC(ScoresOnCluster, LinearClassifierMixin, SparseCoefMixin, _LinearEstimator):  # type: ignore[misc]
    """Linear support vector classifier, with a certificate of optimality.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        ``|w|^2 / 2``, or ``sum(abs(w))``, which makes many weights zero.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The l1 penalty needs the squared hinge.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        Each class against the rest, or all at once. The latter ignores ``penalty`` and ``loss``.
    class_weight : dict or "balanced", default=None
        A multiplier of each class's weights. With "ovr" and over two classes, it applies only where
        that class stands against the rest, as in scikit-learn.
    <linear parameters>

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) for two classes, or (n_classes, n_features)
    <linear attributes>

    Examples
    --------
    >>> from widemargin import LinearSVC
    >>> model = LinearSVC(loss="hinge", penalize_intercept=False)
    >>> model = model.fit([[100], [101], [103], [104]], [0, 0, 1, 1])
    >>> model.coef_.round(9), model.intercept_.round(9)
    (array([[1.]]), array([-102.]))
    """

    _parameter_constraints: ClassVar = {
        **_LinearEstimator._parameter_constraints,
        "penalty": [StrOptions({"l1", "l2"})],
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "multi_class": [StrOptions({"ovr", "crammer_singer"})],
        "class_weight": [StrOptions({"balanced"}), dict, None],
    }

    def __init__(
        self,
        penalty: Literal["l2", "l1"] = "l2",
        loss: Literal["squared_hinge", "hinge"] = "squared_hinge",
        *,
        dual: bool | Literal["auto"] = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: Literal["ovr", "crammer_singer"] = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        penalize_intercept: bool = True,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())

    @by_chunks
    def decision_function(self, X: Input) -> Floats:
        """A score for each class or, with two, one that is positive for ``classes_[1]``."""
        return self._scores(X)

    @by_chunks
    def predict(self, X: Input) -> NDArray[Any]:
        """The class of each row."""
        scores = self._scores(X)
        winners = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        labels: NDArray[Any] = self.classes_.take(winners)
        return labels

    def _examples(self, y: Any, weights: Floats) -> tuple[Examples, Floats]:
        self.classes_, labels = validation.class_labels(self, y, len(weights), MOST_CLASSES)
        size = len(weights) * len(self.classes_)
        if self.multi_class == "crammer_singer" and size > MOST_JOINT_COEFFICIENTS:
            raise ValueError(
                f"crammer_singer needs a coefficient for each row and class: {size:,}, where the "
                f"limit is {MOST_JOINT_COEFFICIENTS:,}. Use multi_class='ovr'."
            )
        multipliers = validation.class_weights(self.class_weight, self.classes_, labels, weights)
        validation.penalties(weights, float(self.C), multipliers[labels])  # checks their range
        return Examples(
            labels, len(self.classes_), validation.penalties(weights, float(self.C))
        ), multipliers

    def _solve(self, trainer: Trainer, multipliers: Floats) -> LinearModel:
        is_joint = self.multi_class == "crammer_singer"
        return (trainer.jointly if is_joint else trainer.one_against_rest)(multipliers)


@documented
class LinearSVR(RegressorMixin, _LinearEstimator):  # type: ignore[misc]
    """Linear support vector regression, with a certificate of optimality.

    Parameters
    ----------
    epsilon : float, default=0.0
        The half-width of the tube within which errors cost nothing.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        The error beyond the tube, or its square.
    <linear parameters>

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    <linear attributes>

    Examples
    --------
    >>> from widemargin import LinearSVR
    >>> model = LinearSVR(C=100).fit([[1000], [1100], [1200], [1300]], [1, 2, 3, 4])
    >>> model.coef_.round(9), model.intercept_.round(9)
    (array([0.01]), array([-9.]))
    """

    _parameter_constraints: ClassVar = {
        **_LinearEstimator._parameter_constraints,
        "epsilon": [Interval(Real, 0, None, closed="left")],
        "loss": [StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})],
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: Literal["epsilon_insensitive", "squared_epsilon_insensitive"] = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | Literal["auto"] = "auto",
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        penalize_intercept: bool = True,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())

    def predict(self, X: Input) -> Floats:
        """The value for each row."""
        return self._scores(X)

    def _examples(self, y: Any, weights: Floats) -> tuple[Examples, Floats]:
        targets, penalties = (
            validation.targets(self, y, len(weights)),
            validation.penalties(weights, float(self.C)),
        )
        return Examples(np.zeros(len(weights), np.int16), 1, penalties, targets), np.ones(1)

    def _solve(self, trainer: Trainer, multipliers: Floats) -> LinearModel:
        return trainer.regression(float(self.epsilon))
