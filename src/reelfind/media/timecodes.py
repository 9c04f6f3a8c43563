"""The timecode and the date at which a file starts."""

import re
import struct
from contextlib import suppress
from datetime import UTC, datetime

from reelfind.media.container import Video
from reelfind.media.damage import boxes

_MOST_HEADER_BYTES = 256 << 20
_TRACK_DESCRIPTION = re.compile(rb"stsd\0{7}\x01....tmcd\0{6}.{10}(.{8})", re.DOTALL)
"""A QuickTime timecode track's time scale, and the length of a frame in it."""
_MXF_BASE = re.compile(rb"\x15\x02\x00\x02(..)", re.DOTALL)
"""RoundedTimecodeBase of SMPTE 377, with its local tag and its length."""


def start_timecode(video: Video) -> str | None:
    """As the file gives it; a semicolon means drop-frame."""
    others = [stream.metadata for stream in video.container.streams.data]
    for metadata in (video.stream.metadata, video.container.metadata, *others):
        tags = {name.lower(): value for name, value in metadata.items()}
        if found := re.fullmatch(r"(\d\d:\d\d:\d\d)([:;.])(\d{1,3})", tags.get("timecode", "")):
            return f"{found[1]}{':' if found[2] == ':' else ';'}{found[3]:0>2}"
    return None


def timecode_rate(video: Video) -> int:
    """How many frames it counts in a second. Cameras often count 25 or 30 beside pictures at 50 or 60.

    FFmpeg writes out the timecode at this rate, but PyAV does not pass the rate on.
    """
    rate = 0.0
    if video.format == "mov" and (found := _TRACK_DESCRIPTION.search(_movie_header(video))):
        scale, length = struct.unpack(">II", found[1])
        rate = scale / max(length, 1)
    elif video.format == "mxf" and (found := _MXF_BASE.search(video.read_at(0, 1 << 18))):
        rate = int.from_bytes(found[1])
    elif video.format == "dv" and video.rate > 31:  # 720p counts pairs of frames
        rate = float(video.rate / 2)
    return round(rate) or max(round(video.rate), 1)


def _movie_header(video: Video) -> bytes:
    for kind, start, end in boxes(video.read_at, video.size):
        if kind == b"moov":
            return video.read_at(start, min(end - start, _MOST_HEADER_BYTES))
    return b""


def creation_time(video: Video) -> datetime | None:
    """When the recording began, in UTC, if the file says."""
    tags = {name.lower(): value for name, value in video.container.metadata.items()}
    with suppress(ValueError):
        time = datetime.fromisoformat(tags.get("creation_time") or tags.get("modification_date", ""))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None
