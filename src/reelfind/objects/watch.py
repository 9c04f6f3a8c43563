"""Look for a thing in the video itself, frame by frame, where the index has only keyframes."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from reelfind.channels.embedding import encode
from reelfind.channels.keyframes import crop_of, picture_of
from reelfind.channels.keypoints.quantiser import quantiser
from reelfind.channels.keypoints.sift import FRAME_POINTS, Points, frame_points
from reelfind.errors import UnreachableError
from reelfind.media.frame import Frame, cut, fitted
from reelfind.media.reader import frame_at, read_frames
from reelfind.objects import evidence
from reelfind.objects.embeddings.aim import Aim, region_boxes
from reelfind.objects.embeddings.space import fixed_spaces
from reelfind.objects.keypoints.geometry import NO_FIT, VERIFIED, Fit
from reelfind.objects.keypoints.search import fits_in_fractions
from reelfind.objects.query import CHANNELS, Query, embedding
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Box, Hit, Recording, Source, Topic

_MOST_COPIES = 12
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
        self._snapshot = snapshot
        self._query = topic if isinstance(topic, Query) else Query.of(snapshot, topic, channels)

    def _open(self, hit: Hit) -> tuple[Recording, Source]:
        recording = self._snapshot.resolve(hit.file, hit.region)
        for source in recording.sources:
            if source.path.exists():
                return recording, source
        raise UnreachableError(f"{hit.file} is offline")

    def _look(self, frame: Frame, area: Box, enough: float) -> tuple[float, list[Box]]:
        """Log odds that the frame shows the thing, and where. It stops looking once the odds are `enough`."""
        rgb = picture_of(frame.cropped(area))
        crop = crop_of(rgb)
        rgb, query, columns, boxes = np.ascontiguousarray(cut(rgb, crop)), self._query, {}, []
        if query.views:
            copies = self._copies(rgb)
            columns = evidence.fit_columns(copies[:1] or [NO_FIT])
            boxes = [fit.box for fit in copies if fit.box and fit.strength >= VERIFIED]
        if not columns or evidence.log_odds(columns)[0] < enough:
            likeliest = None
            for channel in query.vectors or ["meaning"] * (query.text is not None):
                model = embedding(self._snapshot, channel)
                frames = encode(model.embed(rgb))
                columns |= evidence.fixed_columns(query, channel, frames)
                if query.text is not None and not query.vectors:
                    aim = Aim.of_words(query.text)
                else:
                    aim = Aim.of_pictures(channel, fixed_spaces(channel), query.vectors[channel])
                likeliest = Box(*region_boxes(aim.by_region(frames), model.regions)[0].tolist())
            boxes = boxes or ([likeliest] if likeliest else [fit.box for fit in copies[:1] if fit.box])
        return float(evidence.log_odds(columns)[0]), [box.inside(crop).inside(area) for box in boxes]

    def _copies(self, rgb: Array) -> list[Fit]:
        """Fits that do not lie on one another, strongest first."""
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

    def _threshold(self, recording: Recording, source: Source, hit: Hit) -> float:
        """The odds at which a frame near this hit counts: lower for a hit that is itself faint."""
        odds, _ = self._look(frame_at(source, recording.info, hit.at), recording.area, 0.0)
        return min(odds, 0.0) - _DOUBT

    def sightings(self, hit: Hit, step: float) -> Iterator[Sighting]:
        """They cover the hit from start to end, with a look about every `step` seconds."""
        recording, source = self._open(hit)
        threshold = self._threshold(recording, source, hit)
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
                        odds, boxes = self._look(frame, recording.area, threshold)
                        seen, boxes = small, boxes if odds >= threshold else []
                    yield Sighting(hit.start + index * length, length, tuple(boxes))
                    index += 1

    def exact(self, hit: Hit) -> Hit:
        """The hit from the first frame that shows the thing to the last."""
        recording, source = self._open(hit)
        if recording.info.still:
            return hit
        threshold = self._threshold(recording, source, hit)

        def edge(near: float, direction: int) -> float:
            """Where the thing comes (-1) or goes (1), no further in than the moment that shows it best."""
            low, high = max(near - _REACH_SECONDS, 0), near + _REACH_SECONDS
            low, high = (max(low, hit.at), high) if direction > 0 else (low, min(high, hit.at + 1e-4))
            frames = [
                (it.time, it.time + it.duration) for it in read_frames(source, recording.info, low, high)
            ]
            frames = frames[::direction]  # from the inside outwards
            if not frames:
                return near
            guess = sum(direction * (near - (start + end) / 2) > 0 for start, end in frames)

            def shows(index: int) -> bool:
                frame = frame_at(source, recording.info, sum(frames[index]) / 2)
                return self._look(frame, recording.area, threshold)[0] >= threshold

            inside = _count_true(shows, len(frames), guess)
            return frames[inside - 1][direction > 0] if inside else near

        return replace(hit, start=edge(hit.start, -1), end=edge(hit.end, 1))


def _count_true(test: Callable[[int], bool], length: int, guess: int) -> int:
    """How many of the first indexes pass the test, by bisection that begins on both sides of the guess."""
    low, high = 0, length
    hints = [guess, guess - 1]
    while low < high:
        middle = next((hint for hint in hints if low <= hint < high), (low + high) // 2)
        low, high = (middle + 1, high) if test(middle) else (low, middle)
    return low


def _overlaps(a: Box | None, b: Box | None) -> bool:
    if a is None or b is None:
        return False
    across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    down = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    return max(across, 0) * max(down, 0) > 0.4 * min(a.width * a.height, b.width * b.height)
