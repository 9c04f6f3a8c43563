"""Find a picture within a picture, by its straight edges."""

from itertools import combinations, product

import cv2
import numpy as np

from reelfind.media.frame import fitted, resized
from reelfind.types import Array, Box

_SIDE, _LINES = 320, 6
_STEP = 12
"""The least difference in colour across an edge."""
_LEAST_EDGE = 0.6
"""The share of each side that must be an edge. The picture's own border counts as just that."""
_SMALLEST, _LARGEST = 0.05, 0.7


def inset_in(rgb: Array) -> Box | None:
    """In fractions: the upright rectangle with the clearest sides, if there is one."""
    small = resized(rgb, fitted(rgb.shape[1], rgb.shape[0], _SIDE)).astype(np.int16)
    height, width = small.shape[:2]
    if min(width, height) < 16:
        return None
    (columns, down), (rows, across) = _lines(small), _lines(small.swapaxes(0, 1))
    best, found = _LEAST_EDGE, None
    for (left, right), (top, bottom) in product(combinations(columns, 2), combinations(rows, 2)):
        box = Box(left / width, top / height, (right - left) / width, (bottom - top) / height)
        if _SMALLEST < box.area < _LARGEST and 0.4 < (right - left) / (bottom - top) < 2.5:
            sides = [(down[bottom, x] - down[top, x]) / (bottom - top) for x in (left, right)]
            sides += [(across[right, y] - across[left, y]) / (right - left) for y in (top, bottom)]
            if min(sides) > _LEAST_EDGE - 0.01 and (clearness := np.mean(sides) + box.area / 4) > best:
                best, found = clearness, box
    return found


def _lines(pixels: Array) -> tuple[list[int], Array]:
    """The likeliest upright lines between columns, and the running count of edge pixels down every line."""
    across = np.abs(pixels[:, 2:] - pixels[:, :-2]).max(axis=2)
    beside = np.pad(across, ((0, 0), (3, 3)), mode="edge")
    is_edge = (across > _STEP) & (across > 1.5 * np.minimum(beside[:, :-6], beside[:, 6:]))
    edges = np.pad(is_edge.astype(np.float32), ((0, 0), (1, 2)))
    lengths = cv2.blur(edges, (1, len(edges) // 5)).max(axis=0) + edges.mean(axis=0)
    lines: list[int] = []
    for _ in range(_LINES):
        lines.append(line := int(lengths.argmax()))
        lengths[max(line - 3, 0) : line + 4] = -1
    edges[:, [0, -1]] = _LEAST_EDGE
    return sorted({0, *lines, edges.shape[1] - 1}), np.pad(edges, ((1, 0), (0, 0))).cumsum(axis=0)
