"""A sketch of a large segment, from which a detector can tell where it need not look.

Each second gets a short code: the principal components of its flow histograms and of its words.
They are fitted to the one segment.
"""

import numpy as np

from reelfind.channels.motion.layout import CELLS_PER_SECOND, FLOW_SIZE, PARTS, WORDS, WORDS_PER_DESCRIPTOR
from reelfind.channels.motion.sums import sum_flow, words_times, words_transposed_times
from reelfind.channels.motion.vocabulary import folded_words
from reelfind.simd.products import whole_rows
from reelfind.types import Array, Columns

LEAST_CELLS = 20_000
"""A smaller segment is quick to scan in full."""
CODE, _FLOW_CODE = 128, 40
"""The rest is for the words, which vary in many more ways."""
_SAMPLE = 10_000
_DEVIATION = 24
"""Of each number in a code."""


def _principal(values: Array, count: int) -> Array:
    """The axes that turn values into so many numbers of a code."""
    values = values - values.mean(axis=0)
    variances, axes = (part[..., -count:] for part in np.linalg.eigh(values.T @ values / len(values)))
    scaled: Array = axes * (_DEVIATION / np.sqrt(np.maximum(variances, 1e-4)))
    return scaled


def _flow_encoder(flow: Array) -> Array:
    scale = 1 / (flow.std(axis=0) + CELLS_PER_SECOND)
    scale[: PARTS["speed"].start] *= 0.6  # the grids have many columns, and detectors lean on them less
    encoder: Array = scale[:, None] * _principal(flow * scale, _FLOW_CODE)
    return encoder


def _word_encoder(words: Array, bounds: Array, ranges: Array) -> Array:
    """By subspace iteration, since the covariance of 4,000 words is too large to form."""
    # As a detector reads them: each with its mirror image, and the boundary words above the others.
    scale = np.where(np.arange(WORDS) < WORDS - WORDS_PER_DESCRIPTOR, 0.3, 1).astype(np.float32)
    reading = (folded_words() * scale).tocsr()
    basis = np.random.default_rng(0).standard_normal((WORDS, CODE - _FLOW_CODE + 24), np.float32)
    values = words_times(words, bounds, ranges, reading @ basis)
    for _ in range(2):
        products = words_transposed_times(words, bounds, ranges, values - values.mean(axis=0))
        basis = np.linalg.qr(reading.T @ products)[0]
        values = words_times(words, bounds, ranges, reading @ basis)
    encoder: Array = reading @ basis @ _principal(values, CODE - _FLOW_CODE)
    return encoder


def sketch_of(columns: Columns) -> Columns:
    """sketch_codes   int8 [seconds, CODE]
    sketch_flow    int16 [CODE + 1, FLOW_SIZE + 1]: a code and a one times this is a guess at a cell's flow
    sketch_words   int16 [CODE + 1, WORDS]: likewise at its words
    sketch_steps   [2, CODE + 1]: what a unit stands for, in each row of those two
    """
    cells = len(columns["flow_row"])
    if cells < LEAST_CELLS:
        return {}
    first = np.arange(0, cells, CELLS_PER_SECOND)
    ranges = np.stack([first, np.minimum(first + CELLS_PER_SECOND, cells)], axis=1)
    sample = np.sort(np.random.default_rng(0).permutation(len(ranges))[:_SAMPLE])

    flow, words = (columns["flow"], columns["flow_row"]), (columns["words"], columns["word_bounds"])
    sampled = sum_flow(*flow, ranges[sample])
    of_flow, of_words = _flow_encoder(sampled), _word_encoder(*words, ranges[sample])
    parts = np.array_split(ranges, len(ranges) // 4096 + 1)
    exact = np.vstack(
        [np.hstack([sum_flow(*flow, it) @ of_flow, words_times(*words, it, of_words)]) for it in parts]
    )
    codes = np.rint(exact - exact.mean(axis=0)).clip(-127, 127).astype(np.int8)

    known = np.column_stack([codes[sample], np.ones(len(sample))]).astype(np.float32)
    products = np.vstack([sampled.T @ known, words_transposed_times(*words, ranges[sample], known)])
    decoder = products @ np.linalg.inv(known.T.astype(float) @ known + np.eye(CODE + 1)) / CELLS_PER_SECOND

    (flow_axes, flow_steps), (word_axes, word_steps) = map(whole_rows, np.hsplit(decoder.T, [FLOW_SIZE]))
    return {
        "sketch_codes": codes,
        "sketch_flow": flow_axes,
        "sketch_words": word_axes,
        "sketch_steps": np.stack([flow_steps, word_steps]),
    }
