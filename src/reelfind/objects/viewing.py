"""The frames of one appearance, and whether each shows the thing."""

import os
from collections.abc import Generator

import numpy as np

from reelfind.channels.keyframes import crop_of, picture_of
from reelfind.errors import UnreachableError
from reelfind.media.frame import Frame, cut
from reelfind.media.reader import frame_at, read_frames
from reelfind.objects.following import Patch
from reelfind.objects.spotting import Spotter
from reelfind.types import Recording

DOUBT = 3.0
"""Inside an appearance, a frame may fall this far short in log odds and still count."""
_THING_SIDE, _SCENE_SIDE = 48, 120


class Viewing:
    """Frames and boxes are of the recording's own area. It raises UnreachableError for an offline file."""

    def __init__(self, spotter: Spotter, recording: Recording, at: float) -> None:
        """`at` is a moment that is known to show the thing."""
        self.recording, self.at, self._spotter = recording, at, spotter
        online = [it for it in recording.sources if all(map(os.path.exists, it.parts or [it.path]))]
        if not online:
            raise UnreachableError(f"{recording.sources[0].path} is offline")
        self._source = online[0]
        self._best: tuple[float, list[Patch]] | None = None

    def frames(self, start: float, end: float) -> Generator[Frame, None, None]:
        for frame in read_frames(self._source, self.recording.info, start, end):
            yield frame.cropped(self.recording.area)

    def frame_at(self, time: float) -> Frame:
        return frame_at(self._source, self.recording.info, time).cropped(self.recording.area)

    def best(self) -> tuple[float, list[Patch]]:
        """The log odds at the moment that is known to show the thing, and its copies there."""
        if self._best is None:
            look = _Look(self._spotter, self.frame_at(self.at), 0.0)
            self._best = look.odds, look.copies(closely=True)
        return self._best

    def copies(self, frame: Frame, doubt: float = DOUBT, closely: bool = False) -> list[Patch]:
        """None unless the frame shows the thing. It needs less where even the best moment is faint."""
        look = _Look(self._spotter, frame, -doubt)
        return (
            look.copies(closely)
            if look.odds >= -doubt or look.odds >= self.best()[0] - min(doubt, DOUBT)
            else []
        )


class _Look:
    def __init__(self, spotter: Spotter, frame: Frame, enough: float) -> None:
        self._spotter, self._frame, rgb = spotter, frame, picture_of(frame)
        self._crop = crop_of(rgb)
        self._rgb = np.ascontiguousarray(cut(rgb, self._crop))
        self.odds, self._boxes, self._sharp = spotter.spot(self._rgb, enough)

    def copies(self, closely: bool) -> list[Patch]:
        frame, crop = self._frame, self._crop
        if self._sharp:
            return [Patch(frame, box.inside(crop), _THING_SIDE, box.inside(crop)) for box in self._boxes]
        boxes = [self._spotter.close_up(self._rgb, box) if closely else box for box in self._boxes]
        # A rough box may have missed the thing, which is then only surely there while the whole picture is.
        return [Patch(frame, crop, _SCENE_SIDE, box.inside(crop)) for box in boxes]
