"""What `fit` found, as plain data: `--json` prints it, and the model file keeps it."""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin.analysis.dataset import Dataset, Examples
from widemargin.analysis.testing import Test
from widemargin.runtime.arrays import Indices
from widemargin.tables.columns import Category
from widemargin.tables.layouts import Indexed
from widemargin.tables.model import labels_of
from widemargin.training.folds import units_of

Summary = dict[str, Any]
ROWS_LISTED = 1000


def of_data(
    data: Dataset,
    training: Examples,
    held: Examples,
    test_file: str | None,
    not_tested: dict[str, Indices],
) -> Summary:
    summary: Summary = {
        "data": data.source,
        "header_row": data.header_row,
        "test_data": test_file,
        "target": data.target.name,
        "task": "classification" if isinstance(data.target, Category) else "regression",
        "task_reason": data.task_reason,
        "training_rows": len(training.y),
        "test_rows": len(held.y),
        "test_rows_also_in_training": _copies(training, held),
        "rows_left_out": [
            {
                "file": source,
                "reason": reason,
                "count": len(rows),
                "rows": rows[:ROWS_LISTED].tolist(),
            }
            for source, left_out in ((data.source, data.left_out), (test_file, not_tested))
            for reason, rows in left_out.items()
        ],
        "columns": [
            {
                "name": name,
                "use": type(column).__name__.lower() if column else "left out",
                "missing": missing,
                "note": reason,
            }
            for name, column, reason, missing in data.decisions
        ],
        "features": len(
            data.layout.indices if isinstance(data.layout, Indexed) else data.layout.names
        ),
    }
    if isinstance(data.target, Category):
        labels, counts = labels_of(data.target).tolist(), np.bincount(data.examples.y).tolist()
        tested = np.bincount(held.y[held.y >= 0], minlength=len(labels)).tolist()
        summary["classes"] = [
            dict(zip(("label", "rows", "test_rows"), each, strict=True))
            for each in zip(labels, counts, tested, strict=True)
        ]
        summary["test_rows_of_other_classes"] = int((held.y < 0).sum())
    return summary


def _copies(training: Examples, held: Examples) -> int:
    X = (
        sparse.vstack([training.X, held.X], "csr")
        if sparse.issparse(held.X)
        else np.vstack([training.X, held.X])
    )
    units, count = units_of(X, np.arange(X.shape[0])), len(training.y)
    return int(np.isin(units[count:], units[:count]).sum())


def of_model(search: Any, test: Test) -> Summary:
    svm, certificate = search.best_estimator_[-1], search.certificate_
    settings = {"kernel": svm.kernel} | search.best_params_
    settings |= {"degree": svm.degree, "coef0": svm.coef0} if svm.kernel == "poly" else {}
    names = "converged", "kkt_violation", "floor", "primal", "dual", "duality_gap"
    return {
        "settings": settings,
        "settings_tried": len(search.cv_results_["params"]),
        "folds": search.n_splits_,
        "metric": search.scoring or search._usual_scoring,
        "validation_score": search.best_score_,
        "test_score": test.score,
        "test_interval": list(test.interval),
        "baseline_score": test.baseline,
        "test_metric_score": test.metric_score,
        "baseline_metric_score": test.metric_baseline,
        "test_mean_absolute_error": test.mean_error,
        "classes_weighted_equally": getattr(search, "class_weight", None) is not None,
        "support_vectors": len(svm.support_),
        "certificate": {name: getattr(certificate, name) for name in names} | {"tol": svm.tol},
    }
