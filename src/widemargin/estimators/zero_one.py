"""The soft margin that counts its violations."""

import warnings
from typing import Any, ClassVar, Literal, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from widemargin.estimators.base import Gamma, KernelChoice
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.common import POSITIVE
from widemargin.estimators.voting import KernelClassifier
from widemargin.kernels.definitions import Kernel
from widemargin.kernels.supplied import SuppliedKernel
from widemargin.runtime.threads import Team
from widemargin.solvers.control import Control
from widemargin.training.fit import Model
from widemargin.training.rows import Examples
from widemargin.zero_one.certificate import ZeroOneCertificate
from widemargin.zero_one.fit import train_zero_one

_ABSENT = "tol", "max_iter", "shrinking", "warm_start"  # parameters of SVC


class ZeroOneSVC(KernelClassifier):
    """Support vector classifier that minimises ``|w|^2 / 2 + C * count(y f(x) < 1)``.

    A row inside the margin costs C however far it lies, so outliers cannot drag the boundary. The
    problem is NP-hard: small ones are solved with a proof, and large ones get the best model found
    with a fixed amount of work. That is never worse than the hinge solution or a constant one.

    Parameters
    ----------
    C : float, default=1.0
        The price of giving up a row. Positive and finite.
    kernel : {"linear", "rbf", "poly", "sigmoid", "precomputed"} or callable, default="linear"
        As in ``SVC``, except for the default.
    effort : float, default=1.0
        The work to spend on the search and the proof, as a multiple of the default, which takes a
        few seconds. Work is counted and not timed, so fits are repeatable. A proof ends it early.
    degree, gamma, coef0, cache_size, class_weight, decision_function_shape, break_ties
        As in ``SVC``.
    verbose, n_jobs, max_time, device
        As in ``SVC``.
    random_state : int, RandomState or None, default=None
        Accepted for compatibility. The search always uses the same pseudo-random numbers.

    Attributes
    ----------
    objective_ : float
        The model's objective, counting the rows with ``y f(x) < 1 - 1e-9``, each by its weight.
        With more than two classes, it is summed over the pairs.
    given_up_ : ndarray of shape (n_given_up,)
        Those rows' positions in X, ascending.
    certificate_ : ZeroOneCertificate
        ``dual`` is a lower bound on the objective, and ``converged`` says whether it proves the
        model optimal.
    fit_status_ : int
        1 if ``max_time`` ended the search; otherwise 0, with or without a proof.
    n_iter_ : ndarray of shape (n_pairs,)
        The SMO steps of the hinge and ramp fits.
    classes_, class_weight_, gamma_, support_, support_vectors_, n_support_
        As in ``SVC``. A constant model has no support vectors.
    dual_coef_, coef_, intercept_, n_features_in_, feature_names_in_, shape_fit_
        As in ``SVC``, except that C does not bound ``dual_coef_``.

    Examples
    --------
    >>> from widemargin import ZeroOneSVC
    >>> model = ZeroOneSVC().fit([[0], [1], [3], [4], [50]], [0, 0, 1, 1, 0])
    >>> model.given_up_, round(model.objective_, 9), model.certificate_.converged
    (array([4]), 1.5, True)
    """

    _parameter_constraints: ClassVar = {
        **{
            name: allowed
            for name, allowed in KernelClassifier._parameter_constraints.items()
            if name not in _ABSENT
        },
        "C": [POSITIVE],
        "effort": [POSITIVE],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelChoice = "linear",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        effort: float = 1.0,
        cache_size: float = 200,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: bool | int = False,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        self._keep(locals())

    def _control(self, team: Team) -> Control:
        """That of the SVC from which the search starts."""
        hinge = SVC(cache_size=self.cache_size, verbose=self.verbose, max_time=self.max_time)
        return hinge._control(team)

    def _train(
        self, kernel: Kernel | SuppliedKernel, data: Any, examples: Examples, control: Control
    ) -> Model:
        return train_zero_one(kernel, data, examples, control, float(self.effort))

    def _publish(self, model: Model) -> None:
        super()._publish(model)
        self.objective_ = model.certificate.primal
        self.given_up_ = cast(ZeroOneCertificate, model.certificate).given_up

    def _status(self, model: Model, examples: Examples, control: Control) -> int:
        certificate = model.certificate
        if certificate.converged or not control.timed_out:
            return 0
        message = (
            f"Solver terminated early (max_time={self.max_time}).  The best objective found is "
            f"{certificate.primal:.6g}, and the lower bound is {certificate.dual:.6g}."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return 1
