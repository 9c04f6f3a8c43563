"""A picture at the sampling height, and the points found in it so far."""

from collections.abc import Callable
from typing import TypeAlias

import cv2

from reelfind.channels.regions.sift import Pyramid, colour_sift
from reelfind.media.frame import Size
from reelfind.types import Array

Detector: TypeAlias = Callable[[Array], Array]
"""From uint8 grey pixels to float32 [n, 2, 3]: each region as an affine map from the unit disc to pixels."""

_WIDEST = 8
"""In heights. A thinner strip is scaled to this width instead, or it could take any amount of memory."""


def scaled_size(width: int, height: int, wanted_height: int) -> Size:
    scale = wanted_height / max(height, width / _WIDEST)
    return max(1, round(width * scale)), max(1, round(height * scale))


class Picture:
    def __init__(self, rgb: Array) -> None:
        self._grey, self._pyramid = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), Pyramid.of(rgb)
        self._points: dict[Detector, tuple[Array, Array]] = {}

    def points(self, detector: Detector) -> tuple[Array, Array]:
        """The centres [n, 2] of the detector's regions, and their colour SIFT."""
        if detector not in self._points:
            regions = detector(self._grey)
            self._points[detector] = regions[:, :, 2], colour_sift(self._pyramid, regions)
        return self._points[detector]
