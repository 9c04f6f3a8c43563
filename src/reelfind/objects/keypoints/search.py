"""One topic's votes and verifications in a library."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reelfind.channels.keypoints.sift import Points
from reelfind.objects.keypoints.geometry import NO_FIT, VERIFIED, Fit, fits
from reelfind.objects.keypoints.neighbours import InvertedFile, count_votes
from reelfind.objects.keypoints.probes import Reach
from reelfind.objects.keypoints.stored import stored_points
from reelfind.objects.keypoints.views import View
from reelfind.objects.order import best_first
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array, Box

_NEIGHBOURS, _MOST_NEIGHBOURS = 50, 3000
_POINTS_SCANNED = 30_000_000
_VIEWS_TRIED = 3


class Effort(NamedTuple):
    lists: int
    """Probed for a point, at most."""
    batch: int
    """Keyframes verified at first."""


WITH_LIKENESS, ALONE = Effort(64, 24), Effort(192, 160)
"""Where other channels also propose what to verify, looking further by votes finds nothing more."""


class KeypointSearch:
    def __init__(self, snapshot: Snapshot, views: Sequence[View], allowed: Array, effort: Effort) -> None:
        self._snapshot, self._views, self._allowed, self._effort = snapshot, views, allowed, effort
        self.fits: dict[int, Fit] = {}
        """By keyframe, with boxes in fractions of the picture inside its bars."""
        self._vote(_NEIGHBOURS)

    def _vote(self, neighbours: int) -> None:
        self._neighbours = neighbours
        points = max(sum(len(view.vectors) for view in self._views), 1)
        budget = int(np.clip(_POINTS_SCANNED // points, 3000, 12_000)) + 4 * neighbours
        reach = Reach(budget, self._effort.lists)
        index = InvertedFile(self._snapshot, self._allowed)
        shares = (index.nearest(view.vectors, neighbours, reach) for view in self._views)
        rows = keyframe_rows(self._snapshot, "keypoints", "count")
        crowding = self._snapshot.memo("crowding", lambda: np.sqrt(rows.whole("count") + np.float32(100)))
        self._by_view = np.stack([count_votes(*share, len(self._allowed)) for share in shares]) / crowding
        self._by_view[[view.negative for view in self._views]] *= 0.8
        self.votes: Array = self._by_view.max(axis=0)

    def most_voted(self, count: int) -> Array:
        return best_first(np.where(self.votes > 0, self.votes, -np.inf), count)

    def verify_by_votes(self) -> None:
        """Go down the votes while fits hold, with more neighbours once the fits outnumber them."""
        while True:
            self.verify_in_order(self.most_voted(len(self.fits) + 8 * self._neighbours))
            verified = sum(fit.strength >= VERIFIED for fit in self.fits.values())
            if verified < self._neighbours or self._neighbours == _MOST_NEIGHBOURS:
                return
            self._vote(min(8 * verified, _MOST_NEIGHBOURS))

    def verify_in_order(self, keyframes: Array) -> None:
        """Verify those that are new, batch by batch, until a batch's second half all but fails."""
        waiting, size = (
            [keyframe for keyframe in keyframes.tolist() if keyframe not in self.fits],
            self._effort.batch,
        )
        while waiting:
            batch, waiting = waiting[:size], waiting[size:]
            found = list(threads().map(self._fit, batch))
            self.fits.update(zip(batch, found, strict=True))
            if sum(fit.strength >= VERIFIED for fit in found[size // 2 :]) < max(2, size // 40):
                return
            size += size // 4

    def _fit(self, keyframe: int) -> Fit:
        """Try the views that gave the keyframe most votes."""
        if not (stored := stored_points(self._snapshot, keyframe)):
            return NO_FIT
        votes = self._by_view[:, keyframe]
        order = np.argsort(-votes, kind="stable")[:_VIEWS_TRIED]
        views = [self._views[index] for index in order if votes[index] >= 0.4 * votes[order[0]]]
        return max(fits_in_fractions(views, *stored), key=lambda fit: fit.strength, default=NO_FIT)


def fits_in_fractions(views: Sequence[View], points: Points, shape: Array, copies: int = 1) -> list[Fit]:
    """Every view's fits in a frame, with boxes cut to the frame and in fractions of it."""
    frame = Box(0, 0, *shape.tolist())
    found = (fit for view in views for fit in fits(view, points, copies))
    return [fit._replace(box=fit.box and fit.box.cut_to(frame).relative_to(frame)) for fit in found]
