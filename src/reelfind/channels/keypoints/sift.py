"""RootSIFT points of a picture."""

from typing import NamedTuple

import cv2
import numpy as np

from reelfind.types import Array

FRAME_PIXELS, FRAME_POINTS = 640 * 400, 720


class Points(NamedTuple):
    geometry: Array
    """float32 [n, 4]: x, y, the logarithm of the size, and the angle in radians."""
    descriptors: Array
    """float32 [n, 128], of unit length."""

    def inverted(self) -> "Points":
        """The points of the picture's negative, whose gradients all turn by half a circle."""
        descriptors = self.descriptors.reshape(-1, 16, 8)[:, ::-1].reshape(-1, 128)
        return Points(self.geometry + np.array([0, 0, 0, np.pi], np.float32), descriptors)


def find_points(grey: Array, most: int, mask: Array | None = None) -> Points:
    """The strongest points, with lengths in pixels."""
    # Stretching the contrast lets one threshold serve dark and faded footage too.
    grey = cv2.convertScaleAbs(grey, alpha=min(255 / max(float(grey.max()), 1), 4))
    sift = cv2.SIFT.create(nfeatures=0 if mask is not None else 2 * most, contrastThreshold=0.03)
    found, descriptors = sift.detectAndCompute(grey, mask) if min(grey.shape) >= 8 else ((), None)
    if not found or descriptors is None:
        return Points(np.zeros((0, 4), np.float32), np.zeros((0, 128), np.float32))
    table = np.array([(*point.pt, point.size, point.angle, point.response) for point in found], np.float32)
    # Large points survive compression and distance better than their contrast alone suggests.
    kept = np.argsort(-table[:, 4] * np.minimum(table[:, 2], 8) ** 0.7, kind="stable")[:most]
    table, counts = table[kept], np.asarray(descriptors, np.float32)[kept]
    # OpenCV's first octave is the picture doubled, which shifts every point by a quarter of a pixel.
    geometry = np.column_stack([table[:, :2] + 0.25, np.log(table[:, 2]), np.radians(table[:, 3])])
    return Points(geometry, np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)))


def frame_points(rgb: Array, most: int = FRAME_POINTS) -> Points:
    """Points of a whole frame, with lengths in units of its longer side."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if (scale := (FRAME_PIXELS / grey.size) ** 0.5) < 0.95:
        size = max(1, round(grey.shape[1] * scale)), max(1, round(grey.shape[0] * scale))
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    geometry, descriptors = find_points(grey, most)
    geometry[:, :2] /= max(grey.shape)
    geometry[:, 2] -= np.log(max(grey.shape))
    return Points(geometry, descriptors)
