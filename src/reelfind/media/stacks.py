"""Picture files of several frames: TIFF stacks, HEIF collections, and animated WebP and AVIF."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import count, islice
from pathlib import Path
from statistics import median

from PIL import Image

from reelfind.errors import MediaError
from reelfind.media import pictures
from reelfind.media.decoding import EPSILON
from reelfind.media.frame import Frame
from reelfind.media.probing import exact_rate
from reelfind.types import MediaInfo

STACK, ANIMATION = "stack", "animation"
"""As `MediaInfo.container`. Only an animation says how long each frame lasts."""
ASSUMED_RATE = Fraction(1)
"""So that each page is searched for itself, and its time is its number."""
_CONTAINERS = {"TIFF": STACK, "HEIF": STACK, "WEBP": ANIMATION, "AVIF": ANIMATION}
_DESCRIPTION, _SUBFILE_TYPE, _REDUCED_OR_MASK = 270, 254, 0b101  # of TIFF 6.0


def probe_stack(path: Path, beat: Callable[[], None], rate: Fraction | None) -> MediaInfo | None:
    """None for a picture of one frame, or one that FFmpeg is to read."""
    with pictures.opened_picture(path) as image:
        container = _CONTAINERS.get(image.format or "")
        if container is None or not getattr(image, "is_animated", False):
            return None
        stated, lengths = _stated_rate(image), []
        for _ in _pages(image):
            lengths.append(_length(image) if container == ANIMATION else 1.0)
            beat()
        codec = (image.format or "").lower()
    if len(lengths) < 2:
        return None
    info = MediaInfo(*pictures.still_size(path), round(sum(lengths), 6), container=container, codec=codec)
    if container == ANIMATION:
        return replace(info, rate=exact_rate(1 / median(lengths)))
    info = replace(info, rate_origin="given" if rate else "file" if stated else "assumed")
    rate = rate or stated or ASSUMED_RATE
    return replace(info, duration=float(len(lengths) / rate), rate=rate, seekable=True)


def _stated_rate(image: Image.Image) -> Fraction | None:
    """ImageJ's, from the seconds between frames."""
    description = str(getattr(image, "tag_v2", {}).get(_DESCRIPTION, ""))
    found = re.search(r"^finterval=(\d+\.?\d*)$", description, re.MULTILINE)
    in_seconds = not re.search(r"^tunit=(?!s)", description, re.MULTILINE)
    return exact_rate(1 / float(found[1])) if found and in_seconds and 0 < float(found[1]) < 1e4 else None


def _pages(image: Image.Image) -> Iterator[None]:
    """Turns to each frame that is no thumbnail or mask, as far as the file goes."""
    with suppress(MediaError):
        for index in count():
            with pictures.decoding():
                image.seek(index)
            if not getattr(image, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _REDUCED_OR_MASK:
                yield


def _length(image: Image.Image) -> float:
    """Browsers show a frame of 10 ms or less for 100 ms."""
    with suppress(MediaError), pictures.decoding():
        image.load()
    milliseconds = image.info.get("duration", 0)
    return float(milliseconds if milliseconds > 10 else 100) / 1000


def stack_frames(path: Path, info: MediaInfo, start: float, end: float) -> Iterator[Frame]:
    rate = info.rate or ASSUMED_RATE
    first = max(math.floor((start + EPSILON) * rate), 0) if info.container == STACK else 0
    with pictures.opened_picture(path) as image:
        until = float(first / rate)
        for index, _ in enumerate(islice(_pages(image), first, None), first + 1):
            time = until
            until = float(index / rate) if info.container == STACK else round(time + _length(image), 9)
            if time >= end:
                return
            if until > start + EPSILON:
                try:
                    with pictures.decoding():
                        rgb = pictures.as_footage(image)
                except MediaError:
                    continue
                yield Frame.of(rgb, time, until - time)
