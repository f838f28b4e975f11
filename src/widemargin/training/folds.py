"""Dealing rows into folds.

A row's fold depends on the set of distinct rows and on the seed, and not on their order or number
of copies. So no fold is validated on a row that it trained on, and a weight of k equals k copies.
"""

import numpy as np
from scipy.sparse import csr_array

from widemargin.kernels.copies import find_copies
from widemargin.kernels.matrices import Matrix
from widemargin.runtime.arrays import Indices, Labels

FOLDS = 5


def units_of(X: Matrix, index: Indices) -> Indices:
    """Number the rows X[index] in the order of a projection. Copies share a number."""
    firsts, groups = find_copies(X, index, np.zeros(len(index), np.intp))
    if isinstance(X, np.ndarray):
        keys = np.einsum("ij,j->i", X, np.sin(np.arange(X.shape[1]) + 1.0))
    else:
        terms = csr_array((X.data * np.sin(X.indices + 1.0), X.indices, X.indptr), X.shape)
        keys = terms.sum(axis=1)
    ranks: Indices = keys[index[firsts]].argsort(kind="stable").argsort()
    return ranks[groups]


def deal(units: Indices, labels: Labels | Indices, seed: int) -> Indices:
    """Each row's turn in a shuffled order that runs class by class. A unit's rows share a turn.

    Turns modulo k are then k stratified folds. A unit of several classes goes with the rarest.
    """
    count, classes = int(units.max()) + 1, int(labels.max()) + 1
    members, their_labels = np.divmod(np.unique(units * classes + labels), classes)
    rarity = np.bincount(their_labels).argsort(kind="stable").argsort()
    strata = np.full(count, classes)
    np.minimum.at(strata, members, rarity[their_labels])
    turns: Indices = np.lexsort((np.random.default_rng(seed).random(count), strata)).argsort()
    return turns[units]
