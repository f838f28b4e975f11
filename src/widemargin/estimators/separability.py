"""Telling the user that C=inf has no solution."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.runtime.arrays import Floats, Indices
from widemargin.training.rows import Examples
from widemargin.training.witness import Witness

NAMED_ROWS, SLIGHT = 8, 1e-9  # a message names this many rows of a side, if their weight is more


class NotSeparableError(ValueError):
    """With ``C=np.inf``, no hard margin or hard tube exists, or none that float64 can find.

    Attributes
    ----------
    witness : ndarray of shape (n_samples,)
        A weight for each training row. They are non-negative and sum to 1 on each of two sides,
        and the two weighted means are the same point in feature space, to within ``bound``.
    sides : ndarray of shape (n_samples,)
        +1 or -1 for a row with weight, and 0 for the others. For ``SVC``, +1 is ``classes[1]``.
        For ``SVR``, the mean target of side +1 is over ``2 * epsilon`` above that of side -1.
    classes : tuple or None
        The first pair of classes that has no margin. None for ``SVR``.
    bound : float
        The most that the two means can be apart, rounding included. No margin is wider.
    decided : bool
        True if the means coincide as far as float64 can tell. False if a margin thinner than
        ``bound`` may exist.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import SVC, NotSeparableError
    >>> try:
    ...     SVC(kernel="linear", C=np.inf).fit([[0], [1], [4]], ["a", "b", "a"])
    ... except NotSeparableError as error:
    ...     print(error.witness)
    [0.75 1.   0.25]
    """

    witness: Floats
    sides: NDArray[np.int8]
    classes: tuple[Any, Any] | None
    bound: float
    decided: bool


@contextmanager
def in_terms_of_file(source: str, unit: str, numbers: Indices) -> Iterator[None]:
    """For the commands, whose users know the rows by these numbers, and have no `witness`."""
    try:
        yield
    except NotSeparableError as error:
        sides = (numbers[(error.sides == side) & (error.witness > SLIGHT)] for side in (-1, 1))
        lower, upper = (reprlib.repr(rows.tolist()) for rows in sides)
        kind = "tube" if error.classes is None else "margin"
        verdict = f"no hard {kind}{'' if error.decided else ' that float64 can find'}"
        raise ValueError(
            f"{source} has {verdict}: a weighted mean of the {unit} {lower} meets one of {upper} "
            "in feature space. Use a finite C."
        ) from None


def not_separable(estimator: Any, examples: Examples, witness: Witness) -> NotSeparableError:
    rows, weights, bound, decided = witness
    if examples.targets is None:
        weights = -weights  # the second class is the positive one
    lower, upper = (_named(rows, side * weights) for side in (-1, 1))
    if examples.targets is None:
        labels = examples.labels[rows[[weights.argmin(), weights.argmax()]]]
        classes = tuple(estimator.classes_[labels].tolist())
        subject = f"hard margin between classes {classes[0]!r} and {classes[1]!r}"
        lower, upper = f"{lower} (class {classes[0]!r})", f"{upper} (class {classes[1]!r})"
        consequence, remedy = f"so no margin is wider than {bound:.2g}", "Use a finite C"
    else:
        classes, subject = None, f"hard tube with epsilon={estimator.epsilon}"
        consequence = f"yet their targets differ by {weights @ examples.targets[rows]:.6g}"
        remedy = "Use a finite C or a larger epsilon"
    verdict = (
        f"There is no {subject}"
        if decided
        else f"Float64 cannot decide whether there is a {subject}"
    )
    closeness = "the same point" if decided else "nearly the same point"
    error = NotSeparableError(
        f"{verdict}: {lower} and {upper} are {closeness} in feature space, to within {bound:.2g}, "
        f"{consequence}. {remedy}. This error's `witness` holds the rows' weights."
    )
    error.witness, error.sides = np.zeros(len(examples.labels)), np.zeros(len(examples.labels), "b")
    error.witness[rows], error.sides[rows] = np.abs(weights), np.sign(weights)
    error.classes, error.bound, error.decided = classes, bound, decided
    return error


def _named(rows: Indices, weights: Floats) -> str:
    """The heaviest of the rows whose weights are positive."""
    count = np.count_nonzero(weights > SLIGHT)
    heaviest = np.sort(rows[np.argsort(-weights, kind="stable")[: min(count, NAMED_ROWS)]])
    if count == 1:
        return f"row {heaviest[0]}"
    others = f" and {count - NAMED_ROWS:,} more" if count > NAMED_ROWS else ""
    return f"a weighted mean of rows {heaviest.tolist()}{others}"
