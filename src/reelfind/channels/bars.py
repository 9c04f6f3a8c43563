"""Find the black bars around a picture."""

import numpy as np

from reelfind.types import Array, Box

_BLACK, _FLAT = 36, 5


def _bar_widths(lines: Array) -> tuple[int, int]:
    """How many lines from the start are mostly bar, and how many of those can be cut with certainty."""
    level = np.median(lines[0])
    if level > _BLACK:
        return 0, 0
    limit = int(len(lines) * 0.42)
    share = (np.abs(lines[: limit + 3] - level) <= _FLAT).mean(axis=1)
    mostly, wholly = (int(np.argmin(np.append(share[:limit] >= least, False))) for least in (0.55, 0.995))
    # A logo or a clock may sit in a bar. What tells that from a dark scene is the picture's straight edge.
    edged = mostly >= 2 and share[mostly - 2 : mostly].max() - share[mostly : mostly + 2].min() > 0.4
    return mostly, mostly if edged else wholly


def _bar_share(lines: Array) -> float:
    (first, first_sure), (last, last_sure) = _bar_widths(lines), _bar_widths(lines[::-1])
    width = min(first, last, max(first_sure, last_sure))  # bars come in equal pairs
    return (width + 1) / len(lines) if width > 1 else 0.0


def inside_bars(grey: Array) -> Box:
    """The part of the picture between its bars, in fractions."""
    if min(grey.shape) < 16:
        return Box(0.0, 0.0, 1.0, 1.0)
    pixels, left, top = grey.astype(np.int16), 0.0, 0.0
    height, width = grey.shape
    for _ in range(2):  # one pair of bars can hide the other
        rows = round(top * height)
        left = max(left, _bar_share(pixels[rows : height - rows].T))
        columns = round(left * width)
        top = max(top, _bar_share(pixels[:, columns : width - columns]))
    return Box(left, top, 1 - 2 * left, 1 - 2 * top)
