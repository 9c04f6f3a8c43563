"""The `appearance` channel: DINOv2, which tells one building or one scene from another."""

import numpy as np

from reelfind.channels.embedding import Embedding, patches_of, unit
from reelfind.channels.models.weights import Model
from reelfind.media.frame import resized
from reelfind.types import Array


class Appearance(Embedding):
    model = Model("facebook/dinov2-small", ("dinov2",))

    def embed(self, rgb: Array) -> Array:
        rows = round((256 / np.clip(rgb.shape[1] / rgb.shape[0], 1 / 3, 3)) ** 0.5)
        columns = round(256 / rows)
        pixels = (resized(rgb, (columns * 14, rows * 14)) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        tokens = self.run("dinov2", patches=patches_of(pixels.astype(np.float32), 14), grid=np.array([rows, columns]))
        return unit(tokens[0, :1])


def keyframe_vectors(snapshot, keyframes):
    from reelfind.store.keyframes import keyframe_rows

    return unit(keyframe_rows(snapshot, "appearance", "whole").gather("whole", keyframes))
