"""What the kernel estimators share: their parameters' meaning, and reporting on a fit."""

import math
import sys
import time
import warnings
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions, validate_parameter_constraints

from widemargin.kernels.definitions import KINDS, Kernel
from widemargin.kernels.points import variance
from widemargin.runtime.arrays import Floats
from widemargin.runtime.threads import Team
from widemargin.solvers.certificate import Certificate
from widemargin.solvers.control import Control

_POSITIVE = Interval(Real, 0, None, closed="neither")


class KernelEstimator(BaseEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [_POSITIVE],
        "kernel": [StrOptions(set(KINDS))],
        "degree": [Interval(Integral, 0, 2**31, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, -math.inf, math.inf, closed="neither")],
        "shrinking": ["boolean"],
        "tol": [_POSITIVE],
        "cache_size": [_POSITIVE],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "max_time": [Interval(Real, 0, None, closed="right"), None],
        "n_jobs": [
            Interval(Integral, 1, None, closed="left"),
            Interval(Integral, None, -1, closed="right"),
            None,
        ],
    }

    def _validate_params(self) -> None:
        """As in scikit-learn, but skipping defaults: checking them takes as long as a small fit."""
        ours = type(self).__module__.startswith("widemargin.")  # a subclass's may be wrong
        defaults = (ours and type(self).__init__.__kwdefaults__) or {}
        changed = {
            name: value
            for name, value in vars(self).items()
            if name not in defaults or value is not defaults[name]
        }
        validate_parameter_constraints(self._parameter_constraints, changed, type(self).__name__)

    def _kernel_for(self, X: Floats, weights: Floats) -> Kernel:
        """The kernel, with gamma learned from these weighted rows if it is to be."""
        if self.gamma == "scale":
            spread = variance(X, weights)
            gamma = 1 / (X.shape[1] * spread) if spread != 0 else 1.0
        else:
            gamma = 1 / X.shape[1] if self.gamma == "auto" else float(self.gamma)
        return Kernel(KINDS[self.kernel], gamma, int(self.degree), float(self.coef0))

    def _control(self, team: Team) -> Control:
        """The fit's limits. Its clock starts now."""
        return Control(
            tol=float(self.tol),
            max_steps=sys.maxsize if self.max_iter == -1 else min(int(self.max_iter), sys.maxsize),
            max_time=math.inf if self.max_time is None else float(self.max_time),
            shrinking=bool(self.shrinking),
            team=team,
            write=partial(print, flush=True) if self.verbose else None,
            start=time.monotonic(),
        )

    def _status(self, certificate: Certificate, steps: int, control: Control) -> int:
        """The value of `fit_status_`. It warns if the fit is not certified to `tol`."""
        violation, floor = certificate.kkt_violation, certificate.floor
        advice = "Consider pre-processing your data with StandardScaler, or a smaller C."
        if certificate.converged and floor <= control.tol:
            return 0
        limit = f"max_iter={self.max_iter}" if steps >= control.max_steps else ""
        limit = limit or (f"max_time={self.max_time}" if control.timed_out else "")
        gave_up = not certificate.converged or bool(limit and violation > control.tol)
        if gave_up:
            message = (
                f"Solver terminated early ({limit or 'it could make no more progress'}), "
                f"with a KKT violation of {violation:.3g} against tol={self.tol}."
            )
        else:
            verdict = (
                "the model cannot be trusted" if floor >= 1 else "it is certified only to that"
            )
            message = (
                f"Float64 resolves this problem's scores to about {floor:.3g}, "
                f"not to tol={self.tol}, so {verdict}."
            )
        warnings.warn(f"{message} {advice}", ConvergenceWarning, stacklevel=3)
        return int(gave_up or floor >= 1)
