"""A camera's numbered parts play end to end on one clock."""

import math
from pathlib import Path
from typing import NamedTuple

from reelfind.types import Interval, MediaInfo, Source


class Piece(NamedTuple):
    """What one file holds of an interval."""

    path: Path
    offset: float
    """Where the file begins on the recording's clock."""
    length: float
    """Of the whole file."""
    interval: Interval
    """On the file's own clock."""


def pieces(source: Source, info: MediaInfo, interval: Interval) -> list[Piece]:
    """At least one piece, in playing order. A single file, or a folder of frames, is its own only part."""
    if not source.parts or source.frame_rate:
        return [Piece(source.path, 0.0, info.duration, interval)]
    found: list[Piece] = []
    offset = 0.0
    for path, length in zip(source.parts, info.part_durations, strict=True):
        limit = math.inf if path == source.parts[-1] else length
        start, end = round(interval.start - offset, 9), round(interval.end - offset, 9)
        if start < limit and (end > 0 or not found):
            found.append(Piece(path, offset, length, Interval(max(start, 0.0), min(end, limit))))
        offset += length
    return found
