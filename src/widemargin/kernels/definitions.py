"""The kernels. Each is a function of one number per pair of points, its argument:

    linear    t              t = x.z
    poly      t ** degree    t = gamma x.z + coef0
    sigmoid   tanh(t)        t = gamma x.z + coef0
    rbf       2 ** t         t = -gamma log2(e) |x - z|^2

Every argument can be written as  scale x.z + term(x) + term(z),  so one matrix product serves all.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin.runtime.arrays import Floats
from widemargin.runtime.compiler import inlined

LINEAR, POLY, SIGMOID, RBF, RBF_LESS_ONE = range(5)
KINDS = {"linear": LINEAR, "poly": POLY, "sigmoid": SIGMOID, "rbf": RBF}
# Taking |x - z|^2 from dot products loses digits in proportion to the points' squared norms.
# Past this size of an RBF term, float64 sums the differences instead.
LARGEST_TERM = 16.0
TEN_DIGITS = 1e6  # the same, where differences are too slow to use while so many digits are left


@inlined
def formula(xp: Any, kind: int, degree: int, argument: Any) -> Any:
    """The kernel's value. `xp` is a module of functions for the argument, such as NumPy."""
    if kind == RBF:
        return xp.exp2(argument)
    if kind == RBF_LESS_ONE:
        return xp.exp2m1(argument)
    if kind == POLY:
        return xp.pow(argument, degree)
    if kind == SIGMOID:
        return xp.tanh(argument)
    return argument


@dataclass(frozen=True)
class Kernel:
    kind: int
    gamma: float
    degree: int
    coef0: float
    balanced: bool = True  # the model's coefficients sum to zero, as in all but the one-class SVM
    less_one: bool = False  # for RBF: give K - 1, which acts as K does on weights that sum to zero

    @property
    def code(self) -> int:
        """Which `formula` gives its values."""
        return RBF_LESS_ONE if self.less_one else self.kind

    @property
    def allows_centring(self) -> bool:
        """Whether a shift of the data leaves the problem as it was, given a free intercept."""
        return self.kind == RBF or (self.kind == LINEAR and self.balanced)

    @property
    def is_semidefinite(self) -> bool:
        """Whether beta.K.beta >= 0 on any data, for coefficients that sum to zero."""
        return self.kind != SIGMOID and (self.kind != POLY or self.coef0 >= 0 or self.degree < 2)

    @property
    def scale(self) -> float:
        if self.kind == RBF:
            return 2 * self.gamma * math.log2(math.e)
        return 1.0 if self.kind == LINEAR else self.gamma

    def stretch(self, exactly: bool) -> tuple[float, float]:
        """What to multiply points by, and then their dot products, to apply `scale`.

        A power of two keeps dot products exact where they were, such as at zero.
        """
        if not (exactly and self.scale):
            return math.sqrt(self.scale), 1.0
        stretch = 2.0 ** (math.frexp(self.scale)[1] // 2)
        return stretch, self.scale / stretch / stretch

    def terms(self, squared_norms: Floats) -> Floats:
        if self.kind == RBF:
            return -self.scale / 2 * squared_norms
        return np.full_like(squared_norms, 0.0 if self.kind == LINEAR else self.coef0 / 2)

    def ceiling(self, squared_norms: Any) -> Any:
        """Numbers c with |K(x, z)| <= sqrt(c(x) c(z)), by the Cauchy-Schwarz inequality."""
        if self.kind in (RBF, SIGMOID):
            return np.ones_like(squared_norms)
        argument = self.scale * squared_norms + 2 * np.abs(self.terms(squared_norms))
        return formula(np, self.kind, self.degree, argument)
