"""The one reader: any video or still, as upright frames on the player's clock."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import islice
from pathlib import Path

from reelfind.errors import MediaError, UnreachableError
from reelfind.media import pictures
from reelfind.media.container import opened
from reelfind.media.decoding import EPSILON, frames_from, frames_of
from reelfind.media.frame import Frame
from reelfind.media.identity import confirm
from reelfind.media.parts import Part, parts_in
from reelfind.media.probing import exact_rate, pictures_start, probe_video
from reelfind.types import Array, Interval, MediaInfo, Source

SUFFIXES = pictures.SUFFIXES | frozenset(
    """
    .mp4 .m4v .mov .qt .3gp .3g2 .f4v .mj2 .ismv .mkv .webm .avi .divx .mxf .gxf .lxf .dv .dif
    .ts .mts .m2ts .m2t .trp .tod .mpg .mpeg .mpe .vob .vro .mod .evo .wmv .asf .wtv .dvr-ms .flv
    .ogv .ogm .rm .rmvb .nut .nsv .nuv .ivf .y4m .dav .cine .ser .gif .apng .bik .smk .flc .fli
    .h261 .h263 .h264 .264 .avc .h265 .265 .hevc .h266 .266 .vvc .obu .m1v .m2v .mpv .vc1 .mjpeg .mjpg
    """.split()  # noqa: SIM905
)


def probe(
    source: Source, beat: Callable[[], None] = lambda: None, frame_rate: float | None = None
) -> MediaInfo:
    """Raises MediaError or UnreachableError, whose message is the reason without the file's name.

    `beat` is called often while a file whose header cannot be trusted is read through.
    """
    if source.frame_rate:
        rate = exact_rate(source.frame_rate)
        size = pictures.still_size(source.parts[0])
        pictures.read_still(source.parts[0])  # it must decode, as no earlier frame can stand in for it
        return MediaInfo(*size, float(len(source.parts) / rate), rate, seekable=True, container="frames")
    if source.parts:
        return _probe_parts(source.parts, beat)
    # A suffix may be wrong. Pillow gives the first frame of an animation, and FFmpeg scraps of a bad picture.
    named_as_still = source.path.suffix.lower() in pictures.SUFFIXES
    try:
        size = pictures.still_size(source.path)
        if named_as_still or not _moves(source.path):
            return MediaInfo(*size, 0.0)
    except MediaError:
        if named_as_still and not _moves(source.path):
            raise
    return probe_video(source.path, beat)


def _moves(path: Path) -> bool:
    with suppress(MediaError), closing(frames_from(path, 0.0, False)) as frames:
        return len(list(islice(frames, 2))) == 2
    return False


def _probe_parts(paths: Sequence[Path], beat: Callable[[], None]) -> MediaInfo:
    infos = []
    for path in paths:
        try:
            infos.append(probe_video(path, beat))
        except (MediaError, UnreachableError) as error:
            raise type(error)(f"its part {path.name}: {error}") from error
    lengths = tuple(info.duration for info in infos)
    return replace(
        infos[0],
        duration=sum(lengths),
        seekable=all(info.seekable for info in infos),
        has_sound=any(info.has_sound for info in infos),
        part_durations=lengths,
    )


def read_frames(
    source: Source, info: MediaInfo, start: float = 0.0, end: float = math.inf
) -> Generator[Frame, None, None]:
    """In order, the frame on screen at `start` and every later one that begins before `end`.

    Unreadable time is covered by no frame. Frames stay usable after the reader has moved on.
    """
    source = confirm(source)
    if info.rate is None:
        rgb = pictures.read_still(source.path)
        yield Frame.lazy(lambda: rgb, (info.width, info.height))
        return
    end = max(end - EPSILON, start + EPSILON)
    if source.frame_rate:
        yield from _numbered_frames(source.parts, info, info.rate, start, end)
        return
    for part in parts_in(source, info, Interval(start, end)):
        with closing(frames_from(part.path, part.interval.start, info.seekable, part.offset)) as frames:
            for frame in _from_its_start(part, frames) if part.offset else frames:
                if frame.time >= min(end, part.offset + part.interval.end - EPSILON / 2):
                    break
                yield frame


def _from_its_start(part: Part, frames: Iterator[Frame]) -> Iterator[Frame]:
    """Where a later part's sound begins before its pictures, its first frame fills the wait."""
    for first in islice(frames, 1):
        time = first.time - part.offset
        if time > EPSILON:
            with opened(part.path) as video:
                opening = next(frames_of(video), None)
                if opening and time <= pictures_start(video, opening.time) + EPSILON:
                    first = replace(first, time=part.offset, duration=round(time + first.duration, 9))
        yield first
    yield from frames


def _numbered_frames(
    paths: Sequence[Path], info: MediaInfo, rate: Fraction, start: float, end: float
) -> Iterator[Frame]:
    for index in range(max(math.floor((start + EPSILON) * rate), 0), len(paths)):
        if index / rate >= end:
            return
        rgb = cache(partial(_numbered_frame, paths, index))
        yield Frame.lazy(rgb, (info.width, info.height), float(index / rate), float(1 / rate))


def _numbered_frame(paths: Sequence[Path], index: int) -> Array:
    """In place of a damaged one, the frame before stays on screen."""
    for earlier in range(index, 0, -1):
        with suppress(MediaError):
            return pictures.read_still(paths[earlier])
    return pictures.read_still(paths[0])


def frame_at(source: Source, info: MediaInfo, time: float) -> Frame:
    """The frame on screen at `time`: the first before the pictures begin, and the last after they end."""
    with closing(read_frames(source, info, time)) as frames:
        found = next(frames, None)
    time, back = min(time, info.duration or time), 1.0
    while found is None and time > 0:
        time, back = max(time - back, 0.0), 4 * back
        for frame in read_frames(source, info, time):
            found = frame
    if found is None:
        raise MediaError("none of its frames can be decoded")
    return found
