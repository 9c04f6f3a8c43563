"""Some frames as one learned channel stores them, to be compared with one query after another."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from reelfind.channels.embedding import encode, unit
from reelfind.objects.embeddings.scan import decode_regions, products
from reelfind.objects.embeddings.space import Space
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array

_BLOCK = 256
"""Frames that are decoded at a time, so that memory stays flat."""


class Codes:
    """The codes are read where they lie. A frame that the channel has yet to index is all zeros."""

    def __init__(self, sources: Sequence[Any], source_of: Array, rows: Array) -> None:
        self._sources, self._source_of, self._rows = sources, source_of, rows
        self._width, self._regions = sources[0]["whole"].shape[1], sources[0]["sizes"].shape[1]
        self._lengths: dict[Space, Array] = defaultdict(
            lambda: np.zeros((len(rows), self._regions + 1), np.float32)
        )
        """Of each whitened region, and last of the whole; 0 until it is needed. Whitening is what is slow."""

    @classmethod
    def stored(cls, snapshot: Snapshot, channel: str, keyframes: Array) -> "Codes":
        rows = keyframe_rows(snapshot, channel, "whole")
        return cls(rows.segments, *rows.locate(keyframes))

    @classmethod
    def of(cls, vectors: Array) -> "Codes":
        """One frame, from the result of `Embedding.embed`."""
        return cls([encode(vectors)], np.zeros(1, np.int64), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self._rows)

    def _by_source(self, frames: Array) -> Iterator[tuple[Any, Array, Array]]:
        """Each source, the places among the frames of those that it holds, and their rows in it."""
        source_of = self._source_of[frames]
        for index in np.unique(source_of[source_of >= 0]):
            (places,) = np.nonzero(source_of == index)
            yield self._sources[index], places, self._rows[frames[places]]

    def products(self, directions: Array) -> tuple[Array, Array]:
        """The first direction times each frame's whole, and roughly the second times each of its regions."""
        whole, by_region = np.zeros(len(self), np.float32), np.zeros((len(self), self._regions), np.float32)
        for source, places, rows in self._by_source(np.arange(len(self))):
            own = np.empty((len(rows), self._regions), np.float32)
            whole[places] = products(source, directions, rows, own)[:, 0]
            by_region[places] = own
        return whole, by_region

    def vectors(self, frames: Array, regions: Array | None = None) -> Array:
        """Of one region of each of these frames, or else of their wholes."""
        vectors = np.zeros((len(frames), self._width), np.float32)
        for source, places, rows in self._by_source(frames):
            vectors[places] = (
                unit(source["whole"][rows])
                if regions is None
                else decode_regions(source, rows, regions[places])
            )
        return vectors

    def whole_lengths(self, space: Space) -> Array:
        lengths: Array = self._lengths[space][:, -1]
        if not lengths.all():
            lengths[:] = self._by_block(lambda frames: space.lengths(self.vectors(frames)))
        return lengths

    def region_cosines(self, space: Space, whitened: Array, regions: Array) -> Array:
        """Of a unit vector of the space with one region of each frame."""
        lengths, direction = self._lengths[space], space.direction(whitened)

        def cosines(frames: Array) -> Array:
            own = regions[frames]
            vectors, new = self.vectors(frames, own), lengths[frames, own] == 0
            lengths[frames[new], own[new]] = space.lengths(vectors[new])
            found: Array = (vectors - space.mean) @ direction / lengths[frames, own]
            return found

        return self._by_block(cosines)

    def _by_block(self, compute: Callable[[Array], Array]) -> Array:
        """On all cores. A lone block stays on this thread, which may itself be one of the pool's."""
        blocks = np.array_split(np.arange(len(self)), len(self) // _BLOCK + 1)
        return np.concatenate(list(threads().map(compute, blocks)) if blocks[1:] else [compute(blocks[0])])
