"""Is the thing in this one picture, and where? The verdict's evidence, taken from pixels instead of the index."""

from typing import NamedTuple

import cv2
import numpy as np

from reelfind.channels.embedding import encode
from reelfind.channels.keypoints.quantiser import quantiser
from reelfind.channels.keypoints.sift import FRAME_POINTS, Points, frame_points
from reelfind.media.frame import cut, resized
from reelfind.objects import evidence
from reelfind.objects.embeddings.aim import Aim, region_boxes
from reelfind.objects.embeddings.space import fixed_spaces
from reelfind.objects.examples import Exemplar
from reelfind.objects.keypoints.geometry import NO_FIT, VERIFIED, Fit
from reelfind.objects.keypoints.search import fits_in_fractions
from reelfind.objects.query import Query, embedding
from reelfind.store.snapshot import Snapshot
from reelfind.types import WHOLE, Array, Box, Columns

_MOST_COPIES = 12
_CLOSE_UP_SIDE, _LEAST_CORRELATION, _MOST_TEMPLATES = 128, 0.5, 6


class Spotted(NamedTuple):
    odds: float
    boxes: list[Box]
    """Of every copy, in fractions of the picture."""
    sharp: bool
    """Whether they come from keypoints, or only say roughly where."""


class Spotter:
    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot, self._query = snapshot, query
        self._channels = list(query.vectors) or ["meaning"] * (query.text is not None)

    def spot(self, rgb: Array, enough: float) -> Spotted:
        """It spares the learned channels where keypoints alone give `enough` log odds."""
        copies = self._copies(rgb)
        columns: Columns = evidence.fit_columns(copies[:1] or [NO_FIT]) if self._query.views else {}
        sharp = [fit.box for fit in copies if fit.box and fit.strength >= VERIFIED]
        rough = [fit.box for fit in copies[:1] if fit.box]
        if not columns or evidence.log_odds(columns)[0] < enough:
            for channel in self._channels:
                frames, box = self._embed(channel, rgb)
                columns, rough = columns | evidence.fixed_columns(self._query, channel, frames), [box]
        return Spotted(float(evidence.log_odds(columns)[0]), sharp or rough, bool(sharp))

    def close_up(self, rgb: Array, rough: Box) -> Box:
        """A tighter box from the rough one's surroundings: by the example's own pattern, or else by likeness."""
        left, top = max(rough.x - rough.width / 3, 0), max(rough.y - rough.height / 3, 0)
        right, bottom = min(rough.x + rough.width * 4 / 3, 1), min(rough.y + rough.height * 4 / 3, 1)
        area = Box(left, top, right - left, bottom - top)
        part = np.ascontiguousarray(cut(rgb, area))
        found = [_correlate(part, exemplar) for exemplar in self._query.exemplars[:_MOST_TEMPLATES]]
        correlation, box = max(found, default=(0.0, WHOLE))
        if correlation >= _LEAST_CORRELATION:
            return box.inside(area)
        return self._embed(self._channels[-1], part)[1].inside(area) if self._channels else rough

    def _embed(self, channel: str, rgb: Array) -> tuple[Columns, Box]:
        """The picture's columns, as if stored, and the part of it that is most like the query."""
        model, query = embedding(self._snapshot, channel), self._query
        frames = encode(model.embed(rgb))
        if query.text is not None and not query.vectors:
            aim = Aim.of_words(query.text)
        else:
            aim = Aim.of_pictures(channel, fixed_spaces(channel), query.vectors[channel])
        return frames, Box(*region_boxes(aim.by_region(frames), model.regions)[0].tolist())

    def _copies(self, rgb: Array) -> list[Fit]:
        """Fits that do not lie on one another, strongest first."""
        if not self._query.views:
            return []
        geometry, descriptors = frame_points(rgb, 3 * FRAME_POINTS)
        points, shape = (
            Points(geometry, quantiser().rotate(descriptors)),
            np.array(rgb.shape[1::-1]) / max(rgb.shape[:2]),
        )
        apart: list[Fit] = []
        for fit in sorted(
            fits_in_fractions(self._query.views, points, shape, _MOST_COPIES), key=lambda it: -it.strength
        ):
            if not any(_overlaps(fit.box, other.box) for other in apart):
                apart.append(fit)
        return apart


def _correlate(rgb: Array, exemplar: Exemplar) -> tuple[float, Box]:
    """The best normalised correlation of the example with the picture, over sizes, and where it is."""
    scale = _CLOSE_UP_SIDE / max(rgb.shape[:2])
    size = max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)
    picture, thing = _detail(resized(rgb, size)), exemplar.surroundings(0)[0]
    best = 0.0, WHOLE
    for side in np.geomspace(14, _CLOSE_UP_SIDE * 0.8, 12):
        width, height = (
            np.rint(np.array(thing.shape[1::-1]) * side / np.sqrt(thing[..., 0].size)).astype(int).tolist()
        )
        if 4 <= width <= size[0] and 4 <= height <= size[1]:
            scores = cv2.matchTemplate(
                picture, _detail(resized(thing, (width, height))), cv2.TM_CCOEFF_NORMED
            )
            _, peak, _, (x, y) = cv2.minMaxLoc(scores)
            # A small pattern fits somewhere by chance.
            best = max(best, (peak - 3 / side, Box(x, y, width, height).relative_to(Box(0, 0, *size))))
    return best


def _detail(rgb: Array) -> Array:
    """Without the mean and the finest grain, which lighting and tilt change most."""
    return cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), 0.8)


def _overlaps(a: Box | None, b: Box | None) -> bool:
    if a is None or b is None:
        return False
    across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    down = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    return max(across, 0) * max(down, 0) > 0.4 * min(a.width * a.height, b.width * b.height)
