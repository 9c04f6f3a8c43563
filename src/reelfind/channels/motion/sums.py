"""Sums over ranges of a segment's cells.

A cell's words count as a vector of about unit length, so that a cell with two trajectories does not
outweigh one with forty.
"""

import numpy as np

from reelfind.channels.motion.layout import WORDS
from reelfind.compiled import kernel
from reelfind.types import Array


@kernel
def sum_flow(flow: Array, flow_row: Array, ranges: Array) -> Array:
    """float32 [ranges, FLOW_SIZE]."""
    sums = np.zeros((len(ranges), flow.shape[1]), np.float32)
    for i in range(len(ranges)):
        for cell in range(ranges[i, 0], ranges[i, 1]):
            if flow_row[cell] >= 0:
                row, total = flow[flow_row[cell]], sums[i]
                for j in range(len(row)):
                    total[j] += np.float32(row[j])
    return sums


@kernel
def sum_words(words: Array, bounds: Array, ranges: Array) -> Array:
    """float32 [ranges, WORDS]."""
    sums = np.zeros((len(ranges), WORDS), np.float32)
    for i in range(len(ranges)):
        for cell in range(ranges[i, 0], ranges[i, 1]):
            own = words[bounds[cell] : bounds[cell + 1]].ravel()
            for word in own:
                sums[i, word] += 1 / np.sqrt(len(own))
    return sums


@kernel
def words_times(words: Array, bounds: Array, ranges: Array, weights: Array) -> Array:
    """`sum_words(...) @ weights`, by one look-up for each word."""
    products, total = (
        np.zeros((len(ranges), weights.shape[1]), np.float32),
        np.empty(weights.shape[1], np.float32),
    )
    for i in range(len(ranges)):
        for cell in range(ranges[i, 0], ranges[i, 1]):
            total[:] = 0
            for row in range(bounds[cell], bounds[cell + 1]):
                a, b, c, d = words[row, 0], words[row, 1], words[row, 2], words[row, 3]
                for k in range(len(total)):
                    total[k] += weights[a, k] + weights[b, k] + weights[c, k] + weights[d, k]
            scale = np.float32(1 / np.sqrt(max(4 * (bounds[cell + 1] - bounds[cell]), 1)))
            for k in range(len(total)):
                products[i, k] += total[k] * scale
    return products


@kernel
def words_transposed_times(words: Array, bounds: Array, ranges: Array, values: Array) -> Array:
    """`sum_words(...).T @ values`."""
    products = np.zeros((WORDS, values.shape[1]), np.float32)
    for i in range(len(ranges)):
        for cell in range(ranges[i, 0], ranges[i, 1]):
            own = words[bounds[cell] : bounds[cell + 1]].ravel()
            scaled = values[i] / np.float32(np.sqrt(max(len(own), 1)))
            for word in own:
                for k in range(len(scaled)):
                    products[word, k] += scaled[k]
    return products
