"""Compare a query with frames by one learned channel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from reelfind.channels import channel_class
from reelfind.channels.embedding import Embedding, unit
from reelfind.objects.embeddings.codes import Codes
from reelfind.objects.embeddings.placing import placed
from reelfind.objects.embeddings.scan import scan_segment
from reelfind.objects.embeddings.space import Space
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

_TRUST = 0.8
_OWN_SHARE = {"appearance": 0.0, "meaning": 0.5}
"""How much the thing as it fills a picture counts towards finding it in regions."""


class Likeness(NamedTuple):
    """For each frame."""

    whole: Array
    region: Array


class Fixed(NamedTuple):
    """For each frame, on a scale that verdicts can rest on."""

    whole: Array
    region: Array
    """Both are cosines."""
    standout: Array
    """Of the best region over the median one. A frame that is alike all over may be just a similar scene."""
    emblem: Array
    """How alike the example itself looks large and small. A logo does; a facade in a region is any facade."""


@dataclass(frozen=True)
class Aim:
    """A query as two whitened unit vectors: one for whole frames, one for regions."""

    channel: str
    spaces: tuple[Space, Space]
    vectors: Array

    @classmethod
    def of_pictures(cls, channel: str, where: tuple[Space, Space], pictures: Array) -> "Aim":
        whole, region = (unit(space.whiten(pictures[:, kind])) for kind, space in enumerate(where))
        sums = [whole.sum(axis=0), (region + _OWN_SHARE[channel] * whole).sum(axis=0)]
        return cls(channel, where, unit(np.stack(sums)))

    @classmethod
    def of_words(cls, text: Array) -> "Aim":
        """Words are compared as the model was trained to: whitening only blurs them."""
        return cls("meaning", (Space(np.zeros_like(text)),) * 2, np.stack([text, text]))

    @classmethod
    def untaught(cls, channel: str, where: tuple[Space, Space]) -> "Aim":
        return cls(channel, where, np.zeros((2, len(where[0].mean)), np.float32))

    @cached_property
    def _directions(self) -> tuple[Array, Array]:
        """For products with stored vectors, and what centring those takes off."""
        directions = np.stack(
            [space.direction(it) for space, it in zip(self.spaces, self.vectors, strict=True)]
        )
        return directions, (directions * [space.mean for space in self.spaces]).sum(axis=1)

    def scan(self, snapshot: Snapshot) -> Array:
        """[keyframes, 2], roughly as `likeness` would give them."""
        rows, (directions, offsets) = keyframe_rows(snapshot, self.channel, "whole"), self._directions
        parts = snapshot.map(scan_segment, rows.segments, [directions] * len(rows.segments))
        return rows.join([part - offsets for part in parts])

    def _products(self, codes: Codes) -> tuple[Array, Array]:
        directions, offsets = self._directions
        whole, by_region = codes.products(directions)
        return whole - offsets[0], by_region - offsets[1]

    def best_regions(self, codes: Codes) -> Array:
        best: Array = self._products(codes)[1].argmax(axis=1)
        return best

    def likeness(self, codes: Codes) -> Likeness:
        """The cosine with the whole, and the product with the best region, which favours distinct ones."""
        whole, by_region = self._products(codes)
        return Likeness(whole / codes.whole_lengths(self.spaces[0]), by_region.max(axis=1))

    def fixed(self, codes: Codes) -> Fixed:
        whole, by_region = self._products(codes)
        return Fixed(
            whole / codes.whole_lengths(self.spaces[0]),
            codes.region_cosines(self.spaces[1], self.vectors[1], by_region.argmax(axis=1)),
            by_region.max(axis=1) - np.median(by_region, axis=1),
            np.full(len(codes), self.vectors[0] @ self.vectors[1]),
        )

    def boxes(self, codes: Codes) -> Array:
        return placed(self._products(codes)[1], cast(type[Embedding], channel_class(self.channel)).regions)

    def taught(self, codes: Codes, regions: Array, right: Array, doubt: Array) -> "Aim":
        """The least change that scores right frames 1 and the others 0, each as far as it is certain.

        Each frame teaches by its whole and by one of its regions. This is ridge regression from the query,
        so it is the frames that the query explains worst that count.
        """
        vectors = []
        for own, space, part in zip(self.vectors, self.spaces, (None, regions), strict=True):
            frames = unit(space.whiten(codes.vectors(np.arange(len(codes)), part)))
            shares = np.linalg.solve(frames @ frames.T + np.diag(doubt), right - frames @ own * _TRUST)
            vectors.append(own * _TRUST + shares @ frames)
        return replace(self, vectors=unit(np.stack(vectors)))


Aims = dict[str, Aim]
"""By the name of their evidence: "words", or the channel's own for pictures. The last places things best."""
