"""The one reader: any video or still, as upright frames on the player's clock."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from functools import partial

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoFrame, VideoStream

from reelfind.errors import MediaError
from reelfind.media import pictures
from reelfind.media.frame import Frame
from reelfind.types import Array, MediaInfo, Source

SUFFIXES = pictures.SUFFIXES | frozenset(
    [".mp4", ".mov", ".mkv", ".avi", ".mxf", ".ts", ".mts", ".mpg", ".dv", ".wmv", ".flv", ".webm", ".h264"]
)


@contextmanager
def _opened(source: Source) -> Iterator[tuple[InputContainer, VideoStream]]:
    try:
        with av.open(str(source.path), metadata_errors="replace") as container:
            if not container.streams.video:
                raise MediaError("it has no video stream")
            stream = container.streams.video[0]
            stream.thread_count = 1
            yield container, stream
    except av.FFmpegError as error:
        raise MediaError("not a video, or a damaged one") from error


def probe(source: Source) -> MediaInfo:
    """Raises MediaError or UnreachableError, whose message is the reason without the file's name."""
    if source.path.suffix.lower() in pictures.SUFFIXES:
        height, width = pictures.read_picture(source.path)[0].shape[:2]
        return MediaInfo(width, height, 0.0)
    with _opened(source) as (container, stream):
        duration = (container.duration or 0) / av.time_base
        return MediaInfo(stream.width, stream.height, duration, stream.guessed_rate or Fraction(25), True)


def _luma(frame: VideoFrame) -> Array:
    plane = frame.planes[0]
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]


def read_frames(
    source: Source, info: MediaInfo, start: float = 0.0, end: float = math.inf
) -> Generator[Frame, None, None]:
    """In order, the frame on screen at `start` and every later one that begins before `end`."""
    if info.rate is None:
        yield Frame.of(pictures.read_picture(source.path)[0])
        return
    with _opened(source) as (container, stream):
        origin, step = container.start_time or 0, float(1 / info.rate)
        if start > 0:
            container.seek(origin + int(start * av.time_base))
        for frame in container.decode(stream):
            time = frame.time - origin / av.time_base
            if time >= end:
                return
            if time + step > start + 1e-6:
                rgb = partial(frame.to_ndarray, format="rgb24", threads=1)
                yield Frame(time, step, frame.width, frame.height, partial(_luma, frame), rgb, True)


def frame_at(source: Source, info: MediaInfo, time: float) -> Frame:
    """The frame on screen at `time`."""
    with closing(read_frames(source, info, time)) as frames:
        return next(frames)
