"""Ticks: the steps of one to five cells in which a detector moves through time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reelfind.actions.timeline import Timeline, spread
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

    @cached_property
    def cells(self) -> Array:
        """[ticks, 2] ranges."""
        first, last = self.stretches[self.stretch].T
        first = first + (np.arange(len(self)) - self.bounds[self.stretch]) * self.size
        return np.stack([first, np.minimum(first + self.size, last)], axis=1)

    @cached_property
    def middles(self) -> Array:
        middles: Array = self.cells.sum(axis=1) // 2
        return middles

    def places_in(self, wider: "Ticks") -> Array:
        """The number of each tick among those of `wider`, which must hold them all."""
        first = np.searchsorted(wider.cells[:, 0], self.stretches[:, 0])
        return spread(np.stack([first, first + np.diff(self.bounds)], axis=1))

    def batches(self, cells: int) -> list["Ticks"]:
        """Whole stretches, about so many cells at a time."""
        batch = np.cumsum(np.diff(self.stretches)[:, 0]) // cells
        return [
            Ticks(self.size, part) for part in np.split(self.stretches, np.flatnonzero(np.diff(batch)) + 1)
        ]


def boxes(timeline: Timeline, cells: Array, size: int) -> Array:
    """[n, 3, 2]: the boxes of the ticks that hold these cells, as ranges of cells cut to their run."""
    low, high = (bound[:, None] for bound in timeline.run_bounds(cells))
    count = -((low - high) // size)
    start = (cells[:, None] - low) // size + np.arange(3) * BOX - CONTEXT
    first = np.clip(start, 0, count - 1)
    last = np.clip(start + BOX, first + 1, count)
    return np.stack([low + first * size, np.minimum(low + last * size, high)], axis=2)
