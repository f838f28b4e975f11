"""The commands, each timed as a whole process."""

import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import median_time, timed
from benchmarks.startup import compile_bytecode

OURS = sys.executable, "-m", "widemargin"
TRAINED = "a9a", "ijcnn1", "letter", "heart_scale"
TABLES = {"penguins": "species", "titanic": "survived", "winequality-white": "quality"}
PREDICTED_ROWS = 1_000_000


def process_time(*words: object, warm_up: bool = True) -> float:
    def job() -> None:
        subprocess.run(list(map(str, words)), capture_output=True, check=True)

    if warm_up:
        job()
    return median_time(job, timed(job)[0])


def command_times(folder: Path) -> Iterator[tuple[str, list[float]]]:
    """Ours and, where it has the command and is installed, LIBSVM's."""
    compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        train, test, model, table = (Path(scratch, name) for name in ("a", "b", "model", "t.csv"))
        for name in TRAINED:
            for part, file in ("train", train), ("test", test):
                file.write_bytes(lzma.decompress((folder / f"{name}.{part}.svm.xz").read_bytes()))
            for words in (
                ("svm-train", train, model),
                ("svm-predict", test, model, os.devnull),
                ("svm-scale", "-l", 0, train),
            ):
                ours = process_time(*OURS, *words)
                theirs = [process_time(*words, warm_up=False)] if shutil.which(words[0]) else []
                yield f"{words[0]}, {name}", [ours, *theirs]
        for name, target in TABLES.items():
            fit = *OURS, "fit", folder / f"{name}.csv", "--target", target, "--out", model
            yield f"fit, {name}", [process_time(*fit)]
            yield f"fit --report, {name}", [process_time(*fit, "--report", os.devnull)]
        header, *lines = fit[4].read_text().splitlines(keepends=True)
        table.write_text(header + "".join(lines[k % len(lines)] for k in range(PREDICTED_ROWS)))
        predict = *OURS, "predict", model, table, "--out", os.devnull
        yield f"predict, {name} repeated to {PREDICTED_ROWS:,} rows", [process_time(*predict)]
    yield "--help", [process_time(*OURS, "--help")]
