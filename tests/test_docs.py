"""What the doctests cannot check: the other examples, the API page, the links and the figures."""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import dump_svmlight_file

import widemargin
from tests.helpers import output, overlapping
from tests.test_tables import loans
from tests.test_worked_examples import EIGHT, EIGHT_LABELS
from widemargin import SVC, explain, libsvm, plot

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}
TEXT = "".join(PAGES.values())
API = PAGES[DOCS / "api.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

PUBLIC = {
    prefix + name: getattr(module, name)
    for prefix, module in [("", widemargin), ("plot.", plot), ("libsvm.", libsvm)]
    for name in module.__all__
}
ESTIMATORS = [
    name for name, it in PUBLIC.items() if inspect.isclass(it) and issubclass(it, BaseEstimator)
]
RESULTS = {  # which the library makes, and a user never constructs
    "Certificate",
    "Explanation",
    "Explanations",
    "NotSeparableError",
    "libsvm.Model",
    "plot.Display",
}


def blocks(language, text=TEXT):
    return [code for kind, code in BLOCK.findall(text) if kind == language]


def commands(block):
    return [shlex.split(line, comments=True) for line in block.splitlines()]


def test_the_tutorial_quotes_the_printed_report():
    model = SVC(kernel="linear", C=np.inf).fit(EIGHT, EIGHT_LABELS)
    assert f"```text\n{explain(model, EIGHT, EIGHT_LABELS)}\n```" in TEXT


def test_each_figure_is_shown_and_has_the_code_that_draws_it():
    shown = set(re.findall(r"\(figures/(\w+)\.png\)", TEXT))
    assert shown == {file.stem for file in (DOCS / "figures").iterdir()}
    assert shown == {*re.findall(r">>> (\w+) = plot\.", TEXT), "playground"}


def test_each_link_leads_to_a_file_and_a_heading():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
            target = Path(os.path.normpath(page.parent / file)) if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]
                assert anchor in anchors, f"{page.name} links to {file}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in DOCS.glob("*.md"))


def plain_signature(function):
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    plain = signature.replace(parameters=parameters, return_annotation=signature.empty)
    return str(plain).replace("'", '"')


def test_the_api_page_has_every_public_name_as_it_is():
    written = re.findall(r"^([\w.]+)(\(.*?\))$", "".join(blocks("text", API)), re.M | re.S)
    signatures = {
        name: plain_signature(it)
        for name, it in PUBLIC.items()
        if callable(it) and name not in RESULTS
    }
    assert {name: " ".join(text.split()) for name, text in written} == signatures
    others = [*PUBLIC.keys() - signatures, *inspect.signature(libsvm.Model).parameters]
    assert [name for name in others if f"`{name}`" not in API] == []


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_api_page_has_every_method_and_fitted_attribute(name):
    model = PUBLIC[name]().fit(pd.DataFrame(EIGHT, columns=["a", "b"]), EIGHT_LABELS)
    own = set(dir(model)) - set(dir(BaseEstimator)) - set(model.get_params())
    members = [each for each in own if not re.fullmatch(r"_.*|set_\w+_request", each)]
    assert [each for each in members if not re.search(rf"`{each}[`(]", API)] == []


def test_every_example_is_of_a_kind_that_runs():
    """Doctest runs the `pycon` blocks, and the tests below run the other code."""
    assert {kind for kind, _ in BLOCK.findall(TEXT)} <= {"pycon", "python", "sh", "text", "json"}
    scripts = [block for block in blocks("sh") if not block.startswith("#!")]
    programs = {words[0] for block in scripts for words in commands(block)}
    assert programs <= {"widemargin", "make", ".venv/bin/python"}  # the last is the benchmark


@pytest.fixture
def files(folder):
    """Those that the examples name."""
    table = loans()
    table.to_csv("loans.csv", index=False)
    table.drop(columns="status").to_csv("new.csv", index_label="id")
    Path("points.csv").write_text("x1,x2,y\n-1,-1,-1\n-1,1,1\n1,-1,1\n1,1,-1\n")
    for seed, name in enumerate(["train", "test"]):
        dump_svmlight_file(*overlapping(60, seed=seed), name, zero_based=False)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "block",
    [block for block in blocks("sh") if re.search("^widemargin", block, re.MULTILINE)],
    ids=lambda block: block.split()[1],
)
def test_the_commands_run(block):
    """In this process, since each start of Python would take seconds."""
    for _, *words in commands(block):
        if words[0] == "playground":  # it never ends; test_playground_browser.py runs it
            output(*words, "--help")
        elif words[-2] == ">":
            Path(words[-1]).write_text(output(*words[:-2]))
        else:
            output(*words)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_make_targets_exist():
    for words in commands("".join(blocks("sh"))):
        if words[:1] == ["make"]:
            subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, capture_output=True)


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.usefixtures("files")
def test_the_script_stands_in_for_a_program_of_libsvm(folder):
    (script,) = (block for block in blocks("sh") if block.startswith("#!"))
    program = folder / "svm-scale"
    program.write_text(script)
    program.chmod(0o755)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        [program, "train"], env=os.environ | {"PATH": path}, text=True
    )
    assert printed == output("svm-scale", "train")


@pytest.mark.parametrize("code", blocks("python"), ids=lambda _: "block")
def test_the_python_blocks_run(code):
    if '"cuda"' in code and not pytest.importorskip("torch").cuda.is_available():
        code = code.replace('"cuda"', '"torch:cpu"')
    exec(code, {})
