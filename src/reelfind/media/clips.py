"""Cut a stretch of any source to an MP4 that every browser and editor plays."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from reelfind.errors import MediaError
from reelfind.media import sound
from reelfind.media.files import replacing
from reelfind.media.frame import Frame, Size, fitted
from reelfind.media.identity import confirm
from reelfind.media.reader import frame_at, read_frames
from reelfind.types import SHORTEST_GAP, WHOLE, Array, Box, Interval, MediaInfo, Source

STILL_SECONDS = 2.0
_TICKS = 120_000  # a second; a whole number a frame at every usual rate
_ROUNDING = 0.001  # times that have been through a table are good to this
_BT709 = 1
_BLACK = Frame.of(np.zeros((2, 2, 3), np.uint8))


def write_clip(
    source: Source,
    info: MediaInfo,
    interval: Interval,
    destination: Path | BinaryIO,
    padding: float = 0.0,
    longest: int | None = None,
    fragmented: bool = False,
    area: Box = WHOLE,
    tags: Callable[[float], Mapping[str, str]] = lambda start: {},
) -> Interval:
    """Write H.264 and AAC, upright and in standard range, and return the stretch that the clip holds.

    That is the padded interval, widened to whole frames and cut to the recording. `longest` limits the
    longer side in pixels. A `fragmented` clip is a piece for a browser to join to others: it is encoded in
    haste, and is not widened. `tags` gives the metadata for a clip that starts at a time.
    """
    source = confirm(source)
    start, end = max(interval.start - padding, 0.0), interval.end + padding
    if info.still:
        start, end = 0.0, STILL_SECONDS
    rate = info.rate or Fraction(1)
    widening = (
        0.0 if fragmented else min(float(1 / rate), 0.25)
    )  # a frame that stays for longer is cut instead
    with closing(read_frames(source, info, start + _ROUNDING, end - _ROUNDING)) as frames:
        if (first := next(frames, None)) is None:  # there may be sound before the pictures, or a gap
            if not start < info.duration:
                raise MediaError(f"it ends before {start:.2f} s")
            near = frame_at(source, info, start)
            if start >= info.picture_start:
                near = Frame.lazy(_BLACK.load_rgb, (near.width, near.height))
            first = replace(near, time=start, duration=min(end, info.duration) - start)
        if abs(start - first.time) < widening:
            start = first.time
        shown = first.cropped(area)
        width, height = fitted(shown.width, shown.height, longest or max(shown.width, shown.height))
        size = max(width - width % 2, 2), max(height - height % 2, 2)
        with _created(destination, fragmented) as container:
            container.metadata.update(tags(start))
            clip = _Clip(container, size, rate, hasty=fragmented)
            if info.has_sound:
                clip.add_sound(sound.read_sound(source, info, Interval(start, end + widening)))
            stop = max(start, info.picture_start)
            for frame in chain([first], frames):
                if frame.time - stop >= SHORTEST_GAP:
                    clip.show(_BLACK, frame.time - start)
                stop = frame.time + frame.duration
                stop = stop if frame.duration and stop < end + widening else end
                clip.show(frame.cropped(area), stop - start)
            if min(end, info.duration) - stop >= SHORTEST_GAP:
                stop = min(end, info.duration)
                clip.show(_BLACK, stop - start)
            clip.finish()
    return Interval(start, round(stop, 9))


@contextmanager
def _created(destination: Path | BinaryIO, fragmented: bool) -> Iterator[OutputContainer]:
    with ExitStack() as stack:
        flags = "frag_keyframe+empty_moov+default_base_moof+delay_moov" if fragmented else ""
        target: str | BinaryIO
        if isinstance(destination, Path):
            target, flags = str(stack.enter_context(replacing(destination))), flags or "faststart"
        else:
            target = destination
        yield stack.enter_context(av.open(target, "w", "mp4", {"movflags": flags} if flags else {}))


class _Clip:
    def __init__(self, container: OutputContainer, size: Size, rate: Fraction, hasty: bool) -> None:
        self._container, self._size = container, size
        quality = (
            {"preset": "ultrafast", "crf": "24"} if hasty else {"preset": "veryfast", "crf": "18", "bf": "0"}
        )
        self._video: Any = container.add_stream("libx264", rate, options=quality)
        self._video.time_base = self._video.codec_context.time_base = Fraction(1, _TICKS)
        encoder = self._video.codec_context
        encoder.width, encoder.height = size
        encoder.gop_size, encoder.color_range = max(round(2 * rate), 1), ColorRange.MPEG
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        self._reformatter = VideoReformatter()
        self._ticks = self._samples = 0
        self._lengths: dict[int, int] = {}
        self._audio: Any = None
        self._blocks: Iterator[Array] = iter(())
        self._block = np.zeros((2, 0), np.float32)

    def add_sound(self, blocks: Iterator[Array]) -> None:
        self._audio, self._blocks = self._container.add_stream("aac", sound.RATE, layout="stereo"), blocks
        self._audio.codec_context.options = {"aac_coder": "fast", "b": "160000"}

    def show(self, frame: Frame, until: float) -> None:
        """From where the last frame ended. The sound keeps pace, so that nothing piles up in memory."""
        picture = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(frame.rgb(self._size), format="rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        picture.pts, picture.time_base = self._ticks, Fraction(1, _TICKS)
        self._lengths[self._ticks] = max(round(until * _TICKS) - self._ticks, 1)
        self._ticks += self._lengths[self._ticks]
        self._encode(picture)
        while self._audio and (wanted := round(until * sound.RATE) - self._samples) > 0:
            if not self._block.size:
                self._block = next(self._blocks, np.zeros((2, wanted), np.float32))
            samples, self._block = self._block[:, :wanted], self._block[:, wanted:]
            block = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), format="fltp", layout="stereo")
            block.sample_rate, block.pts, block.time_base = sound.RATE, self._samples, Fraction(1, sound.RATE)
            self._samples += block.samples
            self._container.mux(self._audio.encode(block))

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._video.encode(picture):
            packet.duration = self._lengths.pop(packet.pts)
            self._container.mux(packet)

    def finish(self) -> None:
        self._encode(None)
        if self._audio:
            self._container.mux(self._audio.encode(None))
