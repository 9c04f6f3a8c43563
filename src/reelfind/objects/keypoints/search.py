"""One topic's votes and verifications in a library."""

from collections.abc import Sequence

import numpy as np

from reelfind.channels.keypoints.sift import Points
from reelfind.objects.keypoints.geometry import NO_FIT, Fit, fits
from reelfind.objects.keypoints.neighbours import count_votes, nearest
from reelfind.objects.keypoints.stored import stored_points
from reelfind.objects.keypoints.views import View
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array, Box

NEIGHBOURS = 50
_POINTS_SCANNED, _MOST_NEIGHBOURS = 30_000_000, 3000
_VIEWS_TRIED = 3


class KeypointSearch:
    def __init__(self, snapshot: Snapshot, views: Sequence[View], allowed: Array) -> None:
        self._snapshot, self._views, self._allowed = snapshot, list(views), allowed
        self._rows = keyframe_rows(snapshot, "keypoints", "count")
        self._counts = snapshot.memo("point counts", lambda: self._rows.whole("count"))
        self.fits: dict[int, Fit] = {}
        """By keyframe, with boxes in fractions of the picture inside its bars."""
        self.neighbours = 0
        self.widen(NEIGHBOURS)

    def widen(self, neighbours: int) -> None:
        """Vote with at least so many neighbours for each query point."""
        neighbours = min(neighbours, _MOST_NEIGHBOURS)
        if neighbours <= self.neighbours:
            return
        self.neighbours = neighbours
        vectors = np.concatenate([view.vectors for view in self._views])
        budget = int(np.clip(_POINTS_SCANNED // max(len(vectors), 1), 3000, 20_000)) + 4 * neighbours
        found = nearest(self._snapshot, vectors, neighbours, budget, self._allowed)
        ends = np.cumsum([len(view.vectors) for view in self._views])[:-1]
        shares = zip(np.split(found.similarity, ends), np.split(found.keyframe, ends), strict=True)
        by_view = np.stack([count_votes(*share, len(self._allowed)) for share in shares])
        self._by_view = by_view / np.sqrt(self._counts + np.float32(100))
        self._by_view[[view.negative for view in self._views]] *= 0.8
        self.votes: Array = self._by_view.max(axis=0)

    def points(self, keyframe: int) -> tuple[Points, Array] | None:
        """A keyframe's points, and its width and height in their units."""
        (index,), (row,) = self._rows.locate(np.array([keyframe]))
        if index < 0:
            return None
        segment = self._rows.segments[index]
        return stored_points(segment, row), segment["shape"][row]

    def verify(self, keyframes: Array) -> list[Fit]:
        """Try on each keyframe the views that gave it most votes."""
        new = [keyframe for keyframe in keyframes.tolist() if keyframe not in self.fits]
        self.fits.update(zip(new, threads().map(self._fit, new), strict=True))
        return [self.fits[keyframe] for keyframe in keyframes.tolist()]

    def _fit(self, keyframe: int) -> Fit:
        if not (stored := self.points(keyframe)):
            return NO_FIT
        votes = self._by_view[:, keyframe]
        order = np.argsort(-votes, kind="stable")[:_VIEWS_TRIED]
        views = [self._views[index] for index in order if votes[index] >= 0.4 * votes[order[0]]]
        return max(fits_in_fractions(views, *stored), key=lambda fit: fit.strength, default=NO_FIT)


def fits_in_fractions(views: Sequence[View], points: Points, shape: Array, copies: int = 1) -> list[Fit]:
    """Every view's fits in a frame, with boxes cut to the frame and in fractions of it."""
    found = []
    for fit in (fit for view in views for fit in fits(view, points, copies)):
        x, y, width, height = np.array(fit.box) / np.tile(shape, 2)
        left, top, right, bottom = np.clip([x, y, x + width, y + height], 0, 1).tolist()
        found.append(fit._replace(box=Box(left, top, right - left, bottom - top)))
    return found
