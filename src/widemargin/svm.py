"""The names of `sklearn.svm`, so that a program need only change `sklearn` to `widemargin`."""

from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.l1_min_c import l1_min_c
from widemargin.estimators.linear import LinearSVC, LinearSVR
from widemargin.estimators.one_class import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM", "l1_min_c"]
