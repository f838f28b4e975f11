"""fit, predict and explain, as a user runs them."""

import base64
import csv
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file, load_wine
from sklearn.metrics import f1_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.helpers import output, overlapping, refusal, run, run_python, words
from tests.test_tables import CLEAN, TABLE, VARIANTS, loans, with_line
from tests.test_worked_examples import EIGHT, EIGHT_LABELS
from widemargin import SVC, SVR, OneClassSVM, load, save
from widemargin.analysis import answers
from widemargin.prediction.scoring import Scorer
from widemargin.tables.formats import grids

pytestmark = pytest.mark.usefixtures("folder")
QUICK = "--C", 1, "--gamma", 0.25


def written(table, name="t.csv"):
    Path(name).write_bytes(
        (table if isinstance(table, str) else table.to_csv(index=False)).encode()
    )
    return name


def fit(table, *options, target="status"):
    return json.loads(
        output("fit", written(table), "--target", target, "--out", "m.wm", "--json", *options)
    )


def predicted(*words):
    return pd.read_csv(io.StringIO(output("predict", *words)))


def test_a_real_table_with_no_options():
    wine = load_wine(as_frame=True).frame
    text = output("fit", written(wine, "wine.csv"), "--target", "Target")
    for part in (
        "for classification",
        "alcohol",
        "Certificate: optimal",
        "Test accuracy: ",
        "Baseline",
        "wine.wm",
    ):
        assert part in text
    model = load("wine.wm")
    assert model.summary["test_score"] > 0.9
    assert (model.predict(wine) == wine["target"]).mean() > 0.97
    assert output("explain", "wine.wm").split() == text.split()[:-5]
    output("fit", "wine.csv", "--target", "target", *QUICK)
    assert load("wine.wm").summary == model.summary
    assert Path("wine-2.wm").exists()


def test_the_summary_is_that_of_the_saved_model_on_the_test_rows():
    test = loans(200, seed=1)
    summary = fit(
        TABLE,
        "--test",
        written(test, "test.csv"),
        "--metric",
        "f1",
        "--kernel",
        "linear",
        "--kernel",
        "poly",
    )
    answers = predicted("m.wm", "test.csv")["prediction"]
    right = binomtest((answers == test["status"]).sum(), 200)
    assert summary["test_score"] == right.statistic > 0.8
    assert_allclose(summary["test_interval"], right.proportion_ci(method="wilson"))
    assert summary["baseline_score"] == (test["status"] == TABLE["status"].mode()[0]).mean()
    assert summary["test_metric_score"] == pytest.approx(
        f1_score(test["status"], answers, pos_label="late")
    )
    assert summary["certificate"]["converged"]
    assert (summary["training_rows"], summary["test_rows"]) == (60, 200)


def test_nothing_is_learned_from_the_test_rows():
    table = loans(100)
    fit(table, *QUICK)
    model = load("m.wm")
    training = table.drop(index=model.held_out)
    encoder, (places,) = (
        model.search.best_estimator_[0],
        np.where(model.search.best_estimator_[0].is_category == 0),
    )
    names = [model.layout.names[k] for k in places]
    assert len(training) == 80
    assert_allclose(encoder.medians_, training[names].median())
    assert_allclose(encoder.means_, training[names].fillna(training[names].median()).mean())


def test_copies_of_a_row_and_identifiers_do_not_pass_for_skill():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc")).assign(
        status=np.arange(150) // 75
    )
    assert fit(pd.concat([noise[::3]] * 6))["test_rows_also_in_training"] == 0
    assert (
        fit(noise.assign(n=np.arange(150), who=[f"p{k}" for k in range(150)]))["test_score"] < 0.7
    )


def test_a_table_of_a_few_cells_is_learned_whole():
    cells = pd.DataFrame({"a": list("uuvv"), "b": list("stst"), "status": [0, 1, 1, 0]})
    assert fit(pd.concat([cells] * 20))["test_score"] == 1


def test_a_target_in_large_units_needs_no_care():
    X, _ = overlapping(300, 2)
    table = pd.DataFrame(X, columns=["a", "b"]).assign(status=4e7 + 1e6 * np.sin(X[:, 0]) * X[:, 1])
    summary = fit(table[:200], "--test", written(table[200:], "test.csv"))
    score = r2_score(table["status"][200:], predicted("m.wm", "test.csv"))
    assert summary["task"] == "regression"
    assert summary["test_score"] == pytest.approx(score)
    assert 0.8 < summary["test_interval"][0] < score < summary["test_interval"][1]


@pytest.mark.parametrize(
    "name",
    [
        "semicolons and decimal commas",
        "Chinese",
        "the columns reversed",
        "a padded title and notes",
    ],
)
def test_a_variant_gives_the_same_model(name):
    keys = "settings", "test_score", "validation_score", "certificate"
    clean, other = fit(CLEAN), fit(VARIANTS[name])
    assert [clean[key] for key in keys] == [other[key] for key in keys]


def test_options_are_followed():
    summary = fit(TABLE, "--kernel", "poly", "--degree", 2, "--C", 3, "--gamma", 0.5)
    assert summary["settings"] == {"kernel": "poly", "C": 3, "gamma": 0.5, "degree": 2, "coef0": 1}
    assert fit(TABLE, *QUICK) == fit(TABLE, *QUICK) != fit(TABLE, *QUICK, "--seed", 1)
    assert "max_time" in fit(TABLE, "--max-time", 1e-6)["warnings"][0]
    grades = TABLE.assign(status=np.arange(60) % 3)
    assert fit(grades, *QUICK, "--task", "regression", "--metric", "MAE")["validation_score"] < 0


def test_a_test_row_of_an_unknown_class_counts_as_wrong():
    test = written(TABLE.assign(status="void"), "test.csv")
    summary = fit(TABLE, *QUICK, "--test", test, "--report", "r.html", "--metric", "roc_auc")
    assert (summary["test_score"], summary["test_rows_of_other_classes"]) == (0, 60)


@pytest.mark.parametrize(
    "X", [overlapping(120, 4)[0] * [1, 1e4, 1, 1e-4], words(120, 900)], ids=["dense", "sparse"]
)
def test_libsvm_text(X):
    y = np.array([7, -1])[(X @ (1 / (abs(X).sum(axis=0) + 1e-9)) * np.ones(120) > 0).astype(int)]
    dump_svmlight_file(X, y, "data", zero_based=False)
    summary = json.loads(output("fit", "data", "--json", "--report", "r.html"))
    answers = predicted(summary["model"], "data")["prediction"]
    assert (answers == y)[load("data.wm").held_out].mean() == summary["test_score"]
    assert (answers == y).mean() > summary["baseline_score"]
    assert "Optimal" in output("explain", "data.wm", "data")
    assert "needs LIBSVM text" in refusal("predict", "data.wm", written(TABLE))


def test_predictions_follow_names_and_rows(monkeypatch):
    table = TABLE.assign(
        status=np.select([TABLE["balance"] > 2000, TABLE["balance"] > -2500], ["c", "b"], "a")
    )
    fit(table)
    shuffled = (
        table.iloc[::-1, ::-1]
        .rename(columns={"home town": "Home_Town"})
        .assign(id=[f"{k:03}" for k in range(60)])
    )
    monkeypatch.setattr(grids, "LEAST_ROWS", 7)
    monkeypatch.setattr(grids, "CELLS_AT_ONCE", 1)
    found = predicted("m.wm", written(shuffled), "--scores", "--probabilities", "--keep", "id")[
        ::-1
    ]
    assert list(found) == [
        "id",
        "prediction",
        *(f"{what}_{k}" for what in ("score", "probability") for k in "abc"),
    ]
    model = load("m.wm")
    assert_array_equal(found["prediction"], model.predict(table))
    assert (found["prediction"].to_numpy() == table["status"]).mean() > 0.9
    assert_allclose(found.iloc[:, 5:], model.predict_proba(table), atol=1e-12)
    assert_array_equal(
        model.classes_[found.iloc[:, 5:].to_numpy().argmax(axis=1)], found["prediction"]
    )
    assert (
        model.classes_[found.iloc[:, 2:5].to_numpy().argmax(axis=1)] == found["prediction"]
    ).mean() > 0.9


@pytest.mark.parametrize("labels", [[0, 1], [1, 0]])
def test_a_positive_score_is_for_the_greater_label_whichever_is_commoner(labels):
    fit(TABLE.assign(status=np.where(TABLE["status"] == "good", *labels)), *QUICK)
    found = predicted("m.wm", "t.csv", "--scores", "--probabilities")
    assert found["score"].corr(
        np.log(found["probability_1"] / found["probability_0"])
    ) == pytest.approx(1)


def test_every_row_gets_an_answer_and_a_new_level_a_warning():
    fit(TABLE, *QUICK)
    result = run(
        "predict", "m.wm", written("balance,rate,home town\nNA,NA,NA\n9000,1.5,Atlantis\n")
    )
    assert len(result.stdout.splitlines()) == 3
    assert "row 2: it has no value that the model uses" in result.stderr
    assert "row 3, column 'home town': 'Atlantis' is new" in result.stderr


def test_numbers_in_another_style_are_read_right_or_named():
    sizes = np.arange(1, 61) * 15
    table = pd.DataFrame(
        {
            "size": [f"{k}.000" for k in sizes],
            "share": [f"{k % 7}%" for k in sizes],
            "status": sizes > 450,
        }
    )
    fit(table.to_csv(sep="\t", index=False), *QUICK, "--decimal", "comma")
    assert predicted("m.wm", written("size\tshare\n850.000\t3%\n"))["prediction"].item()
    assert "'3' is not a percentage" in refusal("predict", "m.wm", written("size\tshare\n8\t3\n"))
    warnings = run("predict", "m.wm", written("size,share\n8,3%\n,\n99000000,3%\n")).stderr
    assert "row 4, column 'size': '99000000' is far outside" in warnings
    assert "row 3: it has no values, so it gets no line" in warnings
    assert (
        "row 2: it has no values" in run("predict", "m.wm", written("size,share\n,\n8,3%")).stderr
    )
    with pytest.warns(UserWarning, match="row 2: it has no values, so it gets no answer"):
        assert len(load("m.wm").predict("t.csv")) == 1


def test_a_gap_in_a_file_of_one_column_is_a_row():
    fit(TABLE[["rate", "status"]], *QUICK)
    assert len(predicted("m.wm", written(TABLE[["rate"]]))) == 60
    output("predict", "m.wm", "t.csv", "--out", "p.csv.gz")
    assert len(pd.read_csv("p.csv.gz")) == 60


def test_models_saved_from_python_predict_and_explain():
    table = TABLE.dropna().assign(balance=TABLE["balance"] / 3000)
    steps = make_column_transformer((OneHotEncoder(), ["home town"]), ("passthrough", ["balance"]))
    X, numbers = table.iloc[:, :3], table.iloc[:, :2]
    for model, rows in (
        (make_pipeline(steps, SVC()), X),
        (SVC(), numbers),
        (SVC(), numbers.to_numpy()),
    ):
        save(model.fit(rows, table["status"]), "m.wm")
        data = written(table if rows is X else numbers.assign(status=table["status"]))
        assert_array_equal(
            predicted("m.wm", data, "--keep", "status")["prediction"], model.predict(rows)
        )
        assert "Optimal" in output("explain", "m.wm", data, "--target", "status")
    assert "by position" in refusal("predict", "m.wm", data)
    assert "converged=True" in output("explain", "m.wm")
    save(SVR().fit(numbers, table["rate"]), "m.wm")
    assert "row 6, column 'rate'" in refusal("predict", "m.wm", written(TABLE))
    assert "no probabilities" in refusal("predict", "m.wm", data, "--probabilities")


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (SVC(probability=True, random_state=0), 2),
        (SVC(probability=True, random_state=0, decision_function_shape="ovo"), 4),
        (SVC(gamma=3), 4),
        (SVC(gamma=3, break_ties=True), 4),
        (OneClassSVM(), 2),
    ],
)
def test_one_pass_over_the_rows_gives_every_column(model, classes, monkeypatch):
    X, y = overlapping(240, classes=classes)
    save(model.fit(X[:40], y[:40] + 0.0), "m.wm")
    methods = [model.predict, model.decision_function, getattr(model, "predict_proba", None)]
    expected = np.column_stack([method(X) for method in filter(None, methods)])
    scored, in_chunks = [], Scorer._in_chunks

    def counting(scorer, function, count, team):
        scored.append(count)
        return in_chunks(scorer, function, count, team)

    monkeypatch.setattr(Scorer, "_in_chunks", counting)
    monkeypatch.setattr(answers, "SCORES_AT_ONCE", 200)
    flags = ["--scores", "--probabilities"][: 1 + bool(methods[2])]
    found = predicted("m.wm", written(pd.DataFrame(X).add_prefix("x")), *flags)
    assert_allclose(found, expected, atol=1e-12)
    assert sum(scored) == len(X)
    assert found["prediction"].dtype == model.predict(X).dtype


def test_explain_gives_the_eight_points_by_hand():
    written(pd.DataFrame(EIGHT, columns=["x2", "x1"]).assign(y=EIGHT_LABELS))
    text = output("explain", "t.csv", "--target", "y", "--C", "inf", "--out", "rows.csv")
    for part in "hard margin", "w = sum(y alpha x) = (1, 0)", "b = -2", "y is +1 for class 1":
        assert part in text
    rows = pd.read_csv("rows.csv")
    assert_allclose(rows["alpha"], [0.25, 0.25, 0, 0, 0.5, 0, 0, 0], atol=1e-12)
    assert rows["row"].tolist() == list(range(2, 10))
    crossed = written("a,b,y\n0,0,p\n1,1,p\n0,1,n\n1,0,n\n")
    assert "no hard margin: a weighted mean of the rows [4, 5] meets one of [2, 3]" in refusal(
        "explain", crossed, "--target", "y", "--C", "inf"
    )


def test_explain_checks_a_saved_model_against_its_own_rows():
    fit(TABLE.assign(status=np.array(["z", "a", "a", "m"])[np.arange(60) % 4]), *QUICK)
    assert "holds in the 3 pairs" in output("explain", "m.wm", "t.csv")
    assert "Optimal" in output("explain", "m.wm", "t.csv", "--pair", "z", "m")
    assert "no pair" in refusal("explain", "m.wm", "t.csv", "--pair", "z", "q")
    assert "does not have the rows" in refusal("explain", "m.wm", written(TABLE))


def test_explain_numbers_sparse_rows_and_those_of_a_python_model_as_the_file_does():
    X = words(60, 200)
    y = np.arange(60) % 2
    dump_svmlight_file(X.toarray(), y, "data", zero_based=False, comment="a note")
    lines = np.arange(60) + Path("data").read_text().count("#") + 1
    output("fit", "data", *QUICK)
    save(SVC().fit(X, y), "python.wm")
    for model, rows in [
        ([], lines),
        (["python.wm"], lines),
        (["data.wm"], np.delete(lines, load("data.wm").held_out)),
    ]:
        output("explain", *model, "data", "--out", "rows.csv")
        assert_array_equal(pd.read_csv("rows.csv")["row"], rows)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.pictures = set(), [], {}
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        found = dict(attributes)
        assert "href" not in found
        if "src" in found:
            content = base64.b64decode(
                found["src"].removeprefix("data:image/svg+xml;base64,"), validate=True
            )
            self.pictures[found["alt"]] = "".join(ElementTree.fromstring(content).itertext())

    def handle_data(self, data):
        self.text.append(data)


def test_names_and_labels_stay_text_in_the_report_the_csv_and_the_terminal():
    labels = ["<script>x</script>", '=HYPERLINK("x")', "逾期 $\\frac$", "\x1b[2J"]
    table = TABLE.assign(status=labels * 15, note=["@a", "-1.5", "+x", "-"] * 15)
    table = table.rename(columns={"status": "<b>{{ 7*7 }}", "note": "=1+1"})
    text = output(
        "fit",
        written(table),
        "--target",
        "<b>{{ 7*7 }}",
        "--report",
        "r.html",
        "--C",
        1e3,
    )
    assert "\x1b" not in text
    page = Page(Path("r.html").read_text("utf-8"))
    assert not page.tags & {"script", "b", "link"}
    assert {labels[0], "Predicting <b>{{ 7*7 }}", "Confusion matrix"} <= set(page.text)
    assert page.pictures.keys() == {"Calibration", "Validation", "The boundary"}
    assert labels[2] in page.pictures["The boundary"]
    output("predict", "t.wm", "t.csv", "--keep", "=1+1", "--probabilities", "--out", "p.csv")
    assert Path("p.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = list(csv.reader(io.StringIO(Path("p.csv").read_text("utf-8-sig"))))
    assert [row[0] for row in rows[:5]] == ["'=1+1", "'@a", "-1.5", "'+x", "-"]
    assert {row[1] for row in rows[1:]} == {labels[0], f"'{labels[1]}", *labels[2:]}


def test_a_label_that_begins_as_a_formula_survives_a_round_trip():
    fit(TABLE.assign(status=np.where(TABLE["status"] == "good", "+ve", "-ve")), *QUICK)
    labels = load("m.wm").predict("t.csv")
    assert_array_equal(predicted("m.wm", "t.csv", "--verbatim")["prediction"], labels)
    assert "--verbatim" in run("predict", "m.wm", "t.csv", "--out", "p.csv").stderr
    guarded = pd.read_csv("p.csv")["prediction"]
    assert_array_equal(guarded, "'" + labels)
    again = written(TABLE.assign(status=guarded), "again.csv")
    assert fit(Path("t.csv").read_text("utf-8"), *QUICK, "--test", again)["test_score"] > 0.9


@pytest.mark.parametrize("columns", [["rate", "balance"], list(TABLE)])
def test_a_report_on_regression(columns):
    fit(TABLE[columns], "--report", "r.html", "--C", 1e3, target="balance")
    assert Page(Path("r.html").read_text("utf-8")).pictures.keys() == {
        "Residuals",
        "Validation",
        "The tube",
    }


def test_a_mistake_is_one_line_and_the_files_survive():
    fit(TABLE, *QUICK)
    bad, old = written(with_line("twelve,1.5,Harbour,good"), "bad.csv"), written("old", "old.csv")
    Path("twin.csv").hardlink_to("t.csv")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    again = "fit", "t.csv", "--target", "status", "--out", "m.wm"
    for arguments, reason in [
        (("fit", bad, *again[2:]), "bad.csv, row 6, column 'balance': 'twelve'"),
        ((*again, "--test", bad), "bad.csv, row 6, column 'balance'"),
        (("predict", "m.wm", bad, "--out", old), "bad.csv, row 6, column 'balance'"),
        (("predict", "m.wm", "t.csv", "--keep", "id"), "no column 'id'"),
        (("predict", "t.csv", "m.wm"), "t.csv is not a widemargin model"),
        (("predict", "m.wm", "t.csv", "--out", "./t.csv"), "named twice"),
        (("predict", "m.wm", "t.csv", "--out", "twin.csv"), "named twice"),
        (("predict", "m.wm", "t.csv", "--out", "p.xlsx"), "must not end in .xlsx"),
        ((*again[:-1], old), "must not end in .csv"),
        (("fit", "t.csv"), "with --target. Its columns are 'balance'"),
        (("fit", "none.csv"), "'none.csv' does not exist"),
        ((*again, "--report", "m.wm"), "named twice"),
        ((*again, "--report", "nowhere/r.html"), "folder does not exist"),
        ((*again, "--C", "nan"), "not a finite number"),
        ((*again, "--metric", "r2"), "does not suit classification"),
        ((*again, "--metric", "luck"), "no metric 'luck'"),
        ((*again, "--encoding", "hex"), "no text encoding"),
        ((*again, "--task", "regression"), "row 2, column 'status'"),
        ((*again, "--ignore", "age"), "no column 'age'"),
    ]:
        assert reason in refusal(*arguments)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_help_imports_nothing_heavy():
    program = """
        import sys
        from widemargin.cli.main import main
        for words in [], *([name] for name in main.commands):
            main([*words, "--help"], standalone_mode=False)
        print("heavy:", sorted({"numba", "sklearn", "numpy", "pandas"} & set(sys.modules)))
    """
    assert run_python(program).endswith("heavy: []\n")


@pytest.mark.skipif(sys.platform == "win32", reason="it needs /dev/stdin")
def test_the_real_process_works_in_a_pipe():
    fit(TABLE, *QUICK)
    command = [sys.executable, "-m", "widemargin", "predict", "m.wm", "/dev/stdin"]
    result = subprocess.run(command, input=CLEAN.encode(), capture_output=True, check=True)
    assert re.fullmatch(rb"prediction\n((good|late)\n){60}", result.stdout)
    assert not result.stderr
