"""Valid files, cut short and changed at random: each gives a right result, or a line on why not.

`WIDEMARGIN_FUZZ=100 pytest tests/test_fuzz.py` tries a hundred times as many.
"""

import csv
import io
import json
import os
import random
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.helpers import output, run
from tests.saved_models import FOLDER, FRAME, input_for
from tests.test_playground_server import CLIENT, PRESETS
from tests.test_tables import CLEAN, GERMAN, TABLE, dataset
from widemargin import load
from widemargin.libsvm.rows import read_rows
from widemargin.tables import readers
from widemargin.tables.columns import Number
from widemargin.tables.formats import grids
from widemargin.tables.table import Habits

pytestmark = pytest.mark.usefixtures("folder")

EFFORT = int(os.environ.get("WIDEMARGIN_FUZZ", 1))
NUMBERS = [
    "0",
    "-1",
    "1",
    "2",
    "0.5",
    "1e308",
    "-1e308",
    "1e-320",
    "1e999",
    "nan",
    "inf",
    "2147483648",
    "99999999",
]
PIECES = [*NUMBERS, *' \t\n\r\0:,;."#-+e%(', "\xa0", "é", "\N{ARABIC-INDIC DIGIT ONE}", "9" * 400]
ROWS = "1 1:0.5 3:-2\n2 2:1e-3\n3 1:4 2:2 3:1\n1 3:7\n2 1:-1 2:.5\n3\n"


def mutated(content, rng):
    """Cut short; or with a span lost or repeated, or a byte, a piece or a number put in."""
    start = rng.randrange(len(content) + 1)
    end = start + rng.choice([0, 1, 1, 4, 30])
    middles = [b"", 2 * content[start:end], rng.randbytes(1), rng.choice(PIECES).encode()]
    if (kind := rng.randrange(7)) < len(middles):
        return content[:start] + middles[kind] + content[end:]
    if kind > len(middles) and (numbers := list(re.finditer(rb"-?[\d.]+", content))):
        start, end = rng.choice(numbers).span()
        return content[:start] + rng.choice(NUMBERS).encode() + content[end:]
    return content[:start]


def fuzz(content, judge, count, mutate=mutated):
    for seed in range(count * EFFORT):
        rng, changed = random.Random(seed), content
        for _ in range(rng.choice([1, 1, 2, 3])):
            changed = mutate(changed, rng)
        try:
            judge(changed)
        except BaseException as error:
            error.add_note(f"Seed {seed}: {changed!r:.2000}")
            raise


def read_or_named(read, name, content):
    """What is read from this content, or None if it is refused by the file's name."""
    Path(name).write_bytes(content)
    try:
        return read(name)
    except ValueError as error:
        if name not in str(error):
            raise
    return None


def done_or_named(pattern, *words):
    """The command's output, or None if its last line refuses in these words."""
    result = run(*words)
    assert not result.exit_code or re.search(pattern, result.stderr.splitlines()[-1]), result.stderr
    return None if result.exit_code else result.stdout


def plainly(text):
    """Each LIBSVM row's label and features, by the most direct reading."""
    lines = (re.sub(r":\s+", ":", line.partition("#")[0]) for line in re.split("[\r\n]", text))
    return [
        (float(label), sorted((int(k), float(v)) for k, v in (p.split(":") for p in pairs)))
        for label, *pairs in filter(None, map(str.split, lines))
    ]


def test_libsvm_rows():
    def judge(content):
        if rows := read_or_named(read_rows, "rows.svm", content):
            rows.X.check_format(full_check=True)
            assert rows.X.has_canonical_format
            entries = np.split(np.column_stack([rows.X.indices, rows.X.data]), rows.X.indptr[1:-1])
            found = [list(map(tuple, each)) for each in entries]
            assert list(zip(rows.labels, found, strict=True)) == plainly(content.decode())

    fuzz(ROWS.encode(), judge, 200)


@pytest.mark.parametrize("flags", ["-b 1", "-t 0", "-s 3 -t 1", "-s 2 -t 3", "-t 4"])
def test_libsvm_models(flags):
    kernel = "1 0:1 1:2 2:1 3:0\n2 0:2 1:1 2:2 3:1\n2 0:3 1:0 2:1 3:2\n"
    Path("rows").write_text(text := kernel if flags == "-t 4" else ROWS)
    output("svm-train", *flags.split(), "rows", "whole")
    whole, words = (
        Path("whole").read_bytes(),
        ["-b", int(flags == "-b 1"), "rows", "a.model", "out"],
    )

    def judge(content):
        Path("a.model").write_bytes(content)
        if done_or_named(r"a\.model|rows or the model", "svm-predict", *words):
            assert content == whole or not whole.startswith(content)
            answers = np.loadtxt("out", comments="label", ndmin=2)
            assert len(answers) == text.count("\n")
            assert np.isfinite(answers).all()

    fuzz(whole, judge, 40)


def test_range_files():
    Path("rows").write_text(ROWS)
    output("svm-scale", "-y", 0, 1, "-s", "whole", "rows")

    def judge(content):
        Path("a.range").write_bytes(content)
        if text := done_or_named(r"a\.range|rows, line \d", "svm-scale", "-r", "a.range", "rows"):
            Path("scaled").write_text(text)
            assert len(read_rows("scaled").labels) == ROWS.count("\n")

    fuzz(Path("whole").read_bytes(), judge, 150)


def test_a_damaged_model_file_is_refused_or_predicts_as_before():
    whole = FOLDER / "1" / "SVC-sparse.wm"
    expected = load(whole).decision_function(rows := input_for("SVC-sparse"))

    def judge(content):
        if model := read_or_named(load, "m.wm", content):
            assert_array_equal(model.decision_function(rows), expected)

    fuzz(whole.read_bytes(), judge, 100)


def edited(node, rng):
    """JSON with one value, at any depth, lost or replaced."""
    node = json.loads(json.dumps(node))
    places, unseen = [], [node]
    while unseen:
        if isinstance(owner := unseen.pop(), dict | list):
            keys = list(owner) if isinstance(owner, dict) else range(len(owner))
            places += [(owner, key) for key in keys]
            unseen += [owner[key] for key in keys]
    owner, key = rng.choice(places)
    owner[key] = rng.choice([None, True, -1, 0, 2, 10**12, 0.5, "", "linear", [], {}, [owner[key]]])
    if rng.random() < 0.2:
        del owner[key]
    return node


@pytest.mark.parametrize("name", ["SVC", "NuSVR", "LinearSVC", "fit-frame", "fit-libsvm"])
def test_an_edited_model_file_is_refused_or_answers_each_row(name):
    with zipfile.ZipFile(FOLDER / "1" / f"{name}.wm") as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    (FRAME if name == "fit-frame" else FRAME[["a", "b", "c"]]).to_csv("t.csv", index=False)
    data = input_for(name) if name == "fit-libsvm" else "t.csv"

    def judge(document):
        with zipfile.ZipFile("m.wm", "w") as archive:
            for member, content in (members | {"model.json": json.dumps(document)}).items():
                archive.writestr(member, content)
        if text := done_or_named(rf"m\.wm|{data}", "predict", "m.wm", data):
            assert len(text.splitlines()) == 1 + len(FRAME)

    fuzz(json.loads(members["model.json"]), judge, 15, edited)


@pytest.mark.parametrize("text", [CLEAN, GERMAN], ids=["commas", "semicolons"])
def test_text_tables(text, monkeypatch):
    monkeypatch.setattr(grids, "CELLS_AT_ONCE", 1)
    monkeypatch.setattr(grids, "LEAST_ROWS", 5)

    def judge(content):
        read_or_named(lambda name: dataset(None, name=name), "t.csv", content)
        if table := read_or_named(
            lambda name: readers.read(name, ["status"], Habits()), "t.csv", content
        ):
            lines = io.StringIO(re.sub('" +(?=[,;\r\n])', '"', content.decode()), None)
            rows = list(csv.reader(lines, delimiter=table.separator, skipinitialspace=True))
            for k, cells in enumerate(table.columns):
                expected = ["".join(rows[row - 1][k : k + 1]).strip() for row in table.rows]
                assert cells.to_pylist() == expected

    fuzz("".join(text.splitlines(keepends=True)[:13]).encode(), judge, 40)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.csv.xz", "t.csv.zip"])
def test_packed_tables(name):
    write = {"t.xlsx": TABLE[:12].to_excel, "t.parquet": TABLE[:12].to_parquet}
    write.get(name, TABLE[:12].to_csv)(name, index=False)
    whole, expected = Path(name).read_bytes(), dataset(None, name=name).examples

    def judge(content):
        data = read_or_named(lambda name: dataset(None, name=name), name, content)
        if data and name != "t.parquet":  # which has no checksum
            assert_array_equal(data.examples.X, expected.X)

    fuzz(whole, judge, 15)


@pytest.mark.parametrize("cell", ["-1,234.5", "12.5e3", "(1 234.50)"])
def test_a_cell_is_the_number_that_its_digits_spell(cell):
    def read(name):
        return Number("a").read(readers.read(name, ["a", "b"], Habits(decimal=".")))[-1]

    def judge(content):
        content = re.sub(rb'["\r\n]', b"", content)
        value = read_or_named(read, "t.csv", b'a,b\n0.5,x\n0.25,x\n"%s",x\n' % content)
        if value is not None and not np.isnan(value):
            digits = re.sub(r"[,' \xa0)]", "", content.decode().replace("(", "-"))
            assert_allclose(value, float(digits), rtol=1e-15)

    fuzz(cell.encode(), judge, 40)


def test_the_playgrounds_state():
    def judge(content):
        response = CLIENT.post("/solve", data=content)
        assert response.status_code in (200, 400)
        assert response.json.keys() & {"error", "message", "witness"} or response.json["regions"]

    state = PRESETS["Eight points"] | {"kernel": "poly", "gamma": 1, "step": 2}
    fuzz(json.dumps(state).encode(), judge, 40)
