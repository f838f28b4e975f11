"""Real data: the svmguide1 results in Hsu, Chang and Lin's guide, searches, and linear fits.

The data is not part of the project. Set WIDEMARGIN_DATA to the benchmark's data folder to run this.
"""

import json
import os
from pathlib import Path

import pytest

from benchmarks.cases import Case
from benchmarks.objectives import objective
from benchmarks.reference import audit
from benchmarks.tuning import CS, GAMMAS
from tests.helpers import assert_certified, output
from widemargin import SVC, SVCCV, SVR, LinearSVC, LinearSVR

FOLDER = os.environ.get("WIDEMARGIN_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="WIDEMARGIN_DATA is not set")


@pytest.mark.parametrize(
    ("scaling", "C", "gamma", "right"),
    [("none", 1, 0.25, 2677), ("range", 1, 0.25, 3846), ("range", 2, 2, 3875)],
)
def test_svmguide1(scaling, C, gamma, right):
    X, y, X_test, y_test = Case("", "svmguide1", scaling, {}).load(Path(FOLDER))
    model = SVC(C=C, gamma=gamma).fit(X, y)
    signed_scores = model.decision_function(X_test) * (2 * y_test - 1)
    # The published 3846 includes a row that the exact optimum gets wrong, by a score of 2e-4.
    assert (signed_scores > 0).sum() <= right <= (signed_scores > -model.tol).sum()
    assert (signed_scores > 0).sum() >= right - 1
    assert_certified(model, X, y)


@pytest.mark.parametrize(("data", "least"), [("svmguide1", 0.965), ("heart_scale", 0.85)])
def test_the_default_search_tests_as_well_as_the_full_grid(data, least):
    X, y, *test = Case("", data, "none", {}).load(Path(FOLDER))
    score = SVCCV().fit(X, y).score(*test)
    assert score >= max(least, SVCCV(Cs=CS, gammas=GAMMAS).fit(X, y).score(*test) - 0.005)


@pytest.mark.parametrize("data", sorted(Path(FOLDER or "none").glob("*.train.svm.xz")), ids=str)
@pytest.mark.parametrize("kind", ["default", "other loss", "linear kernel"])
def test_default_linear_fits_are_optimal_without_scaling(data, kind):
    name = data.name.partition(".")[0]
    X, y, _, _ = Case("", name, "sparse", {}).load(data.parent)
    regression = name in ("abalone", "calhousing")
    if kind == "linear kernel":
        model = (SVR if regression else SVC)(kernel="linear").fit(X, y)
        found = audit(model, X, y) if len(y) < 20_000 else model.certificate_
        assert found.primal <= found.dual * (1 + 1e-4)
        return
    model = LinearSVR() if regression else LinearSVC()
    if kind == "other loss":
        model.loss = "squared_epsilon_insensitive" if regression else "hinge"
    assert objective(model.fit(X, y), X, y) <= model.certificate_.dual * (1 + 1e-4)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("name", "target", "least"),
    [
        ("penguins", "species", 0.95),
        ("titanic", "survived", 0.75),
        ("winequality-white", "quality", 0.52),
        ("svmguide1", None, 0.965),
        ("calhousing", None, 0.75),
    ],
)
def test_the_command_needs_no_options(name, target, least):
    data = Path(FOLDER, name)
    words = (
        [f"{data}.csv", "--target", target]
        if target
        else [f"{data}.train.svm.xz", "--test", f"{data}.test.svm.xz"]
    )
    summary = json.loads(output("fit", *words, "--json"))
    assert summary["test_score"] >= least
    assert summary["certificate"]["converged"]
