"""The keypoints of example pictures."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from reelfind.channels.keypoints.quantiser import quantiser
from reelfind.channels.keypoints.sift import Points, find_points
from reelfind.objects.exemplar import Exemplar
from reelfind.simd.products import Packed
from reelfind.types import Array, Box

_PIXELS, _POINTS, _ENLARGEMENT = 480 * 360, 900, 2.5


@dataclass(frozen=True, eq=False)
class View:
    """One way in which a thing may look. Lengths are in units of the longer side of its box."""

    geometry: Array
    vectors: Array
    """Descriptors, rotated as the quantiser wants them."""
    shape: tuple[float, float]
    """The box's width and height."""
    negative: bool = False

    @classmethod
    def of(cls, points: Points, shape: tuple[float, float], negative: bool = False) -> "View":
        return cls(points.geometry, quantiser().rotate(points.descriptors), shape, negative)

    @cached_property
    def packed(self) -> Packed:
        return Packed.of(self.vectors.T)


def views_of(exemplar: Exemplar) -> list[View]:
    """The picture and its negative, since a logo is as often light on dark as dark on light."""
    _, _, width, height = exemplar.box
    scale = min((_PIXELS / (width * height)) ** 0.5, _ENLARGEMENT, 900 / max(width, height))
    # Points near the box's edge need some of the surroundings.
    rgb, mask, corner = exemplar.surroundings(0.12)
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=method)
    points = find_points(
        grey, _POINTS, cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    )
    side = max(width, height)
    points.geometry[:, :2] = (points.geometry[:, :2] / scale - corner) / side
    points.geometry[:, 2] -= np.log(side * scale)
    shape = float(width / side), float(height / side)
    return [View.of(points, shape), View.of(points.inverted(), shape, negative=True)]


def view_in_frame(points: Points, shape: Array, box: Box) -> View:
    """The thing as a stored keyframe shows it, within a box given in fractions."""
    corner, size = np.array(box[:2]) * shape, np.maximum(np.array(box[2:]) * shape, 1e-3)
    inside = ((points.geometry[:, :2] >= corner) & (points.geometry[:, :2] <= corner + size)).all(axis=1)
    geometry, side = points.geometry[inside], size.max()
    geometry[:, :2] = (geometry[:, :2] - corner) / side
    geometry[:, 2] -= np.log(side)
    return View(geometry, points.descriptors[inside], (float(size[0] / side), float(size[1] / side)))
