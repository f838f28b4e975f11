"""The estimator checks, and the SVM tests that ship inside the installed scikit-learn."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest
from sklearn import svm
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.helpers import FAMILY, LINEAR
from widemargin import SVC, SVCCV, SVR, SVRCV, LinearSVC, LinearSVR, NuSVC


def impossible_checks(estimator):
    if hasattr(estimator, "predict_proba") and estimator.kernel == "precomputed":
        return {"check_decision_proba_consistency": "It passes features, and not a kernel matrix."}
    if not isinstance(estimator, NuSVC):
        return {}
    lopsided = "Its weights leave one class too light to hold nu / 2 of a pair's, if nu is 0.5."
    equivalences = ("dense", "sparse") if estimator.nu == 0.5 else ()
    return {
        **{f"check_sample_weight_equivalence_on_{data}_data": lopsided for data in equivalences},
        "check_class_weight_classifiers": "With class weights of 1000 and 0.0001, the lighter "
        "class cannot hold nu / 2 of the weight, so the problem has no feasible point.",
    }


@parametrize_with_checks(
    [
        *(estimator() for estimator in FAMILY + LINEAR),
        LinearSVC(loss="hinge", penalize_intercept=False),
        LinearSVC(penalty="l1"),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.1),
        NuSVC(nu=0.35),
        SVC(probability=True),
        SVC(probability=True, kernel="precomputed"),
        SVCCV(),
        SVCCV(Cs=[1, 10], gammas=["scale"], probability=True),
        SVRCV(),
        *(
            estimator(kernel=kernel)
            for estimator in (SVC, SVR)
            for kernel in ("linear", "precomputed")
        ),
    ],
    expected_failed_checks=impossible_checks,
    xfail_strict=True,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_peer_in_this_run_is_scikit_learns_own():
    assert all(getattr(svm, ours.__name__) is not ours for ours in FAMILY + LINEAR)


@pytest.mark.timeout(600)
def test_its_svm_tests_pass_with_our_classes(tmp_path):
    settings, report = tmp_path / "pytest.ini", tmp_path / "report.xml"
    settings.touch()  # so that they run with their own warning filters, and not ours
    options = "-q", "-c", settings, "-p", "tests.substitution", f"--junitxml={report}"
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", "sklearn.svm.tests"]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

    passed = defaultdict(int)
    for case in ElementTree.parse(report).iter("testcase"):
        passed[case.get("name").partition("[")[0]] += case.find("skipped") is None
    assert min(passed["test_svc"], passed["test_linearsvc"], passed["test_l1_min_c"]) > 0
    assert min(passed["test_probability"], passed["test_hasattr_predict_proba"]) > 0
    assert sum(map(bool, passed.values())) > 55
