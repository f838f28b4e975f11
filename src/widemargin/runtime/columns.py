"""Taking columns from a sparse matrix. SciPy's own way takes memory for every column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def within(X: Any, columns: NDArray[Any]) -> Any:
    """X[:, columns], for CSR and sorted columns, with no stored zeros. One beyond X is empty."""
    places = columns.searchsorted(X.indices)
    kept = (np.append(columns, -1)[places] == X.indices) & (X.data != 0)
    starts = np.append(0, kept.cumsum())[X.indptr]
    return csr_array((X.data[kept], places[kept], starts), shape=(X.shape[0], len(columns)))
