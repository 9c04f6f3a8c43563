"""Decode past damage, and keep account of the time that it costs."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

import av
from av.video import VideoFrame

from reelfind.media.container import Video
from reelfind.media.damage import Packet, is_blank
from reelfind.types import SHORTEST_GAP, Interval

_ROUNDING = 1e-4
_LARGEST_REPEAT = 32
"""Bytes. A packet that only says "no change" gives no frame in some codecs."""
_LONGEST_WAIT = 30.0
"""Seconds. A stream without further keyframes is taken to have healed by then."""


class Recovery:
    """One run of a video's decoder.

    After a long loss, or that of a keyframe, a decoder paints on over the last picture that it had, which
    would show the old scene at the new time. So nothing is decoded until the next keyframe.
    """

    def __init__(self, video: Video) -> None:
        self._video, self._decoder = video, video.stream.codec_context
        form = self._decoder.format
        self._zeros_are_black = bool(form and (form.is_rgb or form.has_palette or "gray" in form.name))
        self._losses: list[Interval] = []
        self._awaited: list[float] = []
        """The times of packets that were accepted, and should each give a frame."""

    def decoded(self, packets: Iterable[Packet]) -> Iterator[VideoFrame]:
        broken_at, failing_since = None, math.inf
        for packet in packets:
            time = self._video.time_of(packet)
            while self._video.losses:
                self._losses.append(loss := self._video.losses.pop())
                broken_at = loss.end if loss.length >= SHORTEST_GAP else broken_at
            if broken_at is not None and (packet.is_keyframe or time > broken_at + _LONGEST_WAIT):
                broken_at = None
                if packet.is_keyframe:
                    yield from self._drained()
            frames = self._decode(packet) if broken_at is None else None
            if frames is None:
                self._losses.append(Interval(time, time))
                failing_since = min(failing_since, time)
                is_long = time - failing_since >= SHORTEST_GAP
                if broken_at is None and (is_long or self._video.is_keyframe(packet)):
                    broken_at = time
                continue
            failing_since = math.inf
            if packet.size > _LARGEST_REPEAT and not packet.is_discard:
                self._awaited.append(time)
            yield from frames
        yield from self._drained()

    def _decode(self, packet: Packet) -> list[VideoFrame] | None:
        if self._zeros_are_black or not is_blank(packet):
            with suppress(av.FFmpegError):
                return self._decoder.decode(packet)
        return None

    def _drained(self) -> Iterator[VideoFrame]:
        with suppress(av.FFmpegError):
            yield from self._decoder.decode(None)
        self._decoder.flush_buffers()

    def intact_until(self, shown: float, following: float) -> float:
        """The end of a frame that is `shown` at one time, where the next to be decoded is `following`."""
        after, before = shown + _ROUNDING, following - _ROUNDING
        starts = [loss.start for loss in self._losses if loss.end > after and loss.start < before]
        # One packet without a frame is usual: a second field, or a picture that is only referred to.
        if len(unanswered := [time for time in self._awaited if after < time < before]) > 2:
            starts += unanswered
        self._losses = [loss for loss in self._losses if loss.end > following]
        self._awaited = [time for time in self._awaited if time > following]
        if not starts:
            return following
        end = min(starts) if min(starts) > after else shown + self._video.step
        return end if end < following - self._video.step / 2 else following
