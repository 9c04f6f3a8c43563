"""Still pictures, upright and in 8-bit RGB however they were saved."""

import errno
import math
import os
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

from reelfind.errors import InputError, MediaError, UnreachableError
from reelfind.media import film, hdr, kinds, svg
from reelfind.media.container import opened
from reelfind.media.files import open_file
from reelfind.media.frame import Size, fitted
from reelfind.types import Array, Box, PictureLike, Sample

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MOST_PIXELS decides

FORMATS = (
    *("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM", "PSD", "QOI", "SGI"),
    *(film.FORMAT, svg.FORMAT, "PCX", "TGA"),  # the last have next to no signature
)
MOST_PIXELS = 120_000_000
_ENOUGH_SIDE = 1920
_COLOUR_TAG = {"AVIF": rb"colrnclx...(.)", "PNG": rb"\0\0\0\x04cICP.(.)"}
"""Where the header holds the number of its transfer function, which Pillow does not pass on."""


class TooLargeError(MediaError):
    def __str__(self) -> str:
        return f"it is over the limit of {MOST_PIXELS // 10**6} million pixels"


@contextmanager
def decoding() -> Iterator[None]:
    """Pillow's many failures, as ours."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise TooLargeError from error
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        RuntimeError,
        TypeError,
        LookupError,
        struct.error,
    ) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise UnreachableError(error.strerror) from error
        raise MediaError("not a picture, or a damaged one") from error


@contextmanager
def opened_picture(picture: PictureLike) -> Iterator[Image.Image]:
    """Pillow decodes late, so this also speaks for failures in the block."""
    with decoding():
        if isinstance(picture, str | os.PathLike):
            with BufferedReader(open_file(Path(picture))) as file, Image.open(file, formats=FORMATS) as image:
                yield _within_limit(image)
        else:
            yield _within_limit(picture if isinstance(picture, Image.Image) else _from_array(picture))


def _within_limit(image: Image.Image) -> Image.Image:
    if image.width * image.height > MOST_PIXELS:
        raise TooLargeError
    if not image.width * image.height:
        raise MediaError("it has no pixels")
    return image


def _from_array(given: object) -> Image.Image:
    pixels = np.asarray(given)
    shape = pixels.shape
    if pixels.ndim == 4 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim == 3 and pixels.shape[2] > 4 >= len(pixels):  # channels first, as in a tensor
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not is_picture or not pixels.size or pixels.dtype.kind not in "buif":
        raise MediaError(f"an array of {pixels.dtype} with the shape {shape} is not a picture")
    if pixels.shape[0] * pixels.shape[1] > MOST_PIXELS:
        raise TooLargeError
    return Image.fromarray(_eight_bits(pixels))


def _eight_bits(pixels: Array) -> Array:
    """White is the first of 1, 255, 4095 and 65535 that the values fit."""
    if pixels.dtype == np.uint8:
        return pixels
    values = pixels.astype(np.float32)
    low, high = values.min(), values.max()
    # Resampling and sharpening leave floating-point pictures a little outside their range.
    slack = 0.25 if pixels.dtype.kind == "f" else 0.0
    for white in (1, 255, 4095, 65535):
        if -slack * abs(high) <= low and high <= (1 + slack) * white:
            levels: Array = np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8)
            return levels
    raise MediaError(f"its values run from {low:g} to {high:g}, and not from 0 to 1, 255 or 65535")


def read_picture(picture: PictureLike) -> tuple[Array, Array | None]:
    """The RGB pixels and, where some are transparent, the opacity."""
    with opened_picture(picture) as image:
        return _pixels(image)


def _transfer(image: Image.Image) -> int | None:
    """The number of its transfer function in ITU-T H.273. It is kept, as loading closes the file."""
    file, tag = getattr(image, "fp", None), _COLOUR_TAG.get(image.format or "")
    if tag and file and "nclx_profile" not in image.info:
        place = file.tell()
        file.seek(0)
        found = re.search(tag, file.read(1 << 14), re.DOTALL)
        file.seek(place)
        image.info["nclx_profile"] = {"transfer_characteristics": found and found[1][0]}
    transfer: int | None = image.info.get("nclx_profile", {}).get("transfer_characteristics")
    return transfer


def _pixels(image: Image.Image) -> tuple[Array, Array | None]:
    transfer = _transfer(image)
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        pixels = np.asarray(image.convert("RGBA"))
        rgb, opacity = np.ascontiguousarray(pixels[..., :3]), pixels[..., 3]
    else:
        rgb, opacity = np.asarray(image if image.mode == "RGB" else image.convert("RGB")), None
    if transfer in (hdr.PQ, hdr.HLG):
        rgb = hdr.standard_rgb(rgb, transfer)
    return rgb, (opacity if opacity is not None and opacity.min() < 255 else None)


def still_size(path: Path) -> Size:
    """The upright size, where possible from the header alone: whether it decodes shows when it is read."""
    with opened_picture(path) as image:
        if image.format == "TIFF":
            image.load()  # which turns it
        width, height = image.size
        sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (height, width) if sideways else (width, height)


def may_move(path: Path) -> bool:
    """Whether a picture is animated, or has more like it strung after it. Nothing is decoded."""
    with opened_picture(path) as image, BufferedReader(open_file(path)) as file:
        if image.format == "MPO":  # a photograph with a second view, or with a map of depth or brightness
            return False
        if path.suffix.lower() not in kinds.PICTURE_SUFFIXES or getattr(image, "is_animated", False):
            return True
        head = file.read(32 << 20)
        return head.count(head[:11]) > 2  # a photograph may hold a preview too


def read_still(path: Path) -> Array:
    with opened_picture(path) as image:
        return as_footage(image)


def as_footage(image: Image.Image) -> Array:
    """Perhaps reduced, if it is huge, and with nothing showing that is transparent."""
    _within_limit(image).draft(None, fitted(*image.size, _ENOUGH_SIDE))
    rgb, opacity = _pixels(image)
    if opacity is None or not opacity.any():
        return rgb
    is_light = np.mean(cv2.mean(rgb, np.ascontiguousarray(opacity))[:3]) > 170
    backdrop = Image.new("RGB", rgb.shape[1::-1], "black" if is_light else "white")
    return np.asarray(Image.composite(Image.fromarray(rgb), backdrop, Image.fromarray(opacity)))


@dataclass(frozen=True)
class Marked:
    """An example picture, and which of its pixels show the thing."""

    rgb: Array
    mask: Array
    """bool [height, width], true somewhere: the box, the mask and the opacity, all at once."""
    opacity: Array | None
    """uint8; where it is low, the RGB values were never meant to be seen."""


def read_sample(sample: Sample) -> Marked:
    """Raises InputError, naming the picture, for anything wrong with it, its box or its mask."""
    name = _name(sample.image, "the example picture")
    rgb, opacity, size = _read_named(sample.image, name)
    mask = np.ones(rgb.shape[:2], bool) if opacity is None else opacity > opacity.max() // 2
    if not mask.any():
        raise InputError(f"All of {name} is transparent.")
    if sample.mask is not None:
        mask &= _scaled(_read_mask(sample.mask, size, name), mask.shape)
    if sample.box is not None:
        mask &= _boxed(sample.box, size, mask.shape, name)
    if not mask.any():
        raise InputError(f"The box or mask leaves nothing of {name}.")
    return Marked(rgb, mask, opacity)


def _name(picture: PictureLike, otherwise: str) -> str:
    return os.fspath(picture) if isinstance(picture, str | os.PathLike) else otherwise


def _read_named(picture: PictureLike, name: str) -> tuple[Array, Array | None, Size]:
    """With the size in which its box is measured. Only a drawing has more pixels than that."""
    try:
        with opened_picture(picture) as image:
            if isinstance(image, svg.Drawing):
                return *_pixels(image.sharp), image.size
            rgb, opacity = _pixels(image)
            return rgb, opacity, (rgb.shape[1], rgb.shape[0])
    except (MediaError, UnreachableError) as error:
        if isinstance(picture, str | os.PathLike) and _is_video(Path(picture)):
            raise InputError(
                f"{name} is a video. Give --at TIME to take a frame of it as the example."
            ) from error
        raise InputError(f"Cannot read {name}: {error}.") from error


def _is_video(path: Path) -> bool:
    with suppress(MediaError, UnreachableError), opened(path) as video:
        return path.suffix.lower() not in kinds.PICTURE_SUFFIXES and not video.format.endswith("_pipe")
    return False


def _read_mask(picture: PictureLike, size: Size, owner: str) -> Array:
    """The thing is where the mask is opaque or, without transparency, where it is not black."""
    rgb, opacity, _ = _read_named(picture, _name(picture, "the mask"))
    levels = rgb.max(axis=2) if opacity is None else opacity
    # Small values number the objects; large ones have soft or compressed edges.
    mask: Array = levels > (0 if levels.max() < 32 else levels.max() // 2)
    (width, height), (own_height, own_width) = size, mask.shape
    if abs(own_width * height - width * own_height) > max(width, height, own_width, own_height):  # rounding
        raise InputError(
            f"The mask is {own_width}x{own_height}, but {owner} is {width}x{height} when upright. "
            "They must have the same shape."
        )
    return mask


def _scaled(mask: Array, shape: tuple[int, ...]) -> Array:
    return cv2.resize(mask.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0


def _boxed(box: Box, size: Size, shape: tuple[int, ...], owner: str) -> Array:
    """A box may stick out of the picture, as drawn boxes do."""
    written = ",".join(f"{value:g}" for value in box)
    x, y, width, height = box
    if not all(map(math.isfinite, box)) or width <= 0 or height <= 0:
        raise InputError(f"The box {written} on {owner} needs a width and a height above 0.")
    if max(box) <= 1:
        raise InputError(f"The box {written} on {owner} must be in pixels, not in fractions.")
    boxed = np.zeros(shape, bool)
    left, right = (max(round(edge * shape[1] / size[0]), 0) for edge in (x, x + width))
    top, bottom = (max(round(edge * shape[0] / size[1]), 0) for edge in (y, y + height))
    boxed[top:bottom, left:right] = True
    if not boxed.any():
        raise InputError(
            f"The box {written} lies outside {owner}, which is {size[0]}x{size[1]} when upright."
        )
    return boxed
