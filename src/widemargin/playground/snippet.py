"""The Python that reproduces the page."""

from typing import Any

from widemargin.playground.state import State

WIDTH = 76  # of a line of data


def python_for(state: State, step: int | None = None, has_model: bool = True) -> str:
    """`step` is where the solver was stopped, if it was."""
    (X, y), (X_new, y_new), name = state.rows(), state.rows(True), state.estimator.__name__
    settings = state.settings | ({} if step is None else {"max_iter": step})
    arguments = ", ".join(f"{key}={_literal(value)}" for key, value in settings.items())
    imports = ["import matplotlib.pyplot as plt"] * has_model + ["import numpy as np"]
    imports += [
        f"from widemargin import {name}, {'explain, plot' if has_model else 'NotSeparableError'}"
    ]
    data = [_array("X", X), _array("y", y)]
    if not has_model:
        work = ["try:", f"    {name}({arguments}).fit(X, y)", "except NotSeparableError as error:"]
        work += [
            "    print(error)",
            "    print({row: float(weight) for row, weight in enumerate(error.witness) if weight})",
        ]
    else:
        validation = "validation=(X_new, y_new), " * bool(len(y_new))
        data += [_array("X_new", X_new), _array("y_new", y_new)] if len(y_new) else []
        work = ["# max_iter stops it at this step, so the fit warns."] * (step is not None)
        work += [f"model = {name}({arguments}).fit(X, y)", "print(explain(model, X, y))"]
        work += [f"plot.boundary(model, X, y, {validation}limits={state.limits})", "plt.show()"]
    return "\n\n".join("\n".join(lines) for lines in (imports, data, work)) + "\n"


def _array(name: str, values: Any) -> str:
    items = [_literal(item) for item in values.tolist()]
    count = WIDTH // (max(map(len, items)) + 2)
    if len(items) <= count:
        return f"{name} = np.array([{', '.join(items)}])"
    lines = (", ".join(items[k : k + count]) for k in range(0, len(items), count))
    return f"{name} = np.array([\n" + "".join(f"    {line},\n" for line in lines) + "])"


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return f'"{value}"'
    return repr(value).removesuffix(".0").replace("inf", "np.inf")
