"""Follow a hit through the video itself, where the index has only keyframes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from reelfind.channels.keyframes import crop_of, picture_of
from reelfind.errors import LibraryError, UnreachableError
from reelfind.media.frame import Frame, cut, fitted
from reelfind.media.reader import frame_at, read_frames
from reelfind.objects.query import CHANNELS, Query
from reelfind.objects.spotting import Spotter
from reelfind.store.cores import one_blas_thread
from reelfind.store.scope import clipped
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Box, Hit, Recording, Scope, Source, Topic

_DOUBT = 3.0
"""Inside a hit, a frame may fall this far short in log odds and still count."""
_REACH_SECONDS = 2.0


class Sighting(NamedTuple):
    time: float
    duration: float
    boxes: tuple[Box, ...]
    """Of every copy, in fractions of the displayed picture; none while the thing is out of view."""


class Watcher:
    """Its methods raise UnreachableError for a file that is offline."""

    def __init__(self, snapshot: Snapshot, topic: Topic | Query) -> None:
        channels = [name for name in CHANNELS if snapshot.segments(name)]
        if not channels:
            raise LibraryError(
                f"Following hits through the video takes one of the channels {', '.join(CHANNELS)}."
            )
        self._snapshot = snapshot
        self._spotter = Spotter(
            snapshot, topic if isinstance(topic, Query) else Query.of(snapshot, topic, channels)
        )

    def _open(self, hit: Hit) -> tuple[Recording, Scope, Source]:
        recording = self._snapshot.resolve(hit.file, hit.region)
        for source in recording.sources:
            if all(map(os.path.exists, source.parts or [source.path])):
                return recording, source
        raise UnreachableError(f"{hit.file} is offline")

    def _look(self, frame: Frame, area: Box, enough: float, closely: bool = False) -> tuple[float, list[Box]]:
        """Log odds that the frame shows the thing and, if they are `enough`, where."""
        rgb = picture_of(frame.cropped(area))
        crop = crop_of(rgb)
        rgb = np.ascontiguousarray(cut(rgb, crop))
        odds, boxes, sharp = self._spotter.spot(rgb, enough)
        boxes = boxes if odds >= enough else []
        if closely and not sharp:
            boxes = [self._spotter.close_up(rgb, box) for box in boxes]
        return odds, [box.inside(crop).inside(area) for box in boxes]

    def _at_best(
        self, recording: Recording, source: Source, hit: Hit, closely: bool
    ) -> tuple[float, list[Box]]:
        """The odds that a frame needs, lower where the hit's best one is faint; and that one's boxes."""
        odds, boxes = self._look(frame_at(source, recording.info, hit.at), recording.area, 0.0, closely)
        return min(odds, 0.0) - _DOUBT, boxes

    def sightings(self, hits: Sequence[Hit], step: float) -> Iterator[list[Sighting]]:
        """For each hit, from its start to its end, with a look about every `step` seconds."""
        with one_blas_thread():
            yield from threads().map(lambda hit: list(self._sightings(hit, step)), hits)

    def _sightings(self, hit: Hit, step: float) -> Iterator[Sighting]:
        recording, source = self._open(hit)
        threshold, _ = self._at_best(recording, source, hit, closely=False)
        count = max(1, round((hit.end - hit.start) / step))
        length, index = (hit.end - hit.start) / count, 0
        seen, boxes = None, list[Box]()
        with closing(
            read_frames(source, recording.info, hit.start, max(hit.end, hit.start + 1e-3))
        ) as frames:
            for frame in frames:
                while index < count and hit.start + (index + 0.5) * length <= frame.time + frame.duration:
                    small = frame.grey(fitted(frame.width, frame.height, 160))
                    if seen is None or seen.shape != small.shape or cv2.norm(small, seen, cv2.NORM_INF) > 12:
                        seen, (_, boxes) = small, self._look(frame, recording.area, threshold, closely=True)
                    yield Sighting(hit.start + index * length, length, tuple(boxes))
                    index += 1

    def exact(self, hit: Hit, scope: Scope) -> Hit:
        """The hit from the first frame that shows the thing to the last, with the tightest box to be had."""
        recording, source = self._open(hit)
        threshold, boxes = self._at_best(recording, source, hit, closely=True)
        hit = replace(hit, box=boxes[0] if boxes else hit.box)
        if recording.info.still:
            return hit

        def edge(near: float, direction: int) -> float:
            """Where the thing comes (-1) or goes (1), no further in than the moment that shows it best."""
            low, high = max(near - _REACH_SECONDS, 0), near + _REACH_SECONDS
            low, high = (max(low, hit.at), high) if direction > 0 else (low, min(high, hit.at + 1e-4))
            frames = [
                (it.time, it.time + it.duration) for it in read_frames(source, recording.info, low, high)
            ]
            frames = frames[::direction]  # from the inside outwards
            guess = sum(direction * (near - (start + end) / 2) > 0 for start, end in frames)

            def shows(index: int) -> bool:
                frame = frame_at(source, recording.info, sum(frames[index]) / 2)
                # Beyond the hit, a frame gets no benefit of the doubt: it may show a look-alike.
                least = threshold if index < guess else threshold + _DOUBT
                return self._look(frame, recording.area, least)[0] >= least

            inside = _count_true(shows, len(frames), guess)
            return frames[inside - 1][direction > 0] if inside else near

        (start, end), *_ = clipped([(edge(hit.start, -1), edge(hit.end, 1))], scope) or [(hit.start, hit.end)]
        return replace(hit, start=start, end=end)


def _count_true(test: Callable[[int], bool], length: int, guess: int) -> int:
    """How many of the first indexes pass the test, by bisection that begins on both sides of the guess."""
    low, high = 0, length
    while low < high:
        middle = next((hint for hint in (guess, guess - 1) if low <= hint < high), (low + high) // 2)
        low, high = (middle + 1, high) if test(middle) else (low, middle)
    return low
