"""Windows of 1.2 s, one for each cell, as histograms of motion words.

A cell's histogram is L1-normalised and a window's is the mean of its cells'. Both are kept in whole
counts, `MASS` of which make 1, so that a table can hold a detector's exact value for every count.
"""

import numpy as np
from scipy.sparse import csr_array

from reelfind.actions.timeline import Timeline, concatenated_ranges
from reelfind.channels.motion.layout import DESCRIPTORS, TRAJECTORIES_PER_CELL, WORDS
from reelfind.compiled import kernel
from reelfind.types import Array

WINDOW_CELLS = 6
BEFORE = 2
"""A window starts this many cells before its own."""
MOST_COUNT = WINDOW_CELLS * TRAJECTORIES_PER_CELL
MASS = MOST_COUNT * len(DESCRIPTORS)
"""The sum of a window's counts when something moves in all its cells. A still cell adds nothing."""


def window_cells(timeline: Timeline, windows: Array) -> Array:
    """[n, 2]: each window's range of cells. At the ends of a run it is moved inwards."""
    low, high = timeline.run_bounds(windows)
    first = np.maximum(np.minimum(windows - BEFORE, high - WINDOW_CELLS), low)
    return np.stack([first, np.minimum(first + WINDOW_CELLS, high)], axis=1)


@kernel
def share(trajectory: int, trajectories: int) -> int:
    """The count that one of a cell's trajectories adds to each of its words."""
    return (
        trajectory + 1
    ) * TRAJECTORIES_PER_CELL // trajectories - trajectory * TRAJECTORIES_PER_CELL // trajectories


def cell_words(timeline: Timeline, cells: Array) -> tuple[Array, Array]:
    """The cells' trajectories end to end, as [n, 4] words, and the bounds of each cell's."""
    rows = timeline.rows
    segment_of, local = rows.locate(cells)
    bounds = np.append(0, np.cumsum(rows.gather("trajectories", cells), dtype=np.int64))
    words = np.empty((bounds[-1], len(DESCRIPTORS)), np.uint16)
    for index in np.unique(segment_of):
        segment, here = rows.segments[index], np.flatnonzero(segment_of == index)
        _copy_words(segment["words"], segment["word_bounds"], local[here], words, bounds[here])
    return words, bounds


@kernel
def _copy_words(words: Array, bounds: Array, cells: Array, into: Array, places: Array) -> None:
    for i, cell in enumerate(cells):
        for row in range(bounds[cell], bounds[cell + 1]):
            for column in range(words.shape[1]):
                into[places[i] + row - bounds[cell], column] = words[row, column]


@kernel
def _histograms(words: Array, bounds: Array, ranges: Array) -> tuple[Array, Array, Array]:
    room = (bounds[ranges[:, 1]] - bounds[ranges[:, 0]]).sum() * words.shape[1]
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    rows, counts = np.zeros(len(ranges) + 1, np.int64), np.zeros(WORDS, np.int32)
    used = 0
    for window in range(len(ranges)):
        for cell in range(ranges[window, 0], ranges[window, 1]):
            for row in range(bounds[cell], bounds[cell + 1]):
                count = share(row - bounds[cell], bounds[cell + 1] - bounds[cell])
                for column in range(words.shape[1]):
                    counts[words[row, column]] += count
        for word in range(WORDS):
            if counts[word]:
                values[used], columns[used] = counts[word] / MASS, word
                counts[word] = 0
                used += 1
        rows[window + 1] = used
    return values[:used].copy(), columns[:used].copy(), rows


def window_histograms(timeline: Timeline, windows: Array) -> csr_array:
    """float32 [n, WORDS], for any windows in any order. A row takes up to 9 kB."""
    ranges = window_cells(timeline, windows)
    cells = np.unique(concatenated_ranges(ranges))
    parts = _histograms(*cell_words(timeline, cells), np.searchsorted(cells, ranges))
    return csr_array(parts, shape=(len(windows), WORDS))
