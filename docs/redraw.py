"""Redraw docs/figures. Each picture in the docs' examples is saved under its variable's name."""

import doctest
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib as mpl
from playwright.sync_api import sync_playwright

from benchmarks.showing import CHROMIUM, playground
from widemargin.plot import Display

DOCS = Path(__file__).parent


def draw_examples(page: Path) -> None:
    names: dict[str, object] = {}
    for example in doctest.DocTestParser().get_examples(page.read_text("utf-8")):
        with redirect_stdout(None):
            exec(example.source, names)
    for name, value in names.items():
        if isinstance(value, Display):
            value.figure_.savefig(DOCS / "figures" / f"{name}.png", dpi=110, bbox_inches="tight")


def photograph_playground() -> None:
    with playground() as address, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1280, "height": 750})
        page.set_default_timeout(120_000)
        page.goto(address)
        for act in lambda: page.click("text=Moons"), lambda: page.fill("#step", "24"):
            page.wait_for_selector("body[aria-busy=false]")
            act()
        page.wait_for_selector(".point.moved")
        page.screenshot(path=DOCS / "figures" / "playground.png")


if __name__ == "__main__":
    mpl.use("Agg")
    for name in "tutorial.md", "plots.md":
        draw_examples(DOCS / name)
    if CHROMIUM:
        photograph_playground()
    else:
        print("The playground's picture is left as it was: there is no chromium on PATH.")
