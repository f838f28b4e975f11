"""C=inf, against closed forms, a QP solver, linear programming and plain NumPy."""

import pickle
from functools import partial

import clarabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_iris, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from benchmarks.reference import kernel_matrix
from tests.helpers import column, overlapping, scores
from tests.test_worked_examples import EIGHT, EIGHT_LABELS, RING_LABELS, RINGS
from widemargin import SVC, SVR, FeatureMap, NotSeparableError, NuSVR

hard_svc, hard_svr = partial(SVC, C=np.inf), partial(SVR, C=np.inf)


def dot(A, B):
    return A @ B.T


def parted(rows, features, gap, seed=0, flat=False):
    """Classes `gap` apart, along a slanted direction. If `flat`, every row is on the margin."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(rows, features)), np.arange(rows) % 2
    X[:, 0] = 0 if flat else np.abs(X[:, 0])
    X[:2] = 0
    X[:, 0] = (2 * y - 1) * (X[:, 0] + gap / 2)
    return X @ np.linalg.qr(rng.normal(size=(features, features)))[0], y


def refusal(model, X, y, **arguments):
    """The error, once its witness is seen to be a point in each side's hull."""
    with pytest.raises(NotSeparableError, match="finite C") as caught:
        model.fit(X, y, **arguments)
    error, y = caught.value, np.asarray(y)
    assert error.witness.shape == y.shape
    assert error.witness.min() >= 0
    assert_array_equal(error.sides != 0, error.witness > 0)
    assert_allclose([error.witness[error.sides == side].sum() for side in (-1, 1)], 1, rtol=1e-14)
    if isinstance(model, SVC):
        assert (y[error.sides < 0] == error.classes[0]).all()
        assert (y[error.sides > 0] == error.classes[1]).all()
    else:
        assert (error.witness * error.sides) @ y > 2 * model.epsilon
    assert not hasattr(model, "support_")
    return error


def assert_one_point(error, features, within=1e-12):
    assert np.linalg.norm((error.witness * error.sides) @ features) <= error.bound <= within


def assert_one_point_under(kernel, error, X):
    rows = error.witness.nonzero()[0]
    weights = (error.witness * error.sides)[rows]
    assert abs(weights @ kernel(X[rows], X[rows]) @ weights) <= error.bound**2 <= 1e-11


def constraints(features, y, epsilon=None):
    """A and c, for which the hard problem is A @ [w, b] <= c."""
    ones = np.column_stack([features, np.ones(len(y))])
    if epsilon is None:
        return (1.0 - 2 * y)[:, None] * ones, -np.ones(len(y))
    return np.vstack([ones, -ones]), np.concatenate([epsilon + y, epsilon - y])


def primal_optimum(K, y, epsilon=None):
    with threadpool_limits(1):  # LAPACK's threads crawl on a busy machine
        values, vectors = np.linalg.eigh(K)
    A, c = constraints((vectors * np.sqrt(values.clip(0)))[:, values > 1e-11], y, epsilon)
    Q = sparse.diags(np.append(np.ones(A.shape[1] - 1), 0), format="csc")
    options = clarabel.DefaultSettings()
    options.verbose, options.direct_solve_method = False, "qdldl"
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-10
    cones = [clarabel.NonnegativeConeT(len(c))]
    solver = clarabel.DefaultSolver(
        Q, np.zeros(A.shape[1]), sparse.csc_matrix(A), c, cones, options
    )
    return solver.solve().obj_val


def test_eight_points_give_the_model_of_c_equal_to_one():
    model = hard_svc(kernel="linear").fit(EIGHT, EIGHT_LABELS)
    assert_array_equal(model.support_, [4, 0, 1])
    assert_allclose(model.dual_coef_, [[-0.5, 0.25, 0.25]], rtol=0, atol=1e-12)
    assert_allclose([*model.coef_[0], *model.intercept_], [1, 0, -2], rtol=0, atol=1e-12)
    assert_allclose([model.certificate_.primal, model.certificate_.dual], 0.5, rtol=1e-12)


def test_rings_need_a_kernel():
    assert_one_point(refusal(hard_svc(kernel="linear"), RINGS, RING_LABELS), RINGS)
    for kernel in "rbf", "poly", FeatureMap(lambda X: (X**2).sum(axis=1)):
        model = hard_svc(kernel=kernel, degree=4).fit(RINGS, RING_LABELS)
        assert (RING_LABELS * model.decision_function(RINGS)).min() == pytest.approx(1)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (column(0, 1, 2, 3), [0, 1, 0, 1]),
        (1e5 * column(0, 1, 2, 3), [0, 1, 0, 1]),
        make_blobs(n_samples=30, centers=2, random_state=0, cluster_std=1.2),
        (np.array([[0, 0], [2, 0], [1, 0], [1, 1]]), [0, 0, 1, 1]),  # the hulls only touch
    ],
)
def test_overlapping_classes_have_a_small_witness(X, y):
    error = refusal(hard_svc(kernel="linear"), X, y)
    assert error.decided
    assert np.count_nonzero(error.witness) <= X.shape[1] + 2
    assert_one_point(error, X, 1e-14 * X.max())


def test_the_error_names_classes_and_rows_and_can_be_pickled():
    error = refusal(hard_svc(kernel="linear"), column(0, 1, 4), ["cat", "dog", "cat"])
    assert isinstance(error, ValueError)
    assert "no hard margin between classes 'cat' and 'dog'" in str(error)
    assert "rows [0, 2] (class 'cat') and row 1 (class 'dog')" in str(error)
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.classes, copy.bound) == (str(error), ("cat", "dog"), error.bound)
    assert_allclose(copy.witness, [0.75, 1, 0.25])


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "precomputed", dot])
@pytest.mark.parametrize(("make", "y"), [(hard_svc, [0, 0, 1, 1]), (hard_svr, [0, 0.1, 0.2, 0.4])])
def test_equal_rows_with_other_answers_defeat_any_kernel(kernel, make, y):
    X = np.eye(3)[[0, 1, 2, 1]]
    error = refusal(make(kernel=kernel), dot(X, X) if kernel == "precomputed" else X, y)
    assert error.decided
    assert_allclose(error.witness, [0, 1, 0, 1], atol=1e-12)


def test_copies_that_agree_change_nothing():
    X, y = parted(40, 3, 0.5)
    once, twice = hard_svc(gamma=1).fit(X, y), hard_svc(gamma=1).fit(np.tile(X, (2, 1)), [*y, *y])
    assert_allclose(twice.decision_function(X), once.decision_function(X), atol=1e-9)
    model = hard_svr(kernel="linear", epsilon=0.5).fit(column(0, 0, 2), [0, 1, 3])
    assert_allclose(model.predict(column(0, 2)), [0.5, 2.5])


@pytest.mark.parametrize("rows", [60, 550])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("epsilon", [None, 0.3])
def test_the_objectives_enclose_the_optimum(rows, kernel, epsilon):
    X, y = parted(rows, 2, 0.3)
    settings = {"kernel": kernel, "coef0": 1, "gamma": 0.2}
    model = hard_svc(**settings) if epsilon is None else hard_svr(epsilon=epsilon, **settings)
    if epsilon:
        y = X[:, 0] + 0.25 * np.sin(99 * X[:, 1])
    certificate = model.fit(X, y).certificate_
    optimum = primal_optimum(kernel_matrix(model, 0.2, X, X), y, epsilon)
    assert certificate.converged
    assert certificate.dual * (1 - 1e-7) <= optimum <= certificate.primal * (1 + 1e-7)
    assert certificate.duality_gap <= (1e-9 if rows == 60 else 1e-2) * optimum
    f = scores(model, X)
    shortfall = np.abs(y - f) - epsilon if epsilon else 1 - (2 * y - 1) * f
    violation = max(shortfall.max(), -shortfall[model.support_].min())
    assert violation == pytest.approx(certificate.kkt_violation, abs=1e-10)


@pytest.mark.parametrize("epsilon", [None, 0.25])
def test_the_verdict_is_that_of_linear_programming(epsilon):
    verdicts = set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rng.choice([8, 30, 600]), rng.integers(1, 6))).round(seed % 3 + 1)
        y = X.sum(axis=1) + rng.choice([0.01, 0.1, 0.5]) * rng.normal(size=len(X))
        y = y if epsilon else y > np.median(y)
        A, c = constraints(X, y, epsilon)
        feasible = linprog(np.zeros(A.shape[1]), A, c, bounds=(None, None)).success
        model = hard_svr(kernel="linear", epsilon=epsilon) if epsilon else hard_svc(kernel="linear")
        if feasible:
            assert (A @ [*model.fit(X, y).coef_[0], *model.intercept_] <= c + model.tol).all()
        else:
            assert_one_point(refusal(model, X, y), X)
        verdicts.add(feasible)
    assert verdicts == {False, True}


@pytest.mark.parametrize(("rows", "features"), [(20, 2), (400, 30), (3000, 5)])
@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.filterwarnings("ignore:Float64 resolves")
def test_a_margin_of_a_millionth_is_found(rows, features, flat):
    X, y = parted(rows, features, 1e-6, flat=flat)
    model = hard_svc(kernel="linear").fit(X, y)
    assert model.fit_status_ == 0
    assert_array_equal(model.predict(X), y)
    assert 2 / np.linalg.norm(model.coef_) == pytest.approx(1e-6, rel=0.02)


def test_a_margin_too_thin_for_float64_is_left_undecided():
    X = column(0, 1, 1 + 1e-11, 3, 7)
    error = refusal(hard_svc(kernel="linear"), X, [0, 0, 1, 1, 1])
    assert not error.decided
    assert "cannot decide" in str(error)
    assert "no margin is wider than 1e-11" in str(error)
    assert_one_point(error, X, 1.01e-11)


@pytest.mark.parametrize(("scale", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e8), ([1e4, 1, 1], 0)])
def test_units_and_offsets_change_no_verdict(scale, offset):
    X, y = parted(700, 3, 1.0)
    assert hard_svc(kernel="linear").fit(X * scale + offset, y).score(X * scale + offset, y) == 1
    X, y = overlapping(700, 3)
    X = X * scale + offset
    error = refusal(hard_svc(kernel="linear"), X, y)
    assert error.decided
    assert_one_point(error, X, 1e-14 * X.max())


def test_unscaled_breast_cancer_is_separable():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="certified only to that"):
        assert hard_svc(kernel="linear").fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("make", [hard_svc, hard_svr])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(("rows", "features"), [(1000, 2), (50_000, 3)])
def test_many_noisy_rows(make, kernel, rows, features):
    X, y = overlapping(rows, features)
    model = make(kernel=kernel, gamma=0.3)
    error = refusal(model, X, y)
    assert error.decided == (kernel != "rbf")  # in exact arithmetic, RBF parts distinct rows
    if kernel == "linear":
        assert_one_point(error, X)
    else:
        assert_one_point_under(partial(kernel_matrix, model, 0.3), error, X)


def test_a_witness_that_needs_hundreds_of_rows():
    X, y = overlapping(3000, 9, noise=0.5)
    model = hard_svc(kernel="poly", gamma=0.1, coef0=1)
    assert_one_point_under(partial(kernel_matrix, model, 0.1), refusal(model, X, y), X)


def test_many_separable_rows():
    X, y = parted(50_000, 4, 0.01)
    assert 2 / np.linalg.norm(hard_svc(kernel="linear").fit(X, y).coef_) == pytest.approx(
        0.01, 1e-3
    )
    assert ((2 * y - 1) * hard_svc().fit(X, y).decision_function(X)).min() >= 1 - 1e-3


def test_each_pair_of_classes_has_its_own_margin():
    X, y = column(0, 1, 3, 4, 8, 9), [0, 0, 1, 1, 2, 2]
    assert_allclose(hard_svc(kernel="linear").fit(X, y).coef_, column(-1, -2 / 7, -0.5))
    assert refusal(hard_svc(kernel="linear"), *load_iris(return_X_y=True)).classes == (1, 2)


@pytest.mark.parametrize("rows", [100, 2000])
def test_the_first_failing_pair_is_named_on_any_threads(rows):
    X, y = make_blobs(rows, centers=[[-30, 0], [0, 0], [30, 0], [0, 1], [30, 1]], random_state=0)
    X[(y == 2).argmax()] = X[(y == 4).argmax()]  # a later pair, which is known to fail at once
    alone, shared = (refusal(hard_svc(kernel="linear", n_jobs=k), X, y) for k in (1, 3))
    assert alone.classes == (1, 3)
    assert_array_equal(alone.witness, shared.witness)


def test_a_weight_is_only_zero_or_not():
    X, y = column(0, 1, 2, 3, 9), [0, 0, 1, 0, 2]
    model = hard_svc(kernel="linear", class_weight={0: 1e-9, 2: 0})
    model.fit(X, y, sample_weight=[1, 1e-9, 5, 0, 1])
    assert_allclose(scores(model, X)[:, 0], [3, 1, -1, -3, -15])
    error = refusal(hard_svc(kernel="linear"), X, y, sample_weight=[1, 0, 1e-9, 1, 1])
    assert_allclose(error.witness, [1 / 3, 0, 1, 2 / 3, 0])


@pytest.mark.parametrize("rows", [50, 1500])
@pytest.mark.parametrize("kernel", ["linear", "precomputed", dot])
def test_sparse_and_supplied_kernels(rows, kernel):
    def held(X):
        return dot(X, X) if kernel == "precomputed" else sparse.csr_array(X)

    X, y = parted(rows, 4, 0.1)
    expected = hard_svc(kernel="linear", tol=1e-8).fit(X, y).decision_function(X)
    model = hard_svc(kernel=kernel, tol=1e-8).fit(held(X), y)
    assert_allclose(model.decision_function(held(X)), expected, atol=1e-6)
    X, y = overlapping(rows, 4, noise=2)
    assert_one_point(refusal(hard_svc(kernel=kernel), held(X), y), X, 1e-6)


def test_a_matrix_rounded_to_float32_still_gets_a_witness():
    X, y = overlapping(200, 3)
    error = refusal(hard_svc(kernel="precomputed"), dot(X, X).astype(np.float32), y)
    assert error.bound < 1e-3


@pytest.mark.parametrize("rows", [10, 600])
def test_a_kernel_of_zeros(rows):
    X, y = overlapping(rows)
    refusal(hard_svc(kernel="poly", gamma=0), X, y)
    refusal(hard_svr(kernel="poly", gamma=0), X, 1e139 * y)


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize("make", [hard_svc, hard_svr])
@pytest.mark.parametrize("kernel", ["sigmoid", "poly"])
def test_a_kernel_that_is_not_positive_semidefinite_is_named(rows, make, kernel):
    with pytest.raises(ValueError, match=r"positive semidefinite.*finite C") as caught:
        make(kernel=kernel, coef0=-1).fit(*overlapping(rows, 3))
    assert not isinstance(caught.value, NotSeparableError)


def test_the_narrowest_tube():
    X, y = column(0, 1, 2), [0, 1, 0]
    assert_allclose(hard_svr(kernel="linear", epsilon=0.5).fit(X, y).predict(X), 0.5)
    error = refusal(hard_svr(kernel="linear", epsilon=0.49), X, y)
    assert_allclose(error.witness * error.sides, [-0.5, 1, -0.5])
    assert error.classes is None
    assert "no hard tube with epsilon=0.49" in str(error)


@pytest.mark.parametrize("rows", [30, 200, 3000])
def test_a_tube_of_no_width_interpolates(rows):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    for kernel, y in ("linear", X @ [0.3, 0.7] + 1e4), ("rbf", np.sin(X[:, 0])):
        assert_allclose(hard_svr(kernel=kernel, epsilon=0).fit(X, y).predict(X), y, 0, 1e-3)


def test_nu_svr_refuses_an_infinite_c():
    with pytest.raises(ValueError, match=r"'C' parameter of NuSVR.*Got inf"):
        NuSVR(C=np.inf).fit(column(0, 1), [0, 1])


@pytest.mark.parametrize("rows", [100, 1500])
def test_warm_starts_reach_the_same_optimum(rows):
    X, y = make_moons(rows, noise=0.05, random_state=0)
    model = SVC(C=0.1, tol=1e-7, gamma=1, warm_start=True).fit(X, y)
    for C, labels in (np.inf, y), (np.inf, X[:, 1] > 0.2), (1, y), (np.inf, y):
        cold = SVC(C=C, tol=1e-7, gamma=1).fit(X, labels)
        model.set_params(C=C).fit(X, labels)
        assert model.certificate_.dual == pytest.approx(cold.certificate_.dual, rel=1e-6)
    assert model.fit(X, y).n_iter_ < cold.n_iter_


@pytest.mark.parametrize("limit", [{"max_iter": 0}, {"max_iter": 3}, {"max_time": 1e-9}])
@pytest.mark.parametrize("make", [hard_svc, hard_svr])
def test_a_fit_cut_short_claims_nothing(limit, make):
    X, y = overlapping(3000, 20)
    with pytest.warns(ConvergenceWarning, match="terminated early"):
        model = make(**limit).fit(X, y)
    assert model.fit_status_ == 1
    assert model.certificate_.primal == np.inf
