"""The `meaning` channel: SigLIP, which knows brands, products and words."""

import numpy as np

from reelfind.channels.embedding import Embedding, patches_of, unit
from reelfind.channels.models.weights import Model
from reelfind.media.frame import resized
from reelfind.types import Array


class Meaning(Embedding):
    model = Model(
        "google/siglip-base-patch16-224", ("siglip-vision", "siglip-pooling", "siglip-text"), ("tokenizer.json",)
    )

    def embed(self, rgb: Array) -> Array:
        tokens = self.run("siglip-vision", patches=patches_of(resized(rgb, (224, 224)) / np.float32(127.5) - 1, 16))
        return unit(self.run("siglip-pooling", tokens=tokens, regions=np.zeros((1, 196), np.float32)))


def keyframe_vectors(snapshot, keyframes):
    from reelfind.store.keyframes import keyframe_rows

    return unit(keyframe_rows(snapshot, "meaning", "whole").gather("whole", keyframes))
