"""The options that several subcommands share."""

import codecs
import io
import math
import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from widemargin.files import PARQUET, WORKBOOKS, plain_name

Command = Callable[..., Any]
INPUT, OUTPUT = click.Path(exists=True, dir_okay=False), click.Path(dir_okay=False, readable=False)
NOT_CSV = *WORKBOOKS, *PARQUET, ".wm"
TABLES = ".csv", ".tsv", *WORKBOOKS, *PARQUET
KERNELS = click.Choice(["rbf", "linear", "poly", "sigmoid"], case_sensitive=False)


class Real(click.FloatRange):
    """Unlike click's, it takes no NaN; nor infinity, unless that is its stated maximum."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number) and number != self.max:
            self.fail(f"{value!r} is not a finite number.", param, ctx)
        return number

    def _describe_range(self) -> str:
        return "" if self.min is None else super()._describe_range()


POSITIVE, POSITIVE_OR_INFINITE = Real(0, min_open=True), Real(0, math.inf, min_open=True)


def _encoding(ctx: click.Context, param: click.Parameter, name: str) -> str:
    try:
        return codecs.lookup(io.TextIOWrapper(io.BytesIO(), name).encoding).name
    except LookupError:
        raise click.BadParameter(f"there is no text encoding {name!r}.") from None


def _all_of(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def with_habits(command: Command) -> Command:
    """Add the options on how a file is written, and pass them as `habits`."""

    @wraps(command)
    def run(
        encoding: str,
        decimal: str | None,
        missing: Any,
        not_missing: Any,
        sheet: str | None,
        **rest: Any,
    ) -> Any:
        from widemargin.tables.table import Habits

        mark = {"point": ".", "comma": ","}.get(decimal or "")
        return command(habits=Habits(encoding, mark, missing, not_missing, sheet), **rest)

    return _all_of(
        run,
        click.option(
            "--missing",
            multiple=True,
            metavar="WORD",
            help="One more way in which the file says that a value is missing. Repeatable.",
        ),
        click.option(
            "--not-missing",
            multiple=True,
            metavar="WORD",
            help="A value that only looks missing, such as the region NA. Repeatable.",
        ),
        click.option(
            "--decimal",
            type=click.Choice(["point", "comma"]),
            help="The decimal mark, where the file's numbers leave it in doubt.",
        ),
        click.option(
            "--encoding",
            default="utf-8",
            callback=_encoding,
            metavar="NAME",
            help="That of a text file, if not UTF-8: cp1252, gb18030, utf-16, ...",
        ),
        click.option(
            "--sheet", metavar="NAME", help="The worksheet, if several have such a table."
        ),
    )


def with_roles(command: Command) -> Command:
    """Add the options on what the columns are, and pass them as `roles`."""

    @wraps(command)
    def run(target: str | None, task: str | None, **rest: Any) -> Any:
        from widemargin.analysis.dataset import Roles

        kinds = {name: kind for kind in ("number", "category", "ignore") for name in rest.pop(kind)}
        return command(roles=Roles(target, task, kinds), **rest)

    return _all_of(
        run,
        click.option(
            "--target", metavar="COLUMN", help="The column to predict. LIBSVM text needs none."
        ),
        click.option(
            "--task",
            type=click.Choice(["classification", "regression"]),
            help="By default, it is told from the target's values.",
        ),
        click.option(
            "--ignore",
            multiple=True,
            metavar="COLUMN",
            help="Leave it out. Repeatable, as are the next two.",
        ),
        click.option("--number", multiple=True, metavar="COLUMN", help="Take it as numbers."),
        click.option("--category", multiple=True, metavar="COLUMN", help="Take it as a category."),
    )


def check_suffix(path: str | None, content: str, others: tuple[str, ...]) -> None:
    """The name of another kind of file would mislead, or is a slip that would destroy that file."""
    if path and (suffix := plain_name(path).suffix.lower()) in others:
        raise ValueError(f"{path} would hold {content}, so its name must not end in {suffix}.")


def check_apart(inputs: list[str | None], outputs: list[str | None]) -> None:
    """No output may replace an input, or another output."""
    taken = [_identity(path) for path in inputs if path]
    for path in filter(None, outputs):
        if os.path.isfile(path) or not os.path.exists(path):
            if _identity(path) in taken:
                raise ValueError(
                    f"{path} is named twice, and writing it would destroy the other use of it."
                )
            taken.append(_identity(path))


def _identity(path: str) -> object:
    """Names that differ can be one file's, as they are on a disk that ignores case."""
    if os.path.exists(path):
        return os.stat(path).st_dev, os.stat(path).st_ino
    return os.path.realpath(path)
