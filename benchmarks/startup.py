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
EVERY_PATH = """
import numpy as np
from scipy import sparse
from widemargin import SVC, LinearSVC, NuSVC
rng = np.random.default_rng(0)
wide = sparse.random_array((2000, 200), density=0.05, format="csr", rng=rng)
narrow = rng.normal(size=(2000, 60)).round().repeat(2, axis=0)
for X in narrow[:100, :9], narrow[:100], narrow, wide, wide.toarray():
    for model in SVC(C=1e4, gamma=1e-5), NuSVC(nu=0.9), SVC(kernel="linear", C=99), LinearSVC():
        model.fit(X, np.arange(X.shape[0]) // 2 % 2).predict(X)
"""


def process_time(module: str, rows: int, **environment: str) -> float:
    command = [sys.executable, "-c", PROGRAM.format(module=module, rows=rows)]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | environment, check=True)
    return time.perf_counter() - start


def compile_all(**environment: str) -> None:
    """Fill Numba's cache, so that no case's time or memory includes compiling."""
    subprocess.run([sys.executable, "-c", EVERY_PATH], env=os.environ | environment, check=True)


def compile_bytecode() -> None:
    """As pip does on installing, in case Python is set to write none."""
    compileall.compile_dir(Path(importlib.util.find_spec("widemargin").origin).parent, quiet=1)


def startup_times() -> dict[str, dict[str, float]]:
    """Whole processes that import the library and fit once."""
    compile_bytecode()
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
