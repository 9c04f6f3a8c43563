"""Still pictures, upright and in 8-bit RGB however they were saved."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from reelfind.errors import InputError, MediaError, UnreachableError
from reelfind.types import Array, PictureLike, Sample

pillow_heif.register_heif_opener()

FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")
SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .webp .heic .heif .avif .tif .tiff .bmp .jp2 .ppm .pgm".split()  # noqa: SIM905
)


def read_picture(picture: PictureLike) -> tuple[Array, Array | None]:
    """The RGB pixels and, where some are transparent, the opacity."""
    if isinstance(picture, np.ndarray):
        return _pixels(Image.fromarray(picture))
    if isinstance(picture, Image.Image):
        return _pixels(picture)
    try:
        with Image.open(Path(picture), formats=FORMATS) as image:
            return _pixels(image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        if isinstance(error, OSError) and error.errno:
            raise UnreachableError(error.strerror) from error
        raise MediaError("not a picture, or a damaged one") from error


def _pixels(image: Image.Image) -> tuple[Array, Array | None]:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB")), None
    pixels = np.asarray(image.convert("RGBA"))
    opacity = pixels[..., 3]
    return np.ascontiguousarray(pixels[..., :3]), (opacity if opacity.min() < 255 else None)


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
    name = sample.image if isinstance(sample.image, str | Path) else "the example picture"
    try:
        rgb, opacity = read_picture(sample.image)
        mask = np.ones(rgb.shape[:2], bool) if opacity is None else opacity > opacity.max() // 2
        if sample.mask is not None:
            mask &= read_picture(sample.mask)[0].max(axis=2) > 127
    except (MediaError, UnreachableError) as error:
        raise InputError(f"Cannot read {name}: {error}.") from error
    if sample.box is not None:
        x, y, width, height = (round(value) for value in sample.box)
        boxed = np.zeros_like(mask)
        boxed[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = True
        mask &= boxed
    if not mask.any():
        raise InputError(f"The box or mask leaves nothing of {name}.")
    return Marked(rgb, mask, opacity)
