"""Compare a query with frames by one learned channel."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reelfind.channels.embedding import unit
from reelfind.objects.embeddings.scan import COLUMNS, decode_regions, products, scan_segment
from reelfind.objects.embeddings.space import Space, spaces
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns

_SAMPLE, _TRUST = 1500, 0.8
_OWN_SHARE = {"appearance": 0.0, "meaning": 0.5}
"""How much the thing as it fills a picture counts towards finding it in regions."""


def gather(snapshot: Snapshot, channel: str, keyframes: Array) -> Columns:
    rows = keyframe_rows(snapshot, channel, "whole")
    return {name: rows.gather(name, keyframes) for name in COLUMNS}


def library_spaces(snapshot: Snapshot, channel: str) -> tuple[Space, Space]:
    def fit() -> tuple[Space, Space]:
        rows = keyframe_rows(snapshot, channel, "whole")
        indexed = np.flatnonzero(np.repeat(rows.segment_of_span >= 0, np.diff(rows.first)))
        chosen = indexed[np.linspace(0, len(indexed) - 1, min(len(indexed), _SAMPLE)).astype(int)]
        columns, order = gather(snapshot, channel, chosen), np.arange(len(chosen))
        parts = decode_regions(columns, order, order % columns["sizes"].shape[1])
        return spaces(channel, np.stack([unit(columns["whole"]), parts], axis=1))

    return snapshot.memo(("spaces", channel), fit)


class Likeness(NamedTuple):
    """For each frame."""

    whole: Array
    by_region: Array

    @property
    def region(self) -> Array:
        best: Array = self.by_region.max(axis=1)
        return best


@dataclass(frozen=True)
class Aim:
    """A query as two whitened unit vectors: one for whole frames, one for regions."""

    spaces: tuple[Space, Space]
    vectors: Array

    @classmethod
    def of_pictures(cls, channel: str, where: tuple[Space, Space], pictures: Array) -> "Aim":
        whole, region = (unit(space.whiten(pictures[:, kind])) for kind, space in enumerate(where))
        return cls(
            where, unit(np.stack([whole.sum(axis=0), (region + _OWN_SHARE[channel] * whole).sum(axis=0)]))
        )

    @classmethod
    def of_words(cls, text: Array) -> "Aim":
        """Words are compared as the model was trained to: whitening only blurs them."""
        return cls((Space.plain(len(text)),) * 2, np.stack([text, text]))

    @classmethod
    def untaught(cls, where: tuple[Space, Space]) -> "Aim":
        return cls(where, np.zeros((2, len(where[0].mean)), np.float32))

    def _directions(self) -> tuple[Array, Array]:
        directions = np.stack(
            [space.direction(it) for space, it in zip(self.spaces, self.vectors, strict=True)]
        )
        return directions, (directions * [space.mean for space in self.spaces]).sum(axis=1)

    def scan(self, snapshot: Snapshot, channel: str) -> Array:
        """[keyframes, 2], roughly as `likeness` would give them."""
        rows, (directions, offsets) = keyframe_rows(snapshot, channel, "whole"), self._directions()
        parts = snapshot.map(scan_segment, rows.segments, [directions] * len(rows.segments))
        return rows.join([part - offsets for part in parts])

    def by_region(self, columns: Columns) -> Array:
        directions, offsets = self._directions()
        scores = np.empty(columns["sizes"].shape, np.float32)
        products(columns, directions, np.arange(len(scores)), scores)
        scores -= offsets[1]
        return scores

    def likeness(self, columns: Columns) -> Likeness:
        whole = unit(self.spaces[0].whiten(unit(columns["whole"]))) @ self.vectors[0]
        return Likeness(whole, self.by_region(columns))

    def shown(self, columns: Columns, pointer: "Aim") -> Array:
        """[frames, 2, width], whitened: each frame's whole, and the region that the pointer likes best."""
        best = pointer.by_region(columns).argmax(axis=1)
        regions = decode_regions(columns, np.arange(len(best)), best)
        return unit(
            np.stack([self.spaces[0].whiten(unit(columns["whole"])), self.spaces[1].whiten(regions)], axis=1)
        )

    def cosines(self, columns: Columns) -> Array:
        """[2, frames]: with the whole, and with the best region. Unlike `likeness`, of a fixed scale."""
        cosines: Array = np.einsum("fkw,kw->kf", self.shown(columns, self), self.vectors)
        return cosines

    def taught(self, shown: Array, right: Array, doubt: Array) -> "Aim":
        """The least change that scores right frames 1 and the others 0, each as far as it is certain.

        This is ridge regression from the query, so it is the frames that the query explains worst that count.
        """
        vectors = []
        for own, frames in zip(self.vectors, shown.swapaxes(0, 1), strict=True):
            shares = np.linalg.solve(frames @ frames.T + np.diag(doubt), right - frames @ own * _TRUST)
            vectors.append(own * _TRUST + shares @ frames)
        return replace(self, vectors=unit(np.stack(vectors)))


def region_boxes(by_region: Array, regions: Array) -> Array:
    """For each frame, the mean of its best regions, which places a thing more finely than any one does."""
    best, usual = by_region.max(axis=1, keepdims=True), np.median(by_region, axis=1, keepdims=True)
    weights = np.maximum(by_region - best + 0.25 * (best - usual) + 1e-6, 0) / regions[:, 2] ** 2
    boxes: Array = weights @ regions / weights.sum(axis=1, keepdims=True)
    return boxes
