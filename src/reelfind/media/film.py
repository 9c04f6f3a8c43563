"""DPX, OpenEXR and Radiance pictures, which FFmpeg decodes, as formats of Pillow's."""

from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from av.video import VideoFrame
from av.video.codeccontext import VideoCodecContext
from PIL import Image, ImageFile

from reelfind.media.container import MOST_FRAME_PIXELS
from reelfind.media.files import open_file
from reelfind.types import Array

FORMAT = "FILM"
_CODECS = {b"SDPX": "dpx", b"XPDS": "dpx", b"v/1\x01": "exr", b"#?RA": "hdr", b"#?RG": "hdr"}


def _decoded(data: bytes) -> tuple[VideoFrame, Fraction | None]:
    """The picture, and the frame rate if its header has one. Raises ValueError."""
    try:
        decoder = cast(VideoCodecContext, av.CodecContext.create(_CODECS[data[:4]], "r"))
        decoder.thread_count, decoder.options = 1, {"max_pixels": str(MOST_FRAME_PIXELS)}
        (frame,) = decoder.decode(av.Packet(data))
    except (KeyError, av.FFmpegError) as error:
        raise ValueError("the picture cannot be decoded") from error
    rate = decoder.framerate
    return frame, Fraction(rate.numerator, rate.denominator) if rate else None


def stated_rate(path: Path) -> Fraction | None:
    """The frame rate in a frame's header."""
    with open_file(path) as file:
        try:
            return _decoded(file.readall())[1]
        except (OSError, ValueError):
            return None


def _displayed(frame: VideoFrame) -> Array:
    """RGB or RGBA in 8 bits. Floating-point values are linear light, which gets the sRGB curve."""
    layout = frame.format.name
    if "f16" not in layout and "f32" not in layout:
        return frame.reformat(format="rgba", threads=1).to_ndarray()
    kind = np.float16 if "f16" in layout else np.float32
    planes = [np.frombuffer(cast(bytes, plane), kind).reshape(frame.height, -1) for plane in frame.planes]
    if layout.startswith("ya"):  # grey and opacity, interleaved
        planes = [planes[0][:, ::2], planes[0][:, 1::2]]
    order = {1: (0, 0, 0), 2: (0, 0, 0, 1), 3: (2, 0, 1), 4: (2, 0, 1, 3)}[len(planes)]  # from G, B, R
    values = np.dstack([planes[index][:, : frame.width] for index in order]).astype(np.float32)
    values = np.nan_to_num(values).clip(0, 1)
    light = values[..., :3]
    values[..., :3] = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    levels: Array = np.rint(255 * values).astype(np.uint8)
    return levels


class DrawnOnOpening(ImageFile.ImageFile):
    """A format whose pixels another library makes, all at once."""

    def _show(self, image: Image.Image) -> None:
        self._mode, self._size, self.im = image.mode, image.size, image.im

    def load(self) -> Any:
        return Image.Image.load(self)


class _FilmImage(DrawnOnOpening):
    format, format_description = FORMAT, "DPX, OpenEXR or Radiance"

    def _open(self) -> None:
        assert self.fp is not None
        self._show(Image.fromarray(_displayed(_decoded(self.fp.read())[0])))


Image.register_open(FORMAT, _FilmImage, lambda prefix: prefix[:4] in _CODECS)
