"""What the learned channels share: a vector for the whole keyframe, and one bit a number for its regions."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from reelfind.channels.base import PictureChannel
from reelfind.channels.models.runtime import session
from reelfind.channels.models.weights import Model
from reelfind.types import Array, Box, Columns, Kind, Settings


def unit(vectors: Array) -> Array:
    vectors = np.asarray(vectors, np.float32)
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def patches_of(pixels: Array, side: int) -> Array:
    rows, columns = pixels.shape[0] // side, pixels.shape[1] // side
    return pixels.reshape(rows, side, columns, side, 3).swapaxes(1, 2).reshape(1, rows * columns, -1)


def square_regions(*levels: tuple[int, float]) -> Array:
    """Boxes in fractions: for each level, so many across and down, of such a side, evenly spread."""
    starts = [(np.linspace(0, 1 - side, count), side) for count, side in levels]
    return np.array([(x, y, side, side) for steps, side in starts for y in steps for x in steps])


def patches_within(boxes: Array, rows: int, columns: int) -> Array:
    """bool [boxes, patches]: whose centres lie in each box."""
    y, x = (np.indices((rows, columns)).reshape(2, -1) + 0.5) / [[rows], [columns]]
    left, top, width, height = boxes.T[..., None]
    inside: Array = (x >= left) & (x <= left + width) & (y >= top) & (y <= top + height)
    return inside


@cache
def _rotation(width: int) -> Array:
    """Fixed signs, then a cosine transform: a vector spread evenly over its numbers rounds well."""
    signs = np.frombuffer(hashlib.shake_128(b"reelfind").digest(width), np.uint8) % 2 * 2.0 - 1
    steps = np.arange(width) + 0.5
    rotation: Array = signs[:, None] * np.cos(np.pi / width * np.outer(steps, steps)) * (2 / width) ** 0.5
    return rotation.astype(np.float32)


def rotated(vectors: Array) -> Array:
    """A model's outputs as the unit vectors that are stored and compared."""
    turned: Array = unit(vectors) @ _rotation(vectors.shape[-1])
    return turned


def rounded(vectors: Array) -> tuple[Array, Array]:
    """int8 vectors, and the size of a step in each."""
    steps = np.abs(vectors).max(axis=-1) / 127
    return np.rint(vectors / steps[..., None]).astype(np.int8), steps.astype(np.float32)


def encode(vectors: Array) -> Columns:
    """One keyframe's columns, from the result of `Embedding.embed`."""
    (whole, base), steps = rounded(np.stack([vectors[0], vectors[1:].mean(axis=0)]))
    rest = vectors[1:] - base * steps[1]
    # At this size, a product with the signs is an unbiased estimate of the product with the rest.
    sizes = (rest**2).sum(axis=1) / np.maximum(np.abs(rest).sum(axis=1), 1e-9)
    signs = np.packbits(rest > 0, axis=1, bitorder="little").view("<u8").T
    columns = {
        "whole": whole,
        "base": base,
        "steps": steps,
        "signs": signs,
        "sizes": sizes.astype(np.float32),
    }
    return {name: array[None] for name, array in columns.items()}


class Embedding(PictureChannel):
    """For each keyframe: `whole`, and `base`, the mean of its regions, as int8 in `steps`.

    A region is the base, plus or minus its entry of `sizes` as its `signs` say. These are stored word by word
    across the regions, which lets a scan work on many regions at once.
    """

    retrievers: ClassVar[Mapping[Kind, str]] = {"actions": "reelfind.actions.retrievers:EmbeddingRetriever"}
    model: ClassVar[Model]
    regions: ClassVar[Array]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._graphs: dict[str, Path] = {}

    @classmethod
    def prepare(cls, options: Settings, stored: Settings | None) -> Settings:
        return cls.model.prepare(options, stored)

    def run(self, tower: str, **inputs: Array) -> Array:
        if tower not in self._graphs:
            self._graphs[tower] = self.model.file(self.settings, tower)
        output: Array = session(self._graphs[tower]).run(None, inputs)[0]
        return output

    @abstractmethod
    def embed(self, rgb: Array) -> Array:
        """The whole picture's vector, then each region's."""

    @abstractmethod
    def embed_thing(self, rgb: Array, scene: tuple[Array, Box] | None = None) -> Array:
        """Two vectors of a thing that fills the picture: to compare with whole frames, and with regions.

        `scene` is a larger picture in which the thing is small, and its box there in fractions.
        """

    def describe(self, rgb: Array) -> Columns:
        return encode(self.embed(rgb))
