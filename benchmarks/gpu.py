"""A device beside our own CPU path, on the same machine."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import widemargin
from benchmarks.cases import CASES, Case, blob_case
from benchmarks.measure import duration, median_time, timed

HEADINGS = "work", "case", "support vectors", "CPU", "device", "ratio", "dual objectives differ by"
_FASHION = next(case for case in CASES if case.name == "fashion20k")
DEVICE_CASES = _FASHION, blob_case(500_000, 64), blob_case(500_000, 512)


def device_rows(folder: Path, device: str) -> Iterator[list[str]]:
    for case in DEVICE_CASES:
        yield from _rows(case, folder, device)


def _rows(case: Case, folder: Path, device: str) -> Iterator[list[str]]:
    X, y, X_test, _ = case.load(folder)
    fits, scores, duals = [], [], []
    for name in "cpu", device:
        print(f"{case.name}: {name}", file=sys.stderr)
        model = widemargin.SVC(**case.settings, device=name)
        model.fit(X[:: 1 + len(y) // 40_000], y[:: 1 + len(y) // 40_000])  # load the code
        fit, score = partial(model.fit, X, y), partial(model.decision_function, X_test)
        fits.append(median_time(fit, timed(fit)[0]))
        scores.append(median_time(score, timed(score)[0]))
        duals.append(model.certificate_.dual)
    support, difference = f"{len(model.support_):,}", f"{abs(duals[1] / duals[0] - 1):.0e}"
    yield ["fit", case.name, support, *_cells(*fits), difference]
    yield ["decision_function", case.name, "", *_cells(*scores)]


def _cells(on_cpu: float, on_device: float) -> list[str]:
    return [duration(on_cpu), duration(on_device), f"{on_cpu / on_device:.1f}"]
