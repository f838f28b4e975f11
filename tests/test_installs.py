"""Other CPUs, read-only installs and Numba's disk cache. Each needs a new interpreter."""

import json
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features
from numpy.testing import assert_allclose

import widemargin
from tests.helpers import run_python

ROOT = Path(__file__).parents[1]
FITS = """
    import json
    from tests.helpers import assert_certified, overlapping, words
    from widemargin import SVC, NuSVR
    from widemargin.runtime.simd import VECTOR_BYTES

    scores = []
    for kernel, rows, features in [
        ("rbf", 4500, 5), ("rbf", 1200, 140), ("poly", 1200, 5), ("sigmoid", 99, 5), ("rbf", 99, 9)
    ]:
        X, y = overlapping(rows, features, classes=3)
        model = SVC(kernel=kernel, gamma=0.3 / features, tol=1e-8, n_jobs=1).fit(X, y)
        assert_certified(model, X, y)
        scores += [*model.decision_function(X[:50]).ravel(), *model.decision_function(X[:1])[0]]
        scores += model.predict(X).tolist()
    S = words(700, 1100)
    model = NuSVR(gamma=2, tol=1e-8, n_jobs=1).fit(S, S.sum(axis=1))
    assert_certified(model, S, S.sum(axis=1))
    scores += [*model.predict(S[:50]), *model.predict(S[:1])]
    print(json.dumps([VECTOR_BYTES, scores]))
"""
has_avx2 = platform.machine() == "x86_64" and "+avx2" in get_host_cpu_features()


@pytest.fixture(scope="module")
def host_scores():
    return json.loads(run_python(FITS, ROOT))[1]


@pytest.fixture(scope="module")
def other_runs(tmp_path_factory):
    """Each compiles everything anew, so they run side by side."""
    cpus = {"generic": {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1"}}
    if has_avx2:
        cpus["avx2"] = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    with ThreadPoolExecutor() as pool:
        return {
            name: pool.submit(
                run_python,
                FITS,
                ROOT,
                NUMBA_CACHE_DIR=str(tmp_path_factory.mktemp(name)),
                **environment,
            )
            for name, environment in cpus.items()
        }


@pytest.mark.parametrize(
    ("cpu", "vector_bytes"),
    [
        pytest.param(
            "avx2", 64, marks=pytest.mark.skipif(not has_avx2, reason="this CPU cannot run AVX2")
        ),
        ("generic", 32),
    ],
)
def test_other_cpus_give_the_same_answers(cpu, vector_bytes, host_scores, other_runs):
    width, scores = json.loads(other_runs[cpu].result())
    assert width == vector_bytes
    assert_allclose(scores, host_scores, atol=1e-6)


@pytest.mark.usefixtures("host_scores")
def test_a_later_process_compiles_nothing_and_input_layouts_add_no_variants():
    census = """
    import gc, numba, numpy as np
    X.flags.writeable = False
    for variant in X, np.asfortranarray(X), X.astype("f4"), X[::2], X.astype(int):
        SVC(C=1, gamma=1, n_jobs=1).fit(variant, y[: len(variant)]).predict(variant)
    ours = [
        f for f in gc.get_objects()
        if type(f) is numba.core.registry.CPUDispatcher and "widemargin" in f.__module__
        and f.stats.cache_path
    ]
    print(json.dumps([[sum(f.stats.cache_misses.values()), len(f.signatures)] for f in ours]))
    """
    misses, variants = np.array(json.loads(run_python(FITS + census, ROOT).splitlines()[1])).T
    assert misses.sum() == 0
    assert variants.max() == 2  # float32 and float64


def test_a_read_only_install_with_no_writable_cache(tmp_path):
    """Files stand where the cache folders would go, which stops even root from writing."""
    package = tmp_path / "site" / "widemargin"
    source = Path(widemargin.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in (
        tmp_path / "home",
        *(init.parent / "__pycache__" for init in package.rglob("__init__.py")),
    ):
        blocked.touch()
    before = sorted(tmp_path.rglob("*"))
    program = """
        import widemargin
        print(widemargin.__file__)
        print(widemargin.SVC(kernel="linear").fit([[0], [2]], [0, 1]).decision_function([[4]]))
    """
    home = str(tmp_path / "home")
    environment = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": home}
    output = run_python(program, PYTHONPATH=str(package.parent), **environment)
    assert output.splitlines() == [str(package / "__init__.py"), "[3.]"]
    assert sorted(tmp_path.rglob("*")) == before
