"""Learn what a video file holds, and whether its header can be believed."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from statistics import median

import av

from reelfind.errors import MediaError
from reelfind.media.container import Video, opened
from reelfind.media.decoding import frames_of
from reelfind.media.subtitles import text_streams
from reelfind.media.timecodes import start_timecode, timecode_rate
from reelfind.types import SHORTEST_GAP, MediaInfo

# These give a frame the same time after a seek as in one pass, if their clock has no break.
_SEEKABLE = {"mov", "matroska", "avi", "mxf", "dv", "flv", "asf", "nut", "mpegts", "mpeg", "yuv4mpegpipe"}
_ASF_LENGTHS = re.compile(rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{56}(.{24})", re.DOTALL)
"""In the File Properties Object: how long it plays, how long it takes to send, and its preroll."""
_LONGEST_BELIEVED = 24 * 3600
_FASTEST_BELIEVED = 240


def exact_rate(rate: float) -> Fraction:
    """29.97 means 30000/1001."""
    television = Fraction(round(rate * 1.001) * 1000, 1001)
    return television if abs(rate - television) < rate / 5000 else Fraction(rate).limit_denominator(100_000)


def probe_video(path: Path, beat: Callable[[], None], given_rate: Fraction | None = None) -> MediaInfo:
    with opened(path, beat, given_rate) as video:
        rate = video.rate
        # Where frames come irregularly, FFmpeg offers the clock's resolution as their rate.
        doubtful = video.has_clock and rate > _FASTEST_BELIEVED
        frames = list(islice(frames_of(video), 25 if doubtful else 1))
        if not frames:
            raise MediaError("none of its frames can be decoded")
        if doubtful:
            rate = exact_rate(round(1 / median(frame.duration for frame in frames), 2) or 1)
        duration, spliced = _pictures_end(path, beat, given_rate)
        is_stated = video.has_clock or (video.stream.codec_context.framerate and not given_rate)
        info = MediaInfo(
            width=frames[0].width,
            height=frames[0].height,
            duration=round(max(duration, frames[0].end), 6),
            rate=rate,
            seekable=video.format in _SEEKABLE and not spliced,
            container=video.format,
            codec=video.stream.codec_context.codec.canonical_name,
            picture_start=pictures_start(video, frames[0].time),
            rate_origin="file" if is_stated else "given" if given_rate else "assumed",
        )
        return with_sound_and_timecode(info, video)


def probe_sound(path: Path, beat: Callable[[], None]) -> MediaInfo | None:
    """None for a file that has pictures after all."""
    try:
        with opened(path, beat, sound=True) as video:
            if video.stream.type == "video":
                return None
            # The header of an MP3 may only guess its length, and a seek in one its place.
            ends = (
                video.time_of(it) + float((it.duration or 0) * it.time_base)
                for it in video.packets(video.stream)
            )
            duration = round(max((end for end in ends if end > 0), default=0.0), 6)
            seekable = video.format in _SEEKABLE | {"wav", "w64", "aiff", "flac"}
            codec = video.stream.codec_context.codec.canonical_name
            info = with_sound_and_timecode(
                MediaInfo(640, 360, duration, video.rate, seekable, None, "sound", codec), video
            )
    except MediaError as error:
        raise MediaError("not a sound file, or a damaged or unfinished one") from error
    if not duration:
        raise MediaError("it holds no sound")
    return info


def with_sound_and_timecode(info: MediaInfo, video: Video) -> MediaInfo:
    """From the header alone."""
    timecode = start_timecode(video)
    sounds = [stream.codec_context for stream in video.container.streams.audio if stream.codec_context]
    return replace(
        info,
        has_sound=bool(sounds),
        sound_channels=sum(sound.channels for sound in sounds),
        subtitle_streams=len(text_streams(video)),
        timecode=timecode,
        timecode_rate=timecode_rate(video) if timecode else None,
    )


def pictures_start(video: Video, first_frame: float) -> float:
    """Where they would begin if none were damaged. A broadcast is always joined before a keyframe."""
    if video.leaps or video.stream.start_time is None:
        return first_frame
    start = float(video.stream.start_time * (video.stream.time_base or 1)) - video.origin
    return first_frame if first_frame - start < SHORTEST_GAP else max(round(start, 9), 0.0)


def _pictures_end(path: Path, beat: Callable[[], None], rate: Fraction | None) -> tuple[float, bool]:
    """Where the last picture ends, or would in a file that breaks off; and whether the clock breaks anywhere.

    Nothing is decoded. Where the clock cannot break, only the packets from the last keyframe on are read.
    """
    with opened(path, beat, rate) as video:
        promised, whole = _promised_end(video), _is_known_whole(video)
        if promised and video.format in _SEEKABLE and not video.may_be_spliced:
            video.seek(video.stream, promised)
        end = _last_packet_end(video)
    if not end:  # the seek landed in damage, or past the end
        with opened(path, beat, rate) as video:
            end = _last_packet_end(video)
    breaks_off = max(end, video.others_end) < promised - SHORTEST_GAP and not video.spliced
    return (promised if breaks_off and not whole else end), video.spliced


def _promised_end(video: Video) -> float:
    """By the header. 0 where it is silent or only guesses."""
    stream, tick = video.stream, video.stream.time_base or 1
    end = (video.container.duration or 0) / av.time_base
    if video.format == "mov":
        end = float(((stream.start_time or 0) + (stream.duration or 0)) * tick) - video.origin
    elif video.format == "avi":  # FFmpeg shortens the duration of one that breaks off
        end = float(stream.frames * tick)
    elif video.format == "asf" and (found := _ASF_LENGTHS.search(video.read_at(0, 1 << 16))):
        played, preroll = struct.unpack("<Q8xQ", found[1])  # FFmpeg drops these if the file breaks off
        end = played / 1e7 - preroll / 1e3 - max(video.origin, 0.0)
    elif video.format in ("matroska", "flv"):  # most writers count it from the clock's zero
        end -= max(video.origin, 0.0)
    return end if video.has_clock and not video.leaps and 0 < end < _LONGEST_BELIEVED else 0.0


def _is_known_whole(video: Video) -> bool:
    """Whether the file is as large as its header says."""
    stream, entries = video.stream, video.stream.index_entries
    if video.format == "mov" and len(entries):
        return entries[-1].pos + entries[-1].size <= video.size
    return video.format == "avi" and (stream.duration or 0) >= stream.frames


def _last_packet_end(video: Video) -> float:
    last, end = -math.inf, 0.0
    for packet in video.packets(video.stream):
        if not video.timed:  # a packet is a frame, or one field of it
            is_field = 0 < (packet.duration or 0) * packet.time_base < 0.6 / video.stated_rate
            end += video.step / 2 if is_field else video.step
        elif (time := video.time_of(packet)) > last and not packet.is_discard:
            last, end = time, time + video.length_of(packet.duration)
    return end
