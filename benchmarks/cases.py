"""The benchmark's problems: RBF fits on public data sets, read from files in LIBSVM format."""

import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

SCALERS = {
    "none": FunctionTransformer,
    "standard": StandardScaler,
    "range": lambda: MinMaxScaler((-1, 1)),
    "pixels": lambda: FunctionTransformer(lambda X: X / 255),
}


@dataclass(frozen=True)
class Case:
    name: str
    data: str
    scaling: str
    C: float
    gamma: float
    rows: int | None = None  # a seeded sample of this many training rows
    work: tuple[str, ...] = ("fit",)

    @property
    def headline(self) -> bool:
        return "predict" in self.work

    def load(self, folder: Path) -> dict[str, np.ndarray]:
        X, y = _read(folder / f"{self.data}.train.svm.xz")
        X_test, y_test = _read(folder / f"{self.data}.test.svm.xz", X.shape[1])
        scaler = SCALERS[self.scaling]().fit(X)
        if self.rows:
            sample = np.random.default_rng(0).permutation(len(X))[: self.rows]
            X, y = X[sample], y[sample]
        return {
            "X": scaler.transform(X),
            "y": y,
            "X_test": scaler.transform(X_test),
            "y_test": y_test,
        }


def _read(path: Path, features: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    with lzma.open(path) as file:
        X, y = load_svmlight_file(file, n_features=features, zero_based=False)
    return X.toarray(), y


def _headline(data: str, scaling: str, C: float, gamma: float, *more_work: str) -> Case:
    return Case(data, data, scaling, C, gamma, work=("fit", "predict", "scores", *more_work))


CASES = [
    _headline("svmguide1", "range", 2, 2),
    _headline("magic", "standard", 10, 0.1, "one row"),
    _headline("ijcnn1", "none", 32, 2),
    _headline("cod-rna", "none", 8, 0.5),
    _headline("skin", "standard", 1, 1),
    _headline("a9a", "none", 1, 4 / 123),
    _headline("w8a", "none", 8, 0.05),
    _headline("letter", "standard", 10, 0.1),
    _headline("fashion20k", "pixels", 10, 0.01),
    Case("magic, C=1000", "magic", "standard", 1000, 0.1),
    Case("heart_scale, 10 rows", "heart_scale", "none", 1, 1 / 13, rows=10),
    Case("heart_scale", "heart_scale", "none", 1, 1 / 13),
    Case("magic, 500 rows", "magic", "standard", 10, 0.1, rows=500),
    Case("letter, 100 rows", "letter", "standard", 10, 0.1, rows=100),
    Case("letter, 500 rows", "letter", "standard", 10, 0.1, rows=500),
]
