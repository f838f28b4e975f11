"""The classes that a file can hold, each as a name and its fields. Loading makes no others."""

import dataclasses
from functools import cache
from importlib import import_module
from typing import Any

from sklearn.pipeline import Pipeline

from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.common import Estimator
from widemargin.estimators.linear import LinearSVC, LinearSVR
from widemargin.estimators.one_class import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.estimators.tuning.faces import SVCCV, SVRCV
from widemargin.estimators.zero_one import ZeroOneSVC
from widemargin.saving import estimators
from widemargin.tables.columns import Category, Number
from widemargin.tables.encoder import Encoder
from widemargin.tables.layouts import Indexed, Named
from widemargin.tables.model import TableModel

# A file has these names, so renaming one of the classes or its fields needs a new format version.
OURS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(SVC, NuSVC, ZeroOneSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR, SVCCV, SVRCV),
        *(TableModel, Named, Indexed, Number, Category, Encoder),
    )
}
THEIRS = {
    "pipeline": "Pipeline",
    "compose": "ColumnTransformer make_column_selector",
    "impute": "SimpleImputer MissingIndicator",
    "preprocessing": "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler Normalizer "
    "QuantileTransformer PowerTransformer PolynomialFeatures OneHotEncoder OrdinalEncoder "
    "FunctionTransformer",
    "decomposition": "PCA TruncatedSVD",
    "feature_selection": "VarianceThreshold",
    "feature_extraction.text": "CountVectorizer TfidfTransformer TfidfVectorizer",
    "model_selection": "KFold StratifiedKFold GroupKFold StratifiedGroupKFold ShuffleSplit "
    "StratifiedShuffleSplit GroupShuffleSplit TimeSeriesSplit LeaveOneOut LeaveOneGroupOut "
    "PredefinedSplit",
}
_MODULES = {name: f"sklearn.{module}" for module, names in THEIRS.items() for name in names.split()}


@cache
def _class_named(name: str) -> Any:
    return OURS[name] if name in OURS else getattr(import_module(_MODULES[name]), name)


def is_model(value: Any) -> bool:
    if isinstance(value, Pipeline):
        return bool(value.steps) and is_model(value.steps[-1][1])
    return isinstance(value, Estimator | TableModel)


def record_of(value: Any, place: str) -> tuple[str, dict[str, Any]]:
    name = type(value).__name__
    if (name not in OURS and name not in _MODULES) or _class_named(name) is not type(value):
        what = "code" if callable(value) else f"a {name}"
        raise TypeError(
            f"A model file cannot hold {place.replace('.parameters', '')}, which is {what}. If "
            "predictions do not need it, as "
            "with a search's scoring or cv, set it to None first. Otherwise use pickle."
        )
    if isinstance(value, Estimator):
        return name, estimators.fields_of(value)
    if dataclasses.is_dataclass(value):
        return name, {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return name, {key: item for key, item in vars(value).items() if key != "_stop_words_id"}


def restored(name: str, fields: dict[str, Any]) -> Any:
    kind = _class_named(name)
    if issubclass(kind, Estimator):
        return estimators.restored(kind, fields)
    if dataclasses.is_dataclass(kind):
        return kind(**fields)  # type: ignore[operator]
    value = kind.__new__(kind)
    vars(value).update(fields)
    return value
