"""Follow hits through the video itself, where the index has only keyframes."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import cv2
import numpy as np

from reelfind.media.frame import Frame, fitted
from reelfind.objects.query import Query
from reelfind.objects.retrieval import retriever_of
from reelfind.objects.video.templates import Template
from reelfind.objects.video.viewing import Viewing
from reelfind.store.cores import one_blas_thread
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array, Box, Hit, Topic

_FOLLOWED_SECONDS = 1.0
"""Following does not notice a further copy that comes slowly into view, so it is trusted only this long."""
_SMALL_SIDE, _NOISE = 160, 12
"""A frame that differs from the last by no more grey levels than this, seen this small, is the same."""


class Sighting(NamedTuple):
    time: float
    duration: float
    boxes: tuple[Box, ...]
    """Of every copy, in fractions of the displayed picture; none while the thing is out of view."""


class Watcher:
    def __init__(self, snapshot: Snapshot, topic: Topic, channels: Sequence[str]) -> None:
        """The `channels` are those that the search used."""
        self._snapshot, query = snapshot, Query(topic)
        with one_blas_thread():
            self._matchers = [it for name in channels for it in retriever_of(snapshot, name).matchers(query)]

    def sightings(self, hits: Sequence[Hit], step: float) -> Iterator[list[Sighting]]:
        """For each hit, from its start to its end, with a look about every `step` seconds.

        The work begins at once. Reading the result raises UnreachableError for a file that cannot be read.
        """

        def watched(hit: Hit) -> list[Sighting]:
            with one_blas_thread():
                return list(self._sightings(hit, step))

        return threads().map(watched, hits)

    def _sightings(self, hit: Hit, step: float) -> Iterator[Sighting]:
        recording, table = self._snapshot.resolve(hit.file, hit.region), keyframe_table(self._snapshot)
        viewing = Viewing(self._matchers, recording, hit.at)
        step = max(step, 1 / float(recording.info.rate or 1))  # a frame needs only one look
        count = max(1, round((hit.end - hit.start) / step))
        length, index = (hit.end - hit.start) / count, 0
        tracker = _Tracker(viewing, table.start[table.of_recording(recording.id)])
        with closing(viewing.frames(hit.start, max(hit.end, hit.start + 1e-4))) as frames:
            for frame in frames:
                while index < count and hit.start + (index + 0.5) * length <= frame.time + frame.duration:
                    boxes = tuple(box.inside(recording.area) for box in tracker.boxes(frame))
                    yield Sighting(hit.start + index * length, length, boxes)
                    index += 1


class _Tracker:
    """Describes a frame only where the last description cannot be carried over to it."""

    def __init__(self, viewing: Viewing, keyframe_starts: Array) -> None:
        self._viewing, self._keyframe_starts = viewing, keyframe_starts
        self._copies: list[Template] = []
        self._small: Array = np.zeros(0)
        self._trusted_until = -np.inf

    def boxes(self, frame: Frame) -> list[Box]:
        small = frame.grey(fitted(frame.width, frame.height, _SMALL_SIDE))
        if small.shape != self._small.shape or cv2.norm(small, self._small, cv2.NORM_INF) > _NOISE:
            self._small = small
            trusted = self._copies and frame.time < self._trusted_until
            if not (trusted and all(template.follow(frame) for template in self._copies)):
                self._copies = self._viewing.copies(frame, tight=True)
                later = self._keyframe_starts[self._keyframe_starts > frame.time]
                self._trusted_until = later.min(initial=frame.time + _FOLLOWED_SECONDS)
        return [template.box for template in self._copies]
