"""The histogram intersection kernel (the action paper's equation 2) between all pairs of windows."""

import numpy as np
from scipy.sparse import csr_array

from reelfind.actions.windows import MASS
from reelfind.compiled import kernel
from reelfind.store.snapshot import threads
from reelfind.types import Array

_BLOCK = 64
"""Windows that stay in the cache while all the others pass."""


def whole_counts(histograms: csr_array) -> Array:
    """uint16, dense: in this form the kernel takes a few vector instructions for a hundred words."""
    counts = np.rint(histograms.data * MASS).astype(np.uint16)
    dense: Array = csr_array((counts, histograms.indices, histograms.indptr), histograms.shape).toarray()
    return dense


def intersections(first: csr_array, second: csr_array | None = None) -> Array:
    """float64 [len(first), len(second)]. Without `second`, of `first` with itself, in half the time."""
    rows = whole_counts(first)
    columns = rows if second is None else whole_counts(second)
    sums = np.zeros((len(rows), len(columns)), np.uint16)
    starts = range(0, len(rows), _BLOCK)
    list(threads().map(lambda start: _sum_minima(rows, columns, start, second is None, sums), starts))
    values: Array = (np.maximum(sums, sums.T) if second is None else sums) / MASS
    return values


@kernel
def _sum_minima(rows: Array, columns: Array, start: int, symmetric: bool, sums: Array) -> None:
    for column in range(start if symmetric else 0, len(columns)):
        for row in range(start, min(start + _BLOCK, len(rows))):
            total = np.uint16(0)
            for word in range(rows.shape[1]):
                total = np.uint16(total + min(rows[row, word], columns[column, word]))
            sums[row, column] = total
