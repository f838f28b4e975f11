"""The svmguide1 results in Hsu, Chang and Lin's practical guide.

The data is not part of the project. Set WIDEMARGIN_DATA to the benchmark's data folder to run this.
"""

import os
from pathlib import Path

import pytest

from benchmarks.cases import Case
from tests.helpers import assert_certified
from widemargin import SVC

FOLDER = os.environ.get("WIDEMARGIN_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="WIDEMARGIN_DATA is not set")


@pytest.mark.parametrize(
    ("scaling", "C", "gamma", "right"),
    [("none", 1, 0.25, 2677), ("range", 1, 0.25, 3846), ("range", 2, 2, 3875)],
)
def test_svmguide1(scaling, C, gamma, right):
    X, y, X_test, y_test = Case("", "svmguide1", scaling, {}).load(Path(FOLDER))
    model = SVC(C=C, gamma=gamma).fit(X, y)
    signed_scores = model.decision_function(X_test) * (2 * y_test - 1)
    # The published 3846 includes a row that the exact optimum gets wrong, by a score of 2e-4.
    assert (signed_scores > 0).sum() <= right <= (signed_scores > -model.tol).sum()
    assert (signed_scores > 0).sum() >= right - 1
    assert_certified(model, X, y)
