"""The Hessian-Laplace detector of Mikolajczyk and Schmid.

A point is a maximum in space of the Hessian's determinant, at a scale where the Laplacian peaks.
"""

import cv2
import numpy as np

from reelfind.compiled import kernel
from reelfind.types import Array

_LEVELS = 4
"""In an octave: neighbouring scales differ by a factor of 1.19."""
_FIRST_SIGMA, _CAMERA_SIGMA = 1.1, 0.5
_THRESHOLD = 45.0
"""Of the scale-normalised determinant, in squared grey levels. The paper had about as many points."""
_RADIUS = 6.0
"""Of the described region, in sigmas: as in SIFT, whose four cells are three sigmas wide each."""
_SMALLEST_OCTAVE = 12


def hessian_laplace(grey: Array) -> Array:
    sigmas = _FIRST_SIGMA * 2.0 ** (np.arange(_LEVELS + 2) / _LEVELS)
    base = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), np.sqrt(sigmas[0] ** 2 - _CAMERA_SIGMA**2))
    found, spacing = [np.empty((0, 3))], 1
    while min(base.shape) >= _SMALLEST_OCTAVE:
        levels = np.empty((len(sigmas), *base.shape), np.float32)
        levels[0] = base
        for index, step in enumerate(np.sqrt(np.diff(sigmas**2))):
            cv2.GaussianBlur(levels[index], (0, 0), step, dst=levels[index + 1])
        found.append(_octave_points(levels, sigmas) * spacing)
        base, spacing = levels[_LEVELS, ::2, ::2], 2 * spacing
    points = np.concatenate(found)
    regions = np.zeros((len(points), 2, 3), np.float32)
    regions[:, 0, 0] = regions[:, 1, 1] = _RADIUS * points[:, 2]
    regions[:, :, 2] = points[:, :2]
    return regions


@kernel
def _octave_points(levels: Array, sigmas: Array) -> Array:
    """[n, 3]: x, y and sigma, each refined between samples."""
    _, height, width = levels.shape
    response = np.zeros((height, width), np.float32)
    # No two maxima of a level touch.
    points, count = np.empty((_LEVELS * (height // 2) * (width // 2), 3)), 0
    for level in range(1, _LEVELS + 1):
        _determinants(levels[level], response)
        least = _THRESHOLD / sigmas[level] ** 4
        for y in range(2, height - 2):
            for x in range(2, width - 2):
                if response[y, x] < least or not _is_maximum(response, y, x):
                    continue
                finer = _laplacian(levels, level - 1, y, x) * sigmas[level - 1] ** 2
                here = _laplacian(levels, level, y, x) * sigmas[level] ** 2
                coarser = _laplacian(levels, level + 1, y, x) * sigmas[level + 1] ** 2
                if here > finer and here >= coarser:
                    points[count, 0] = x + _peak(response[y, x - 1], response[y, x], response[y, x + 1])
                    points[count, 1] = y + _peak(response[y - 1, x], response[y, x], response[y + 1, x])
                    points[count, 2] = sigmas[level] * 2.0 ** (_peak(finer, here, coarser) / _LEVELS)
                    count += 1
    return points[:count]


@kernel
def _determinants(pixels: Array, response: Array) -> None:
    for y in range(1, len(pixels) - 1):
        above, row, below, out = pixels[y - 1], pixels[y], pixels[y + 1], response[y]
        for x in range(len(row) - 2):
            twice = row[x + 1] + row[x + 1]
            mixed = np.float32(0.25) * (below[x + 2] - below[x] - above[x + 2] + above[x])
            out[x + 1] = (row[x] + row[x + 2] - twice) * (above[x + 1] + below[x + 1] - twice) - mixed * mixed


@kernel
def _is_maximum(response: Array, y: int, x: int) -> bool:
    """Of equal neighbours, the first counts."""
    before = max(response[y - 1, x - 1], response[y - 1, x], response[y - 1, x + 1], response[y, x - 1])
    after = max(response[y + 1, x - 1], response[y + 1, x], response[y + 1, x + 1], response[y, x + 1])
    return bool(before < response[y, x] >= after)


@kernel
def _laplacian(levels: Array, level: int, y: int, x: int) -> float:
    around = (
        levels[level, y - 1, x] + levels[level, y + 1, x] + levels[level, y, x - 1] + levels[level, y, x + 1]
    )
    return float(abs(around - 4 * levels[level, y, x]))


@kernel
def _peak(before: float, here: float, after: float) -> float:
    """Where the parabola through three samples peaks, relative to the middle one."""
    return 0.5 * (after - before) / ((here - before) + (here - after))
