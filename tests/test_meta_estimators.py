"""Inside scikit-learn's wrappers, our estimators give what its own do."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

import widemargin
from tests.helpers import FAMILY, answers_for, overlapping, scores

TIGHT = {"tol": 1e-7, "gamma": 0.2}
WRAPPERS = {
    "pipeline": lambda m: make_pipeline(MaxAbsScaler(), m.NuSVR(**TIGHT)),
    "search": lambda m: GridSearchCV(m.SVR(**TIGHT), {"C": [0.1, 3], "kernel": ["rbf", "linear"]}),
    "bagged classifiers": lambda m: BaggingClassifier(m.SVC(**TIGHT), random_state=0),
    "bagged regressors": lambda m: BaggingRegressor(m.SVR(**TIGHT), random_state=0),
    "elimination": lambda m: RFE(m.SVC(kernel="linear", **TIGHT), n_features_to_select=2),
    "one against the rest": lambda m: OneVsRestClassifier(m.NuSVC(nu=0.6, **TIGHT)),
    "calibration": lambda m: CalibratedClassifierCV(m.SVC(**TIGHT), ensemble=False),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_wrappers(wrapper, container):
    X, y = overlapping(150, classes=3, noise=0.3)
    ours, theirs = (WRAPPERS[wrapper](module).fit(container(X), y) for module in (widemargin, svm))
    for method in "predict", "predict_proba":
        if hasattr(theirs, method):
            assert_allclose(
                getattr(ours, method)(container(X)),
                getattr(theirs, method)(container(X)),
                atol=1e-3,
            )


def test_a_search_slices_a_precomputed_kernel_both_ways():
    X, y = overlapping(100)
    results = [
        GridSearchCV(widemargin.SVC(kernel=kernel), {"C": [0.01, 1]}).fit(data, y).cv_results_
        for kernel, data in [("linear", X), ("precomputed", X @ X.T)]
    ]
    assert_allclose(*(result["mean_test_score"] for result in results))


@pytest.mark.parametrize("estimator", FAMILY)
def test_weights_are_routed_to_fit(estimator):
    X, _ = overlapping(60)
    y, weights = answers_for(estimator(), X, classes=2), np.arange(60) % 3
    train, test = np.arange(40), np.arange(40, 60)
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, estimator().set_fit_request(sample_weight="importance"))
        options = {"cv": [(train, test)], "scoring": lambda *_: 0, "return_estimator": True}
        fitted = cross_validate(pipeline, X, y, params={"importance": weights}, **options)
    scaled = StandardScaler().fit_transform(X[train])
    direct = estimator().fit(scaled, y[train], sample_weight=weights[train])
    assert_array_equal(scores(fitted["estimator"][0][-1], scaled), scores(direct, scaled))


@pytest.mark.parametrize("estimator", FAMILY)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_model_loaded_read_only_predicts_and_refits(estimator, kernel, tmp_path):
    X = overlapping(200)[0] + 1
    y = answers_for(estimator(), X, classes=2)
    model = estimator(kernel=kernel, warm_start=True).fit(X, y)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(scores(loaded, X), scores(model, X))
    assert_allclose(scores(loaded.fit(X, y), X), scores(model, X), atol=1e-6)
