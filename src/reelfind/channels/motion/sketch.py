"""A sketch of a large segment, from which a detector can tell where it need not look.

Each second gets a short code: the principal components of its flow histograms and of its words. The
seconds are then put in lists by k-means on their own and their neighbours' codes. All of it is fitted to
the one segment, and only chooses what is scored exactly.
"""

import numpy as np

from reelfind.channels.motion.layout import CELLS_PER_SECOND, PARTS, WORDS, WORDS_PER_DESCRIPTOR
from reelfind.channels.motion.sums import sum_flow, words_times, words_transposed_times
from reelfind.types import Array, Columns

LEAST_CELLS = 20_000
"""A smaller segment is quick to scan in full."""
CODE = 128
"""Half of it for the flow, and half for the words."""
_SAMPLE, _LIST_CODE, _ROUNDS = 10_000, 12, 6
_DEVIATION = 24
"""Of each number in a code."""


def _principal(values: Array) -> tuple[Array, Array]:
    """The axes that turn centred values into half a code, and the values' deviation along each."""
    variances, axes = (
        part[..., ::-1][..., : CODE // 2] for part in np.linalg.eigh(values.T @ values / len(values))
    )
    deviations = np.sqrt(np.maximum(variances, 1e-4))
    return axes * (_DEVIATION / deviations), deviations


def _flow_encoder(flow: Array) -> tuple[Array, Array]:
    scale = 1 / (flow.std(axis=0) + CELLS_PER_SECOND)
    scale[: PARTS["speed"].start] /= 3  # the grids have many columns, and detectors lean on them less
    axes, deviations = _principal((flow - flow.mean(axis=0)) * scale)
    return scale[:, None] * axes, deviations


def _word_encoder(words: Array, bounds: Array, ranges: Array) -> tuple[Array, Array]:
    """By subspace iteration, since the covariance of 4,000 words is too large to form."""
    scale = np.where(np.arange(WORDS) < WORDS - WORDS_PER_DESCRIPTOR, 0.3, 1)[:, None].astype(np.float32)
    basis = np.random.default_rng(0).standard_normal((WORDS, CODE * 5 // 8), np.float32)
    values = words_times(words, bounds, ranges, basis * scale)
    for _ in range(2):
        basis = np.linalg.qr(
            scale * words_transposed_times(words, bounds, ranges, values - values.mean(axis=0))
        )[0]
        values = words_times(words, bounds, ranges, basis * scale)
    axes, deviations = _principal(values - values.mean(axis=0))
    return (basis * scale) @ axes, deviations


def _with_neighbours(codes: Array, seconds: Array) -> Array:
    return np.hstack([codes[np.clip(seconds + step, 0, len(codes) - 1)] for step in (-1, 0, 1)]).astype(
        np.float32
    )


def _nearest(points: Array, centres: Array) -> Array:
    half_squares = (centres**2).sum(axis=1) / 2
    parts = np.array_split(points, len(points) // 2048 + 1)
    return np.concatenate([(part @ centres.T - half_squares).argmax(axis=1) for part in parts])


def _means(points: Array, members: Array) -> tuple[Array, Array, Array]:
    """The mean of each list that is not empty, the points in order of list, and the lists' bounds."""
    order = np.argsort(members, kind="stable")
    bounds = np.append(np.unique(members[order], return_index=True)[1], len(order))
    means = np.add.reduceat(points[order], bounds[:-1]) / np.diff(bounds)[:, None]
    return means.astype(np.float32), order, bounds


def sketch_of(columns: Columns) -> Columns:
    """sketch_codes   int8 [seconds, CODE]
    sketch_axes    [FLOW_SIZE + WORDS, CODE + 1]: times a code and a one, the best guess at its features
    sketch_means   for each list, the mean code of its seconds, between those of their neighbours
    sketch_lists   the seconds in order of list, which `sketch_bounds` divides
    """
    cells = len(columns["flow_row"])
    if cells < LEAST_CELLS:
        return {}
    first = np.arange(0, cells, CELLS_PER_SECOND)
    ranges = np.stack([first, np.minimum(first + CELLS_PER_SECOND, cells)], axis=1)
    sample = np.sort(np.random.default_rng(0).permutation(len(ranges))[:_SAMPLE])

    flow, words = (columns["flow"], columns["flow_row"]), (columns["words"], columns["word_bounds"])
    sampled = sum_flow(*flow, ranges[sample])
    (of_flow, flow_spread), (of_words, word_spread) = (
        _flow_encoder(sampled),
        _word_encoder(*words, ranges[sample]),
    )
    parts = np.array_split(ranges, len(ranges) // 4096 + 1)
    exact = np.vstack(
        [np.hstack([sum_flow(*flow, it) @ of_flow, words_times(*words, it, of_words)]) for it in parts]
    )
    codes = np.rint(exact - exact.mean(axis=0)).clip(-127, 127).astype(np.int8)

    known = np.column_stack([codes[sample], np.ones(len(sample))]).astype(np.float32)
    products = np.vstack([sampled.T @ known, words_transposed_times(*words, ranges[sample], known)])
    decoder = products @ np.linalg.inv(known.T.astype(float) @ known + np.eye(CODE + 1)) / CELLS_PER_SECOND

    seconds, leading = np.arange(len(codes)), np.arange(CODE) % (CODE // 2) < _LIST_CODE
    importance = np.sqrt(np.append(flow_spread / flow_spread[0], word_spread / word_spread[0]))
    points = _with_neighbours(codes[:, leading] * importance[leading], seconds)
    centres = points[sample[:: max(1, len(sample) // (2 * int(len(codes) ** 0.5)))]]
    for _ in range(_ROUNDS):
        centres, _, _ = _means(points[sample], _nearest(points[sample], centres))
    means, order, bounds = _means(_with_neighbours(codes, seconds), _nearest(points, centres))
    return {
        "sketch_codes": codes,
        "sketch_axes": decoder.astype(np.float32),
        "sketch_means": means,
        "sketch_lists": order.astype(np.int32),
        "sketch_bounds": bounds,
    }
