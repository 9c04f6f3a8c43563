"""The instance paper's channels: unquantised SIFT or colour SIFT, at Hessian-Laplace or MSER regions."""

import math
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from reelfind.channels.base import Extractor, FrameChannel
from reelfind.channels.presets import BEST_RUN
from reelfind.channels.regions.hessian import hessian_laplace
from reelfind.channels.regions.mser import stable_regions
from reelfind.channels.regions.picture import Detector, Picture, scaled_size
from reelfind.channels.regions.sift import COLOUR_SIFT, SIFT
from reelfind.errors import InputError
from reelfind.media.frame import Frame
from reelfind.types import Array, Columns, Interval, Settings, parse_options

_SHORTEST_INTERVAL, _HEIGHTS = 0.001, range(32, 2161)
_ROUNDING = 1e-4
"""Seconds by which a frame's end may be off."""


@dataclass(frozen=True)
class Sampling:
    interval: float = BEST_RUN.interval
    height: int = BEST_RUN.height

    def __post_init__(self) -> None:
        if not _SHORTEST_INTERVAL <= self.interval < math.inf:
            raise InputError(f"interval must be at least {_SHORTEST_INTERVAL} seconds, not {self.interval}.")
        if self.height not in _HEIGHTS:
            raise InputError(f"height must be from {_HEIGHTS[0]} to {_HEIGHTS[-1]}, not {self.height}.")


class RegionChannel(FrameChannel):
    """Columns, with a row for each point: `descriptors` (uint8) and the `time` of its frame."""

    detector: ClassVar[Detector]
    length: ClassVar[int]

    @classmethod
    def prepare(cls, options: Settings, stored: Settings | None) -> Settings:
        given = {name: options[name] for name in asdict(Sampling()) if name in options}
        return asdict(parse_options(Sampling, {**(stored or {}), **given}))

    @classmethod
    def describe(cls, picture: Picture) -> tuple[Array, Array]:
        """The points' centres [n, 2] in pixels, and their descriptors [n, length]."""
        centres, descriptors = picture.points(cls.detector)
        return centres, np.ascontiguousarray(descriptors[:, : cls.length])

    def extractor(self, span: Interval) -> Extractor:
        return _Sampler(self, span)


class SiftHessian(RegionChannel):
    detector, length = hessian_laplace, SIFT


class SiftMser(RegionChannel):
    detector, length = stable_regions, SIFT


class ColourHessian(RegionChannel):
    detector, length = hessian_laplace, COLOUR_SIFT


class ColourMser(RegionChannel):
    detector, length = stable_regions, COLOUR_SIFT


@lru_cache(maxsize=1)
def _picture(frame: Frame, height: int) -> Picture:
    """Channels are fed the same frame in turn, and so share its scaling, detection and description."""
    return Picture(frame.rgb(scaled_size(frame.width, frame.height, height)))


class _Sampler:
    """Describes the frames that are on screen at whole multiples of the interval, each once."""

    def __init__(self, channel: RegionChannel, span: Interval) -> None:
        self.channel, self.span, self.sampling = channel, span, Sampling(**channel.settings)
        self.due = self._first_sample_from(span.start)
        self.descriptors = [np.empty((0, channel.length), np.uint8)]
        self.times = [np.empty(0, np.float32)]

    def _first_sample_from(self, time: float) -> float:
        return math.ceil((time - _ROUNDING) / self.sampling.interval) * self.sampling.interval

    def feed(self, frame: Frame) -> None:
        end = frame.time + max(frame.duration, 2 * _ROUNDING)
        if self.span.start <= frame.time and self.due < min(end, self.span.end) - _ROUNDING:
            _, descriptors = self.channel.describe(_picture(frame, self.sampling.height))
            self.descriptors.append(descriptors)
            self.times.append(np.full(len(descriptors), frame.time, np.float32))
            self.due = self._first_sample_from(end)

    def finish(self) -> Columns:
        return {"descriptors": np.concatenate(self.descriptors), "time": np.concatenate(self.times)}
