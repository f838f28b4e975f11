"""What the docs' own examples cannot check."""

import re
from pathlib import Path

import numpy as np

from tests.test_worked_examples import EIGHT, EIGHT_LABELS
from widemargin import SVC, explain

DOCS = Path(__file__).parents[1] / "docs"
TEXT = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))


def test_the_tutorial_quotes_the_printed_report():
    model = SVC(kernel="linear", C=np.inf).fit(EIGHT, EIGHT_LABELS)
    assert f"```text\n{explain(model, EIGHT, EIGHT_LABELS)}\n```" in TEXT


def test_each_figure_is_shown_and_has_the_code_that_draws_it():
    shown = set(re.findall(r"\(figures/(\w+)\.png\)", TEXT))
    assert shown == {file.stem for file in (DOCS / "figures").iterdir()}
    assert shown == {*re.findall(r">>> (\w+) = plot\.", TEXT), "playground"}
