"""A video as small grey frames, decoded when they are asked for."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from reelfind.media.frame import Frame, fitted
from reelfind.media.reader import read_frames
from reelfind.types import WHOLE, Array, Box, MediaInfo, Source

SIDE = 320
_BLOCK_SECONDS, _BLOCKS_KEPT = 2.0, 10


class Frames(NamedTuple):
    starts: Array
    ends: Array
    greys: list[Array]

    @property
    def middles(self) -> Array:
        middles: Array = (self.starts + self.ends) / 2
        return middles

    def at(self, times: Array | float) -> Array:
        """The frames that are on screen then, or else the nearest."""
        return np.maximum(np.searchsorted(self.starts, times, side="right") - 1, 0)


class Film:
    def __init__(self, source: Source, info: MediaInfo, area: Box = WHOLE) -> None:
        self.info, self._source, self._area = info, source, area
        self._size = fitted(info.width * area.width, info.height * area.height, SIDE)
        self._block = lru_cache(_BLOCKS_KEPT)(self._read)
        self._reader: Iterator[Frame] = iter(())
        self._held: list[Frame] = []
        """The frames that the reader has given, and that the next block may need."""
        self._reached = math.inf

    def between(self, start: float, end: float) -> Frames:
        """Those that are on screen at some time from `start` to `end`."""
        first, last = (int(np.clip(time, 0, self.info.duration) // _BLOCK_SECONDS) for time in (start, end))
        by_time = {row[0]: row for block in range(first, last + 1) for row in self._block(block)}
        rows = [row for row in by_time.values() if row[0] <= end and row[1] > start]
        starts, ends, greys = zip(*rows, strict=True) if rows else ((), (), ())
        return Frames(np.array(starts), np.array(ends), list(greys))

    def at(self, time: float) -> Array | None:
        """The frame on screen, if one is."""
        return next(iter(self.between(time, time).greys), None)

    def _read(self, block: int) -> list[tuple[float, float, Array]]:
        start, end = block * _BLOCK_SECONDS, (block + 1) * _BLOCK_SECONDS
        if start < self._reached or (start > self._reached and self.info.seekable):
            self._reader, self._held = read_frames(self._source, self.info, start), []
        frames, rows = chain(self._held, self._reader), []
        self._held, self._reached = [], end
        for frame in frames:
            if frame.end > end:
                self._held.append(frame)
            if frame.time >= end:
                break
            if frame.end > start:
                rows.append((frame.time, frame.end, frame.cropped(self._area).grey(self._size).copy()))
        return rows
