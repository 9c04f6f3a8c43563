"""The frames of one appearance, judged by the matchers and the fusion that judged its keyframes."""

from collections.abc import Generator, Sequence

import numpy as np

from reelfind.channels.keyframes import crop_of, picture_of
from reelfind.media.frame import Frame, cut
from reelfind.media.identity import reachable
from reelfind.media.reader import frame_at, read_frames
from reelfind.objects import fusion
from reelfind.objects.retrieval import BoxQuality, Evidence, Matcher
from reelfind.objects.video.templates import Template
from reelfind.types import WHOLE, Box, Recording

_THING_SIDE, _SCENE_SIDE = 48, 120
"""In pixels: of the template of a thing, and of a whole picture."""


class Inspection:
    """One frame's log odds before any doubts, as for a match's neighbours, and where the thing is."""

    def __init__(self, matchers: Sequence[Matcher], frame: Frame) -> None:
        self._frame, rgb = frame, picture_of(frame)
        self._crop = crop_of(rgb)
        self._rgb = np.ascontiguousarray(cut(rgb, self._crop))
        seen: list[fusion.Observation] = []
        best_copies: list[fusion.Observation] = []
        for matcher in sorted(matchers, key=lambda matcher: not matcher.cheap):
            seen.append((matcher, evidence := matcher.inspect(self._rgb)))
            first = {name: values[:1] for name, values in evidence.features.items()}
            best_copies.append((matcher, Evidence(first, evidence.boxes[:1], evidence.box_quality[:1])))
            self.log_odds = float(fusion.scores(best_copies, 1)[0])
            # The dear matchers are spared where a cheap one has both found and placed the thing.
            if self.log_odds > 0 and evidence.box_quality[0] == BoxQuality.EXACT:
                break
        self._placer, self._placed = seen[fusion.best_placing(best_copies)[0]]

    def copies(self, tight: bool) -> list[Template]:
        frame, crop, (_, boxes, quality) = self._frame, self._crop, self._placed
        if exact := [Box(*box).inside(crop) for box in boxes[quality == BoxQuality.EXACT].tolist()]:
            return [Template(frame, box, _THING_SIDE, box) for box in exact]
        box = WHOLE if quality[0] == BoxQuality.NONE else Box(*boxes[0].tolist())
        box = self._placer.tighten(self._rgb, box) if tight else box
        # A rough box may have missed the thing, which is then only surely there while the whole picture is.
        return [Template(frame, crop, _SCENE_SIDE, box.inside(crop))]


class Viewing:
    """Frames and boxes are of the recording's own area. It raises UnreachableError if that is away."""

    def __init__(self, matchers: Sequence[Matcher], recording: Recording, at: float) -> None:
        """`at` is the moment that shows the thing best."""
        self.recording, self.at, self._source = recording, at, reachable(recording)
        self._matchers = [matcher for matcher in matchers if matcher.decides] or matchers
        self._peak: Inspection | None = None

    def frames(self, start: float, end: float) -> Generator[Frame, None, None]:
        for frame in read_frames(self._source, self.recording.info, start, end):
            yield frame.cropped(self.recording.area)

    def frame_at(self, time: float) -> Frame:
        return frame_at(self._source, self.recording.info, time).cropped(self.recording.area)

    def peak(self) -> Inspection:
        if self._peak is None:
            self._peak = Inspection(self._matchers, self.frame_at(self.at))
        return self._peak

    def copies(self, frame: Frame, across_cut: bool = False, tight: bool = False) -> list[Template]:
        """Empty unless the frame continues the appearance."""
        inspection = Inspection(self._matchers, frame)
        # The peak matters only where it is itself no match, as where a person accepted the hit.
        shows = fusion.continues(inspection.log_odds, 0, across_cut) or fusion.continues(
            inspection.log_odds, self.peak().log_odds, across_cut
        )
        return inspection.copies(tight) if shows else []
