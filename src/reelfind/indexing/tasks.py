"""The work done in child processes. Tasks read media and return values; they never open the library."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from reelfind.channels import KEYFRAMES, channel_class
from reelfind.channels.base import Channel, Extractor, FrameChannel, PictureChannel
from reelfind.channels.keyframes import KeyframeExtractor
from reelfind.errors import MediaError, UnreachableError
from reelfind.indexing.child import beat
from reelfind.media.reader import probe, read_frames
from reelfind.types import Box, Columns, Interval, MediaInfo, Settings, Source


def warm_up(channels: Sequence[str]) -> None:
    """Do the slow imports while the client is still getting ready."""
    for name in channels:
        channel_class(name)


class Inspection(NamedTuple):
    fingerprint: str
    info: MediaInfo


def inspect(source: Source) -> Inspection:
    """Every byte goes into the fingerprint: an edit inside a DV or MXF file need not change its size."""
    info = probe(source, beat)
    digest = hashlib.sha256(str(source.frame_rate or "").encode())
    try:
        for path in source.parts or [source.path]:
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
                    beat()
    except OSError as error:
        raise UnreachableError(error.strerror or str(error)) from error
    return Inspection(digest.hexdigest(), info)


@dataclass(frozen=True)
class View:
    """What one recording needs from a stretch of its file."""

    span: int
    area: Box
    channels: dict[str, Settings]
    keyframes: Columns | None
    """Those chosen before, which a channel added later must describe too."""


@dataclass(frozen=True)
class SpanTask:
    source: Source
    info: MediaInfo
    interval: Interval
    views: tuple[View, ...]


class SpanResult(NamedTuple):
    columns: dict[tuple[int, str], Columns]
    """By span id and channel."""
    reached: float
    """The end of the last frame in the span."""


@cache
def _channel(name: str, settings: str) -> Channel:
    return channel_class(name)(json.loads(settings))


def index_span(task: SpanTask) -> SpanResult:
    """Decode the span once, and feed every channel of every region from that pass."""
    start, end = task.interval
    extractors: dict[tuple[int, str], Extractor] = {}
    choosers: dict[int, KeyframeExtractor] = {}
    feeds: list[tuple[Box, Extractor]] = []
    lead_in = lead_out = 0.0
    for view in task.views:
        channels = {name: _channel(name, json.dumps(settings)) for name, settings in view.channels.items()}
        for name, channel in channels.items():
            if isinstance(channel, FrameChannel):
                extractors[view.span, name] = channel.extractor(task.interval)
                feeds.append((view.area, extractors[view.span, name]))
                lead_in, lead_out = max(lead_in, channel.lead_in), max(lead_out, channel.lead_out)
        describers = {name: c for name, c in channels.items() if isinstance(c, PictureChannel)}
        if describers or KEYFRAMES in channels:
            choosers[view.span] = KeyframeExtractor(task.interval, describers, view.keyframes)
            feeds.append((view.area, choosers[view.span]))
            if view.keyframes is None:
                lead_in = max(lead_in, KeyframeExtractor.lead_in)

    reached, first = start, max(start - lead_in, 0.0)
    try:
        # A file that cannot seek is wound forward here, where the beats show that it has not hung.
        for frame in read_frames(
            task.source, task.info, first if task.info.seekable else 0.0, end + lead_out
        ):
            reached = max(reached, min(frame.time + frame.duration, end))
            beat(reached - start)
            if not first or frame.time + frame.duration > first + 1e-6:
                for area, extractor in feeds:
                    extractor.feed(frame.cropped(area))
    except MediaError:
        if (start, end, reached) == (0, math.inf, 0):
            raise

    columns = {key: extractor.finish() for key, extractor in extractors.items()}
    for view in task.views:
        if chooser := choosers.get(view.span):
            made = {KEYFRAMES: chooser.finish()} | chooser.descriptions()
            columns |= {(view.span, name): made[name] for name in made if name in view.channels}
    return SpanResult(columns, reached)
