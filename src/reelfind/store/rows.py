"""One numbering of a channel's rows across segments, so that results never depend on how they are cut."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reelfind.store.segment import Segment
from reelfind.types import Array


class Spans(NamedTuple):
    """Every live span, in order of recording and time. An index into these arrays is a span's position."""

    id: Array
    recording: Array
    start: Array
    end: Array
    position_of_id: Array
    """-1 for a removed span."""

    def positions(self, segment: Segment) -> Array:
        """Of each of the segment's pieces; -1 where its span was removed."""
        return self.position_of_id[np.minimum(segment.spans, len(self.position_of_id) - 1)]

    def of_recording(self, recording: int) -> range:
        return range(*np.searchsorted(self.recording, [recording, recording + 1]))


class Rows:
    """Numbers the live rows of a column, and of any column of the same length, by recording and time."""

    def __init__(
        self, spans: Spans, segments: Sequence[Segment], column: str, first: Array | None = None
    ) -> None:
        """`first` adopts another channel's numbering, where both have the same rows for a span."""
        self.spans, self.segments, self.column = spans, segments, column
        self.segment_of_span = np.full(len(spans.id), -1, np.int32)
        """For each span position, the index of its segment; -1 where the channel has yet to index it."""
        self.local_first = np.zeros(len(spans.id), np.int64)
        counts = np.zeros(len(spans.id), np.int64)
        for index, segment in enumerate(segments):
            positions, bounds = spans.positions(segment), segment.bounds(column)
            live = positions >= 0
            self.segment_of_span[positions[live]] = index
            self.local_first[positions[live]] = bounds[:-1][live]
            counts[positions[live]] = np.diff(bounds)[live]
        self.first: Array = np.concatenate([[0], np.cumsum(counts)]) if first is None else first
        """The span at position `p` owns rows `first[p]` up to `first[p + 1]`."""

    def __len__(self) -> int:
        return int(self.first[-1])

    def span_of(self, rows: Array) -> Array:
        return np.searchsorted(self.first, rows, side="right") - 1

    def of_recording(self, recording: int) -> range:
        positions = self.spans.of_recording(recording)
        return range(self.first[positions.start], self.first[positions.stop])

    def locate(self, rows: Array) -> tuple[Array, Array]:
        """Each row's segment index (-1 if it has none) and its row there."""
        span = self.span_of(rows)
        return self.segment_of_span[span], self.local_first[span] + rows - self.first[span]

    def gather(self, column: str, rows: Array) -> Array:
        """The column's values at these rows; zeros for rows that the channel has yet to index."""
        segment_of, local = self.locate(rows)
        template = self.segments[0][column]
        values = np.zeros((len(rows), *template.shape[1:]), template.dtype)
        for index in np.unique(segment_of[segment_of >= 0]):
            here = segment_of == index
            values[here] = self.segments[index][column][local[here]]
        return values

    @cached_property
    def numbers(self) -> list[Array]:
        """For each segment, the number of each of its rows; -1 for a removed one."""
        numbers = []
        for segment in self.segments:
            positions, bounds = self.spans.positions(segment), segment.bounds(self.column)
            shift = np.where(positions >= 0, self.first[positions] - bounds[:-1], -bounds[-1] - 1)
            numbers.append(np.maximum(np.arange(bounds[-1]) + np.repeat(shift, np.diff(bounds)), -1))
        return numbers

    def join(self, values: Sequence[Array], fill: float = 0) -> Array:
        """One array over all rows, from an array over each segment's own."""
        joined = np.full((len(self) + 1, *values[0].shape[1:]), fill, values[0].dtype)
        for numbers, part in zip(self.numbers, values, strict=True):
            joined[numbers] = part  # removed rows land on the spare last one
        return joined[:-1]

    def whole(self, column: str) -> Array:
        return self.join([segment[column] for segment in self.segments])
