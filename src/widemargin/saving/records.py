"""The classes that a file can hold, each as a name and its fields. Loading makes no others."""

import dataclasses
import inspect
import sys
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
from widemargin.tables.table import Habits

# A file has these names, so renaming one of the classes or its fields needs a new format version.
OURS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(SVC, NuSVC, ZeroOneSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR, SVCCV, SVRCV),
        *(TableModel, Named, Indexed, Number, Category, Encoder, Habits),
    )
}
THEIRS = {
    "pipeline": "Pipeline FeatureUnion",
    "compose": "ColumnTransformer make_column_selector",
    "impute": "SimpleImputer KNNImputer MissingIndicator",
    "preprocessing": "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler Normalizer Binarizer "
    "QuantileTransformer PowerTransformer PolynomialFeatures KBinsDiscretizer OneHotEncoder "
    "OrdinalEncoder TargetEncoder FunctionTransformer",
    "decomposition": "PCA TruncatedSVD",
    "kernel_approximation": "Nystroem RBFSampler",
    "feature_selection": "VarianceThreshold SelectKBest SelectPercentile",
    "feature_extraction.text": "CountVectorizer HashingVectorizer TfidfTransformer TfidfVectorizer",
    "model_selection": "KFold StratifiedKFold GroupKFold StratifiedGroupKFold RepeatedKFold "
    "RepeatedStratifiedKFold ShuffleSplit StratifiedShuffleSplit GroupShuffleSplit TimeSeriesSplit "
    "LeaveOneOut LeaveOneGroupOut PredefinedSplit",
}
_MODULES = {name: f"sklearn.{module}" for module, names in THEIRS.items() for name in names.split()}
# A search makes these itself. They have only parameters and public attributes.
STEADY = "Pipeline", "StandardScaler", "MinMaxScaler", "MaxAbsScaler"
# What the parameters of those steps can be, apart from data.
CONSTANTS = {
    "builtins": "bool int float str object",
    "numpy": "bool_ int32 int64 float32 float64 number integer floating object_ str_",
    "pandas": "NA",
    "sklearn.model_selection": "KFold StratifiedKFold",
    "sklearn.feature_selection": "chi2 f_classif f_regression mutual_info_classif "
    "mutual_info_regression",
}
_CONSTANTS = [f"{module}.{name}" for module, names in CONSTANTS.items() for name in names.split()]


def _class_named(name: str) -> Any:
    return OURS[name] if name in OURS else getattr(import_module(_MODULES[name]), name)


def constant_named(name: str) -> Any:
    module, _, member = _CONSTANTS[_CONSTANTS.index(name)].rpartition(".")
    return getattr(import_module(module), member)


def name_of_constant(value: Any) -> str | None:
    loaded = (name for name in _CONSTANTS if name.rpartition(".")[0] in sys.modules)
    return next((name for name in loaded if constant_named(name) is value), None)


def is_unsteady(name: str) -> bool:
    """Whether its state is private to a release of scikit-learn, and matters to predictions."""
    return name in _MODULES and name not in STEADY and name not in THEIRS["model_selection"].split()


def last_step(model: Any) -> Any:
    return last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def is_model(value: Any) -> bool:
    return isinstance(last_step(value), Estimator | TableModel)


def record_of(value: Any, place: str) -> tuple[str, dict[str, Any]]:
    name, place = type(value).__name__, place.replace(".parameters", "")
    if (name not in OURS and name not in _MODULES) or _class_named(name) is not type(value):
        is_idle = place.startswith(("model.scoring", "model.cv"))
        advice = "Predictions do not need it, so set it to None" if is_idle else "Use pickle"
        what = "code" if callable(value) else f"a {name}"
        raise TypeError(f"A model file cannot hold {place}, which is {what}. {advice}.")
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
    for each in inspect.signature(kind).parameters.values() if name in STEADY else ():
        vars(value).setdefault(each.name, each.default)  # a later scikit-learn may have more
    return value
