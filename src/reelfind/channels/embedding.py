"""What the two learned channels share: a vector for the whole keyframe, and short codes for its regions."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from reelfind.channels.base import PictureChannel
from reelfind.channels.models.weights import Model, session
from reelfind.types import Array, Columns, Settings


def unit(vectors: Array) -> Array:
    vectors = np.asarray(vectors, np.float32)
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def patches_of(pixels: Array, side: int) -> Array:
    rows, columns = pixels.shape[0] // side, pixels.shape[1] // side
    return pixels.reshape(rows, side, columns, side, 3).swapaxes(1, 2).reshape(1, rows * columns, -1)


class Embedding(PictureChannel):
    model: ClassVar[Model]

    @classmethod
    def prepare(cls, options: Settings, stored: Settings | None) -> Settings:
        return cls.model.prepare(options, stored)

    def run(self, tower: str, **inputs: Array) -> Array:
        output: Array = session(self.model.file(self.settings, tower)).run(None, inputs)[0]
        return output

    @abstractmethod
    def embed(self, rgb: Array) -> Array:
        """Unit vectors: the whole picture's, then each region's."""

    def describe(self, rgb: Array) -> Columns:
        whole = self.embed(rgb)[:1]
        return {"whole": np.rint(whole * (127 / np.abs(whole).max())).astype(np.int8)}
