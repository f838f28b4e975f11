"""What the kernel estimators share: their parameters, the steps of a fit, and their attributes."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators import validation
from widemargin.estimators.common import POSITIVE, Estimator, Input
from widemargin.estimators.distributed.dispatch import refuse_dask, takes_dask
from widemargin.estimators.inputs import Reader, reader_for
from widemargin.estimators.separability import not_separable
from widemargin.estimators.status import fit_status
from widemargin.formulations import Formulation
from widemargin.kernels.definitions import KINDS, Kernel
from widemargin.kernels.supplied import SuppliedKernel
from widemargin.runtime.arrays import Floats, read_only
from widemargin.runtime.threads import Team
from widemargin.solvers.control import Control
from widemargin.training.fit import Guess, Model, train
from widemargin.training.rows import Examples
from widemargin.training.witness import HullsMeet

KernelChoice: TypeAlias = (
    Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | Callable[[Any, Any], Any]
)
Gamma: TypeAlias = float | Literal["scale", "auto"]
Solve: TypeAlias = Callable[[Formulation], Model]

MEGABYTE = 2**20
POSITIVE_OR_INFINITE = Interval(Real, 0, math.inf, closed="right")


class KernelEstimator(Estimator):
    """A subclass says what its rows' labels and penalties are, and which program to solve."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Estimator._parameter_constraints,
        "kernel": [StrOptions({*KINDS, "precomputed"}), callable],
        "degree": [Interval(Integral, 0, 2**31, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, -math.inf, math.inf, closed="neither")],
        "shrinking": ["boolean"],
        "cache_size": [POSITIVE],
        "device": [str],
    }
    _is_balanced = True  # the coefficients sum to zero

    def _examples(self, y: Any, weights: Floats) -> Examples:
        raise NotImplementedError

    def _solve(self, solve: Solve, examples: Examples) -> Model:
        """Call `solve` with this estimator's formulation."""
        raise NotImplementedError

    def _fit(self, X: Input, y: ArrayLike | None, sample_weight: ArrayLike | None) -> Self:
        self._validate_params()
        is_distributed = takes_dask(self, X)
        reader = Reader() if is_distributed else reader_for(self.kernel, X)
        team = Team(self.n_jobs if reader.suits_threads else 1, self.device)
        with validation.unchanged_on_failure(self), team:
            control, self._reader = self._control(team), reader
            for stale in "n_features_in_", "feature_names_in_":
                self.__dict__.pop(stale, None)
            if is_distributed:
                from widemargin.estimators.distributed.fitting import kernel_fit

                model, examples, data = kernel_fit(self, X, y, sample_weight, control)
            else:
                model, examples, data = self._fit_here(X, y, sample_weight, control)
            self._publish(model)
            self.fit_status_ = self._status(model, examples, control)
            self._calibrate(model, data, examples, sample_weight, control)
        return self

    def _fit_here(
        self, X: Input, y: ArrayLike | None, sample_weight: ArrayLike | None, control: Control
    ) -> tuple[Model, Examples, Any]:
        """Also returns the data that the kernel saw, and sets the attributes that describe X."""
        reader = self._reader
        rows, count = reader.checked(self, X)
        weights = validation.sample_weights(sample_weight, count)
        examples = self._examples(y, weights)
        data = reader.data(rows)
        kernel = reader.kernel(self, data, weights)
        if control.team.device and not isinstance(kernel, Kernel):
            raise ValueError(
                f"device={self.device!r} computes the built-in kernels only. For a precomputed "
                "kernel or a kernel function, set device='cpu'."
            )
        del weights  # with millions of rows, each such array counts
        model = self._train(kernel, data, examples, control)

        self._is_sparse = reader.is_matrix and sparse.issparse(X)
        self._largest_penalty = examples.penalties.max()
        self.shape_fit_ = getattr(rows, "shape", (count,))
        self.support_vectors_ = np.empty((0, 0))
        if reader.is_matrix:
            kept = model.scorer.expansion.support_vectors
            self.support_vectors_ = self._as_in_fit(kept if data is rows else rows[model.support])
        return model, examples, data

    def _train(
        self, kernel: Kernel | SuppliedKernel, data: Any, examples: Examples, control: Control
    ) -> Model:
        solve = partial(train, kernel, data, examples, self._guess(examples), control)
        try:
            return self._solve(solve, examples)
        except HullsMeet as evidence:
            raise not_separable(self, examples, *evidence.args) from None

    _status = fit_status

    def _calibrate(
        self, model: Model, data: Any, examples: Examples, sample_weight: Any, control: Control
    ) -> None:
        """A last step for the estimators that give probabilities."""

    def _publish(self, model: Model) -> None:
        self._scorer, expansion = model.scorer, model.scorer.expansion
        self.gamma_ = expansion.kernel.gamma if isinstance(expansion.kernel, Kernel) else 0.0
        self.support_ = model.support.astype(np.int32 if self.shape_fit_[0] <= 2**31 else np.int64)
        self.n_support_ = expansion.counts.astype(np.int32)
        self.dual_coef_ = self._as_in_fit(expansion.coefficients)
        self.intercept_ = expansion.intercepts
        steps = np.minimum(model.steps, np.iinfo(np.int32).max).astype(np.int32)
        self.n_iter_ = steps if len(expansion.counts) > 1 else int(steps[0])
        self.certificate_ = model.certificate

    @property
    def coef_(self) -> Any:
        check_is_fitted(self)
        normals = self._scorer.expansion.normals
        if normals is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef = self._as_in_fit(normals)
        if not sparse.issparse(coef):
            return read_only(coef)
        coef.data = read_only(coef.data)
        return coef

    def _as_in_fit(self, matrix: Any) -> Any:
        """Sparse if the training data was, and then of the class that scikit-learn is set to."""
        if not self._is_sparse:
            return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        arrays = get_config()["sparse_interface"] == "sparray"
        shown = (sparse.csr_array if arrays else sparse.csr_matrix)(matrix)
        if sparse.issparse(matrix):  # SciPy takes views, which a pickle would store a second time
            shown.data, shown.indices, shown.indptr = matrix.data, matrix.indices, matrix.indptr
        return shown

    def _guess(self, examples: Examples) -> Guess | None:
        """The last model's coefficients, if they are to be used and can be."""
        if not (self.warm_start and hasattr(self, "_scorer")):
            return None
        _, _, counts, coefficients, _, _ = self._scorer.expansion
        if len(counts) != examples.class_count:
            return None
        # Coefficients at their bounds tend to stay there when C changes. Others stay as they are.
        bounded = np.abs(coefficients).max(initial=0) >= self._largest_penalty / 2
        largest = examples.penalties.max()
        growth = largest / self._largest_penalty if bounded and largest < math.inf else 1.0
        return Guess(self.support_.astype(np.intp), coefficients * growth)

    def _queries(self, X: Input) -> Any:
        if not hasattr(self, "_scorer"):
            check_is_fitted(self, "_scorer")
        refuse_dask(X=X)
        return self._reader.queries(self, X)

    def _scores(self, X: Input) -> Floats:
        """[row, pair]."""
        queries = self._queries(X)
        with Team(self.n_jobs, self.device) as team:
            return self._scorer.pair_scores(queries, team)

    def _control(self, team: Team) -> Control:
        control = super()._control(team)
        control.cache_bytes = float(self.cache_size) * MEGABYTE
        control.shrinking = bool(self.shrinking)
        return control

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags
