"""An SVM with the histogram intersection kernel, applied through a look-up table.

The kernel adds over words, so the decision function does too. Counts are whole numbers, which makes the
table exact, and a window's score follows from its neighbour's by the words that enter and leave.
"""

from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from reelfind.actions.timeline import Timeline, concatenated_ranges, timeline_of
from reelfind.channels.motion.layout import TRAJECTORIES_PER_CELL, WORDS
from reelfind.compiled import kernel
from reelfind.papers.action.windows import MASS, MOST_COUNT, WINDOW_CELLS, cell_words, share, window_cells
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array


class TableSvm(NamedTuple):
    table: Array
    """float32 [MOST_COUNT + 1, WORDS]: what each word adds to the score at each count."""
    bias: float

    @classmethod
    def of(cls, support: csr_array, coefficients: Array, bias: float) -> "TableSvm":
        """The function `sum(coefficients[j] * minimum(support[j], window).sum()) + bias`."""
        counts = np.rint(support.data * MASS).astype(np.int64)
        weights = np.repeat(coefficients, np.diff(support.indptr))
        exactly = np.bincount(counts * WORDS + support.indices, weights, (MOST_COUNT + 1) * WORDS)
        # One more count raises the minimum with every support vector that has at least so many.
        at_least = np.cumsum(exactly.reshape(-1, WORDS)[::-1], axis=0)[::-1]
        at_least[0] = 0
        return cls((np.cumsum(at_least, axis=0) / MASS).astype(np.float32), float(bias))


@kernel
def _slide(table: Array, words: Array, bounds: Array, ranges: Array) -> Array:
    """The table's sum for each range of cells. Ranges that overlap the one before reuse its counts."""
    shares = np.zeros((TRAJECTORIES_PER_CELL + 1, TRAJECTORIES_PER_CELL), np.int32)
    for size in range(1, TRAJECTORIES_PER_CELL + 1):
        for index in range(size):
            shares[size, index] = share(index, size) * WORDS
    flat, places = table.ravel(), np.arange(WORDS).astype(np.uint32)
    scores = np.empty(len(ranges), np.float32)
    low = high = 0
    total = 0.0
    for window in range(len(ranges)):
        first, last = ranges[window, 0], ranges[window, 1]
        while low != first or high != last:
            if low == high and low != first:
                low = high = first
                total = 0.0
                continue
            if low != first or high > last:
                cell, sign = low, -1
                low += 1
            else:
                cell, sign = high, 1
                high += 1
            own = words[bounds[cell] : bounds[cell + 1]]
            for row in range(len(own)):
                step = sign * shares[len(own), row]
                change = 0.0
                for column in range(4):
                    word = own[row, column]
                    before = places[word]
                    after = np.uint32(before + step)
                    places[word] = after
                    change += np.float64(flat[after]) - flat[before]
                total += change
        scores[window] = total
    return scores


def score_windows(timeline: Timeline, svm: TableSvm, windows: Array) -> Array:
    """The scores of any windows; fastest when they are sorted."""
    ranges = window_cells(timeline, windows)
    cells = np.unique(concatenated_ranges(ranges))
    return _slide(svm.table, *cell_words(timeline, cells), np.searchsorted(cells, ranges)) + svm.bias


def _score_segment(segment: Segment, svm: TableSvm) -> Array:
    """The score of the `WINDOW_CELLS` rows that start at each row."""
    first = np.arange(len(segment["trajectories"]))
    ranges = np.stack([first, np.minimum(first + WINDOW_CELLS, len(first))], axis=1)
    return _slide(svm.table, segment["words"], segment["word_bounds"], ranges) + svm.bias


def score_every_window(snapshot: Snapshot, svm: TableSvm) -> Array:
    """float32, one score for each cell of the timeline."""
    timeline = timeline_of(snapshot)
    rows = timeline.rows
    starting = rows.join(snapshot.map(_score_segment, rows.segments, repeat(svm)))
    first, last = window_cells(timeline, np.arange(len(timeline))).T
    scores: Array = starting[first]
    # Windows that are short, or whose cells are not neighbours in one segment, are put together here.
    seam = np.zeros(len(timeline) + 1, np.int32)
    apart = (np.diff(rows.segment_of_span) != 0) | (np.diff(rows.local_first) != np.diff(rows.first)[:-1])
    seam[rows.first[1:-1][apart]] = 1
    seams = np.cumsum(seam, dtype=np.int32)
    odd = np.flatnonzero((seams[last - 1] != seams[first]) | (last - first < WINDOW_CELLS))
    scores[odd] = score_windows(timeline, svm, odd)
    return scores
