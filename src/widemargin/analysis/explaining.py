"""`widemargin explain`: of a saved model on its training file, or of a table fitted as it is."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from widemargin.analysis import sections
from widemargin.analysis.dataset import Dataset, read_examples
from widemargin.analysis.inputs import inputs_for
from widemargin.analysis.naming import NamedSVM
from widemargin.analysis.spreadsheet import Columns
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.regressors import SVR
from widemargin.estimators.separability import in_terms_of_file
from widemargin.explanation.explain import fit_of, report_on
from widemargin.explanation.many import Explanations
from widemargin.explanation.models import unwrapped
from widemargin.explanation.printing.page import as_text
from widemargin.files import Location, quoted
from widemargin.libsvm.rows import Rows
from widemargin.runtime.arrays import Indices
from widemargin.tables import readers
from widemargin.tables.columns import Category, Number
from widemargin.tables.layouts import Named
from widemargin.tables.model import TableModel, labels_of
from widemargin.tables.readers import Part
from widemargin.tables.table import Habits


def of_table(data: Dataset, settings: dict[str, Any]) -> Any:
    """Nothing is scaled or held out, so every number can be checked against the file."""
    X, y, _ = examples = data.examples
    target = data.target
    if isinstance(target, Category):  # sorted, so that the greater of two labels has y = +1
        order = labels_of(target).argsort()
        target = Category(target.name, [target.levels[code] for code in order])
        examples = examples._replace(y=(y := order.argsort()[y]))
    svm = SVC() if isinstance(target, Category) else SVR()
    svm.set_params(**{key: value for key, value in settings.items() if hasattr(svm, key)})
    layout, steps = data.layout, []
    if isinstance(layout, Named):  # in the file's order, as w will be
        layout = Named([each.column for each in data.decisions if each.column])
        X = X[:, [data.layout.names.index(name) for name in layout.names]]
        steps = [("encoder", layout.encoder(standardise=False))]
    with in_terms_of_file(data.source, "rows", examples.rows):
        named = NamedSVM(Pipeline([*steps, ("svm", svm)]).fit(X, y), layout, target)
    return _report(named.svm, *named.rows(examples._replace(X=X)), examples.rows)


def of_saved(model: Any, path: Location, target: str | None, habits: Habits) -> Any:
    if not isinstance(model, TableModel):
        wanted = [*getattr(model, "feature_names_in_", []), *filter(None, [target])]
        content = readers.read(path, wanted, habits)
        X = inputs_for(model, content, [target] if target else [])
        numbers = content.lines if isinstance(content, Rows) else content.rows
        return _report(model, X, _targets(model, content, target), numbers)
    examples, _ = read_examples(path, model.layout, model.target, model.habits(habits))
    if examples.checksum != model.checksum:
        raise ValueError(
            f"{path} does not have the rows that the model was fitted to, which were in "
            f"{model.summary['data']}."
        )
    named = NamedSVM(model.search.best_estimator_, model.layout, model.target)
    training = examples.without(model.held_out)
    return _report(named.svm, *named.rows(training), training.rows)


def _report(model: Any, X: Any, y: Any, numbers: Indices) -> Any:
    """Its rows go by their numbers in the file."""
    fit = fit_of(unwrapped(model), X, y, None)
    fit.data.names = pd.Index(numbers, name="row")
    return report_on(fit)


def overview(model: Any) -> str:
    if isinstance(model, TableModel):
        return as_text(sections.of_data(model.summary) + sections.of_model(model.summary))
    return f"{model}\n{unwrapped(model).svm.certificate_}"


def columns_of(report: Any) -> Columns:
    table = report.table.rename_axis([*report.table.index.names[:-1], "row"]).reset_index()
    return [(name, column.to_numpy()) for name, column in table.items()]


def _targets(model: Any, content: Part, target: str | None) -> Any:
    """y for a model that was saved from Python."""
    if isinstance(content, Rows) or hasattr(model, "score_samples"):
        return getattr(content, "labels", None)
    if target is None:
        raise ValueError(
            f"Name the column of {content.source} that the model predicts, with --target."
        )
    if not hasattr(model, "classes_"):
        return Number(target).read(content)
    codes = Category(target, list(map(str, model.classes_)), True, True).read(content)
    if not (is_known := codes >= 0).all():
        content.refuse(is_known.argmin(), target, "is not among the model's classes.")
    return model.classes_[codes.astype(np.intp)]


def one_part(report: Any, labels: tuple[str, ...] | None) -> Any:
    """The pair that the user has named, if any."""
    if not isinstance(report, Explanations):
        return report
    keys = {tuple(map(str, key if isinstance(key, tuple) else [key] * 2)): key for key in report}
    report.way_to_one = f"For one, give --pair {' '.join(map(quoted, next(iter(keys))))}."
    if not labels:
        return report
    if (key := keys.get(labels, keys.get(labels[::-1]))) is None:
        raise ValueError(
            f"The model has no pair of classes {' and '.join(map(quoted, labels))}. "
            f"{report.way_to_one}"
        )
    return report[key]
