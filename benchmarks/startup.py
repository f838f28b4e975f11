"""What a new process pays: compilation the first time, and imports every time."""

import compileall
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = """
import numpy as np
from {module} import SVC
X = np.random.default_rng(0).normal(size=({rows}, 10))
SVC().fit(X, X[:, 0] > X[:, 1] * X[:, 2])
"""


def process_time(module: str, rows: int, **environment: str) -> float:
    command = [sys.executable, "-c", PROGRAM.format(module=module, rows=rows)]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | environment, check=True)
    return time.perf_counter() - start


def startup_times() -> dict[str, dict[str, float]]:
    """Whole processes that import the library and fit once."""
    compileall.compile_dir(Path(importlib.util.find_spec("widemargin").origin).parent, quiet=1)
    times = {}
    for rows in 5000, 200:
        with tempfile.TemporaryDirectory() as empty:
            times[f"first ever, {rows} rows"] = {
                "widemargin": process_time("widemargin", rows, NUMBA_CACHE_DIR=empty)
            }
    process_time("widemargin", 200)
    times["later, 200 rows"] = {
        solver: statistics.median(process_time(module, 200) for _ in range(5))
        for solver, module in [("widemargin", "widemargin"), ("scikit-learn", "sklearn.svm")]
    }
    return times
