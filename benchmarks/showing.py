"""How long `explain` and the pictures take, and how closely the playground follows a hand."""

import re
import shutil
import statistics
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from sklearn import svm
from sklearn.datasets import make_moons

import widemargin
from benchmarks.cases import CASES
from benchmarks.measure import median_time, timed

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
EXPLAINED = "heart_scale", "magic", "a9a", "letter", "newsgroups20"
SETTINGS = {
    "hinge, linear": "margin=hinge&kernel=linear",
    "hinge, RBF": "margin=hinge&kernel=rbf&gamma=1",
    "hinge, RBF, gamma=30, C=1000": "margin=hinge&kernel=rbf&gamma=30&C=1000",
    "hinge, polynomial": "margin=hinge&kernel=poly&coef0=1",
    "hard, RBF": "margin=hard&kernel=rbf&gamma=10",
    "hard, linear: a witness": "margin=hard&kernel=linear",
    "0/1, linear": "margin=zero-one&kernel=linear",
    "0/1, RBF": "margin=zero-one&kernel=rbf&gamma=1&C=10",
}
MOVES, WARM_UP = 50, 10
# From an event until the frame that shows its answer has been drawn, in seconds.
FOLLOW = """async ([selector, key]) => {
    const start = performance.now(), target = document.querySelector(selector);
    const answered = new Promise((done) => new MutationObserver(
        () => document.body.ariaBusy === "false" && done()
    ).observe(document.body, { attributes: true }));
    if (key) target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    else target.click();
    await answered;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return (performance.now() - start) / 1000;
}"""


def explain_times(folder: Path) -> Iterator[tuple[str, list[float]]]:
    """Ours to fit, print a report and draw; and scikit-learn's to score the same rows."""
    mpl.use("Agg")
    for case in (case for case in CASES if case.name in EXPLAINED):
        yield case.name, _explain_times(case.settings, *case.load(folder)[:2])


def _explain_times(settings: dict, X, y) -> list[float]:
    ours, theirs = widemargin.SVC(**settings), svm.SVC(**settings).fit(X, y)

    def draw() -> None:
        ax = Figure(layout="compressed").subplots()
        widemargin.plot.boundary(ours, X, y, ax=ax).figure_.draw_without_rendering()

    jobs = [lambda: ours.fit(X, y), lambda: str(widemargin.explain(ours, X, y)), draw]
    jobs.append(lambda: theirs.decision_function(X))
    return [median_time(job, timed(job)[0]) for job in jobs]


@contextmanager
def playground() -> Iterator[str]:
    """Run the command, and give its address."""
    program = shutil.which("widemargin", path=sysconfig.get_path("scripts"))
    command = [program, "playground", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def playground_times() -> Iterator[tuple[str, list[float]]]:
    """The median and the longest wait, with 200 training points."""
    X, y = make_moons(200, noise=0.25, random_state=1)
    points = ";".join(f"{a:.2f},{b:.2f},{'np'[k]}" for (a, b), k in zip(X, y, strict=True))
    nudges = [["#board", key] for key in ("ArrowUp", "ArrowLeft")] * (MOVES // 2)
    trials = [(name, settings, nudges) for name, settings in SETTINGS.items()]
    trials.append(("a step of SMO", SETTINGS["hinge, RBF"], [["#forward", None]] * MOVES))
    with playground() as address, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        for name, settings, moves in trials:
            with browser.new_page(viewport={"width": 1366, "height": 800}) as page:
                page.goto(f"{address}#{settings}&view=0.5,0.25,2.2&points={points}")
                page.wait_for_selector("body[aria-busy=false]", timeout=120_000)
                page.press("#board", "Space")  # picks the first point
                waits = [page.evaluate(FOLLOW, move) for move in moves][WARM_UP:]
            yield name, [statistics.median(waits), max(waits)]
