"""Some frames as an `Embedding` channel stores them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from reelfind.channels.embedding import encode, unit
from reelfind.objects.embeddings.scan import decode_regions, products
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array


class Codes:
    """The codes are read where they lie. A frame that the channel has yet to index decodes as zeros."""

    def __init__(self, sources: Sequence[Any], source_of: Array, rows: Array) -> None:
        """Frame i is row `rows[i]` of the columns `sources[source_of[i]]`; -1 is no source."""
        self._sources, self._source_of, self._rows = sources, source_of, rows
        self.width, self.regions = sources[0]["whole"].shape[1], sources[0]["sizes"].shape[1]
        self.indexed: Array = source_of >= 0

    @classmethod
    def stored(cls, snapshot: Snapshot, channel: str, keyframes: Array) -> "Codes":
        rows = keyframe_rows(snapshot, channel, "whole")
        return cls(rows.segments, *rows.locate(keyframes))

    @classmethod
    def of(cls, vectors: Array) -> "Codes":
        """One frame, from the result of `Embedding.embed`."""
        return cls([encode(vectors[None])], np.zeros(1, np.int64), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self._rows)

    def _by_source(self, frames: Array) -> Iterator[tuple[Any, Array, Array]]:
        """Each source, the places among the frames of those that it holds, and their rows in it."""
        source_of = self._source_of[frames]
        for index in np.unique(source_of[source_of >= 0]):
            (places,) = np.nonzero(source_of == index)
            yield self._sources[index], places, self._rows[frames[places]]

    def products(self, directions: Array) -> tuple[Array, Array]:
        """The first direction times each whole, [frames], and the second times each region, [frames, n]."""
        whole, by_region = np.zeros(len(self), np.float32), np.zeros((len(self), self.regions), np.float32)
        for source, places, rows in self._by_source(np.arange(len(self))):
            own = np.empty((len(rows), self.regions), np.float32)
            whole[places] = products(source, directions, rows, own)[:, 0]
            by_region[places] = own
        return whole, by_region

    def vectors(self, frames: Array, regions: Array | None = None) -> Array:
        """float32 [frames, width]: of one region of each of these frames, or else of their wholes."""
        vectors = np.zeros((len(frames), self.width), np.float32)
        for source, places, rows in self._by_source(frames):
            vectors[places] = (
                unit(source["whole"][rows])
                if regions is None
                else decode_regions(source, rows, regions[places])
            )
        return vectors
