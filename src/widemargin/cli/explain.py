"""`widemargin explain`."""

import re
from typing import Any

import click

from widemargin.cli.options import (
    INPUT,
    KERNELS,
    NOT_CSV,
    OUTPUT,
    POSITIVE,
    POSITIVE_OR_INFINITE,
    Real,
    check_apart,
    check_suffix,
    with_habits,
    with_roles,
)
from widemargin.files import writing


@click.command()
@click.argument("first", metavar="[MODEL]", type=INPUT)
@click.argument("second", metavar="[DATA]", type=INPUT, required=False)
@with_roles
@click.option("--kernel", type=KERNELS, help="By default, linear.")
@click.option(
    "--C", "-C", "--c", "C", type=POSITIVE_OR_INFINITE, help="By default 1; inf is the hard margin."
)
@click.option("--gamma", type=POSITIVE, help="By default, one over the features' total variance.")
@click.option("--degree", type=click.IntRange(1, 100), help="By default 3.")
@click.option("--coef0", type=Real(), help="By default 0.")
@click.option("--epsilon", type=Real(0), help="For regression; by default 0.1.")
@click.option(
    "--pair",
    nargs=2,
    metavar="CLASS CLASS",
    help="With more than two classes, the pair to show in full.",
)
@click.option(
    "--out", type=OUTPUT, help="Write every row's alpha, score and slack to this CSV file."
)
@with_habits
def explain(
    first: str,
    second: str | None,
    roles: Any,
    habits: Any,
    pair: tuple[str, str] | None,
    out: str | None,
    **settings: Any,
) -> None:
    """Print every alpha, margin and slack, and check that they are optimal.

    \b
    explain DATA --target COLUMN   fits the table as it is, with the settings below
    explain MODEL DATA             checks a saved model against its training file
    explain MODEL                  prints the summary or certificate that it holds
    """
    from widemargin.analysis import explaining
    from widemargin.analysis.dataset import read_dataset
    from widemargin.analysis.spreadsheet import write_csv
    from widemargin.saving.model_file import load, looks_like_a_model

    check_apart([first, second], [out])
    check_suffix(out, "CSV", NOT_CSV)
    settings = {name: value for name, value in settings.items() if value is not None}
    if not (second or looks_like_a_model(first)):
        report = explaining.of_table(
            read_dataset(first, roles, habits), {"kernel": "linear"} | settings
        )
    elif settings:
        raise click.UsageError(
            f"A saved model has its own settings, so --{min(settings)} does not apply."
        )
    elif second:
        report = explaining.of_saved(load(first), second, roles.target, habits)
    elif pair or out:
        raise click.UsageError("--pair and --out need DATA, the file that the model was fitted to.")
    else:
        return click.echo(explaining.overview(load(first)))
    report = explaining.one_part(report, pair)
    click.echo(re.sub(r"; \.(table|summary) has them all", "; --out writes them all", str(report)))
    if out:
        with writing(out) as file:
            write_csv([explaining.columns_of(report)], file, may_mark=True)
    return None
