"""Fast support vector machines with a certificate of optimality."""

from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.inputs import FeatureMap
from widemargin.estimators.l1_min_c import l1_min_c
from widemargin.estimators.linear import LinearSVC, LinearSVR
from widemargin.estimators.one_class import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.estimators.separability import NotSeparableError
from widemargin.estimators.tuning.faces import SVCCV, SVRCV
from widemargin.estimators.zero_one import ZeroOneSVC
from widemargin.solvers.certificate import Certificate

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "Certificate",
    "FeatureMap",
    "LinearSVC",
    "LinearSVR",
    "NotSeparableError",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "ZeroOneSVC",
    "l1_min_c",
]
