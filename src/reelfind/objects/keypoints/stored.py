"""Read a keyframe's points back from the inverted file."""

import numpy as np

from reelfind.channels.keypoints.quantiser import CENTRES, PARTS, decode_geometry, quantiser
from reelfind.channels.keypoints.sift import Points
from reelfind.compiled import kernel
from reelfind.store.segment import Segment
from reelfind.types import Array


@kernel
def _decode(slots: Array, list_start: Array, codes: Array, coarse: Array, fine: Array, parts: Array) -> Array:
    vectors = np.empty((len(slots), coarse.shape[1]), np.float32)
    for point, number in enumerate(np.searchsorted(list_start, slots, side="right") - 1):
        vector, first, second = vectors[point], coarse[number // CENTRES], fine[number % CENTRES]
        for part in range(PARTS):
            rest = parts[part, codes[slots[point], part]]
            for axis in range(8):
                vector[part * 8 + axis] = rest[axis]
        length = np.float32(0)
        for axis in range(len(vector)):
            vector[axis] += first[axis] + second[axis]
            length += vector[axis] * vector[axis]
        vector *= np.float32(1) / np.sqrt(length)
    return vectors


def stored_points(segment: Segment, row: int) -> Points:
    """With rotated descriptors, and lengths in units of the keyframe's longer side."""
    own = slice(segment["first"][row], segment["first"][row] + segment["count"][row])
    model = quantiser()
    vectors = _decode(
        segment["slot"][own], segment["list_start"], segment["code"], model.coarse, model.fine, model.parts
    )
    return Points(decode_geometry(segment["geometry"][own]), vectors)
