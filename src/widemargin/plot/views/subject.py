"""A fitted model and its rows, as a picture needs them."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from widemargin.estimators.common import Estimator
from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import FRONTIER, TUBE
from widemargin.explanation.explain import fit_of
from widemargin.explanation.fits.fit import labels_in
from widemargin.explanation.models import unwrapped
from widemargin.runtime.arrays import Floats, Indices, Mask

CHUNK_NUMBERS = 4_000_000


class Subject:
    """`part` is the one problem to show, or None for all the classes at once."""

    def __init__(self, model: Any, X: Any, y: Any, sample_weight: Any, pair: Any = None) -> None:
        self.model = unwrapped(model)
        self.svm, self.fit = self.model.svm, fit_of(self.model, X, y, sample_weight)
        self.data, self.classes = self.fit.data, self.fit.classes
        self.task, self.y = self.fit.task, y
        self.part: int | None = 0 if len(self.fit.parts) == 1 and self.fit.has_margins else None
        self.axes = 1 if self.task is TUBE else 2  # of a view; a regressor's other is its target
        if pair is not None:
            self.part = self.fit.part_of(pair)

    @cached_property
    def check(self) -> Check:
        if self.part is None and self.fit.has_margins:
            example = self.fit.key_of(self.fit.present[0])
            raise ValueError(f"This picture shows one margin. Choose it, as pair={example!r}.")
        return self.fit.check(self.part or 0)

    @cached_property
    def checks(self) -> list[Check]:
        """Of the parts that are shown."""
        if self.part is not None:
            return [self.check]
        return [self.fit.check(part) for part in self.fit.present] if self.fit.has_margins else []

    def held_out(self, validation: Any) -> tuple[Any, Any]:
        """X and y. For one class, `validation` may be X alone."""
        is_pair = isinstance(validation, tuple) and len(validation) == 2
        if not (is_pair or self.task is FRONTIER):
            raise ValueError("validation must be a tuple, (X, y).")
        X, y = validation if is_pair else (validation, None)
        self.data.gram.queries(self.model.transform(X))  # which checks its columns
        return X, y

    @property
    def has_bounds(self) -> bool:
        return any(check.has_bounds for check in self.checks)

    @property
    def even_odds(self) -> list[float]:
        """The score at which `predict` changes, if it goes by the probabilities of two classes."""
        svm = self.svm
        if isinstance(svm, Estimator) and len(self.classes) == 2 and hasattr(svm, "predict_proba"):
            return list(svm.probB_ / svm.probA_)
        return []

    def marks(self) -> dict[str, Mask]:
        """The rows of each kind. One that is at its bound in any part counts as bounded."""
        free, bounded, given_up = np.zeros((3, self.data.gram.count), np.bool_)
        for check in self.checks:
            rows = check.problem.rows
            free[rows[check.free]] = bounded[rows[check.bounded]] = True
            given_up[rows[check.given_up]] = True
        return {"free_": free & ~bounded, "bounded_": bounded, "given_up_": given_up}

    def scores(self, rows: Any) -> Floats:
        """The part's, for rows as the SVM sees them."""
        svm, rows = copy.copy(self.svm), self._named(rows)
        svm.decision_function_shape, svm.break_ties = "ovo", False
        scores = svm.predict(rows) if self.task is TUBE else svm.decision_function(rows)
        return np.asarray(scores if scores.ndim == 1 else scores[:, self.part])

    def values_at(self, rows_at: Callable[[Floats], Any], places: Floats) -> Any:
        """The scores or winners of the rows at these places, in bounded memory."""
        width = max(self.data.gram.checked.shape[1], len(self.fit.parts))
        chunks = np.array_split(places, min(len(places), 1 + len(places) * width // CHUNK_NUMBERS))
        answer = self._winners if self.part is None else self.scores
        return np.concatenate([answer(rows_at(chunk)) for chunk in chunks])

    @property
    def is_plain_expansion(self) -> bool:
        """Whether what is drawn follows from a built-in kernel's scores, by votes at most."""
        svm = self.svm
        votes = not (getattr(svm, "break_ties", False) or hasattr(svm, "predict_proba"))
        return isinstance(getattr(svm, "kernel", None), str) and (votes or self.part is not None)

    def _winners(self, rows: Any) -> Indices:
        return labels_in(self.svm, self.svm.predict(self._named(rows)), rows.shape[0])

    @property
    def cost(self) -> float:
        """Of scoring a row, in our multiply-adds."""
        stored, slowness = self.data.gram.data, 1 if isinstance(self.svm, Estimator) else 20
        kernel_work = len(getattr(self.svm, "support_", ())) * (stored.size / stored.shape[0] + 16)
        return float(slowness * kernel_work + 100 * (stored.shape[1] + len(self.fit.parts)))

    def _named(self, rows: Any) -> Any:
        if hasattr(self.svm, "feature_names_in_") and isinstance(rows, np.ndarray):
            return pd.DataFrame(rows, columns=self.svm.feature_names_in_)
        return rows
