"""`widemargin fit`."""

import os
import re
import sys
import warnings
from contextlib import redirect_stdout
from itertools import count
from typing import Any

import click

from widemargin.cli.options import (
    INPUT,
    KERNELS,
    OUTPUT,
    POSITIVE,
    TABLES,
    Real,
    check_apart,
    check_suffix,
    with_habits,
    with_roles,
)
from widemargin.files import check_writable, plain_name, replacing

SCALING = r"Consider pre-processing .*?\. "  # advice for Python, which the command has followed


@click.command()
@click.argument("data", type=INPUT)
@with_roles
@click.option(
    "--test", type=INPUT, help="Rows to test on. By default, a fifth of DATA is set aside."
)
@click.option(
    "--out",
    type=OUTPUT,
    help="Where to save the model. By default, a new file here, named after DATA.",
)
@click.option("--report", type=OUTPUT, help="Write a report with pictures to this HTML file.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@click.option(
    "--kernel",
    "kernels",
    type=KERNELS,
    multiple=True,
    help="By default, rbf. Repeat this or the next three to try several.",
)
@click.option(
    "--C",
    "-C",
    "--c",
    "Cs",
    type=POSITIVE,
    multiple=True,
    help="The price of an error. By default, it is searched.",
)
@click.option(
    "--gamma",
    "gammas",
    type=POSITIVE,
    multiple=True,
    help="For the scaled features. By default, it is searched.",
)
@click.option(
    "--epsilon",
    "epsilons",
    type=Real(0),
    multiple=True,
    help="The error that costs nothing in regression, in the target's units.",
)
@click.option(
    "--degree",
    type=click.IntRange(1, 100),
    default=3,
    help="Of the polynomial kernel; by default 3.",
)
@click.option(
    "--metric",
    metavar="NAME",
    help="What the search is after: accuracy, balanced_accuracy, f1, f1_macro, roc_auc, r2, mae, "
    "rmse, or any of scikit-learn's scorers.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="Of the test part and the folds; by default 0.",
)
@click.option(
    "--max-time", type=POSITIVE, metavar="SECONDS", help="For the search and the last fit."
)
@with_habits
def fit(
    data: str,
    test: str | None,
    out: str | None,
    report: str | None,
    as_json: bool,
    roles: Any,
    habits: Any,
    **settings: Any,
) -> None:
    """Tune a model on a table, test it once, and save it.

    DATA is CSV, TSV, xlsx, Parquet or LIBSVM text, as it is or as .gz, .bz2, .xz or .zip.
    """
    from pydantic_core import to_json

    from widemargin.analysis import fitting, sections
    from widemargin.analysis.method import Method
    from widemargin.explanation.printing.page import as_text
    from widemargin.saving.model_file import save

    out = out or _new_name(data)
    check_apart([data, test], [out, report])
    check_suffix(out, "a model", TABLES)
    check_suffix(report, "HTML", (*TABLES, ".pdf", ".docx", ".wm"))
    for path in filter(None, (out, report)):
        check_writable(path)
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
        method = Method(data, test, roles, habits, fitting.Settings(**settings))
        if not as_json:
            click.echo(as_text(sections.of_data(method.summary)) + "\n")
        click.echo("Searching. After installing, the first run also compiles the solver.", err=True)
        with redirect_stdout(sys.stderr):  # for the search's progress bars
            model, outcome = method.run()
    model.summary["warnings"] = list(
        dict.fromkeys(re.sub(SCALING, "", str(each.message)) for each in caught)
    )
    for message in model.summary["warnings"]:
        warnings.warn(message, stacklevel=1)
    save(model, out)
    if as_json:
        click.echo(
            to_json(model.summary | {"model": out, "report": report}, indent=2, inf_nan_mode="null")
        )
    else:
        click.echo(f"\n{as_text(sections.of_model(model.summary))}\n\nThe model is in {out}")
    if report:
        from widemargin.analysis import report as reports

        page = reports.report(model, method.training, method.held, outcome.predictions)
        with replacing(report) as file:
            file.write(page.encode(errors="replace"))
        click.echo(f"The report is in {report}", err=as_json)


def _new_name(data: str) -> str:
    stem = plain_name(data).stem
    names = (f"{stem}{f'-{k}' * (k > 1)}.wm" for k in count(1))
    return next(name for name in names if not os.path.lexists(name))
