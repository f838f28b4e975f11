"""Time widemargin beside its peers, and print Markdown tables."""

import argparse
import importlib.util
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

from benchmarks import cluster, commands, corners, gpu, linear, showing, tuning
from benchmarks.cases import CASES, DENSE_LINEAR, Case
from benchmarks.measure import duration
from benchmarks.startup import compile_all, startup_times

OURS, AVX2, PEERS = "widemargin", "AVX2", ("scikit-learn", "intelex")
LINEAR_PEERS = *PEERS, *linear.PACKAGES
AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
HEADINGS = (
    "work",
    "case",
    OURS,
    *PEERS,
    "ratio",
    "ratio, AVX2",
    "test %",
    "peak MB",
    "KKT violation",
)
TUNING_HEADINGS = (
    "case",
    OURS,
    PEERS[0],
    "ratio",
    "plain fits",
    "test %",
    "log loss",
    "peak MB (bound)",
)
EXPLAIN_HEADINGS = "case", "fit", "explain", "plot.boundary", "scikit-learn's scores"
PLAYGROUND_HEADINGS = "model", "median", "longest"
WORK = {
    "fit": "fit",
    "predict": "predict",
    "scores": "decision_function",
    "one row": "predict one row",
}
DETAILS = (
    ("accuracy", lambda x: f"{100 * x:.2f}"),
    ("memory", "{:.0f}".format),
    ("violation", "{:.0e}".format),
)

Findings = dict[str, dict[str, float]]  # solver -> quantity -> value


def run_case(case: Case, folder: Path, solvers: list[str]) -> Findings:
    findings = {}
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data.pickle")
        data.write_bytes(pickle.dumps(case.load(folder), protocol=5))
        peers = linear.installed() if case.is_linear else []
        for solver in [OURS] if "memory" in case.work else solvers + peers:
            print(f"{case.name}: {solver}", file=sys.stderr)
            name, environment = (OURS, AVX2_ONLY) if solver == AVX2 else (solver, {})
            command = [sys.executable, "-m", "benchmarks.measure", name, case.name, data]
            output = subprocess.check_output(command, env=os.environ | environment, text=True)
            findings[solver] = json.loads(output.splitlines()[-1])
    return {solver: found for solver, found in findings.items() if found}


def ratio(times: dict[str, float], ours: str) -> float | None:
    """The best peer's time over ours."""
    peers = [times[peer] for peer in PEERS if peer in times]
    return min(peers) / times[ours] if peers and ours in times else None


def timing_cells(times: dict[str, float]) -> list[str]:
    seconds = [duration(times[solver]) if solver in times else "" for solver in (OURS, *PEERS)]
    return seconds + [f"{r:.1f}" if (r := ratio(times, ours)) else "" for ours in (OURS, AVX2)]


def table_rows(results: dict[Case, Findings]) -> list[list[str]]:
    rows = []
    for work, label in WORK.items():
        headline_times = []
        for case, findings in results.items():
            times = {solver: found[work] for solver, found in findings.items() if work in found}
            if not times:
                continue
            rows.append([label, case.name, *timing_cells(times)])
            if work == "fit":
                shown = [findings[solver] for solver in (OURS, *PEERS) if solver in findings]
                rows[-1] += [
                    " / ".join(show(found[key]) for found in shown) for key, show in DETAILS
                ]
            if case.headline:
                headline_times.append(times)
        if len(headline_times) > 1:
            each = ([ratio(times, ours) for times in headline_times] for ours in (OURS, AVX2))
            means = [f"**{statistics.geometric_mean(r):.1f}**" if all(r) else "" for r in each]
            rows.append([label, f"**geometric mean of {len(headline_times)}**", "", "", "", *means])
    return rows


def linear_rows(results: dict[Case, Findings]) -> list[list[str]]:
    """Each solver's time and, in brackets, its objective's share above our proven lower bound."""
    rows, dense_ratios = [], []
    for case, findings in results.items():
        if "optimum" not in findings[OURS]:
            continue
        times = {solver: found["linear fit"] for solver, found in findings.items()}
        optimum, cells = findings[OURS]["optimum"], {}
        for solver, found in findings.items():
            cells[solver] = f"{duration(times[solver])} ({found['objective'] / optimum - 1:.0e})"
        gain = min(times[peer] for peer in LINEAR_PEERS if peer in times) / times[OURS]
        rows.append(
            [case.name, f"{gain:.1f}", *(cells.get(each, "") for each in (OURS, *LINEAR_PEERS))]
        )
        dense_ratios += [gain] * (case.name.removeprefix("LinearSVC, ") in DENSE_LINEAR)
    if len(dense_ratios) > 1:
        mean = statistics.geometric_mean(dense_ratios)
        rows.append(
            [f"**LinearSVC, geometric mean of {len(dense_ratios)} dense**", f"**{mean:.1f}**"]
        )
    return rows


def memory_rows(results: dict[Case, Findings]) -> list[list[str]]:
    return [
        [case.name, f"{findings[OURS]['memory']:.0f}", f"{findings[OURS]['bound']:.0f}"]
        + [duration(findings[OURS]["once"])] * case.is_linear
        for case, findings in results.items()
        if case.headline or "memory" in case.work
    ]


def tuning_row(name: str, folder: Path) -> list[str]:
    ours, theirs = sides = tuning.run(name, folder).values()
    return [
        name,
        *(duration(side["fit"]) for side in sides),
        f"{theirs['fit'] / ours['fit']:.1f}",
        f"{ours['fit'] / ours['plain']:.1f}" if "plain" in ours else "",
        " / ".join(f"{100 * side['accuracy']:.2f}" for side in sides),
        " / ".join(f"{side['log loss']:.4f}" for side in sides if "log loss" in side),
        f"{ours['memory']:.0f} ({ours['bound']:.0f})",
    ]


def command_row(name: str, times: list[float]) -> list[str]:
    return [name, *map(duration, times), *(f"{theirs / times[0]:.2g}" for theirs in times[1:])]


def print_table(headings: tuple[str, ...], rows: list[list[str]]) -> None:
    """Columns that are empty are left out."""
    if not rows:
        return
    shown = [k for k in range(len(headings)) if any(k < len(row) and row[k] for row in rows)]
    for cells in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(cells[k] if k < len(cells) else "" for k in shown) + " |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="folder of NAME.train.svm.xz and NAME.test.svm.xz")
    names = [case.name for case in CASES] + [*tuning.CONTESTS]
    names += ["start-up", "explain", "playground", "commands", "corners", "cluster", "device"]
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="CASE")
    parser.add_argument("--skip", nargs="+", choices=[*PEERS, AVX2], default=[])
    parser.add_argument("--device", help="such as cuda; without it, the case 'device' is left out")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")

    absent = set(arguments.skip)
    absent |= set() if importlib.util.find_spec("sklearnex") else {"intelex"}
    absent |= set() if "+avx512f" in get_host_cpu_features().flatten() else {AVX2}
    solvers = [solver for solver in (OURS, AVX2, *PEERS) if solver not in absent]
    for environment in [{}] + [AVX2_ONLY] * (AVX2 in solvers):  # compile outside the timings
        compile_all(**environment)
    cases = [case for case in CASES if case.name in arguments.only]
    results = {case: run_case(case, arguments.data, solvers) for case in cases}
    rows = table_rows(results)
    if "start-up" in arguments.only:
        rows += [["process", name, *timing_cells(times)] for name, times in startup_times().items()]
    tuned = [tuning_row(name, arguments.data) for name in tuning.CONTESTS if name in arguments.only]
    explained = list(showing.explain_times(arguments.data)) if "explain" in arguments.only else []
    has_page = "playground" in arguments.only and showing.CHROMIUM
    followed = list(showing.playground_times()) if has_page else []
    commanded = list(commands.command_times(arguments.data)) if "commands" in arguments.only else []
    cornered = corners.corner_rows() if "corners" in arguments.only else []
    spread = list(cluster.cluster_rows()) if "cluster" in arguments.only else []
    has_device = "device" in arguments.only and arguments.device
    placed = list(gpu.device_rows(arguments.data, arguments.device)) if has_device else []

    packages = ["numba", "scikit-learn"] + ["scikit-learn-intelex"] * ("intelex" in solvers)
    packages += [linear.PACKAGES[peer][1] for peer in linear.installed()]
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    print(f"CPU {get_host_cpu_name()}, {os.cpu_count()} cores; {versions}.\n")
    print_table(HEADINGS, rows)
    print_table(TUNING_HEADINGS, tuned)
    print_table(("case", "ratio", OURS, *LINEAR_PEERS), linear_rows(results))
    print_table(("case", "peak MB", "bound MB", "fit"), memory_rows(results))
    for headings, times in (EXPLAIN_HEADINGS, explained), (PLAYGROUND_HEADINGS, followed):
        print_table(headings, [[name, *map(duration, seconds)] for name, seconds in times])
    print_table(("command", OURS, "LIBSVM", "ratio"), [command_row(*each) for each in commanded])
    print_table(corners.HEADINGS, cornered)
    print_table(cluster.HEADINGS, spread)
    print_table(gpu.HEADINGS, placed)


if __name__ == "__main__":
    main()
