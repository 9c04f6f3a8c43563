"""Where a source's picture lies in a clip's, and how alike the two are there, whatever their grading."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from reelfind.channels.keypoints.sift import Points, find_points
from reelfind.types import WHOLE, Array, Box

Ransac = Callable[..., tuple[Array | None, Array]]
_PIXELS = 3000
"""At which pictures are compared: enough to tell one frame from the next, and too few to show grain."""
_DETAIL, _GRAIN = 3.0, 4.0
"""Pixels over which contrast is evened out, and the grey levels of contrast that count as none."""
_BLANK = 0.1
"""The root mean square of evened contrast below which a picture shows nothing."""
_POINTS, _LEAST_INLIERS, _RATIO = 400, 5, 0.85
_LEAST_SHARE = 0.03
"""Of either picture, that must be common to both."""
_MIRROR = Box(1, 0, -1, 1)
_INSIDE = Box(0.02, 0.02, 0.96, 0.96)
"""The very edge of an inset or a crop is not in the other picture."""


@dataclass(frozen=True)
class Placement:
    box: Box
    """The source's whole picture in fractions of the clip's. Its width is negative if it is mirrored."""
    source_area: Box
    clip_area: Box
    """Each picture inside its black bars."""
    shape: float
    """The source's width over its height."""

    @cached_property
    def common(self) -> Box:
        """What both show, in fractions of the source."""
        seen = self.clip_area.relative_to(self.box)
        upright = seen if seen.width > 0 else _MIRROR.inside(seen)
        return _INSIDE.inside(upright.cut_to(self.source_area))

    @property
    def is_plausible(self) -> bool:
        return min(self.common.area, abs(self.common.inside(self.box).area)) > _LEAST_SHARE

    def _size(self, pixels: float) -> tuple[int, int]:
        shape = float(np.clip(self.shape * self.common.width / self.common.height, 0.1, 10))
        return round((pixels * shape) ** 0.5), round((pixels / shape) ** 0.5)

    def of_source(self, greys: Sequence[Array]) -> Array:
        """float32 [pictures, pixels]: the products of two such are their correlations."""
        return _descriptors(greys, self.common, self._size(_PIXELS))

    def of_clip(self, greys: Sequence[Array]) -> Array:
        return _descriptors(greys, self.common.inside(self.box), self._size(_PIXELS))

    def similarity(self, source: Array, clip: Array) -> float:
        return float(self.of_source([source])[0] @ self.of_clip([clip])[0]) if self.is_plausible else 0.0

    def refined(self, source: Array, clip: Array) -> tuple[float, "Placement"]:
        """The better of this and what Lucas-Kanade flow makes of it, after its similarity."""
        if not self.is_plausible:
            return 0.0, self
        size, in_clip = self._size(5 * _PIXELS), self.common.inside(self.box)
        first, second = (
            cv2.convertScaleAbs(_evened(_view(grey, area, size)), alpha=40, beta=128)
            for grey, area in ((source, self.common), (clip, in_clip))
        )
        grid = ((np.indices((8, 8)).reshape(2, -1).T + 1) / 9 * size).astype(np.float32)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            first, second, grid, grid.copy(), winSize=(13, 13), maxLevel=2
        )
        kept, options = found.ravel() > 0, [self]
        if shift := _fit(grid[kept], moved[kept], size, size, 1.5, cv2.estimateAffine2D):
            box = WHOLE.relative_to(self.common).inside(shift).inside(in_clip)
            options.append(replace(self, box=box))
        return max(((it.similarity(source, clip), it) for it in options), key=lambda pair: pair[0])


def is_blank(descriptors: Array) -> Array:
    blank: Array = (descriptors**2).sum(axis=1) < 0.99
    return blank


def _view(grey: Array, area: Box, size: tuple[int, int]) -> Array:
    """That part of the picture at this size, between pixels where need be."""
    (height, width), (across, down) = grey.shape, (area.width / size[0], area.height / size[1])
    matrix = [
        [across * width, 0, (area.x + across / 2) * width - 0.5],
        [0, down * height, (area.y + down / 2) * height - 0.5],
    ]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, np.array(matrix), size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _evened(grey: Array) -> Array:
    """Local contrast normalisation, which undoes a grade and lets no caption outweigh the picture."""
    detail = grey.astype(np.float32)
    detail -= cv2.GaussianBlur(detail, (13, 13), _DETAIL)
    evened: Array = detail / (np.sqrt(cv2.GaussianBlur(detail * detail, (13, 13), _DETAIL)) + _GRAIN)
    return evened


def _descriptors(greys: Sequence[Array], area: Box, size: tuple[int, int]) -> Array:
    large = (3 * size[0], 3 * size[1])
    small = (cv2.resize(_view(grey, area, large), size, interpolation=cv2.INTER_AREA) for grey in greys)
    vectors = np.array([_evened(grey).ravel() for grey in small])
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), _BLANK * vectors.shape[1] ** 0.5)
    descriptors: Array = vectors / lengths
    return descriptors


def _fit(
    old: Array, new: Array, old_size: Sequence[int], new_size: Sequence[int], pixels: float, ransac: Ransac
) -> Box | None:
    """The box that takes most old points to the new ones, by scaling and shifting alone."""
    if len(old) < _LEAST_INLIERS:
        return None
    matrix, inliers = ransac(old, new, ransacReprojThreshold=pixels, maxIters=500)
    if matrix is None or inliers.sum() < _LEAST_INLIERS:
        return None
    old, new = ((it[inliers.ravel() > 0] + 0.5) / size for it, size in ((old, old_size), (new, new_size)))
    if old.std(axis=0).min() < 0.02:
        return None
    scale = ((old - old.mean(axis=0)) * (new - new.mean(axis=0))).mean(axis=0) / old.var(axis=0)
    return Box.of([*(new.mean(axis=0) - scale * old.mean(axis=0)), *scale]) if scale.min() > 0.05 else None


class ClipPicture:
    """One frame of the clip, to be registered with many of the library."""

    def __init__(self, grey: Array, areas: Sequence[Box]) -> None:
        self.grey, self._areas = grey, areas

    @cached_property
    def _points(self) -> list[Points]:
        """Of the picture, and of its mirror image."""
        return [find_points(grey, _POINTS) for grey in (self.grey, cv2.flip(self.grey, 1))]

    def placements(self, source: Array, area: Box, points: Points) -> list[tuple[float, Placement]]:
        """The likeliest with its similarity, and then the likeliest of those that need no points."""
        blank = Placement(area, area, self._areas[0], source.shape[1] / source.shape[0])
        plain, fitted = (
            [(it.similarity(source, self.grey), it) for it in (replace(blank, box=box) for box in boxes)]
            for boxes in (self._usual_boxes(blank), self._fitted_boxes(source, points))
        )
        usual, best = (max(options, key=lambda pair: pair[0]) for options in (plain, plain + fitted))
        return [best[1].refined(source, self.grey), usual]

    def _usual_boxes(self, source: Placement) -> Iterator[Box]:
        """Edge to edge, and the middle of one shape cut to the other; each also mirrored."""
        for area in self._areas:
            own = self.grey.shape[1] * area.width / (self.grey.shape[0] * area.height)
            ratio = source.shape * source.source_area.width / source.source_area.height / own
            width, height = max(ratio, 1), max(1 / ratio, 1)
            cropped = Box((1 - width) / 2, (1 - height) / 2, width, height).inside(area)
            for place in [area, cropped] if max(width, height) > 1.05 else [area]:
                for turned in (place, _MIRROR.inside(place)):
                    yield WHOLE.relative_to(source.source_area).inside(turned)

    def _fitted_boxes(self, source: Array, points: Points) -> Iterator[Box]:
        for own, mirrored in zip(self._points, (False, True), strict=True):
            if min(len(own.geometry), len(points.geometry)) < _LEAST_INLIERS:
                continue
            distances = np.sqrt(np.maximum(2 - 2 * points.descriptors @ own.descriptors.T, 0))
            nearest, (first, second) = distances.argmin(axis=1), np.partition(distances, 1, axis=1).T[:2]
            kept = (first < _RATIO * second) & (distances.argmin(axis=0)[nearest] == np.arange(len(nearest)))
            old, new = points.geometry[kept, :2] - 0.5, own.geometry[nearest[kept], :2] - 0.5
            if box := _fit(
                old, new, source.shape[::-1], self.grey.shape[::-1], 4, cv2.estimateAffinePartial2D
            ):
                yield box.inside(_MIRROR) if mirrored else box


def points_of(grey: Array) -> Points:
    return find_points(grey, _POINTS)
