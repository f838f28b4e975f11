"""Support vector classification."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import Hidden, StrOptions
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators import validation
from widemargin.estimators.base import KernelEstimator
from widemargin.multiclass.rows import DistinctRows
from widemargin.multiclass.training import train
from widemargin.runtime.arrays import Floats, read_only
from widemargin.runtime.threads import Team

MEGABYTE = 2**20


class SVC(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    """Soft-margin support vector classifier, with a certificate of optimality.

    A drop-in for ``sklearn.svm.SVC`` on dense data. More than two classes are trained one
    against one.

    Parameters
    ----------
    C : float, default=1.0
        The price of each unit of slack. Positive and finite.
    kernel : {"rbf", "linear", "poly", "sigmoid"}, default="rbf"
    degree : int, default=3
        The power of the "poly" kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is ``1 / (n_features * X.var())``, with rows weighted by ``sample_weight``.
        "auto" is ``1 / n_features``.
    coef0 : float, default=0.0
        The constant in the "poly" and "sigmoid" kernels.
    shrinking : bool, default=True
        Whether to set aside rows far from the margin while solving. It affects only speed.
    probability : bool, default=False
        Must be False: this class gives no probabilities.
    tol : float, default=1e-3
        The KKT violation to reach, in the units of ``decision_function``.
    cache_size : float, default=200
        Megabytes for kernel values. They are kept only where that beats recomputing them.
    class_weight : dict or "balanced", default=None
        A multiplier of C for each class. "balanced" gives every class the same total weight.
    verbose : bool, default=False
        Print a line of progress about once a second.
    max_iter : int, default=-1
        The most SMO steps for each pair of classes, or -1 for no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With more than two classes, a column for each class or for each pair.
    break_ties : bool, default=False
        Whether ``predict`` settles tied votes by the "ovr" scores, or takes the first class.
    random_state : int, RandomState or None, default=None
        Accepted for compatibility. Fitting uses no random numbers.
    n_jobs : int or None, default=None
        Threads for fitting and predicting. None means all available cores or, inside a joblib
        worker, that worker's share. -1 means all cores. Results do not depend on it.
    max_time : float or None, default=None
        Roughly the most seconds to take. A fit cut short returns its best model so far.

    Attributes
    ----------
    certificate_ : Certificate
        The KKT violation, objectives and duality gap of the fitted model.
    gamma_ : float
        The value of gamma that was used.
    classes_, class_weight_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_SV,)
        The support vectors' positions in X, grouped by class.
    support_vectors_ : ndarray of shape (n_SV, n_features)
    n_support_ : ndarray of shape (n_classes,)
    dual_coef_ : ndarray of shape (n_classes - 1, n_SV)
        ``y * alpha``, laid out as in scikit-learn.
    intercept_, n_iter_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
    coef_ : ndarray of shape (n_classes * (n_classes - 1) / 2, n_features)
        Only for the linear kernel.
    fit_status_ : int
        1 if the fit stopped early, or rounding is as large as the margin; otherwise 0.
    n_features_in_, feature_names_in_, shape_fit_
        As in scikit-learn.

    Examples
    --------
    >>> from widemargin import SVC
    >>> model = SVC(kernel="linear").fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> model.coef_, model.intercept_, model.certificate_.converged
    (array([[1.]]), array([-2.]), True)
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelEstimator._parameter_constraints,
        "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],  # scikit-learn's default
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf",
        degree: int = 3,
        gamma: float | Literal["scale", "auto"] = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | Literal["deprecated"] = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of X. A row of weight k counts as k copies of it."""
        self._validate_params()
        if self.probability not in (False, "deprecated"):
            raise ValueError(
                "probability=True is not supported. "
                "Use CalibratedClassifierCV(SVC(), ensemble=False) for probabilities."
            )
        with validation.unchanged_on_failure(self), Team(self.n_jobs) as team:
            control = self._control(team)
            X = validation.features(self, X, reset=True)
            self.classes_, labels = validation.class_labels(self, y, len(X))
            weights = validation.sample_weights(sample_weight, len(X))
            self.class_weight_ = validation.class_weights(
                self.class_weight, self.classes_, labels, weights
            )
            rows = DistinctRows(X, labels, weights, float(self.C), self.class_weight_)
            kernel = self._kernel_for(X, weights)
            model = train(kernel, X, labels, rows, float(self.cache_size) * MEGABYTE, control)

            self._scorer, expansion = model.scorer, model.scorer.expansion
            self.gamma_ = kernel.gamma
            self.shape_fit_ = X.shape
            self.support_ = model.support.astype(np.int32)
            self.support_vectors_ = expansion.support_vectors
            self.n_support_ = expansion.counts.astype(np.int32)
            self.dual_coef_ = expansion.coefficients
            self.intercept_ = expansion.intercepts
            self.n_iter_ = np.minimum(model.steps, np.iinfo(np.int32).max).astype(np.int32)
            self.certificate_ = model.certificate
            self.fit_status_ = self._status(model.certificate, int(model.steps.max()), control)
        return self

    @property
    def coef_(self) -> Floats:
        check_is_fitted(self)
        normals = self._scorer.expansion.normals
        if normals is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return read_only(normals)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Scores, accurate to float64.

        With two classes there is one for each row, and positive favours ``classes_[1]``. With
        more, see ``decision_function_shape``; an "ovo" score favours its pair's first class.
        """
        X = self._checked(X)
        with Team(self.n_jobs) as team:
            if len(self.classes_) == 2:
                return self._scorer.pair_scores(X, team).ravel()
            if self.decision_function_shape == "ovo":
                return self._scorer.pair_scores(X, team)
            return self._scorer.class_scores(X, team)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        X = self._checked(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        with Team(self.n_jobs) as team:
            if self.break_ties and len(self.classes_) > 2:
                winners = self._scorer.class_scores(X, team).argmax(axis=1)
            else:
                winners = self._scorer.winners(X, team)
        labels: NDArray[Any] = self.classes_.take(winners)
        return labels

    def _checked(self, X: ArrayLike) -> Floats:
        if not hasattr(self, "_scorer"):
            check_is_fitted(self, "_scorer")
        return validation.features(self, X, reset=False)
