"""The group of subcommands, and how their mistakes and warnings reach the user."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

from widemargin.cli import explain, fit, libsvm, playground, predict


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """A mistake is one line, with no traceback."""
        if isinstance(sys.stdout, io.TextIOWrapper):  # a label need not be in the terminal's script
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: click.echo(
                    f"Warning: {_line(message)}", err=True
                )
                return super().invoke(ctx)
        except click.UsageError as error:
            if error.ctx and error.format_message() != error.ctx.get_help():
                raise click.UsageError(
                    f"{_line(error.format_message())} See {error.ctx.command_path} --help."
                ) from None
            raise
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(
                _line(
                    f"{error.filename}: {error.strerror}."
                    if error.filename and error.strerror
                    else error
                )
            ) from None
        except MemoryError:
            raise click.ClickException("There is not enough memory for this data.") from None
        except ValueError as error:
            raise click.ClickException(_line(error)) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def _line(message: object) -> str:
    return "".join(filter(str.isprintable, " ".join(str(message).split())))


@click.group(
    cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="widemargin")
def main() -> None:
    """Fast support vector machines with a certificate of optimality."""
    # Imports and tables make many objects that last, and collecting is a quarter of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


for command in (
    fit.fit,
    predict.predict,
    explain.explain,
    playground.playground,
    libsvm.svm_train,
    libsvm.svm_predict,
    libsvm.svm_scale,
):
    main.add_command(command)
