"""`widemargin predict`."""

import sys
import warnings
from contextlib import nullcontext
from typing import Any

import click

from widemargin.cli.options import INPUT, NOT_CSV, OUTPUT, check_apart, check_suffix, with_habits
from widemargin.files import quoted, writing


@click.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@click.option("--out", type=OUTPUT, help="The CSV file to write. By default, standard output.")
@click.option("--scores", is_flag=True, help="Add the SVM's raw scores.")
@click.option("--probabilities", is_flag=True, help="Add the probability of each class.")
@click.option(
    "--keep",
    multiple=True,
    metavar="COLUMN",
    help="Copy this column of DATA, such as an identifier. Repeatable.",
)
@click.option(
    "--verbatim",
    is_flag=True,
    help="Put no apostrophe before text such as -ve. For programs, and not for spreadsheets.",
)
@with_habits
def predict(model: str, data: str, out: str | None, verbatim: bool, **wishes: Any) -> None:
    """Write a saved model's prediction for each row, as CSV.

    The columns of DATA are matched by name. Others, such as the target, are ignored.
    """
    from widemargin.analysis.predicting import predictions
    from widemargin.analysis.spreadsheet import write_csv
    from widemargin.saving.model_file import load

    check_apart([model, data], [out])
    check_suffix(out, "CSV", NOT_CSV)
    with writing(out) if out else nullcontext(sys.stdout.buffer) as file:
        guarded = write_csv(predictions(load(model), data, **wishes), file, bool(out), verbatim)
        file.flush()
    if guarded:
        warnings.warn(
            f"Text such as {quoted(guarded)} got an apostrophe in front, so that a spreadsheet "
            "will not run it as a formula. For a program to read, give --verbatim.",
            stacklevel=1,
        )
