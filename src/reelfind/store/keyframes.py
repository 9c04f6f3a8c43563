"""Read a library's keyframes: their times, their thumbnails, and the rows that describe them."""

import numpy as np

from reelfind.store.rows import Rows
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Scope


class KeyframeTable:
    """Every keyframe, numbered by recording and time. The columns are those of the `keyframes` channel."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._spans, self._rows = snapshot.spans, snapshot.rows("keyframes", "time")
        self.time, self.start, self.end, self.cut, self.crop = (
            self._rows.whole(column) for column in ("time", "start", "end", "cut", "crop")
        )
        self.span: Array = np.repeat(np.arange(len(self._spans.id)), np.diff(self._rows.first))
        self.recording: Array = self._spans.recording[self.span]

    def __len__(self) -> int:
        return len(self.time)

    def of_recording(self, recording: int) -> range:
        return self._rows.of_recording(recording)

    def at(self, recording: int, times: Array) -> Array:
        """The keyframes that stand for these moments of a recording, which must have some."""
        own = self.of_recording(recording)
        index = np.searchsorted(self.start[own.start : own.stop], times, side="right") - 1
        return own.start + np.maximum(index, 0)

    def within(self, snapshot: Snapshot, scope: Scope) -> Array:
        inside: Array = snapshot.spans_within(scope)[self.span]
        start, end = (times[self.span] for times in snapshot.span_windows(scope))
        inside &= (self.start < end) & ((self.end > start) | (self.start >= start))
        return inside

    def thumbnail(self, keyframe: int) -> bytes:
        """WebP, of the recording's whole area."""
        (index,), (row,) = self._rows.locate(np.array([keyframe]))
        segment = self._rows.segments[index]
        end = int(segment["thumbnail_end"][row])
        return bytes(segment["thumbnails"][end - int(segment["thumbnail_size"][row]) : end])


def keyframe_table(snapshot: Snapshot) -> KeyframeTable:
    return snapshot.memo("keyframes", lambda: KeyframeTable(snapshot))


def keyframe_rows(snapshot: Snapshot, channel: str, column: str) -> Rows:
    """A picture channel's column with a row for each keyframe, numbered as the keyframes are."""
    first = snapshot.rows("keyframes", "time").first
    return snapshot.memo(
        ("keyframe rows", channel, column),
        lambda: Rows(snapshot.spans, snapshot.segments(channel), column, first),
    )


def thumbnail_at(snapshot: Snapshot, recording: int, time: float) -> bytes | None:
    """None where the recording has no keyframes, as in a library with only the motion channel."""
    if not snapshot.segments("keyframes"):
        return None
    table = keyframe_table(snapshot)
    return (
        table.thumbnail(int(table.at(recording, np.array(time)))) if table.of_recording(recording) else None
    )
