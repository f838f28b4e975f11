"""The playground's answers and refusals, without a browser."""

import json
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.helpers import run_python
from widemargin.playground.server import create_app, listen

CLIENT = create_app().test_client()
PRESETS = {name: state for name, (_, state) in CLIENT.get("/presets").json["presets"].items()}


def solve(preset, **changes):
    response = CLIENT.post("/solve", json=PRESETS[preset] | changes)
    assert response.status_code == 200, response.json
    return json.loads(response.text, parse_constant=pytest.fail)


def test_the_presets_give_the_known_answers():
    eight = solve("Eight points")
    assert_allclose(eight["rows"]["alpha"], [0.25, 0.25, 0, 0, 0.5, 0, 0, 0], atol=1e-12)
    assert {place.split(",")[0] for place in eight["boundary"][1:].split()} == {"2"}
    for changes, right in [({}, (12, 10)), ({"kernel": "poly", "degree": 4}, (12, 9))]:
        figures = solve("Two rings", **changes)["figures"]
        assert (figures["training"][0], figures["validation"][0]) == right
    assert solve("Overlapping blobs")["figures"]["primal"] == pytest.approx(53.575, abs=1e-3)
    counted = solve("Overlapping blobs", margin="zero-one")
    assert [k for k, kind in enumerate(counted["rows"]["kind"]) if kind == "given-up"] == [14, 26]
    assert counted["figures"]["converged"]
    hinge, counted = (solve("An outlier", margin=each)["figures"] for each in ("hinge", "zero-one"))
    assert hinge["validation"] < counted["validation"] == [24, 24]


def test_rows_given_up_are_counted_under_a_kernel_with_no_feature_space():
    scene = solve("XOR", margin="zero-one", kernel="sigmoid")
    assert scene["rows"]["kind"].count("given-up") == np.sum(
        np.array(scene["rows"]["slack"]) > 1e-9
    )
    assert not scene["semidefinite"]


def test_each_step_moves_one_pair_and_raises_the_dual():
    last = solve("XOR")["last"]
    scenes = [solve("XOR", step=step) for step in range(last + 2)]
    assert not any(scenes[0]["rows"]["alpha"])
    for before, after in pairwise(scenes[:-1]):
        moved = np.flatnonzero(
            abs(np.subtract(after["rows"]["alpha"], before["rows"]["alpha"])) > 1e-12
        )
        assert after["pair"] == [[row, before["rows"]["alpha"][row]] for row in moved]
        assert len(moved) == 2
        assert after["figures"]["dual"] > before["figures"]["dual"]
    assert [gap for _, gap, _ in scenes[0]["trace"]] == [
        each["figures"]["gap"] for each in scenes[:-1]
    ]
    assert scenes[-1]["figures"]["gap"] < 1e-12


def test_the_witness_is_a_point_in_both_hulls():
    witness = solve("XOR", kernel="linear", margin="hard")["witness"]
    rows = np.array([point for point in PRESETS["XOR"]["points"] if not point[3]])
    for side in -1, 1:
        weights = np.where(rows[:, 2] == side, witness["weights"], 0)
        assert_allclose([weights.sum(), *weights @ rows[:, :2]], [1, *witness["point"]], atol=1e-12)


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("Eight points", {}),
        ("Two rings", {}),
        ("Moons", {"step": 9}),
        ("XOR", {"margin": "zero-one"}),
    ],
)
def test_the_python_reproduces_the_scene(preset, changes, monkeypatch):
    scene, names = solve(preset, **changes), {}
    monkeypatch.setattr(plt, "show", plt.close)
    exec(scene["python"], names)
    assert_allclose(names["model"].decision_function(names["X"]), scene["rows"]["score"], atol=1e-9)


def test_the_python_reproduces_the_witness(capsys):
    exec(solve("Overlapping blobs", margin="hard")["python"], {})
    assert "There is no hard margin" in capsys.readouterr().out


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    points=st.lists(
        st.tuples(
            st.integers(-2, 2),
            st.sampled_from([0, 1e-9, 1, -1000]),
            st.sampled_from([-1, 1]),
            st.sampled_from([False, False, True]),
        ),
        max_size=9,
    ),
    margin=st.sampled_from(["hard", "hinge", "zero-one"]),
    kernel=st.sampled_from(["linear", "poly", "rbf", "sigmoid"]),
    C=st.sampled_from([1e-4, 1, 1e6]),
    gamma=st.sampled_from([None, 1e-4, 1, 1e4]),
    degree=st.sampled_from([1, 2, 10]),
    coef0=st.sampled_from([-10, 0, 1]),
    step=st.sampled_from([None, 0, 2, 10**9]),
)
def test_every_allowed_state_has_an_answer(**state):
    scene = solve("Eight points", **state)
    assert scene.get("message") or "witness" in scene or len(scene["regions"]) == 4


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"", 400, "Invalid JSON"),
        (b"\xff{", 400, "Invalid JSON"),
        (b"[" * 5000, 400, "Invalid JSON"),
        (b"[]", 400, "should be an object"),
        (b" " * 200_000, 413, "limit of 100,000 bytes"),
        ({"C": -1}, 400, "C: Input should be greater"),
        ({"C": float("nan")}, 400, "C: Input should be a finite"),
        ({"kernel": "print(1)"}, 400, "kernel: Input should be 'linear'"),
        ({"points": [[0, "a", 1, False]]}, 400, "points.0.1: Input should be a valid number"),
        ({"points": [[0, 0, 1, False]] * 501}, 400, "at most 500 items"),
        ({"colour": 1}, 400, "colour: Extra inputs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_are_named(body, status, message):
    data = body if isinstance(body, bytes) else json.dumps(PRESETS["XOR"] | body)
    response = CLIENT.post("/solve", data=data)
    assert (response.status_code, message in response.json["error"]) == (status, True), (
        response.json
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8765", "Origin": "http://127.0.0.1:8765"}, 200),
        ({"Host": "localhost:8765"}, 200),
        ({"Host": "other.example:8765", "Origin": "http://other.example:8765"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Host": "127.0.0.1:8765", "Origin": "http://other.example"}, 403),
        ({"Host": "127.0.0.1:8765", "Origin": "http://127.0.0.1:9000"}, 403),
        ({"Host": "127.0.0.1:8765", "Origin": "null"}, 403),
    ],
)
def test_other_sites_are_refused(headers, status):
    for method, path in ("POST", "/solve"), ("GET", "/"), ("GET", "/main.js"), ("GET", "/presets"):
        with CLIENT.open(path, method=method, json=PRESETS["XOR"], headers=headers) as response:
            assert response.status_code == status
            assert status == 200 or response.json["error"]


def test_it_listens_on_loopback_alone():
    with listen(0) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"


def test_imports_wait_until_they_are_needed():
    program = """
        import sys
        from widemargin.cli.main import main
        main(["playground", "--help"], standalone_mode=False)
        print({"numba", "sklearn"} & set(sys.modules))
        from widemargin import SVC, explain
        print({"flask", "matplotlib"} & set(sys.modules))
    """
    assert run_python(program).splitlines()[-2:] == ["set()", "set()"]
