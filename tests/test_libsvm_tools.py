"""svm-train, svm-predict and svm-scale, beside LIBSVM's own."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

from tests.helpers import output, overlapping, refusal, run

pytestmark = pytest.mark.usefixtures("folder")
needs_libsvm = pytest.mark.skipif(
    not shutil.which("svm-train"), reason="libsvm-tools is not installed"
)
NUMBER = r"-?\d+\.?\d*(?:e[-+]?\d+)?"


def theirs(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True).stdout


def write(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def make_files(svm_type=0, precomputed=False, labels=(7, -2, 3, 12)):
    """The test rows have a feature that the training rows lack."""
    X, y = overlapping(200, 6, len(labels))
    X[np.abs(X) < 0.3], X[:140, 3] = 0, 0
    X, y = X.round(4), (X[:, 0] + y / 2 if svm_type >= 3 else np.array(labels)[y])
    if precomputed:
        X = np.column_stack([np.arange(200) + 1, rbf_kernel(X, X[:140], 0.2)])
    dump_svmlight_file(X[:140], y[:140], "train", zero_based=precomputed)
    dump_svmlight_file(X[140:], y[140:], "test", zero_based=precomputed)


def assert_same_but_for_rounding(ours, expected, tolerance):
    assert re.sub(NUMBER, "#", ours) == re.sub(NUMBER, "#", expected)
    found, wanted = (np.array(re.findall(NUMBER, text), float) for text in (ours, expected))
    assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)


def assert_both_predict_alike(model, *flags):
    ours = output("svm-predict", *flags, "test", model, "ours")
    assert_same_but_for_rounding(ours, theirs("svm-predict", *flags, "test", model, "theirs"), 1e-5)
    files = Path("ours").read_text(), Path("theirs").read_text()
    assert_same_but_for_rounding(*files, 1e-5 if flags else 1e-10)


@needs_libsvm
@pytest.mark.parametrize("kernel", range(5))
@pytest.mark.parametrize(
    ("svm_type", "labels"),
    [
        (0, (-1, 1)),
        (0, (7, -2, 3, 12)),
        (1, (5, 2)),
        (1, (3, 1, 2)),
        (2, (1, 1)),
        (3, (0, 1)),
        (4, (0, 1)),
    ],
)
def test_each_tool_predicts_the_same_from_the_others_model(svm_type, labels, kernel):
    make_files(svm_type, kernel == 4, labels)
    flags = (
        "-s",
        svm_type,
        "-t",
        kernel,
        "-g",
        0.05,
        "-r",
        0.5 if kernel == 1 else -0.5,
        "-n",
        0.7,
        "-e",
        1e-6,
    )
    flags += ("-b", 1) * (svm_type != 2)
    output("svm-train", *flags, "train", "our.model")
    theirs("svm-train", *flags, "train", "their.model")
    predictions = []
    for model in "our.model", "their.model":
        if svm_type != 2:
            assert_both_predict_alike(model, "-b", 1)
        assert_both_predict_alike(model)
        predictions.append(np.loadtxt("theirs"))
    if kernel != 3 and (svm_type, kernel) != (2, 0):  # those have no one optimum
        assert_allclose(*predictions, atol=1e-3)


@needs_libsvm
@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (1, 0), (4, 9, 2)])
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-w1 3 -w-1 0.5 -w9 2 -c 4",
        "-s 1 -w1 3",
        "-s 2 -n 0.3",
        "-s 3 -p 0.3",
        "-s 4 -h 0 -m 10",
    ],
)
def test_the_result_lines_and_the_models_header_are_libsvms(flags, labels):
    make_files(labels=labels)
    words = [*flags.split(), "-e", 1e-7, "train"]
    ours, expected = output("svm-train", *words), theirs("svm-train", *words, "their.model")
    assert_same_but_for_rounding(
        *(re.sub(r"(?m)^[.*]+\n|#iter = \d+", "", text) for text in (ours, expected)), 1e-4
    )
    headers = (
        Path(name).read_text().partition("SV\n")[0] for name in ("train.model", "their.model")
    )
    assert_same_but_for_rounding(*headers, 1e-4)


@needs_libsvm
@pytest.mark.parametrize("flags", ["", "-b 1", "-s 1", "-s 2", "-s 3", "-s 4 -t 0", "-t 4"])
def test_cross_validation_reports_as_libsvm_does(flags):
    make_files(3 * ("-s 3" in flags or "-s 4" in flags), "-t 4" in flags, (1, -1))
    words = [*flags.split(), "-q", "-v", 5, "train"]
    assert_same_but_for_rounding(output("svm-train", *words), theirs("svm-train", *words), 0.12)
    assert not Path("train.model").exists()


@needs_libsvm
def test_leaving_one_out_has_no_chance_in_it_and_so_agrees():
    X, y = overlapping(30, 3, 3)
    dump_svmlight_file(X, y, "train", zero_based=False)
    for flags in "-s 0", "-s 3":
        words = [*flags.split(), "-q", "-e", 1e-7, "-v", 99, "train"]
        assert_same_but_for_rounding(output("svm-train", *words), theirs("svm-train", *words), 1e-4)


@needs_libsvm
@pytest.mark.parametrize("weights", [(), ("-w1", 10)])
@pytest.mark.parametrize("labels", [(-1, 1), (5, 1), (3, 1, 2)])
def test_our_probabilities_are_near_libsvms(labels, weights):
    make_files(labels=labels)
    chances = []
    for train in output, theirs:
        train("svm-train", *weights, "-b", 1, "train", "model")
        theirs("svm-predict", "-b", 1, "test", "model", "out")
        chances.append(np.loadtxt("out", skiprows=1)[:, 1:])
    assert np.abs(np.subtract(*chances)).mean() < 0.05


@needs_libsvm
def test_one_class_in_the_training_rows_and_ties_follow_libsvm():
    write("test", "3 1:0", "4 1:9")
    output("svm-train", write("train", "3 1:1", "3 1:2"), "model")
    assert_both_predict_alike("model")
    for labels in "1 2", "2 1", "3 1 2":  # every value is exactly zero
        count = len(labels.split())
        header = f"nr_class {count}", "total_sv 0", "rho" + " 0" * (count * (count - 1) // 2)
        write(
            "model",
            "svm_type c_svc",
            "kernel_type linear",
            *header,
            f"label {labels}",
            "nr_sv" + " 0" * count,
            "SV",
        )
        assert_both_predict_alike("model")


@needs_libsvm
def test_a_model_with_an_infinite_rho_is_used_as_libsvm_uses_it():
    make_files()
    theirs("svm-train", "-w3", 0, "train", "model")
    assert "inf" in Path("model").read_text()
    assert_both_predict_alike("model")


@needs_libsvm
@pytest.mark.parametrize("classes", [2, 3])
def test_a_linear_model_far_from_the_origin_survives_the_file(classes):
    X, y = overlapping(90, 3, classes)
    answers = []
    for shift in 0, 1.7e9:
        dump_svmlight_file(X.round(3) + np.array([shift, 0, 0]), y, "test", zero_based=False)
        output("svm-train", "-t", 0, "test", "model")
        assert_both_predict_alike("model")
        answers.append(Path("theirs").read_text())
    assert answers[0] == answers[1]


@pytest.mark.parametrize("name", ["model.gz", "model.bz2", "model.xz", "model.zip"])
def test_flags_that_do_not_apply_are_ignored_and_any_name_reads_back(name):
    make_files()
    output("svm-train", "-t", 0, "-n", 0, "-p", -1, "-g", -1, "train", name)
    assert "Accuracy" in output("svm-predict", "test", name, "out")


def test_one_class_probabilities_rise_through_a_half_at_the_frontier():
    make_files()
    output("svm-train", "-s", 2, "-b", 1, "train", "model")
    output("svm-predict", "-b", 1, "train", "model", "out")
    assert Path("out").read_text().startswith("label normal outlier\n")
    labels, normal, outlier = np.loadtxt("out", skiprows=1).T
    assert_allclose(normal + outlier, 1)
    assert normal[labels > 0].min() == normal[labels < 0].max() == 0.5
    assert len(np.unique(normal)) == 11


@needs_libsvm
@pytest.mark.parametrize("flags", ["", "-l 0", "-l -3 -u 2.5 -y 0 1"])
def test_scaling_is_libsvms_to_the_byte(flags):
    make_files(3)
    assert output("svm-scale", *flags.split(), "-s", "ours", "train") == theirs(
        "svm-scale", *flags.split(), "-s", "theirs", "train"
    )
    assert Path("ours").read_text() == Path("theirs").read_text()
    assert output("svm-scale", "-r", "theirs", "test") == theirs("svm-scale", "-r", "ours", "test")


def test_scaling_omits_zeros_and_constants_and_does_not_clip():
    data = write("data", "1 1:0 2:7", "-1 1:5 2:7", "1 1:10 2:7")
    assert output("svm-scale", "-s", "range", data) == "1 1:-1 \n-1 \n1 1:1 \n"
    result = run("svm-scale", "-r", "range", write("new", "1 1:20 3:4"))
    assert result.stdout == "1 1:3 \n"
    assert "feature index 3" in result.stderr
    assert "line 1: the value of feature 2, '.'" in refusal(
        "svm-scale", write("bad", "1 1:0.1 2:. 3:4")
    )
    assert "line 3" in refusal("svm-scale", "-r", write("range", "x", "-1 1", "1 0"), data)
    assert "not a range file" in refusal("svm-scale", "-r", data, data)


def test_a_range_file_that_cannot_be_trusted_is_named():
    data = write("data", "1 1:0", "2 1:5")
    twice = write("range", "x", "-1 1", "1 0 5", "1 0 9")
    assert "two ranges for feature 1" in refusal("svm-scale", "-r", twice, data)
    flat = write("range", "y", "0 1", "1 1", "x", "-1 1", "1 0 5")
    assert "data, line 2: its label cannot be scaled" in refusal("svm-scale", "-r", flat, data)
    Path("range").write_text("x\n-1 1\n1 0 1")
    assert "range may be cut short" in run("svm-scale", "-r", "range", data).stderr


@pytest.mark.parametrize(
    "text",
    [
        "1 1:1 2:3\r\n-1 1:-1\r\n1\r\n",
        "\ufeff# a note\n\n+1 2:3 1:1e0 # another\n  \n-1.0\t1: -1\n1",
        "1 1:1 2:3 \r-1 1:-1 2:0\r1\r\r",
    ],
)
def test_files_as_people_save_them_give_the_same_model(text):
    output("svm-train", write("clean", "1 1:1 2:3", "-1 1:-1", "1"))
    Path("other").write_bytes(text.encode())
    output("svm-train", "other")
    assert Path("other.model").read_text() == Path("clean.model").read_text()


def test_feature_zero_is_a_feature_in_training_and_test_alike():
    output("svm-train", "-t", 0, write("train", "1 0:1", "-1 0:-1"), "model")
    output("svm-predict", write("test", "1 0:2 1:-9", "-1 0:-2 1:9"), "model", "out")
    assert Path("out").read_text() == "1\n-1\n"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("1 1:nan", "'nan', is not a finite number"),
        ("1 1:1e999", "'1e999', is not a finite number"),
        ("1 1:1,5", "'1,5', is not a finite number"),
        ("1 qid:1 1:1", "ranking"),
        ("1 1:1 1:2", "index 1 comes twice"),
        ("1 1:1 7", "'7' is not of the form index:value"),
        ("1 -1:1", "is not of the form"),
        ("1:1 2:2", "must begin with a number"),
        ("0.7 1:1", "0.7 is not a whole number"),
        ("1 2000000000:1", "index 2000000000 is over the limit of 100,000,000"),
    ],
)
def test_a_bad_line_is_named_and_the_old_model_survives(line, reason):
    message = refusal("svm-train", write("data", "-1 1:-1", "", line), write("model", "old"))
    assert "data, line 3:" in message
    assert reason in message
    assert Path("model").read_text() == "old\n"


def test_a_large_index_within_the_limit_costs_nothing():
    data = write("data", "1 100000000:1", "-1 5:1")
    output("svm-train", "-g", 1, data, "model")
    assert "100%" in output("svm-predict", data, "model", "out")
    assert output("svm-scale", "-l", 0, data) == "1 100000000:1 \n-1 5:1 \n"


def test_other_mistakes_get_one_line():
    make_files()
    output("svm-train", "train", "model")
    assert "'C' parameter" in refusal("svm-train", "-c", 0, "train")
    crossed = write("crossed", "5 1:1", "", "5 1:3", "1 1:2")
    assert "lines [4] meets one of [1, 3]" in refusal("svm-train", "-t", 0, "-c", "inf", crossed)
    assert "nu is infeasible" in refusal("svm-train", "-s", 1, "-n", 1, "train")
    assert "serial number" in refusal("svm-train", "-t", 4, "train")
    assert "folder does not exist" in refusal("svm-train", "train", "nowhere/model")
    assert "named twice" in refusal("svm-train", "train", "train")
    assert "named twice" in refusal("svm-predict", "test", "model", "model")
    assert "-b 1" in refusal("svm-predict", "-b", 1, "test", "model", "out")
    assert "has no rows" in refusal("svm-predict", write("empty"), "model", "out")
    assert "line 1: a LIBSVM model file has no" in refusal("svm-predict", "model", "test", "out")
    assert not Path("out").exists()
    assert "label 5 specified in weight is not found" in run("svm-train", "-w5", 2, "train").stderr


def test_a_saved_model_is_the_model_that_was_trained():
    data = write("data", *(f"{k // 2} 1:1234567.0{digit}" for k, digit in enumerate("0134")))
    output("svm-train", "-g", 100, "-c", 10, data, "model")
    output("svm-predict", data, "model", "out")
    assert_array_equal(np.loadtxt("out"), [0, 0, 1, 1])
    text = Path("model").read_text()
    write("short", *text.splitlines()[:-1])
    assert "3 support vectors, and its total_sv says 4" in refusal(
        "svm-predict", data, "short", "out"
    )
    for end in range(len(text)):
        Path("short").write_text(text[:end])
        assert "short" in refusal("svm-predict", data, "short", "out")
