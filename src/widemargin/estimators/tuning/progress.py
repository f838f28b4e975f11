"""The progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Progress:
    """Shows nothing."""

    def expect(self, fits: int, rows: int) -> None:
        """So many more fits are to come, on a sample of so many rows."""

    def advance(self) -> None:
        """One is done."""


class _Bars(Progress):
    """A bar for each sample."""

    def __init__(self, display: Any) -> None:
        self._display, self._rows, self._total = display, 0, 0

    def expect(self, fits: int, rows: int) -> None:
        if rows != self._rows:
            self._task, self._rows, self._total = self._display.add_task(f"{rows:,} rows"), rows, 0
        self._total += fits
        self._display.update(self._task, total=self._total)

    def advance(self) -> None:
        self._display.advance(self._task)


@contextmanager
def progress(verbose: bool) -> Iterator[Progress]:
    if not verbose:
        yield Progress()
        return
    from rich import progress as bars

    count, time = bars.MofNCompleteColumn(), bars.TimeElapsedColumn()
    columns = "{task.description}", bars.BarColumn(), count, "fits", time
    with bars.Progress(*columns, redirect_stdout=False, redirect_stderr=False) as display:
        yield _Bars(display)
