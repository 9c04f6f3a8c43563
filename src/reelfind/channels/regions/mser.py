"""Maximally stable extremal regions (Matas et al.), dark and bright, as the ellipses of their moments."""

import cv2
import numpy as np

from reelfind.compiled import kernel
from reelfind.types import Array

_DELTA, _SMALLEST_AREA, _LARGEST_SHARE, _MOST_VARIATION = 5, 15, 0.05, 0.5
_LEAST_GROWTH = 1.3
"""A region that is barely larger than one inside it is the same region at another threshold."""
_RADIUS = 2.5
"""Of the described region, in radii of the fitted ellipse."""


def stable_regions(grey: Array) -> Array:
    largest = int(_LARGEST_SHARE * grey.size)
    if min(grey.shape) < 3 or largest <= _SMALLEST_AREA:
        return np.empty((0, 2, 3), np.float32)
    detector = cv2.MSER.create(_DELTA, _SMALLEST_AREA, largest, _MOST_VARIATION, min_diversity=0.0)
    regions = sorted(detector.detectRegions(grey)[0], key=len)
    pixels = np.concatenate([np.empty((0, 2), np.int32), *regions])
    return _distinct_ellipses(pixels, np.cumsum([0, *map(len, regions)]), np.zeros(grey.shape, np.int32))


@kernel
def _distinct_ellipses(pixels: Array, bounds: Array, kept_area: Array) -> Array:
    """Regions come smallest first. `kept_area` notes, at each pixel, the last kept region that had it."""
    ellipses, count = np.empty((len(bounds) - 1, 2, 3), np.float32), 0
    for index in range(len(bounds) - 1):
        region = pixels[bounds[index] : bounds[index + 1]]
        area, repeated = len(region), 0
        for pixel in range(area):
            repeated += kept_area[region[pixel, 1], region[pixel, 0]] * _LEAST_GROWTH > area
        if 2 * repeated > area:
            continue
        for pixel in range(area):
            kept_area[region[pixel, 1], region[pixel, 0]] = area
        _fit_ellipse(region, ellipses[count])
        count += 1
    return ellipses[:count]


@kernel
def _fit_ellipse(region: Array, ellipse: Array) -> None:
    x = y = xx = xy = yy = 0.0
    for pixel in range(len(region)):
        u, v = float(region[pixel, 0]), float(region[pixel, 1])
        x, y, xx, xy, yy = x + u, y + v, xx + u * u, xy + u * v, yy + v * v
    area = len(region)
    x, y = x / area, y / area
    # A pixel is a unit square, whose own variance is 1/12; so even a line has a width.
    xx, xy, yy = xx / area - x * x + 1 / 12, xy / area - x * y, yy / area - y * y + 1 / 12
    # The ellipse with these moments is the unit disc under twice the covariance's square root.
    root = np.sqrt(xx * yy - xy * xy)
    scale = 2 * _RADIUS / np.sqrt(xx + yy + 2 * root)
    ellipse[0, 0], ellipse[0, 1], ellipse[0, 2] = scale * (xx + root), scale * xy, x
    ellipse[1, 0], ellipse[1, 1], ellipse[1, 2] = scale * xy, scale * (yy + root), y
