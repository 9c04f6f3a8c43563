"""How a file is cut into recordings and spans."""

import math

from reelfind.errors import InputError
from reelfind.types import Box, Interval, MediaInfo

SPAN_SECONDS = 120
"""The longest span of a file that can seek."""
_SHORTEST, _UNSEEKABLE_SECONDS = 40, 3600


def span_intervals(info: MediaInfo) -> list[Interval]:
    """Spans depend only on the file, and start on whole seconds."""
    if not info.seekable:
        # Each is decoded from the file's start, so they are as long as a worker's memory allows.
        length = float(_UNSEEKABLE_SECONDS)
    else:
        # Each span costs a seek and a keyframe, and the last ones leave cores idle: the root balances both.
        length = min(SPAN_SECONDS, max(_SHORTEST, math.sqrt(6 * info.duration)))
    count = max(1, math.ceil(info.duration / length))
    if info.seekable and count > 1:
        count += count % 2  # keeps two cores equally busy on one file
    starts = sorted({float(round(info.duration * index / count)) for index in range(count)})
    return [Interval(*pair) for pair in zip(starts, [*starts[1:], info.duration], strict=True)]


def check_region(name: str, box: Box) -> None:
    if not name.strip():
        raise InputError("A region needs a name, as in left=0,0,320,240.")
    if not (all(map(math.isfinite, box)) and min(box.x, box.y) >= 0 and min(box.width, box.height) > 0):
        raise InputError(f"The region {name} needs a corner that is not negative, and a size above zero.")


def area_of(name: str, box: Box, info: MediaInfo) -> Box:
    """The region in fractions. It is given in pixels if any of its numbers is above 1."""
    if max(box) > 1:
        box = Box(box.x / info.width, box.y / info.height, box.width / info.width, box.height / info.height)
    if max(box.x + box.width, box.y + box.height) > 1.001:
        raise InputError(f"the region {name} does not lie inside its picture of {info.width}x{info.height}")
    return box
