"""What the page draws for a state. Every number in it is the library's own."""

import time
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from numba.core.event import install_recorder

from widemargin.estimators.separability import SLIGHT, NotSeparableError
from widemargin.explanation.checks.check import Check
from widemargin.explanation.explain import fit_of
from widemargin.explanation.gram import Gram
from widemargin.explanation.models import unwrapped
from widemargin.explanation.progress import checkpoints, stopped_at
from widemargin.kernels.definitions import Kernel
from widemargin.playground import shapes
from widemargin.playground.snippet import python_for
from widemargin.playground.state import State

Scene = dict[str, Any]
LONGEST_FIT = 2.0  # seconds
TRACE_POINTS = 48


def scene_for(state: State) -> Scene:
    """It changes the process's warning filters, so one thread at a time may call it."""
    if len(set(state.rows()[1])) < 2:
        return {"message": "Add a training point of each class."}
    svm = state.estimator(**state.settings, max_time=LONGEST_FIT)
    X, y = state.rows()
    kernel = Gram(
        X, kernel=state.kernel, gamma=state.gamma or "scale", degree=state.degree, coef0=state.coef0
    ).kernel
    assert isinstance(kernel, Kernel)
    scene: Scene = {"gamma": kernel.gamma, "semidefinite": kernel.is_semidefinite}
    try:
        message = _fit(svm, X, y)
    except NotSeparableError as error:
        return scene | _witness(state, error)
    except ValueError as error:  # such as a hard margin under a kernel with no feature space
        return scene | {"message": str(error)}
    return scene | _solved(state, svm) | {"message": message}


def _fit(svm: Any, X: Any, y: Any) -> str:
    """Give the fit's warning, if any. One that lost some of its time to compiling is done again."""
    with (
        install_recorder("numba:compile") as compiles,
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        svm.fit(X, y)
    if compiles.buffer:
        return _fit(svm, X, y)
    return str(caught[0].message) if caught else ""


def _solved(state: State, model: Any) -> Scene:
    last = None if state.margin == "zero-one" else int(model.n_iter_[0])
    step = (
        state.step if last is not None and state.step is not None and state.step <= last else None
    )
    if step is not None:
        model = stopped_at(model, step, *state.rows())
    check, certificate = _check(model, state), model.certificate_
    kinds = np.select(
        [check.free, check.bounded, check.given_up], ["free", "bounded", "given-up"], ""
    )
    rows = {
        "alpha": check.alpha.tolist(),
        "score": check.scores.tolist(),
        "slack": check.slacks.tolist(),
        "role": [check.task.roles[role] for role in check.roles],
        "kind": kinds.tolist(),
    }
    figures = {
        "training": _right(model, *state.rows()),
        "validation": _right(model, *state.rows(True)),
        "width": check.margin_width,
        "w": None if check.answer.w is None else check.answer.w.tolist(),
        "b": check.answer.b,
        "primal": certificate.primal,
        "dual": certificate.dual,
        "gap": certificate.duality_gap,
        "converged": certificate.converged and model.fit_status_ == 0,
    }
    scene: Scene = {
        "rows": rows,
        "figures": figures,
        "last": last,
        "python": python_for(state, step),
    }
    if last is not None and state.step is not None:
        scene["trace"] = _trace(state.model_copy(update={"step": None}), last)
        scene["pair"] = _pair(state, model, check, step) if step else []
    return scene | shapes.contours(model, state.limits)


def _check(model: Any, state: State) -> Check:
    return fit_of(unwrapped(model), *state.rows(), None).check(0)


def _right(model: Any, X: Any, y: Any) -> tuple[int, int]:
    return int((model.predict(X) == y).sum()) if len(y) else 0, len(y)


def _pair(state: State, model: Any, check: Check, step: int) -> list[tuple[int, float]]:
    """The rows that this step moved, each with its alpha before."""
    before = _check(stopped_at(model, step - 1, *state.rows()), state).alpha
    moves = np.abs(check.alpha - before)
    return [(int(row), float(before[row])) for row in (moves > 1e-3 * moves.max()).nonzero()[0]]


@lru_cache(maxsize=4)
def _trace(state: State, last: int) -> list[tuple[int, float, bool]]:
    """Steps, each with its gap and whether it is within tol; fewer of them if time runs out."""
    svm, rows, trace = state.estimator(**state.settings), state.rows(), []
    deadline = time.monotonic() + LONGEST_FIT
    for step in checkpoints(last, TRACE_POINTS).tolist():
        if step == last or time.monotonic() < deadline:
            certificate = stopped_at(svm, step, *rows).certificate_
            trace.append((step, certificate.duality_gap, certificate.converged))
    return trace


def _witness(state: State, error: NotSeparableError) -> Scene:
    X, y = state.rows()
    witness = {
        "weights": np.where(error.witness > SLIGHT, error.witness, 0).tolist(),
        "decided": bool(error.decided),
        "bound": error.bound,
    }
    if state.kernel == "linear":  # feature space is the page itself
        witness["point"] = (error.witness @ X / 2).tolist()
        witness["hulls"] = [shapes.hull(X[y == side]) for side in (-1, 1)]
    return {"witness": witness, "python": python_for(state, has_model=False)}
