"""A camera's numbered parts play end to end on one clock."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from reelfind.types import Interval, MediaInfo, Source


class Part(NamedTuple):
    """One file of a recording, and what it holds of an interval."""

    path: Path
    offset: float
    """Where the file begins on the recording's clock."""
    length: float
    """Of the whole file."""
    interval: Interval
    """On the file's own clock."""


def split_number(stem: str) -> tuple[str, str, str]:
    """What comes before a name's last number, its digits, and what comes after. There may be no digits."""
    found = re.fullmatch(r"(.*?)(\d+)(\D*)", stem, re.DOTALL)
    return (found[1], found[2], found[3]) if found else (stem, "", "")


def parts_in(source: Source, info: MediaInfo, interval: Interval) -> list[Part]:
    """At least one, in playing order. A single file, or a folder of frames, is its own only part."""
    if not source.parts or source.frame_rate:
        return [Part(source.path, 0.0, info.duration, interval)]
    found: list[Part] = []
    offset = 0.0
    for path, length in zip(source.parts, info.part_durations, strict=True):
        limit = math.inf if path == source.parts[-1] else length
        start, end = round(interval.start - offset, 9), round(interval.end - offset, 9)
        if start < limit and (end > 0 or not found):
            found.append(Part(path, offset, length, Interval(max(start, 0.0), min(end, limit))))
        offset += length
    return found
