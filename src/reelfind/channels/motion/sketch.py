"""A sketch of a large segment, from which a detector can tell where it need not look.

Each second gets a short code: the principal components of its flow histograms. The seconds are then put
in lists by k-means on their own and their neighbours' codes. All of it is fitted to the one segment, and
only ever chooses what is scored exactly, so scores do not depend on it.
"""

import numpy as np

from reelfind.channels.motion.layout import CELLS_PER_SECOND, PARTS, WORDS
from reelfind.compiled import kernel
from reelfind.types import Array, Columns

LEAST_CELLS = 20_000
"""A smaller segment is quick to scan in full."""
CODE = 64
_SAMPLE, _LIST_CODE, _ROUNDS = 12_000, 16, 6


@kernel
def sum_flow(flow: Array, flow_row: Array, ranges: Array) -> Array:
    """float32 [ranges, FLOW_SIZE]: the sum over each range of cells."""
    sums = np.zeros((len(ranges), flow.shape[1]), np.float32)
    for i in range(len(ranges)):
        for cell in range(ranges[i, 0], ranges[i, 1]):
            if flow_row[cell] >= 0:
                row, total = flow[flow_row[cell]], sums[i]
                for j in range(len(row)):
                    total[j] += np.float32(row[j])
    return sums


@kernel
def _word_products(words: Array, bounds: Array, ranges: Array, codes: Array) -> Array:
    """The transpose of the ranges' mean words, times their codes. Each cell has about unit length."""
    products = np.zeros((WORDS, codes.shape[1]), np.float32)
    for i in range(len(ranges)):
        for cell in range(ranges[i, 0], ranges[i, 1]):
            own = words[bounds[cell] : bounds[cell + 1]].ravel()
            scaled = codes[i] / np.float32(np.sqrt(max(len(own), 1)) * CELLS_PER_SECOND)
            for word in own:
                for axis in range(len(scaled)):
                    products[word, axis] += scaled[axis]
    return products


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

    def flow_of(part: Array) -> Array:
        return sum_flow(columns["flow"], columns["flow_row"], part) / np.float32(CELLS_PER_SECOND)

    flow = flow_of(ranges[sample])
    mean, scale = flow.mean(axis=0), 1 / (flow.std(axis=0) + 1)
    scale[: PARTS["speed"].start] /= 3  # the grids have many columns, and detectors lean on them little
    even = (flow - mean) * scale
    variances, axes = (part[..., : -CODE - 1 : -1] for part in np.linalg.eigh(even.T @ even / len(even)))
    deviations = np.sqrt(np.maximum(variances, 1e-4))
    encoder = scale[:, None] * axes * (24 / deviations)
    parts = np.array_split(ranges, len(ranges) // 4096 + 1)
    codes = np.concatenate(
        [np.rint((flow_of(part) - mean) @ encoder).clip(-127, 127).astype(np.int8) for part in parts]
    )

    known = np.column_stack([codes[sample], np.ones(len(sample))]).astype(np.float32)
    products = np.vstack(
        [flow.T @ known, _word_products(columns["words"], columns["word_bounds"], ranges[sample], known)]
    )
    decoder = products @ np.linalg.inv(known.T @ known + np.eye(CODE + 1))

    seconds = np.arange(len(codes))
    points = _with_neighbours(codes[:, :_LIST_CODE] * np.sqrt(deviations[:_LIST_CODE]), seconds)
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
