"""Follow hits through the video itself, where the index has only keyframes."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import cv2
import numpy as np

from reelfind.errors import LibraryError
from reelfind.media.frame import Frame, fitted
from reelfind.objects.following import Patch
from reelfind.objects.query import CHANNELS, Query
from reelfind.objects.spotting import Spotter
from reelfind.objects.viewing import DOUBT, Viewing
from reelfind.store.cores import one_blas_thread
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array, Box, Hit, Topic

_FOLLOWED_SECONDS = 1.0
"""Following does not notice a further copy that comes slowly into view, so it is trusted only this long."""
_BLURRED_DOUBT = 6.0
"""For a thing without keypoints that was there a moment ago: every blurred frame shows it only faintly."""
_SMALL_SIDE, _NOISE = 160, 12


class Sighting(NamedTuple):
    time: float
    duration: float
    boxes: tuple[Box, ...]
    """Of every copy, in fractions of the displayed picture; none while the thing is out of view."""


class Watcher:
    def __init__(self, snapshot: Snapshot, topic: Topic) -> None:
        channels = [name for name in CHANNELS if snapshot.segments(name)]
        if not channels:
            raise LibraryError(
                f"Following hits through the video takes one of the channels {', '.join(CHANNELS)}."
            )
        self._snapshot = snapshot
        with one_blas_thread():
            self._spotter = Spotter(snapshot, Query.of(snapshot, topic, channels))

    def sightings(self, hits: Sequence[Hit], step: float) -> Iterator[list[Sighting]]:
        """For each hit, from its start to its end, with a look about every `step` seconds.

        The work begins at once. Reading the result raises UnreachableError for a file that is offline.
        """

        def watched(hit: Hit) -> list[Sighting]:
            with one_blas_thread():
                return list(self._sightings(hit, step))

        return threads().map(watched, hits)

    def _sightings(self, hit: Hit, step: float) -> Iterator[Sighting]:
        recording, table = self._snapshot.resolve(hit.file, hit.region), keyframe_table(self._snapshot)
        viewing = Viewing(self._spotter, recording, hit.at)
        count = max(1, round((hit.end - hit.start) / step))
        length, index = (hit.end - hit.start) / count, 0
        tracker = _Tracker(viewing, table.start[table.of_recording(recording.id)])
        with closing(viewing.frames(hit.start, max(hit.end, hit.start + 1e-3))) as frames:
            for frame in frames:
                while index < count and hit.start + (index + 0.5) * length <= frame.time + frame.duration:
                    boxes = tuple(box.inside(recording.area) for box in tracker.boxes(frame))
                    yield Sighting(hit.start + index * length, length, boxes)
                    index += 1


class _Tracker:
    """Describes a frame only where the last description cannot be carried over to it."""

    def __init__(self, viewing: Viewing, news: Array) -> None:
        """`news` are the times at which the index saw something new."""
        self._viewing, self._news = viewing, news
        self._copies: list[Patch] = []
        self._small: Array = np.zeros(0)
        self._trusted_until = self._roughly_seen = -np.inf

    def boxes(self, frame: Frame) -> list[Box]:
        small = frame.grey(fitted(frame.width, frame.height, _SMALL_SIDE))
        if small.shape != self._small.shape or cv2.norm(small, self._small, cv2.NORM_INF) > _NOISE:
            self._small = small
            trusted = self._copies and frame.time < self._trusted_until
            if not (trusted and all(patch.follow(frame) for patch in self._copies)):
                doubt = _BLURRED_DOUBT if frame.time < self._roughly_seen + _FOLLOWED_SECONDS else DOUBT
                self._copies = self._viewing.copies(frame, doubt, closely=True)
                if any(patch.rough for patch in self._copies):
                    self._roughly_seen = frame.time
                later = self._news[self._news > frame.time]
                self._trusted_until = later.min(initial=frame.time + _FOLLOWED_SECONDS)
        return [patch.box for patch in self._copies]
