"""Ticks: the steps of one to five cells in which a detector moves through time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reelfind.actions.timeline import Timeline
from reelfind.compiled import kernel
from reelfind.types import Array

BOX = 3
"""Ticks in each of the three boxes that a detector looks at: before, around and after the moment."""
CONTEXT = BOX + BOX // 2
"""How many ticks it therefore sees on either side."""


@dataclass(frozen=True)
class Ticks:
    """Some stretches of the timeline, cut into ticks. A run's ticks count from its first cell."""

    size: int
    stretches: Array
    """[n, 2] ranges of cells, in order. Two of one run do not touch."""

    @classmethod
    def covering(cls, timeline: Timeline, ranges: Array, size: int, margin: int = 0) -> "Ticks":
        """`ranges` must each lie in one run. They are widened to whole ticks, and by `margin` more."""
        ranges = ranges[ranges[:, 1] > ranges[:, 0]]
        ranges = ranges[np.argsort(ranges[:, 0], kind="stable")]
        low, high = timeline.run_bounds(ranges[:, 0])
        first = np.maximum(low + ((ranges[:, 0] - low) // size - margin) * size, low)
        last = np.maximum.accumulate(np.minimum(low - ((low - ranges[:, 1]) // size - margin) * size, high))
        apart = np.ones(len(first) + 1, bool)
        apart[1:-1] = (first[1:] > last[:-1]) | (low[1:] != low[:-1])
        return cls(size, np.stack([first[apart[:-1]], last[apart[1:]]], axis=1))

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def bounds(self) -> Array:
        """Stretch `s` owns ticks `bounds[s]` up to `bounds[s + 1]`."""
        return np.append(0, np.cumsum(-((self.stretches[:, 0] - self.stretches[:, 1]) // self.size)))

    @cached_property
    def stretch(self) -> Array:
        return np.repeat(np.arange(len(self.stretches)), np.diff(self.bounds))

    def cells_of(self, ticks: Array) -> Array:
        """[n, 2] ranges."""
        return _cells_of(self.stretches, self.bounds, self.size, ticks)

    @cached_property
    def cells(self) -> Array:
        return self.cells_of(np.arange(len(self)))

    @cached_property
    def middles(self) -> Array:
        return middles_of(self.cells)

    def before(self, cells: Array) -> Array:
        """How many ticks have their middle before each cell."""
        stretch = np.maximum(np.searchsorted(self.stretches[:, 0], cells, side="right") - 1, 0)
        first = self.bounds[stretch]
        nearest = np.clip(
            first + (cells - self.stretches[stretch, 0]) // self.size, first, self.bounds[stretch + 1] - 1
        )
        counts: Array = nearest + (middles_of(self.cells_of(nearest)) < cells)
        return counts

    def inside(self, ranges: Array) -> Array:
        """Whether each tick's middle lies in one of some ordered ranges of cells."""
        lengths = np.diff(self.before(ranges.ravel()), prepend=0, append=len(self))
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)

    def batches(self, cells: int) -> list["Ticks"]:
        """Whole stretches, about so many cells at a time."""
        batch = np.cumsum(np.diff(self.stretches)[:, 0]) // cells
        parts = np.split(self.stretches, np.flatnonzero(np.diff(batch)) + 1)
        return [Ticks(self.size, part) for part in parts if len(part)]


@kernel
def _cells_of(stretches: Array, bounds: Array, size: int, ticks: Array) -> Array:
    ranges, stretch = np.empty((len(ticks), 2), np.int64), 0
    for i, tick in enumerate(ticks):
        if not bounds[stretch] <= tick < bounds[stretch + 1]:
            stretch = np.searchsorted(bounds, tick, side="right") - 1
        first = stretches[stretch, 0] + (tick - bounds[stretch]) * size
        ranges[i, 0], ranges[i, 1] = first, min(first + size, stretches[stretch, 1])
    return ranges


def middles_of(ranges: Array) -> Array:
    middles: Array = (ranges[:, 0] + ranges[:, 1]) // 2
    return middles


def boxes(timeline: Timeline, cells: Array, size: int) -> Array:
    """[n, 3, 2]: the boxes of the ticks that hold these cells, as ranges of cells cut to their run."""
    low, high = (bound[:, None] for bound in timeline.run_bounds(cells))
    count = -((low - high) // size)
    start = (cells[:, None] - low) // size + np.arange(3) * BOX - CONTEXT
    first = np.clip(start, 0, count - 1)
    last = np.clip(start + BOX, first + 1, count)
    return np.stack([low + first * size, np.minimum(low + last * size, high)], axis=2)
