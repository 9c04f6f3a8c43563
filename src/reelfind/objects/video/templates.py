"""Find a part of one frame again in another by its pixels, at a small fraction of a description's cost."""

import cv2
import numpy as np

from reelfind.media.frame import Frame, fitted
from reelfind.types import WHOLE, Array, Box

_CORE, _SURROUNDINGS = 0.9, 3
"""Times the area's side: what the template keeps, and where it is sought."""
_LONGEST_SIDE, _LEAST_SIDE = 640, 8
_MOST_DIFFERENCE = 32
"""In grey levels, at any spot. A template of little contrast is allowed less."""
_ALIGNING = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3


class Template:
    """An area of a frame, seen about `side` pixels wide, and the box of a thing that moves with it."""

    def __init__(self, frame: Frame, area: Box, side: int, box: Box) -> None:
        self.box = box
        """In fractions, where it was last found."""
        scale = side / max(area.area * frame.width * frame.height, 1) ** 0.5
        longest = min(scale * max(frame.width, frame.height), _LONGEST_SIDE)
        self._size = fitted(frame.width, frame.height, longest)
        self._place = area.scaled(_CORE)
        pixels, corner = self._cut(self._grey(frame), self._place)
        self._pixels = pixels.copy()
        self._centre = np.add(box[:2], np.divide(box[2:], 2)) * self._size - corner
        self._shape = np.multiply(box[2:], self._size)

    def _grey(self, frame: Frame) -> Array:
        return cv2.GaussianBlur(frame.grey(self._size), (0, 0), 1)

    def _cut(self, grey: Array, area: Box) -> tuple[Array, Array]:
        x, y, width, height = area.cut_to(WHOLE)
        first, last = np.rint(np.multiply([(x, y), (x + width, y + height)], self._size)).astype(int)
        return grey[first[1] : last[1], first[0] : last[0]], first

    def follow(self, frame: Frame) -> bool:
        """Whether all of it is there, near where it last was, and looks as it did at first."""
        window, corner = self._cut(self._grey(frame), self._place.scaled(_SURROUNDINGS))
        if (motion := _aligned(self._pixels, window)) is None:
            return False
        shape = self._shape * np.linalg.norm(motion[:, :2], axis=0) / self._size
        centre = (motion[:, :2] @ self._centre + motion[:, 2] + corner) / self._size
        self.box = Box(*(centre - shape / 2).tolist(), *shape.tolist()).cut_to(WHOLE)
        x, y = ((motion[:, 2] + corner) / self._size).tolist()
        self._place = self._place._replace(x=x, y=y)
        return True


def _aligned(template: Array, window: Array) -> Array | None:
    """The affine transform that lays the template on the same pixels in the window, if there is one."""
    if min(template.shape) < _LEAST_SIDE or np.less(window.shape, template.shape).any():
        return None
    _, _, (x, y), _ = cv2.minMaxLoc(cv2.matchTemplate(window, template, cv2.TM_SQDIFF))
    motion: Array = np.array([[1, 0, x], [0, 1, y]], np.float32)
    try:
        everywhere = np.ones_like(window)
        _, motion = cv2.findTransformECC(
            template, window, motion, cv2.MOTION_AFFINE, _ALIGNING, everywhere, 1
        )
    except cv2.error:  # how OpenCV says that the two are unrelated
        return None
    found = cv2.warpAffine(
        window, motion, template.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    return (
        motion if cv2.norm(found, template, cv2.NORM_INF) <= min(template.std(), _MOST_DIFFERENCE) else None
    )
