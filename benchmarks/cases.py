"""The benchmark's problems: fits on public data sets, read from files in LIBSVM format."""

import lzma
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

SCALERS = {
    "none": FunctionTransformer,
    "standard": StandardScaler,
    "range": lambda: MinMaxScaler((-1, 1)),
    "pixels": lambda: FunctionTransformer(lambda X: X / 255),
}
TIMED, WEIGHED = ("fit",), ("memory",)
GENERATED, BLOBS = "generated", "blobs"
BLOB_SETTINGS = {"C": 1, "gamma": 0.03}
MODULES = {"widemargin": "widemargin", "scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}


@dataclass(frozen=True)
class Case:
    name: str
    data: str
    scaling: str  # or "sparse", to keep it as CSR
    settings: dict = field(hash=False)
    estimator: str = "SVC"
    work: tuple[str, ...] = TIMED
    rows: int | None = None  # a seeded sample of this many training rows
    times: int = 1  # that many copies of each training row, with its nonzeros moved by about 5%
    target_unit: float = 1.0
    features: int = 50  # of generated rows

    @property
    def headline(self) -> bool:
        return "predict" in self.work

    @property
    def is_linear(self) -> bool:
        return self.estimator.startswith("Linear") or self.settings.get("kernel") == "linear"

    def load(self, folder: Path) -> tuple:
        if self.data == GENERATED:
            return _generated(self.rows, self.features, self.estimator)
        if self.data == BLOBS:
            return *blobs(self.rows, self.features, 1), *blobs(50_000, self.features, 0)
        X, y = _read(folder / f"{self.data}.train.svm.xz")
        X_test, y_test = _read(folder / f"{self.data}.test.svm.xz", X.shape[1])
        if self.times > 1:
            X, y = sparse.vstack([X] * self.times, format="csr"), np.tile(y, self.times)
            X.data *= np.random.default_rng(0).normal(1, 0.05, X.nnz)
        if self.scaling != "sparse":
            scaler = SCALERS[self.scaling]().fit(X.toarray())
            X, X_test = scaler.transform(X.toarray()), scaler.transform(X_test.toarray())
        if self.rows:
            sample = np.random.default_rng(0).permutation(len(y))[: self.rows]
            X, y = X[sample], y[sample]
        return X, y / self.target_unit, X_test, y_test / self.target_unit


def blobs(rows: int, features: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two classes, each of 8 normal blobs in 10 dimensions, turned into more and blurred there."""
    shared, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres = shared.normal(0, 1.9, (16, 10))
    axes = np.linalg.qr(shared.normal(size=(features, 10)))[0].T
    blob, X = rng.integers(16, size=rows), rng.normal(0, features**-0.5, (rows, features))
    X += (centres[blob] + rng.normal(size=(rows, 10))) @ axes
    return X, blob % 2


def blob_case(rows: int, features: int) -> Case:
    name = f"{rows:,} x {features}"
    return Case(name, BLOBS, "none", BLOB_SETTINGS, rows=rows, features=features)


def _generated(rows: int, features: int, estimator: str) -> tuple:
    """Normal features, and a noisy linear target or its sign."""
    rng = np.random.default_rng(0)
    normal, X = rng.normal(size=features) / 7, rng.normal(size=(rows + 10_000, features))
    y = X @ normal + rng.normal(0, 0.5, len(X))
    y = y if estimator.endswith("SVR") else np.sign(y)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def _read(path: Path, features: int | None = None) -> tuple[sparse.csr_matrix, np.ndarray]:
    with lzma.open(path) as file:
        X, y = load_svmlight_file(file, n_features=features, zero_based=False)
    return sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape), y  # with 32-bit indices


def _headline(data: str, scaling: str, C: float, gamma: float, *more_work: str) -> Case:
    work = "fit", "predict", "scores", *more_work
    return Case(data, data, scaling, {"C": C, "gamma": gamma}, work=work)


_HEADLINES = {
    case.name: case
    for case in [
        _headline("svmguide1", "range", 2, 2),
        _headline("magic", "standard", 10, 0.1, "one row"),
        _headline("ijcnn1", "none", 32, 2),
        _headline("cod-rna", "none", 8, 0.5),
        _headline("skin", "standard", 1, 1),
        _headline("a9a", "none", 1, 4 / 123),
        _headline("w8a", "none", 8, 0.05),
        _headline("letter", "standard", 10, 0.1),
        _headline("fashion20k", "pixels", 10, 0.01),
        _headline("newsgroups20", "sparse", 10, 0.5),
        replace(_headline("calhousing", "standard", 10, 0.125), estimator="SVR", target_unit=1e5),
    ]
}


def _variant(data: str, difference: str, **changes: object) -> Case:
    return replace(_HEADLINES[data], name=f"{data}, {difference}", **{"work": TIMED} | changes)


DENSE_LINEAR = "magic", "ijcnn1", "cod-rna", "skin", "a9a", "w8a", "letter"
CASES = [
    *_HEADLINES.values(),
    _variant("magic", "C=1000", settings={"C": 1000, "gamma": 0.1}),
    _variant("magic", "NuSVC", estimator="NuSVC", settings={"nu": 0.35, "gamma": 0.1}),
    _variant("magic", "one-class", estimator="OneClassSVM", settings={"nu": 0.1, "gamma": 0.1}),
    _variant("magic", "polynomial", settings={"kernel": "poly", "gamma": 0.1, "coef0": 1}),
    _variant("calhousing", "NuSVR", estimator="NuSVR"),
    _variant("w8a", "CSR", scaling="sparse"),
    Case("heart_scale, 10 rows", "heart_scale", "none", {"gamma": 1 / 13}, rows=10),
    Case("heart_scale", "heart_scale", "none", {"gamma": 1 / 13}),
    _variant("magic", "500 rows", rows=500),
    _variant("letter", "100 rows", rows=100),
    _variant("letter", "500 rows", rows=500),
    _variant("calhousing", "100 rows", rows=100),
    _variant("newsgroups20", "100 rows", rows=100),
    *[
        _variant(data, "10 times", times=10, work=WEIGHED)
        for data in ("magic", "skin", "w8a", "letter", "newsgroups20", "calhousing")
    ],
    Case("SVC, linear, magic", "magic", "standard", {"kernel": "linear"}),
    Case("SVC, linear, ijcnn1", "ijcnn1", "none", {"kernel": "linear"}),
    *[
        Case(f"LinearSVC, {data}", data, _HEADLINES[data].scaling, {}, "LinearSVC")
        for data in (*DENSE_LINEAR, "newsgroups20")
    ],
    Case("LinearSVC, heart_scale", "heart_scale", "none", {}, "LinearSVC"),
    Case("hinge, heart_scale", "heart_scale", "none", {"loss": "hinge"}, "LinearSVC"),
    *[
        Case(f"hinge, unscaled {data}", data, "none", {"loss": "hinge"}, "LinearSVC")
        for data in ("magic", "skin")
    ],
    *[
        Case(f"{name}, {rows:,} x 50", GENERATED, "none", settings, estimator, WEIGHED, rows)
        for name, estimator, settings in [
            ("LinearSVC", "LinearSVC", {}),
            ("LinearSVR", "LinearSVR", {}),
            ("SVC, linear", "SVC", {"kernel": "linear"}),
            ("SVR, linear", "SVR", {"kernel": "linear"}),
        ]
        for rows in (10**5, 10**6)
    ],
]
