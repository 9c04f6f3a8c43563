"""The histogram intersection kernel (the action paper's equation 2) between all pairs of windows."""

import numpy as np
from scipy.sparse import csr_array

from reelfind.compiled import kernel
from reelfind.papers.action.windows import MASS
from reelfind.store.snapshot import threads
from reelfind.types import Array

_BLOCK = 64
"""Windows that stay in the cache while all the others pass."""


def kernel_matrix(histograms: csr_array) -> Array:
    """float64 [n, n]. As dense whole counts, a hundred words take a few vector instructions."""
    whole = np.rint(histograms.data * MASS).astype(np.uint16)
    counts = csr_array((whole, histograms.indices, histograms.indptr), histograms.shape).toarray()
    sums = np.zeros((len(counts), len(counts)), np.uint16)
    list(threads().map(lambda start: _upper_rows(counts, start, sums), range(0, len(counts), _BLOCK)))
    values: Array = np.maximum(sums, sums.T) / MASS
    return values


@kernel
def _upper_rows(counts: Array, start: int, sums: Array) -> None:
    for column in range(start, len(counts)):
        for row in range(start, min(start + _BLOCK, len(counts))):
            total = np.uint16(0)
            for word in range(counts.shape[1]):
                total = np.uint16(total + min(counts[row, word], counts[column, word]))
            sums[row, column] = total


def intersections(few: csr_array, many: csr_array) -> Array:
    """[len(few), len(many)]. Only the few are made dense."""
    return _sparse_minima(few.toarray(), many.data, many.indices, many.indptr)


@kernel
def _sparse_minima(dense: Array, values: Array, words: Array, bounds: Array) -> Array:
    sums = np.empty((len(dense), len(bounds) - 1))
    for column in range(len(bounds) - 1):
        own, own_words = (
            values[bounds[column] : bounds[column + 1]],
            words[bounds[column] : bounds[column + 1]],
        )
        for row in range(len(dense)):
            total = np.float32(0)
            for entry in range(len(own)):
                total += min(own[entry], dense[row, np.uint32(own_words[entry])])
            sums[row, column] = total
    return sums
