"""Read a keyframe's points back from the inverted file."""

import numpy as np

from reelfind.channels.keypoints.quantiser import CENTRES, PARTS, decode_geometry, quantiser
from reelfind.channels.keypoints.sift import Points
from reelfind.compiled import kernel
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot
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


def stored_points(snapshot: Snapshot, keyframe: int) -> tuple[Points, Array] | None:
    """The points, with rotated descriptors, and the keyframe's width and height in their units."""
    rows = keyframe_rows(snapshot, "keypoints", "count")
    (index,), (row,) = rows.locate(np.array([keyframe]))
    if index < 0:
        return None
    segment, model = rows.segments[index], quantiser()
    own = slice(segment["first"][row], segment["first"][row] + segment["count"][row])
    codes = segment["slot"][own], segment["list_start"], segment["code"]
    vectors = _decode(*codes, model.coarse, model.fine, model.parts)
    return Points(decode_geometry(segment["geometry"][own]), vectors), segment["shape"][row]
