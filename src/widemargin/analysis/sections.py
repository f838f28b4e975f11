"""A summary in words, for the terminal and the report."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from widemargin.analysis.summary import Summary
from widemargin.explanation.page import Page, Section, name, number

SHOWN = 8  # classes, or rows left out
MOST_COLUMNS = 40  # in a terminal; beyond that, plain numbers are only counted


def of_data(summary: Summary, most_columns: float = MOST_COLUMNS) -> Page:
    task, other = summary["task"], "regression" if "classes" in summary else "classification"
    reason = summary["task_reason"]
    lines = [f"Target: {name(summary['target'])}, for {task}: {reason}."]
    lines[0] += f" To change that, give --task {other}." * reason.endswith("numbers")
    if "classes" in summary:
        classes = [f"{name(each['label'])} ({each['rows']:,})" for each in summary["classes"]]
        lines.append(f"Classes: {_some(classes, len(classes))}.")
    origin = f"from {summary['test_data']}" if summary["test_data"] else "set aside"
    lines.append(
        f"Rows: {summary['training_rows']:,} to train on, and {summary['test_rows']:,} {origin} "
        "for the test."
    )
    for each in summary["rows_left_out"]:
        rows = f"row{'s' * (each['count'] > 1)} {_some(map(str, each['rows']), each['count'])}"
        origin = f" of {each['file']}" * (each["file"] != summary["data"])
        lines.append(f"Left out, for having {each['reason']}: {rows}{origin}.")
    if strangers := summary.get("test_rows_of_other_classes"):
        lines.append(
            f"Test rows of a class that training lacks, which count as wrong: {strangers:,}."
        )
    if not summary["columns"]:
        return [Section("Data", [*lines, f"Features: {summary['features']:,}, all numbers."])]
    return [Section("Data", lines), _of_columns(summary["columns"], most_columns)]


def _of_columns(columns: list[dict[str, Any]], most: float) -> Section:
    shown, lines = columns, []
    if len(columns) > most:
        shown = [each for each in columns if each["use"] != "number"]
        lines = [
            f"{len(columns) - len(shown):,} of {len(columns):,} are numbers. --json lists them all."
        ]
    cells = [
        (name(each["name"]), each["use"], f"{each['missing']:,}", each["note"]) for each in shown
    ]
    table = pd.DataFrame(cells, columns=["column", "use", "missing", "note"]).set_index("column")
    return Section("Columns", lines, table if shown else None)


def _some(items: Iterable[str], count: int) -> str:
    return ", ".join(list(items)[:SHOWN]) + f" and {count - SHOWN:,} more" * (count > SHOWN)


def headline(summary: Summary) -> str:
    has_classes = "classes" in summary
    if math.isnan(summary["test_score"]):
        return "Test R^2: undefined, as the test rows' targets are all alike."
    show = "{:.1%}".format if has_classes else "{:.3g}".format
    low, high = map(show, summary["test_interval"])
    metric = "accuracy" if has_classes else "R^2"
    return f"Test {metric}: {show(summary['test_score'])} (95% interval {low} to {high})."


def of_model(summary: Summary) -> Page:
    has_classes, metric = "classes" in summary, summary["metric"]
    baseline, certificate = summary["baseline_score"], summary["certificate"]
    lines = [headline(summary)]
    if has_classes:
        lines.append(f"Baseline: always answering the commonest class scores {baseline:.1%}.")
    elif not math.isnan(baseline):
        lines.append(f"Baseline: always answering the mean scores {round(baseline, 3) + 0.0:.3f}.")
    is_better = summary["test_interval"][0] > baseline
    lines += ["The test does not show the model to be better than that."] * (not is_better)
    sign, metric = (-1, metric.removeprefix("neg_")) if metric.startswith("neg_") else (1, metric)
    if metric not in ("accuracy", "r2"):
        subject = (
            f" for the class {name(summary['classes'][1]['label'])}"
            if metric in ("f1", "precision", "recall")
            else ""
        )
        lines.append(
            f"Test {metric}{subject}: {number(sign * summary['test_metric_score'], digits=4)}."
        )

    settings = ", ".join(
        f"{key} = {value if key == 'kernel' else number(value)}"
        for key, value in summary["settings"].items()
    )
    validation = f"{metric} {number(sign * summary['validation_score'], digits=4)}"
    verdict = "optimal" if certificate["converged"] else "NOT optimal"
    model = [
        f"Settings: {settings}.",
        f"Validation on {summary['folds']} folds: {validation}, the best of "
        f"{summary['settings_tried']:,} settings.",
        f"Support vectors: {summary['support_vectors']:,}.",
        f"Certificate: {verdict}. KKT violation {certificate['kkt_violation']:.2g} (tolerance "
        f"{certificate['tol']:.2g}), duality gap {certificate['duality_gap']:.2g} of "
        f"{certificate['primal']:.5g}.",
    ]
    return [Section("Model", model), Section("Result", lines, verdict=is_better)]
