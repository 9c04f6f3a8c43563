"""Learn what a video file holds, and whether its header can be believed."""

import re
from collections.abc import Callable
from fractions import Fraction
from itertools import islice
from pathlib import Path
from statistics import median

import av

from reelfind.errors import MediaError
from reelfind.media.container import Video, opened
from reelfind.media.decoding import frames_of, packet_time
from reelfind.types import MediaInfo

# These give a frame the same time after a seek as in one pass, if their clock has no break.
_SEEKABLE = {"mov", "matroska", "avi", "mxf", "dv", "flv", "asf", "nut", "mpegts", "mpeg", "yuv4mpegpipe"}
_LONGEST_BELIEVED = 24 * 3600
_FASTEST_BELIEVED = 240


def exact_rate(rate: float) -> Fraction:
    """29.97 means 30000/1001."""
    television = Fraction(round(rate * 1.001) * 1000, 1001)
    return television if abs(rate - television) < rate / 5000 else Fraction(rate).limit_denominator(100_000)


def probe_video(path: Path, beat: Callable[[], None]) -> MediaInfo:
    with opened(path) as video:
        container, rate = video.container, video.rate
        # Where frames come irregularly, FFmpeg offers the clock's resolution as their rate.
        doubtful = rate > _FASTEST_BELIEVED
        frames = list(islice(frames_of(video), 25 if doubtful else 1))
        if not frames:
            raise MediaError("none of its frames can be decoded")
        if doubtful:
            rate = exact_rate(round(1 / median(frame.duration for frame in frames), 2) or 1)
        duration = (container.duration or 0) / av.time_base if video.timed else 0.0
        seekable = video.format in _SEEKABLE
        if video.format == "matroska" and video.origin > 0.25:  # writers differ on where its duration starts
            duration = 0.0
        if video.may_be_spliced or not 0 < duration < _LONGEST_BELIEVED:
            duration, spliced = _survey(path, float(1 / rate), beat)
            seekable &= not spliced
        return MediaInfo(
            width=frames[0].width,
            height=frames[0].height,
            duration=duration,
            rate=rate,
            seekable=seekable,
            timecode=_timecode(video),
            container=video.format,
            codec=video.stream.codec_context.codec.canonical_name,
            has_sound=any(stream.codec_context is not None for stream in container.streams.audio),
        )


def _survey(path: Path, step: float, beat: Callable[[], None]) -> tuple[float, bool]:
    """The length, and whether the clock breaks anywhere. Every packet is read, and none is decoded."""
    with opened(path) as video:
        last = 0.0 if video.timed else -step
        for packet in video.packets(video.stream):
            if video.timed:
                last = max(last, packet_time(video, packet))
            else:  # a packet is a frame, or one field of it
                last += step / 2 if 0 < (packet.duration or 0) * packet.time_base < 0.6 * step else step
            beat()
        return round(last + step, 6), video.spliced


def _timecode(video: Video) -> str | None:
    others = [stream.metadata for stream in video.container.streams.data]
    for metadata in (video.stream.metadata, video.container.metadata, *others):
        tags = {name.lower(): value for name, value in metadata.items()}
        if found := re.fullmatch(r"(\d\d:\d\d:\d\d)([:;.])(\d{2,3})", tags.get("timecode", "")):
            return f"{found[1]}{':' if found[2] == ':' else ';'}{found[3]}"
    return None
