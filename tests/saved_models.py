"""A small model of each kind that a file can hold.

`python -m tests.saved_models` writes them, with their answers, to a new folder for the present
format version. Those of a released version are never written again.
"""

import json
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import decomposition, preprocessing
from sklearn.base import is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, SelectPercentile, VarianceThreshold
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline, make_union

import widemargin as wm
from tests.helpers import output
from widemargin.saving.model_file import VERSION

FOLDER = Path(__file__).with_name("saved")
METHODS = "predict", "decision_function", "predict_proba", "score_samples"

X = np.sin(np.arange(72.0).reshape(24, 3) ** 2).round(3)  # no generator, whose stream could change
VALUES = X[:, 0] + X[:, 1] ** 2
LABELS = np.array(["ash", "elm", "oak"])[VALUES.argsort().argsort() // 8]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
    gaps=np.where(X[:, 2] > 0.6, np.nan, X[:, 1]),
    site=np.where(X[:, 0] > 0, "north", "south"),
    text=[f"{label} grove {'tall' * (k % 2)}" for k, label in enumerate(LABELS)],
)
INPUTS = {"sparse": sparse.csr_array(X * (X > -0.3)), "precomputed": X @ X.T, "frame": FRAME}
GRID = {"Cs": [1, 10], "gammas": [0.5]}


def steps():
    scalers = "MinMaxScaler MaxAbsScaler RobustScaler Normalizer Binarizer PowerTransformer"
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(add_indicator=True), preprocessing.StandardScaler()),
            ["gaps"],
        ),
        (MissingIndicator(), ["gaps"]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["site"]),
        (preprocessing.OrdinalEncoder(), make_column_selector("site")),
        (TfidfVectorizer(), "text"),
        (preprocessing.QuantileTransformer(n_quantiles=5), slice(0, 1)),
        *((getattr(preprocessing, name)(), ["a", "b"]) for name in scalers.split()),
        (make_pipeline(VarianceThreshold(), decomposition.PCA(1)), [0, 1]),
        (decomposition.TruncatedSVD(1, random_state=0), [0, 1]),
        (KNNImputer(), make_column_selector(dtype_include=np.number)),
        (
            preprocessing.TargetEncoder(cv=StratifiedKFold(2)),
            make_column_selector("site", dtype_include=[object, "string"]),
        ),
        (preprocessing.KBinsDiscretizer(2, strategy="uniform"), [0]),
        (make_union(SelectKBest(k=1), SelectPercentile(percentile=50)), [0, 1]),
        (
            make_union(
                Nystroem(n_components=2, random_state=0), RBFSampler(n_components=2, random_state=0)
            ),
            [0, 1],
        ),
        (HashingVectorizer(n_features=4), "text"),
        (preprocessing.PolynomialFeatures(), ["a", "b"]),
        ("passthrough", ["c"]),
    )


def recipes():
    """A name ends with that of the model's input, if it is not X."""
    return {
        "SVC": wm.SVC(
            probability=True, class_weight={"elm": 2}, random_state=np.random.RandomState(1)
        ),
        "SVC-sparse": wm.SVC(kernel="linear"),
        "SVC-precomputed": wm.SVC(kernel="precomputed"),
        "NuSVC": wm.NuSVC(kernel="poly", coef0=1),
        "ZeroOneSVC": wm.ZeroOneSVC(),
        "SVR": wm.SVR(C=np.inf),
        "NuSVR": wm.NuSVR(kernel="sigmoid", gamma=0.1),
        "OneClassSVM": wm.OneClassSVM(),
        "LinearSVC": wm.LinearSVC(warm_start=True),
        "LinearSVR": wm.LinearSVR(fit_intercept=False),
        "SVCCV": wm.SVCCV(
            cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=0),
            probability=True,
            **GRID,
        ),
        "SVRCV": wm.SVRCV(cv=2, scale="minmax", kernel=["linear", "rbf"], epsilons=[0.1], **GRID),
        "Pipeline-frame": make_pipeline(steps(), wm.SVC()),
    }


def input_for(name):
    if name.endswith("libsvm"):
        dump_svmlight_file(X, VALUES, "values.svm", zero_based=False)
        return "values.svm"
    return INPUTS.get(name.rpartition("-")[2], X)


def fitted(name):
    model = recipes()[name]
    return model.fit(input_for(name), LABELS if is_classifier(model) else VALUES)


def answers(model, rows):
    found = {name: getattr(model, name)(rows).tolist() for name in METHODS if hasattr(model, name)}
    svm = getattr(model, "search", model[-1] if hasattr(model, "steps") else model)
    return found | {"objectives": [svm.certificate_.primal, svm.certificate_.duality_gap]}


def write_all():
    (folder := FOLDER / str(VERSION)).mkdir(parents=True)
    for name in recipes():
        wm.save(fitted(name), folder / f"{name}.wm")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        FRAME.assign(tree=LABELS).to_csv("trees.csv", index=False)
        fixed = "--C", 1, "--gamma", 0.5
        output("fit", "trees.csv", "--target", "tree", *fixed, "--out", folder / "fit-frame.wm")
        output(
            "fit", input_for("libsvm"), *fixed, "--epsilon", 0.1, "--out", folder / "fit-libsvm.wm"
        )
        expected = {
            file.stem: answers(wm.load(file), input_for(file.stem))
            for file in sorted(folder.iterdir())
        }
    (folder / "answers.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write_all()
