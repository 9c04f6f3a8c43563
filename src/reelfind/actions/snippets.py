"""Snippets: the steps of one to five cells in which a detector moves through time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reelfind.actions.timeline import Timeline
from reelfind.intervals import Intervals
from reelfind.types import Array


@dataclass(frozen=True, eq=False)
class Snippets:
    """Sequences of snippets, numbered end to end. A run's snippets count from its first cell."""

    stride: int
    """Cells in a snippet. The last snippet of a run may have fewer."""
    sequences: Array
    """int64 [sequences, 2]: ranges of cells, in order, each within one run."""

    @classmethod
    def covering(cls, timeline: Timeline, cells: Intervals, stride: int) -> Snippets:
        """Every snippet that holds one of the cells."""
        first, end = timeline.cut_at_runs(cells).T
        low, high = timeline.run_bounds(first)
        whole = np.column_stack(
            [first - (first - low) % stride, np.minimum(end + (low - end) % stride, high)]
        )
        return cls(stride, timeline.cut_at_runs(Intervals(whole)))

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def bounds(self) -> Array:
        """int64 [sequences + 1]: sequence `s` owns snippets `bounds[s]` up to `bounds[s + 1]`."""
        return np.append(0, np.cumsum(-((self.sequences[:, 0] - self.sequences[:, 1]) // self.stride)))

    def sequence_of(self, snippets: Array) -> Array:
        return np.searchsorted(self.bounds, snippets, side="right") - 1

    def cells_of(self, snippets: Array) -> Array:
        """int64 [n, 2]: each one's range of cells."""
        sequence = self.sequence_of(snippets)
        first = self.sequences[sequence, 0] + (snippets - self.bounds[sequence]) * self.stride
        return np.column_stack([first, np.minimum(first + self.stride, self.sequences[sequence, 1])])

    def middles_of(self, snippets: Array) -> Array:
        """int64 [n]: the cell that stands for each."""
        first, end = self.cells_of(snippets).T
        middles: Array = (first + end) // 2
        return middles

    @cached_property
    def middles(self) -> Array:
        return self.middles_of(np.arange(len(self)))

    def count_before(self, cells: Array) -> Array:
        """int64 [n]: how many snippets have their middle before each cell."""
        sequence = np.maximum(np.searchsorted(self.sequences[:, 0], cells, side="right") - 1, 0)
        first, end = self.bounds[sequence], self.bounds[sequence + 1]
        nearest = np.clip(first + (cells - self.sequences[sequence, 0]) // self.stride, first, end - 1)
        counts: Array = nearest + (self.middles_of(nearest) < cells)
        return counts

    def inside(self, cells: Intervals) -> Array:
        """bool [snippets]: `cells.contains(self.middles)`, without a search for each snippet."""
        edges = self.count_before(cells.pairs.astype(np.int64).ravel())
        lengths = np.diff(edges, prepend=0, append=len(self))
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)

    def batches(self, size: int) -> list[Snippets]:
        """Whole sequences, about so many snippets at a time."""
        parts = np.split(self.sequences, np.flatnonzero(np.diff(self.bounds[1:] // size)) + 1)
        return [Snippets(self.stride, part) for part in parts if len(part)]
