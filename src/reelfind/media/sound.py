"""A recording's sound on the player's clock."""

from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

import av
import numpy as np

from reelfind.media.container import opened
from reelfind.media.decoding import decoded
from reelfind.media.parts import parts_in
from reelfind.types import Array, Interval, MediaInfo, Source

RATE = 48_000
_JITTER = 0.04
"""Timestamps are often rounded. Within this many seconds, sound simply runs on."""
_LEAD_IN = 1.0


def read_sound(
    source: Source, info: MediaInfo, interval: Interval, rate: int = RATE, layout: str = "stereo"
) -> Iterator[Array]:
    """Blocks of float32 [channels, samples] that fill the interval exactly, if need be with silence."""
    second = np.zeros((av.AudioLayout(layout).nb_channels, rate), np.float32)
    done, total = 0, round((interval.end - interval.start) * rate)
    for part in parts_in(source, info, interval):
        for time, samples in _blocks(part.path, part.interval, info.seekable, rate, layout):
            gap = round((time + part.offset - interval.start) * rate) - done
            if done and abs(gap) < _JITTER * rate:
                gap = 0
            for block in (*_silence(second, min(gap, total - done)), samples[:, max(-gap, 0) :]):
                if (block := block[:, : total - done]).size:
                    done += block.shape[1]
                    yield block
    yield from _silence(second, total - done)


def _silence(second: Array, count: int) -> Iterator[Array]:
    return (second[:, : count - first] for first in range(0, count, second.shape[1]))


def _blocks(
    path: Path, interval: Interval, seekable: bool, rate: int, layout: str
) -> Iterator[tuple[float, Array]]:
    with opened(path, sound=True) as video:
        stream = video.container.streams.best("audio")
        if stream is None or stream.codec_context is None:
            return
        early = interval.start - _LEAD_IN
        if seekable and early > _LEAD_IN:
            video.seek(stream, early - _LEAD_IN)
        packets = dropwhile(lambda packet: video.time_of(packet) < early - _LEAD_IN, video.packets(stream))
        time, form = 0.0, None
        for frame in decoded(stream.codec_context, packets):
            if frame.pts is not None:
                time = float(frame.pts * (stream.time_base or 1)) - video.origin
            if time >= interval.end:
                return
            if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                resampler = av.AudioResampler("fltp", layout, rate)  # broadcasts change as they go
            frame.pts = None
            for converted in resampler.resample(frame):
                yield time, converted.to_ndarray()
                time += converted.samples / rate
