"""What every estimator shares: how it keeps and checks its parameters, and a fit's limits."""

import math
import sys
import time
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, TypeAlias

from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, validate_parameter_constraints

from widemargin.runtime.threads import Team
from widemargin.solvers.control import Control

Input: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix

POSITIVE = Interval(Real, 0, None, closed="neither")
FRACTION = Interval(Real, 0, 1, closed="right")


def seed_of(random_state: Any) -> int:
    """None is a seed like any other, so that every fit can be repeated."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    return int(random_state.randint(2**31 - 1))


class Estimator(BaseEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "tol": [POSITIVE],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "max_time": [Interval(Real, 0, None, closed="right"), None],
        "warm_start": ["boolean"],
        "n_jobs": [
            Interval(Integral, 1, None, closed="left"),
            Interval(Integral, None, -1, closed="right"),
            None,
        ],
    }
    _takes_dask = False

    def _control(self, team: Team) -> Control:
        """The fit's limits. Its clock starts now."""
        return Control(
            tol=float(self.tol),
            max_steps=sys.maxsize if self.max_iter == -1 else min(int(self.max_iter), sys.maxsize),
            max_time=math.inf if self.max_time is None else float(self.max_time),
            team=team,
            write=partial(print, flush=True) if self.verbose else None,
            start=time.monotonic(),
        )

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` under their own names, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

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
