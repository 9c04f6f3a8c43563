"""Random maximum margin hashing in the intersection kernel's feature space (the paper's section 2.2)."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from reelfind.actions.timeline import Timeline
from reelfind.channels.motion.layout import WORDS
from reelfind.compiled import kernel
from reelfind.papers.action.detector import Detector, fit_svm
from reelfind.papers.action.intersection import intersections, kernel_matrix
from reelfind.papers.action.windows import MASS, window_histograms
from reelfind.store.snapshot import threads
from reelfind.types import Array, Columns

_HARD_MARGIN = 1000.0
_FUNCTIONS_AT_ONCE, _WINDOWS_AT_ONCE = 128, 2048
"""They keep the look-up table, and the histograms in hand, to some 100 MB."""


class HashFunctions(NamedTuple):
    """L tables of D functions, each an SVM that separates a random half of M windows from the others."""

    samples: csr_array
    """[L * D * M, words]."""
    alphas: Array
    """[L, D, M]; 0 for a sample that is not a support vector."""
    biases: Array
    """[L, D]."""
    norms: Array
    """[L, D], of the normal vectors."""

    @classmethod
    def draw(
        cls, timeline: Timeline, windows: Array, shape: tuple[int, int, int], seed: int
    ) -> HashFunctions:
        random, size = np.random.default_rng(seed), shape[2]
        drawn = [
            random.choice(windows, size, replace=len(windows) < size) for _ in range(shape[0] * shape[1])
        ]
        samples = window_histograms(timeline, np.concatenate(drawn))
        alphas, biases, norms = np.zeros(shape), np.zeros(shape[:2]), np.zeros(shape[:2])
        for index, function in enumerate(np.ndindex(*shape[:2])):
            gram = kernel_matrix(samples[index * size : (index + 1) * size])
            support, coefficients, biases[function] = fit_svm(gram, np.arange(size) % 2, _HARD_MARGIN)
            alphas[function][support] = coefficients
            norms[function] = np.sqrt(max(float(alphas[function] @ gram @ alphas[function]), 1e-12))
        return cls(samples, alphas, biases, norms)

    def columns(self) -> Columns:
        counts, words = np.rint(self.samples.data * MASS), self.samples.indices
        sparse = {
            "counts": counts.astype(np.uint16),
            "words": words.astype(np.uint16),
            "rows": self.samples.indptr,
        }
        return sparse | {"alphas": self.alphas, "biases": self.biases, "norms": self.norms}

    @classmethod
    def of_columns(cls, stored: Columns) -> HashFunctions:
        sparse = stored["counts"] / np.float32(MASS), stored["words"].astype(np.int32), stored["rows"]
        samples = csr_array(sparse, (stored["alphas"].size, WORDS))
        return cls(samples, stored["alphas"], stored["biases"], stored["norms"])

    def values(self, histograms: csr_array) -> Array:
        """[n, L, D]: equation 3 before its sign is taken, for a few windows."""
        return self._decisions(intersections(histograms, self.samples))

    def detector_values(self, detector: Detector) -> Array:
        """[L, D]: equation 5's g(q). K times beta is the detector's own table, without its bias."""
        counts = np.rint(self.samples.data * MASS).astype(int)
        terms = detector.table.table[counts, self.samples.indices].astype(np.float64)
        products = csr_array((terms, self.samples.indices, self.samples.indptr), self.samples.shape).sum(
            axis=1
        )
        values: Array = self._decisions(products[None])[0]
        return values

    def _decisions(self, products: Array) -> Array:
        values: Array = (products.reshape(-1, *self.alphas.shape) * self.alphas).sum(axis=-1) + self.biases
        return values

    def hash_windows(self, timeline: Timeline, windows: Array) -> Array:
        """uint32 [n, L]: equation 3 for many windows, through look-up tables as for the detector."""
        bits, size = self.alphas.shape[1:]
        step = max(_FUNCTIONS_AT_ONCE // bits, 1)
        chunks = np.array_split(windows, len(windows) // _WINDOWS_AT_ONCE + 1)
        codes = []
        for first in range(0, len(self.alphas), step):
            samples = self.samples[first * bits * size : (first + step) * bits * size]
            alphas = self.alphas[first : first + step].reshape(-1, size)
            table = _table(samples.data, samples.indices, samples.indptr, alphas)
            hashed = threads().map(
                partial(_hash_chunk, timeline, table, self.biases[first : first + step]), chunks
            )
            codes.append(np.concatenate(list(hashed)))
        return np.hstack(codes)


def codes_of(values: Array) -> Array:
    """The signs along the last axis, as the bits of a uint32."""
    codes: Array = (values > 0) @ (np.uint32(1) << np.arange(values.shape[-1], dtype=np.uint32))
    return codes


def _hash_chunk(timeline: Timeline, table: tuple[Array, Array], biases: Array, windows: Array) -> Array:
    histograms = window_histograms(timeline, windows)
    sums = _look_up(*table, histograms.data, histograms.indices, histograms.indptr)
    return codes_of(sums.reshape(-1, *biases.shape) + biases)


@kernel
def _table(values: Array, words: Array, bounds: Array, alphas: Array) -> tuple[Array, Array]:
    """What a word adds to each function at counts 0, 1, ... up to the most that any sample has of it.

    Returns the rows, and each word's first.
    """
    first = np.zeros(WORDS + 1, np.int64)
    for entry in range(len(words)):
        first[words[entry] + 1] = max(first[words[entry] + 1], round(values[entry] * MASS))
    first = np.cumsum(first) + np.arange(WORDS + 1)
    functions, size = alphas.shape
    rows = np.zeros((first[-1], functions), np.float32)
    for sample in range(functions * size):
        for entry in range(bounds[sample], bounds[sample + 1]):
            for count in range(1, round(values[entry] * MASS) + 1):
                rows[first[words[entry]] + count, sample // size] += (
                    alphas[sample // size, sample % size] / MASS
                )
    for word in range(WORDS):
        for row in range(first[word] + 1, first[word + 1]):
            for function in range(functions):
                rows[row, function] += rows[row - 1, function]
    return rows, first


@kernel
def _look_up(rows: Array, first: Array, values: Array, words: Array, bounds: Array) -> Array:
    sums = np.zeros((len(bounds) - 1, rows.shape[1]), np.float32)
    for window in range(len(sums)):
        for entry in range(bounds[window], bounds[window + 1]):
            row = min(first[words[entry]] + int(values[entry] * MASS + 0.5), first[words[entry] + 1] - 1)
            for function in range(rows.shape[1]):
                sums[window, function] += rows[row, function]
    return sums
