"""How much of an `add` is done, in units that take about equally long."""

import time
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from reelfind.media.kinds import PICTURE_SUFFIXES
from reelfind.types import MediaInfo, Source

_STILL_SECONDS = 3.0
"""A still takes about as long to index as so much video."""
_USUAL_BYTES_A_SECOND = 500_000
_PACE_SECONDS = 300
_LEAST_PROGRESS = 10.0
"""Seconds of footage before the pace is taken. The first frames may wait for kernels to compile."""


class Progress(NamedTuple):
    done: float
    """In seconds of footage."""
    total: float
    """An estimate, which settles as files are opened."""
    file: Path
    files_done: int = 0
    files: int = 0
    """Those that need work."""
    seconds_left: float | None = None
    """At the pace of the last few minutes; None until there is one."""


@dataclass
class _Kind:
    """The files with one suffix. Their bit rates are alike, while DV and H.264 differ tenfold."""

    waiting_bytes: float = 0.0
    seen_bytes: float = 0.0
    seen_seconds: float = 0.0

    def seconds(self, size: float) -> float:
        return size * (self.seen_seconds / self.seen_bytes if self.seen_bytes else 1 / _USUAL_BYTES_A_SECOND)


class Gauge:
    def __init__(self) -> None:
        self.done = self.planned = 0.0
        self.files = self.files_done = 0
        self._kinds: dict[str, _Kind] = defaultdict(_Kind)
        self._history: deque[tuple[float, float]] = deque()

    def _kind(self, source: Source, size: float) -> tuple[_Kind, float]:
        suffix = "" if source.frame_rate else source.path.suffix.lower()
        weight = _STILL_SECONDS * _USUAL_BYTES_A_SECOND if suffix in PICTURE_SUFFIXES else size
        return self._kinds[suffix], weight

    def expect(self, source: Source, size: float) -> None:
        kind, size = self._kind(source, size)
        kind.waiting_bytes += size
        self.files += 1

    def measure(self, source: Source, size: float, info: MediaInfo | None) -> float:
        """The file waits no longer. Returns what all of it weighs; the caller adds its share to `planned`."""
        kind, size = self._kind(source, size)
        kind.waiting_bytes -= size
        if info is None or not (info.still or info.duration):
            return kind.seconds(size)
        seconds = _STILL_SECONDS if info.still else info.duration
        kind.seen_bytes += size
        kind.seen_seconds += seconds
        return seconds

    def reading(self, running: float, file: Path) -> Progress:
        """`running` is the progress of the tasks under way."""
        total = self.planned + sum(kind.seconds(kind.waiting_bytes) for kind in self._kinds.values())
        done = min(self.done + running, total)
        pace = self._pace(done)
        return Progress(
            done, total, file, self.files_done, self.files, (total - done) / pace if pace else None
        )

    def _pace(self, done: float) -> float:
        """Counted from the first real progress, since the workers' start says nothing of the rest."""
        now = time.monotonic()
        if done < _LEAST_PROGRESS:
            return 0.0
        self._history.append((now, done))
        while now - self._history[0][0] > _PACE_SECONDS:
            self._history.popleft()
        then, before = self._history[0]
        return max(done - before, 0.0) / (now - then) if now - then > 1 else 0.0
