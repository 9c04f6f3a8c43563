"""The action paper's post-processing: overlapping positive windows become one detection."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reelfind.actions.timeline import Timeline
from reelfind.papers.action.windows import window_cells
from reelfind.search.stages import Finding
from reelfind.types import Array

_MERGE_OVERLAP = 0.5


class Scored(NamedTuple):
    windows: Array
    """Sorted and distinct."""
    scores: Array

    @property
    def positive(self) -> Array:
        windows: Array = self.windows[self.scores > 0]
        return windows


def merge_windows(ranges: Array, scores: Array) -> tuple[Array, Array, Array]:
    """The union, summed score and best member of each chain of sorted ranges that overlap by over half."""
    shared, lengths = ranges[:-1, 1] - ranges[1:, 0], ranges[1:, 1] - ranges[1:, 0]
    begins = np.append(True, shared <= _MERGE_OVERLAP * lengths)[: len(ranges)]
    first = np.flatnonzero(begins)
    unions = np.stack([ranges[first, 0], np.maximum.reduceat(ranges[:, 1], first)], axis=1)
    best = np.lexsort((-scores, np.cumsum(begins)))[first]
    return unions, np.add.reduceat(scores.astype(np.float64), first), best


def detections(timeline: Timeline, scored: Scored) -> Iterator[Finding]:
    """The paper's detections are the matches. The best other windows that overlap none follow as maybes."""
    positive = scored.scores > 0
    windows = scored.windows[positive]
    unions, sums, best = merge_windows(window_cells(timeline, windows), scored.scores[positive])
    taken = np.zeros(len(timeline), bool)
    for index in np.argsort(-sums, kind="stable"):
        taken[slice(*unions[index])] = True
        yield _finding(timeline, unions[index], sums[index], windows[best[index]])

    windows, scores = scored.windows[~positive], scored.scores[~positive]
    ranges = window_cells(timeline, windows)
    for index in np.argsort(-scores, kind="stable"):
        if not (cells := taken[slice(*ranges[index])]).any():
            cells[:] = True
            yield _finding(timeline, ranges[index], scores[index], windows[index])


def _finding(timeline: Timeline, cells: Array, score: float, best: Array) -> Finding:
    start, end, at = timeline.start(cells[0]), timeline.end(cells[1] - 1), timeline.end(best)
    return Finding(
        int(timeline.recording(best)), float(start), float(end), float(score), score > 0, float(at)
    )
