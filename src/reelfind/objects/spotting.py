"""Is the thing in this one picture, and where? The verdict's evidence, from pixels instead of the index."""

from typing import NamedTuple

import numpy as np

from reelfind.channels.keypoints.quantiser import quantiser
from reelfind.channels.keypoints.sift import FRAME_POINTS, Points, frame_points
from reelfind.media.frame import cut
from reelfind.objects import evidence, verdicts
from reelfind.objects.embeddings.aim import Aim
from reelfind.objects.embeddings.codes import Codes
from reelfind.objects.keypoints.geometry import NO_FIT, VERIFIED, Fit
from reelfind.objects.keypoints.search import fits_in_fractions
from reelfind.objects.query import Query, embedding
from reelfind.store.snapshot import Snapshot
from reelfind.types import WHOLE, Array, Box, Columns

_MOST_COPIES = 12
_SMALL = 0.4


class Spotted(NamedTuple):
    odds: float
    boxes: list[Box]
    """Of every copy, in fractions of the picture."""
    sharp: bool
    """Whether they come from keypoints, or only say roughly where."""


class Spotter:
    def __init__(self, snapshot: Snapshot, query: Query) -> None:
        self._snapshot, self._query, self._aims = snapshot, query, query.fixed_aims

    def spot(self, rgb: Array, enough: float) -> Spotted:
        """It spares the learned channels where keypoints alone give `enough` log odds."""
        copies = self._copies(rgb)
        columns: Columns = evidence.fit_columns(copies[:1] or [NO_FIT]) if self._query.views else {}
        sharp = [fit.box for fit in copies if fit.box and fit.strength >= VERIFIED]
        rough = [fit.box for fit in copies[:1] if fit.box]
        if not columns or verdicts.log_odds(columns)[0] < enough:
            for name, aim in self._aims.items():
                codes, box = self._embed(aim, rgb)
                columns, rough = columns | evidence.fixed_columns({name: aim}, {aim.channel: codes}), [box]
        return Spotted(float(verdicts.log_odds(columns)[0]), sharp or rough, bool(sharp))

    def close_up(self, rgb: Array, rough: Box) -> Box:
        """A tighter box for a small thing, from the regions of the rough one's surroundings."""
        if not self._aims or rough.width > _SMALL:
            return rough
        area = Box(-1 / 3, -1 / 3, 5 / 3, 5 / 3).inside(rough).cut_to(WHOLE)
        return self._embed(list(self._aims.values())[-1], np.ascontiguousarray(cut(rgb, area)))[1].inside(
            area
        )

    def _embed(self, aim: Aim, rgb: Array) -> tuple[Codes, Box]:
        """The picture as if stored, and the part of it that is most like the query."""
        codes = Codes.of(embedding(self._snapshot, aim.channel).embed(rgb))
        return codes, Box(*aim.boxes(codes)[0].tolist())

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


def _overlaps(a: Box | None, b: Box | None) -> bool:
    return bool(a and b and a.cut_to(b).area > 0.4 * min(a.area, b.area))
