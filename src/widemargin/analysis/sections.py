"""A summary in words, for the terminal and the report."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from widemargin.analysis.summary import Summary
from widemargin.explanation.printing.page import Page, Section, name, number

SHOWN = 8  # classes, or rows left out
MOST_COLUMNS = 40  # in a terminal; beyond that, plain numbers are only counted


def of_data(summary: Summary, most_columns: float = MOST_COLUMNS) -> Page:
    task, other = summary["task"], "regression" if "classes" in summary else "classification"
    reason, header_row = summary["task_reason"], summary["header_row"]
    lines = [
        f"File: {summary['data']}" + f", with the header in row {header_row}" * (header_row > 1)
    ]
    lines.append(f"Target: {name(summary['target'])}, for {task}: {reason}.")
    lines[-1] += f" To change that, give --task {other}." * reason.endswith("numbers")
    if "classes" in summary:
        classes = [f"{name(each['label'])} ({each['rows']:,})" for each in summary["classes"]]
        lines.append(f"Classes: {_some(classes, len(classes))}.")
    lines += _of_rows(summary)
    if not summary["columns"]:
        return [Section("Data", [*lines, f"Features: {summary['features']:,}, all numbers."])]
    return [Section("Data", lines), _of_columns(summary["columns"], most_columns)]


def _of_rows(summary: Summary) -> Iterator[str]:
    origin = f"from {summary['test_data']}" if summary["test_data"] else "set aside"
    training, test = summary["training_rows"], summary["test_rows"]
    yield f"Rows: {training:,} to train on, and {test:,} {origin} for the test."
    for each in summary["rows_left_out"]:
        rows = f"row{'s' * (each['count'] > 1)} {_some(map(str, each['rows']), each['count'])}"
        origin = f" of {each['file']}" * (each["file"] != summary["data"])
        yield f"Left out, for having {each['reason']}: {rows}{origin}."
    if copies := summary["test_rows_also_in_training"]:
        yield f"Test rows with the same features as a training row: {copies:,}."
    if strangers := summary.get("test_rows_of_other_classes"):
        yield f"Test rows of a class that training lacks, which count as wrong: {strangers:,}."
    if untested := [
        name(each["label"]) for each in summary.get("classes", []) if not each["test_rows"]
    ]:
        yield f"Classes with no test row: {_some(untested, len(untested))}."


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


def of_model(summary: Summary) -> Page:
    certificate, tried = summary["certificate"], summary["settings_tried"]
    settings = ", ".join(
        f"{key} = {value if key == 'kernel' else number(value)}"
        for key, value in summary["settings"].items()
    )
    validation = (
        f"{summary['metric'].removeprefix('neg_')} {_by_metric(summary, 'validation_score')}"
    )
    verdict = "optimal" if certificate["converged"] else "NOT optimal"
    lines = [
        f"Settings: {settings}.",
        f"Validation on {summary['folds']} folds: "
        f"{validation}{f', the best of {tried:,}' * (tried > 1)}.",
        f"Support vectors: {summary['support_vectors']:,}.",
        f"Certificate: {verdict}. KKT violation {certificate['kkt_violation']:.2g} (tolerance "
        f"{certificate['tol']:.2g}), duality gap {certificate['duality_gap']:.2g} of "
        f"{certificate['primal']:.5g}.",
    ]
    if summary["classes_weighted_equally"]:
        lines.append(
            "For this metric, the fit and its probabilities take the classes as equally common."
        )
    return [Section("Model", lines), _of_test(summary)]


def _of_test(summary: Summary) -> Section:
    score, (low, high) = summary["test_score"], summary["test_interval"]
    baseline, metric = summary["baseline_score"], summary["metric"].removeprefix("neg_")
    if "classes" in summary:
        lines = [
            f"Test accuracy: {score:.1%} (95% interval {low:.1%} to {high:.1%}).",
            f"Baseline: always answering the commonest class scores {baseline:.1%}.",
        ]
    else:
        lines = [
            f"Test R^2: {score:.3g} (95% interval {low:.3g} to {high:.3g}).",
            f"Baseline: always answering the mean scores {round(baseline, 3) + 0.0:.3f}.",
        ]
        if math.isnan(score):
            lines = ["Test R^2: undefined, as the test rows' targets are all alike."]
        error = number(summary["test_mean_absolute_error"], digits=4)
        lines.append(f"On average, a prediction is off by {error}.")
    if metric in ("accuracy", "r2"):
        is_better = low > baseline
    else:
        is_better = summary["test_metric_score"] > summary["baseline_metric_score"]
        if metric in ("f1", "precision", "recall"):
            metric += f" for the class {name(summary['classes'][1]['label'])}"
        ours, theirs = (
            _by_metric(summary, f"{each}_metric_score") for each in ("test", "baseline")
        )
        lines.append(f"Test {metric}: {ours}, and the baseline's {theirs}.")
    lines += ["The test does not show the model to be better than the baseline."] * (not is_better)
    return Section("Result", lines, verdict=is_better)


def _by_metric(summary: Summary, key: str) -> str:
    """scikit-learn negates an error, so that more is better."""
    sign = -1 if summary["metric"].startswith("neg_") else 1
    return "undefined" if math.isnan(summary[key]) else number(sign * summary[key], digits=4)
