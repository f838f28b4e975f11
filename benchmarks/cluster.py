"""A local Dask cluster beside our own threads. Each run is a process, so its memory is its own.

Usage: python -m benchmarks.cluster ESTIMATOR ROWS WORKERS, with 0 workers for two threads.
It prints its findings as JSON.
"""

import itertools
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np

import widemargin
from benchmarks.cases import BLOB_SETTINGS, blobs
from benchmarks.measure import duration, megabytes, timed

HEADINGS = (
    "case",
    "run on",
    "fit",
    "over two threads",
    "rounds",
    "MB moved",
    "client's peak MB (data)",
    "support vectors",
    "dual objective",
)
FEATURES, CHUNK = 64, 250_000
CLUSTER_CASES = ("SVC", 500_000), ("SVC", 2_000_000), ("LinearSVC", 2_000_000)
PLACES = "two threads", "one worker", "two workers"
COSTS = "{rounds}", "{moved:.0f}", "{memory:.0f} ({data:.0f})"


def cluster_rows() -> Iterator[list[str]]:
    for name, rows in CLUSTER_CASES:
        runs = [_run(name, rows, workers) for workers in range(len(PLACES))]
        for place, found in zip(PLACES, runs, strict=True):
            times = duration(found["fit"]), f"{found['fit'] / runs[0]['fit']:.2f}"
            costs = [cell.format(**found) if "rounds" in found else "" for cell in COSTS]
            support = f"{found['support']:,}" if found["support"] else ""
            yield [f"{name}, {rows:,} rows", place, *times, *costs, support, f"{found['dual']:.3f}"]


def _run(name: str, rows: int, workers: int) -> dict[str, float]:
    print(f"{name}, {rows:,} rows: {PLACES[workers]}", file=sys.stderr)
    command = [sys.executable, "-m", "benchmarks.cluster", name, str(rows), str(workers)]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def on_threads(model, rows: int) -> dict[str, float]:
    chunks = [blobs(CHUNK, FEATURES, seed) for seed in range(rows // CHUNK)]
    X, y = map(np.concatenate, zip(*chunks, strict=True))
    model.fit(X[:50_000], y[:50_000])  # load the code
    return {"fit": timed(lambda: model.fit(X, y))[0]}


def on_workers(model, rows: int, workers: int) -> dict[str, float]:
    """A round is one time that the client waits for the workers."""
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    from widemargin.cluster.tasks import Tasks

    rounds, gather = itertools.count(), Tasks.gather

    def counted(tasks, futures):
        next(rounds)
        return gather(tasks, futures)

    chunks = [dask.delayed(blobs)(CHUNK, FEATURES, seed) for seed in range(rows // CHUNK)]
    X = da.concatenate([da.from_delayed(each[0], (CHUNK, FEATURES), float) for each in chunks])
    y = da.concatenate([da.from_delayed(each[1], (CHUNK,), int) for each in chunks])
    cluster = LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        wait(data := client.persist([X, y]))
        X, y = data
        model.fit(X[::50], y[::50])  # load the code
        memory, sent = megabytes("VmRSS"), _loopback_bytes()
        with mock.patch.object(Tasks, "gather", counted):
            seconds = timed(lambda: model.fit(X, y))[0]
        return {
            "fit": seconds,
            "rounds": next(rounds),
            "moved": (_loopback_bytes() - sent) / 2**20,
            "memory": megabytes("VmHWM") - memory,
            "data": X.nbytes / 2**20,
        }


def _loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


if __name__ == "__main__":
    name, rows, workers = sys.argv[1], *map(int, sys.argv[2:])
    model = getattr(widemargin, name)(**BLOB_SETTINGS if name == "SVC" else {}, n_jobs=workers or 2)
    found = on_workers(model, rows, workers) if workers else on_threads(model, rows)
    found |= {"support": len(getattr(model, "support_", ())), "dual": model.certificate_.dual}
    print(json.dumps(found))
