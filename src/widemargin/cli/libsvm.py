"""`svm-train`, `svm-predict` and `svm-scale`, with LIBSVM's flags and defaults."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from widemargin.cli.options import INPUT, OUTPUT, POSITIVE, Real, check_apart
from widemargin.files import check_writable, writing

FLAG = click.IntRange(0, 1)


class _Tool(click.Command):
    """-h is a flag of LIBSVM's, and -w has its label attached, as in `-w-1 5`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["context_settings"] = {"help_option_names": ["--help"], "show_default": True}
        options["no_args_is_help"] = True
        super().__init__(*arguments, **options)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = (["-w", word[2:]] if re.fullmatch(r"-w[-+]?\d+", word) else [word] for word in args)
        return super().parse_args(ctx, [word for some in words for word in some])


def _warn(message: str) -> None:
    click.echo(f"WARNING: {message}", err=True)


@click.command("svm-train", cls=_Tool)
@click.option(
    "-s",
    "svm_type",
    type=click.IntRange(0, 4),
    default=0,
    help="0: C-SVC, 1: nu-SVC, 2: one class, 3: epsilon-SVR, 4: nu-SVR.",
)
@click.option(
    "-t",
    "kernel_type",
    type=click.IntRange(0, 4),
    default=2,
    help="0: linear, 1: polynomial, 2: RBF, 3: sigmoid, 4: precomputed.",
)
@click.option("-d", "degree", type=int, default=3, help="The polynomial's degree.")
@click.option(
    "-g", "gamma", type=Real(), default=0, help="gamma; 0 is one over the largest feature index."
)
@click.option(
    "-r", "coef0", type=Real(), default=0, help="coef0, in the polynomial and the sigmoid."
)
@click.option("-c", "C", type=float, default=1, help="C, for -s 0, 3 and 4.")
@click.option("-n", "nu", type=Real(), default=0.5, help="nu, for -s 1, 2 and 4.")
@click.option("-p", "epsilon", type=Real(), default=0.1, help="The tube's half-width, for -s 3.")
@click.option("-m", "cache_size", type=POSITIVE, default=100, help="The cache, in MB.")
@click.option("-e", "tol", type=POSITIVE, default=0.001, help="The tolerance.")
@click.option("-h", "shrinking", type=FLAG, default=1, help="Whether to shrink.")
@click.option("-b", "probability", type=FLAG, default=0, help="Whether to fit probabilities.")
@click.option(
    "-w",
    "weights",
    type=(int, Real(0)),
    multiple=True,
    metavar="LABEL WEIGHT",
    help="As -w1 5: multiplies that class's C, for -s 0.",
)
@click.option(
    "-v",
    "folds",
    type=click.IntRange(2),
    help="Cross-validate on so many folds, and write no model.",
)
@click.option("-q", "quiet", is_flag=True, help="Do not report on the fit.")
@click.argument("training_file", type=INPUT)
@click.argument("model_file", type=OUTPUT, required=False)
def svm_train(
    training_file: str,
    model_file: str | None,
    svm_type: int,
    kernel_type: int,
    weights: list[tuple[int, float]],
    probability: int,
    folds: int | None,
    quiet: bool,
    **parameters: Any,
) -> None:
    """Train as LIBSVM's svm-train does, and write its model file."""
    from widemargin.libsvm import results
    from widemargin.libsvm.model import KERNEL_TYPES, SVM_TYPES
    from widemargin.libsvm.model_file import write_model
    from widemargin.libsvm.rows import read_rows

    model_file = model_file or f"{Path(training_file).name}.model"
    if not folds:
        check_apart([training_file], [model_file])
        check_writable(model_file)
    rows = read_rows(training_file)

    from widemargin.libsvm.training import Settings, Trainer

    parameters["shrinking"] = bool(parameters["shrinking"])
    settings = Settings(
        SVM_TYPES[svm_type], KERNEL_TYPES[kernel_type], weights, bool(probability), parameters
    )
    trainer = Trainer(rows, settings)
    if folds:
        lines = results.of_validation(settings.svm_type, rows.labels, trainer.held_out(folds))
    else:
        trained = trainer.train()
        write_model(trained.model, model_file)
        lines = [] if quiet else list(results.of_training(trained, rows))
    click.echo("".join(f"{line}\n" for line in lines), nl=False)


@click.command("svm-predict", cls=_Tool)
@click.option("-b", "probability", type=FLAG, default=0, help="Whether to predict probabilities.")
@click.option("-q", "quiet", is_flag=True, help="Print nothing.")
@click.argument("test_file", type=INPUT)
@click.argument("model_file", type=INPUT)
@click.argument("output_file", type=OUTPUT)
def svm_predict(
    test_file: str, model_file: str, output_file: str, probability: int, quiet: bool
) -> None:
    """Predict as LIBSVM's svm-predict does, from its model file."""
    from widemargin.libsvm.model_file import read_model
    from widemargin.libsvm.predicting import predict_to

    check_apart([test_file, model_file], [output_file])
    model = read_model(model_file)
    if probability and not model.has_probabilities:
        raise ValueError(
            f"{model_file} does not support probability estimates. Train it with -b 1."
        )
    with writing(output_file) as file:
        lines = predict_to(file, model, test_file, bool(probability))
    if not quiet:
        click.echo("\n".join(lines))


@click.command("svm-scale", cls=_Tool)
@click.option("-l", "lower", type=Real(), default=-1, help="Where each feature's least value goes.")
@click.option("-u", "upper", type=Real(), default=1, help="Where its greatest goes.")
@click.option(
    "-y", "label_limits", type=(Real(), Real()), metavar="LOWER UPPER", help="Scale the labels too."
)
@click.option("-s", "save", type=OUTPUT, help="Save the ranges to this file.")
@click.option("-r", "restore", type=INPUT, help="Use the ranges that this file has.")
@click.argument("data_file", type=INPUT)
def svm_scale(
    data_file: str,
    lower: float,
    upper: float,
    label_limits: tuple[float, float] | None,
    save: str | None,
    restore: str | None,
) -> None:
    """Scale features as LIBSVM's svm-scale does, to standard output."""
    from widemargin.libsvm.rows import read_rows
    from widemargin.libsvm.scaling import Ranges, read_ranges

    if lower >= upper or (label_limits and label_limits[0] >= label_limits[1]):
        raise click.UsageError("A lower limit must be below its upper one.")
    if save and restore:
        raise click.UsageError("Give -s or -r, not both.")
    check_apart([data_file], [save])
    rows = read_rows(data_file)
    ranges = Ranges.of(rows, (lower, upper), label_limits)
    if restore:
        ranges = read_ranges(restore, ranges)
        for index in ranges.lacking(rows):
            _warn(
                f"feature index {index} of {data_file} has no range in {restore}, so it is dropped."
            )
    if save:
        with writing(save) as file:
            file.write(ranges.text().encode())
    nonzeros = 0
    for text in ranges.scaled(rows):
        sys.stdout.write(text)
        nonzeros += text.count(":")
    sys.stdout.flush()
    if nonzeros > rows.X.nnz:
        _warn(
            f"scaling made {nonzeros} nonzeros of {rows.X.nnz}. For sparse data with no negative "
            "values, -l 0 keeps the zeros."
        )
