"""A channel's points, numbered and divided by file, so that neither depends on the library's segments."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from reelfind.papers.instance.neighbours import empty_heaps, merged, scan
from reelfind.papers.instance.pivots import PivotTable
from reelfind.store.order import ranks_by_path
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Scope

_TASK_POINTS, _TASK_QUERIES = 8_000_000, 256
"""A task takes small partitions together, up to about one of the paper's."""


class Partition:
    """Some files' points: runs of rows in segments. It pickles small, and a worker keeps its tables."""

    def __init__(self, segments: tuple[Segment, ...], runs: bytes, first_point: int) -> None:
        """`runs` is an int64 array of segment indices, first rows and row counts."""
        self.segments, self.first_point = segments, first_point
        self.runs = np.frombuffer(runs, np.int64).reshape(-1, 3)
        self._tables: dict[int, PivotTable] = {}
        self._building = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.segments, self.runs.tobytes(), self.first_point)

    @cached_property
    def addresses(self) -> Array:
        """Of each point's descriptor, valid while this partition holds its segments."""
        length = self.segments[0]["descriptors"].shape[1]
        bases = np.array([segment["descriptors"].ctypes.data for segment in self.segments], np.int64)
        segment, row, count = self.runs.T
        shifts = bases[segment] + length * (row - (np.cumsum(count) - count))
        addresses: Array = np.repeat(shifts, count) + length * np.arange(count.sum())
        return addresses

    def pivot_table(self, pivots: int) -> PivotTable:
        with self._building:
            if pivots not in self._tables:
                length = self.segments[0]["descriptors"].shape[1]
                self._tables = {pivots: PivotTable(self.addresses, length, pivots)}
            return self._tables[pivots]


@lru_cache(maxsize=256)
def _rebuilt(segments: tuple[Segment, ...], runs: bytes, first_point: int) -> Partition:
    return Partition(segments, runs, first_point)


class Points:
    """The points of one channel within a scope, in order of file path and time."""

    def __init__(self, snapshot: Snapshot, channel: str, scope: Scope, partitions: int) -> None:
        rows, spans = snapshot.rows(channel, "time"), snapshot.spans
        chosen = np.flatnonzero(snapshot.spans_within(scope) & (np.diff(rows.first) > 0))
        ranks = ranks_by_path(snapshot)
        chosen = chosen[
            np.argsort([ranks[recording] for recording in spans.recording[chosen]], kind="stable")
        ]
        runs = np.c_[rows.segment_of_span[chosen], rows.local_first[chosen], np.diff(rows.first)[chosen]]
        windows = snapshot.span_windows(scope)[:, chosen]
        for index in np.flatnonzero((spans.start[chosen] < windows[0]) | (spans.end[chosen] >= windows[1])):
            segment, row, count = runs[index]
            times = rows.segments[segment]["time"][row : row + count]
            start, stop = np.searchsorted(times, windows[:, index].astype(times.dtype))
            runs[index, 1:] = row + start, stop - start
        chosen, runs = chosen[runs[:, 2] > 0], runs[runs[:, 2] > 0]
        self._rows, self._recording = rows, spans.recording[chosen]
        self._first_row = rows.first[chosen] + runs[:, 1] - rows.local_first[chosen]
        self._first_point = np.cumsum(runs[:, 2]) - runs[:, 2]
        self.count = int(runs[:, 2].sum())

        # A file goes to the partition in whose equal share of the points it starts.
        file_starts = np.flatnonzero(np.diff(self._recording, prepend=-1))
        shares = self._first_point[file_starts] * min(partitions, self.count) // max(self.count, 1)
        starts = file_starts[np.unique(shares, return_index=True)[1]]
        self.partitions = []
        for start, own in zip(starts, np.split(runs, starts)[1:], strict=True):
            used, own[:, 0] = np.unique(own[:, 0], return_inverse=True)
            segments = tuple(rows.segments[index] for index in used)
            self.partitions.append(Partition(segments, own.tobytes(), int(self._first_point[start])))

    def locate(self, points: Array) -> tuple[Array, Array]:
        """Each point's recording, and the time of its frame."""
        run = np.searchsorted(self._first_point, points, side="right") - 1
        rows = self._first_row[run] + points - self._first_point[run]
        return self._recording[run], self._rows.gather("time", rows)

    def nearest(self, snapshot: Snapshot, queries: Array, k: int, pivots: int | None, share: float) -> Array:
        """The keys [queries, k] of each query's neighbours, nearest first. Exact without `pivots`."""
        groups: dict[int, list[Partition]] = {}
        for partition in self.partitions:
            groups.setdefault(partition.first_point // _TASK_POINTS, []).append(partition)
        batches = [slice(first, first + _TASK_QUERIES) for first in range(0, len(queries), _TASK_QUERIES)]
        tasks = [(group, batch) for group in groups.values() for batch in batches]
        partial = snapshot.map(
            _search,
            [group[0].segments[0] for group, _ in tasks],
            [(group, queries[batch], k, pivots, share) for group, batch in tasks],
        )
        keys = empty_heaps(len(queries), k)
        for (_, batch), heaps in zip(tasks, partial, strict=True):
            keys[batch] = merged(keys[batch], heaps)
        return keys


def _search(_home: Segment, task: tuple[Sequence[Partition], Array, int, int | None, float]) -> Array:
    """`_home` only tells a cluster where to run it."""
    partitions, queries, k, pivots, share = task
    heaps = empty_heaps(len(queries), k)
    for partition in partitions:
        if pivots is None:
            scan(partition.addresses, partition.first_point, queries, heaps)
        else:
            partition.pivot_table(pivots).search(partition.first_point, queries, share, heaps)
    return heaps
