"""The layout that LIBSVM and scikit-learn use for one class against one.

Pairs run (0, 1), (0, 2), ..., (k - 2, k - 1), and a positive score favours the first class. A row
of class c has k - 1 coefficients: the r-th is for the pair of c and the r-th of the other classes.
A model without classes is laid out as one class, which is a pair by itself.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from widemargin.runtime.arrays import Indices

MAX_CLASSES = 1500  # over a million pairs


class Pairs(NamedTuple):
    classes: Indices  # [pair] -> its first and second class
    slots: Indices  # [pair] -> the coefficient that each of the two classes uses for it
    of_class: Indices  # [class, coefficient] -> pair


@lru_cache(maxsize=4)
def pairs_of(class_count: int) -> Pairs:
    if class_count == 1:
        return Pairs(*np.zeros((3, 1, 1), np.intp))
    classes = np.column_stack(np.triu_indices(class_count, 1))
    slots = classes[:, ::-1] - np.array([1, 0], np.intp)
    of_class = np.empty((class_count, class_count - 1), np.intp)
    of_class[classes, slots] = np.arange(len(classes))[:, None]
    return Pairs(classes, slots, of_class)


def sign_for(class_count: int) -> float:
    """From a pair's score to a model's, or back. With two classes, positive favours the second."""
    return -1.0 if class_count == 2 else 1.0
