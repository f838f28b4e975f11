"""ZeroOneSVC, against enumeration and against its objective as a user would compute it."""

import itertools
import pickle

import clarabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.reference import dense
from tests.helpers import column, overlapping, scores, words
from widemargin import SVC, Certificate, FeatureMap, ZeroOneSVC
from widemargin.zero_one.thresholds import best_thresholds

SETTINGS = {"gamma": 0.5, "coef0": 1, "degree": 2}


def gram(X, kernel):
    return pairwise_kernels(X, metric=kernel, filter_params=True, **SETTINGS)


def mislabelled(rows, features, flips, seed=0, distance=2.5):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    X = rng.normal(size=(rows, features)) + distance * (2 * y[:, None] - 1) / np.sqrt(features)
    y[rng.choice(rows, flips, replace=False)] ^= 1
    return X, y


def hard_margin(features, signs):
    """The least |w|^2 / 2, by an interior-point solver on the primal; infinity if there is none."""
    count, width = features.shape
    options = clarabel.DefaultSettings()
    options.verbose = False
    Q = sparse.diags(np.append(np.ones(width), 0), format="csc")
    A = sparse.csc_matrix(-signs[:, None] * np.column_stack([features, np.ones(count)]))
    cones = [clarabel.NonnegativeConeT(count)]
    found = clarabel.DefaultSolver(Q, np.zeros(width + 1), A, -np.ones(count), cones, options)
    solution = found.solve()
    return solution.obj_val if solution.status == clarabel.SolverStatus.Solved else np.inf


def optimum_over_subsets(K, y, costs):
    values, vectors = np.linalg.eigh(K)
    features, signs = vectors[:, values > 1e-12] * np.sqrt(values[values > 1e-12]), 2.0 * y - 1
    best = min(costs[y == 0].sum(), costs[y == 1].sum())
    for kept in map(np.array, itertools.product([True, False], repeat=len(y))):
        if (price := costs[~kept].sum()) < best:
            best = min(best, price + hard_margin(features[kept], signs[kept]))
    return best


def optimum_in_the_plane(X, y, C):
    """In general position, two or three rows on the margin fix the line."""
    signs, best = 2.0 * y - 1, C * np.bincount(y).min()
    for size in 2, 3:
        rows = np.array(list(itertools.combinations(range(len(y)), size)))
        points, targets = X[rows], signs[rows]
        rises = targets[:, 1:] - targets[:, :1]
        w = np.einsum("sij,sj->si", np.linalg.pinv(points[:, 1:] - points[:, :1]), rises)
        b = targets[:, 0] - (w * points[:, 0]).sum(axis=1)
        lost = (signs * (w @ X.T + b[:, None]) < 1 - 1e-9).sum(axis=1)
        best = min(best, ((w * w).sum(axis=1) / 2 + C * lost).min())
    return best


def recomputed(model, X, y, weights=1.0):
    """The objective of a model of two classes, and the rows that it gives up."""
    if model.kernel == "linear":
        squared_norm = (dense(model.coef_) ** 2).sum()
    else:
        beta, vectors = dense(model.dual_coef_)[0], X[model.support_]
        squared_norm = beta @ gram(vectors, model.kernel) @ beta if len(beta) else 0.0
    lost = weights * ((2 * y - 1) * model.decision_function(X) < 1 - 1e-9)
    return squared_norm / 2 + model.C * lost.sum(), lost.nonzero()[0]


def assert_honest(model, X, y, weights=1.0):
    (objective, lost), certificate = recomputed(model, X, y, weights), model.certificate_
    assert model.objective_ == certificate.primal == pytest.approx(objective, rel=1e-9)
    assert_array_equal(model.given_up_, lost)
    assert certificate.duality_gap == certificate.primal - certificate.dual >= 0
    assert certificate.converged == (certificate.duality_gap <= 1e-6 * abs(objective))


@pytest.mark.parametrize(
    ("C", "w", "b", "given_up", "objective"),
    [
        (10, (-1.407683, -2.675905), 9.677072, [14, 26], 24.571021),
        (1, (-0.369207, -1.203498), 3.445266, [0, 14, 26], 3.792360),
        (0.1, (-0.285219, -1.000356), 2.988720, [0, 4, 14, 17, 26], 1.041031),
    ],
)
def test_the_classroom_blobs(C, w, b, given_up, objective):
    X, y = make_blobs(n_samples=30, centers=2, random_state=0, cluster_std=1.2)
    model = ZeroOneSVC(C=C).fit(X, y)
    found = [*model.coef_[0], *model.intercept_, model.objective_, model.certificate_.dual]
    assert_allclose(found, [*w, b, objective, objective], rtol=0, atol=1e-6)
    assert model.given_up_.tolist() == given_up
    assert isinstance(model.certificate_, Certificate)
    assert model.certificate_.converged
    assert model.certificate_.kkt_violation < 1e-10


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("seed", range(20))
def test_it_equals_the_enumeration_of_subsets(kernel, seed):
    rng = np.random.default_rng(seed)
    X, y = overlapping(9, 1 + seed % 3, seed=seed, noise=1.5)
    X = X.round() if seed % 4 == 0 else X  # ties, copies, and equal rows with opposite labels
    C, weights = 10 ** rng.uniform(-1, 2), rng.lognormal(size=9) if seed % 2 else np.ones(9)
    model = ZeroOneSVC(C=C, kernel=kernel, **SETTINGS).fit(X, y, weights)
    assert model.certificate_.converged
    optimum = optimum_over_subsets(gram(X, kernel), y, C * weights)
    assert model.objective_ == pytest.approx(optimum, rel=1e-6)
    assert_honest(model, X, y, weights)


@pytest.mark.parametrize("C", [0.01, 0.1, 1, 30, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_every_effort_brackets_the_optimum_of_all_lines(C, seed):
    X, y = mislabelled(50, 2, 6, seed, distance=1.5)
    optimum = optimum_in_the_plane(X, y, C)
    for effort in 1e-9, 1e-4, 1e-3, 1:
        model = ZeroOneSVC(C=C, effort=effort).fit(X, y)
        assert model.certificate_.dual <= optimum <= model.objective_ * (1 + 1e-9)
        assert_honest(model, X, y)
    assert model.certificate_.converged


@pytest.mark.parametrize("C", [0.01, 1, 1000])
@pytest.mark.parametrize(
    ("kernel", "rows", "features", "scale"),
    [
        ("linear", 100, 2, 1),
        ("linear", 100, 10, 1),
        ("linear", 100, 4, np.array([1, 10, 100, 1000])),
        ("rbf", 20, 2, 1),
        ("rbf", 20, 10, 0.3),
    ],
)
def test_small_problems_are_proved(kernel, rows, features, scale, C):
    X, y = mislabelled(rows, features, 5)
    model = ZeroOneSVC(C=C, kernel=kernel, **SETTINGS).fit(X * scale, y)
    assert model.certificate_.converged
    assert_honest(model, X * scale, y)


def test_thousands_of_rows_are_proved_if_few_are_given_up():
    X, y = mislabelled(3000, 3, 3, distance=6)
    model = ZeroOneSVC(C=10).fit(X, y)
    assert model.certificate_.converged
    assert len(model.given_up_) == 3


@pytest.mark.parametrize("kernel", ["linear", "rbf", "sigmoid"])
@pytest.mark.parametrize("effort", [1e-6, 0.05])
def test_large_problems_end_quietly_below_the_hinge_and_the_constant(kernel, effort):
    X, y = overlapping(2500)
    model = ZeroOneSVC(kernel=kernel, effort=effort, **SETTINGS).fit(X, y)
    hinge, _ = recomputed(SVC(kernel=kernel, **SETTINGS).fit(X, y), X, y)
    assert model.objective_ <= min(hinge + 1e-9 * abs(hinge), np.bincount(y).min())
    assert not model.certificate_.converged
    assert model.fit_status_ == 0
    assert_honest(model, X, y)
    if effort > 1e-6 and kernel != "sigmoid":
        assert 0 < model.certificate_.dual < model.objective_ < 0.7 * hinge


def test_the_thresholds_are_the_best_of_all_pairs():
    rng = np.random.default_rng(0)
    for rows in range(2, 60):
        y, costs = np.resize([1.0, -1.0], rows), rng.random(rows)
        signed, squared_norm = rng.normal(0.5, 1, rows).round(1), rng.lognormal()
        objectives = [
            2 * squared_norm / (u + v) ** 2 + costs[signed < np.where(y > 0, u, v)].sum()
            for u, v in itertools.product(signed[y > 0], signed[y < 0])
            if u + v > 0
        ]
        found, _, _ = best_thresholds(signed, y, costs, squared_norm)
        assert found == pytest.approx(min(objectives, default=np.inf))


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_a_constant_model_has_no_support_vectors(kernel):
    X, y = column(0, 1, 2, 3, 4), [1, 0, 1, 0, 1]
    X = X @ X.T if kernel == "precomputed" else X
    model = ZeroOneSVC(C=0.01, kernel=kernel).fit(X, y)
    assert (model.objective_, model.given_up_.tolist()) == (0.02, [1, 3])
    assert model.certificate_.converged
    assert len(model.support_) == 0
    assert_array_equal(model.decision_function(X), 1.0)


@pytest.mark.parametrize("offset", [1e4, 1e8])
def test_rounding_far_from_the_origin_gives_up_no_row(offset):
    X, y = mislabelled(40, 3, 3)
    near, far = ZeroOneSVC().fit(X, y), ZeroOneSVC().fit(X + offset, y)
    assert_array_equal(far.given_up_, near.given_up_)
    assert far.objective_ == pytest.approx(near.objective_, rel=1e-6)
    assert_honest(far, X + offset, y)


def test_indefinite_kernels_prove_nothing():
    X, y = mislabelled(15, 2, 2)
    for kernel, data in ("sigmoid", X), ("poly", X), ("precomputed", np.tanh(X @ X.T)):
        certificate = ZeroOneSVC(kernel=kernel, coef0=-1, effort=0.01).fit(data, y).certificate_
        assert (certificate.converged, certificate.dual) == (False, -np.inf)


def test_weights_count_as_copies():
    X, y = mislabelled(40, 2, 5, distance=1.5)
    weights = np.random.default_rng(0).integers(0, 4, 40)
    weighted = ZeroOneSVC(class_weight={0: 2}).fit(X, y, weights)
    copies = weights * (2 - y)
    repeated = ZeroOneSVC().fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-9)
    assert weighted.objective_ == pytest.approx(repeated.objective_)
    assert_honest(weighted, X, y, copies)
    assert_honest(repeated, X.repeat(copies, axis=0), y.repeat(copies))


def test_every_form_of_a_kernel_gives_one_model():
    X, y = mislabelled(24, 3, 3)
    for expected, kernel, data in [
        ("rbf", "precomputed", gram(X, "rbf")),
        ("rbf", lambda A, B: rbf_kernel(A, B, gamma=0.5), X),
        ("linear", "precomputed", X @ X.T),
        ("linear", FeatureMap(lambda A: A), X),
    ]:
        reference = ZeroOneSVC(C=3, kernel=expected, gamma=0.5).fit(X, y)
        model = pickle.loads(pickle.dumps(reference)).set_params(kernel=kernel).fit(data, y)
        assert model.certificate_.converged
        assert model.objective_ == pytest.approx(reference.objective_)
        assert_allclose(model.decision_function(data), reference.decision_function(X), atol=1e-9)


def test_wide_sparse_rows():
    X, y = words(60, 3000), np.arange(60) % 2
    model = ZeroOneSVC(C=5).fit(X, y)
    assert sparse.issparse(model.coef_)
    assert model.objective_ == pytest.approx(ZeroOneSVC(C=5).fit(X.toarray(), y).objective_)
    assert_honest(model, X, y)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_many_classes_are_trained_in_pairs(kernel):
    X, y = overlapping(36, 2, classes=4)
    model = ZeroOneSVC(C=4, kernel=kernel, gamma=0.5).fit(X, y, sample_weight=y != 2)
    parts, given_up = model.certificate_.parts, set()
    for pair, (first, second) in enumerate(itertools.combinations(range(4), 2)):
        if 2 in (first, second):
            assert parts[pair].primal == 0
            continue
        rows = np.isin(y, [first, second]).nonzero()[0]
        alone = ZeroOneSVC(C=4, kernel=kernel, gamma=0.5).fit(X[rows], y[rows])
        assert parts[pair].primal == pytest.approx(alone.objective_)
        assert_array_equal(parts[pair].given_up, rows[alone.given_up_])
        assert_allclose(scores(model, X)[:, pair], -alone.decision_function(X), atol=1e-9)
        given_up |= set(rows[alone.given_up_])
    assert model.certificate_.converged
    assert model.objective_ == pytest.approx(sum(part.primal for part in parts))
    assert model.given_up_.tolist() == sorted(given_up)
    assert 2 not in model.predict(X)


@pytest.mark.parametrize(("classes", "features"), [(2, 5), (3, 60)])
def test_unproved_fits_are_bitwise_equal_on_any_threads(classes, features):
    X, y = overlapping(2400, features, classes)
    one, three = (ZeroOneSVC(kernel="rbf", effort=0.05, n_jobs=k).fit(X, y) for k in (1, 3))
    assert_array_equal(one.dual_coef_, three.dual_coef_)
    assert_array_equal(one.intercept_, three.intercept_)
    assert one.certificate_.dual == three.certificate_.dual


@pytest.mark.parametrize("max_time", [1e-9, 0.2])
def test_max_time_warns_and_leaves_a_true_certificate(max_time):
    X, y = overlapping(600)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = ZeroOneSVC(effort=1e6, max_time=max_time).fit(X, y)
    assert model.fit_status_ == 1
    assert model.objective_ <= np.bincount(y).min()
    assert_honest(model, X, y)


def test_progress_is_reported_and_ctrl_c_leaves_the_estimator_unfitted(monkeypatch):
    def interrupt_the_search(line, flush):
        if "lower bound" in line:
            raise KeyboardInterrupt

    monkeypatch.setattr("widemargin.solvers.control.REPORT_INTERVAL", 0.0)
    monkeypatch.setattr("builtins.print", interrupt_the_search)
    model = ZeroOneSVC(effort=1e6, verbose=True)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*overlapping(600))
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("setting", [{"C": np.inf}, {"C": 0}, {"effort": 0}, {"effort": np.inf}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"'{next(iter(setting))}' parameter"):
        ZeroOneSVC(**setting).fit(column(0, 1), [0, 1])


@parametrize_with_checks(
    [
        ZeroOneSVC(effort=0.1),
        # One check wants `predict` to follow the "ovr" scores, even where a hasty fit's votes tie.
        *(ZeroOneSVC(kernel=k, effort=0.005, break_ties=True) for k in ("rbf", "precomputed")),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
