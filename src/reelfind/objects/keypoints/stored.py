"""Read a keyframe's points back from the inverted file."""

import numpy as np

from reelfind.channels.keypoints.quantiser import (
    CENTRES,
    LISTS,
    PART_WIDTH,
    PARTS,
    decode_geometry,
    quantiser,
)
from reelfind.channels.keypoints.sift import Points
from reelfind.compiled import kernel
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array


@kernel
def _decode(slots: Array, list_start: Array, codes: Array, coarse: Array, fine: Array, parts: Array) -> Array:
    """float32 [slots, 128], of unit length."""
    # All the points' searches for their lists go in step, so that none waits for memory alone.
    lists, own = np.zeros(len(slots), np.uint32), np.empty((len(slots), PARTS), np.uint8)
    step = np.uint32(LISTS // 2)
    while step:
        for point in range(len(slots)):
            lists[point] += step * (list_start[lists[point] + step] <= slots[point])
        step = np.uint32(step >> 1)
    for point in range(len(slots)):
        for part in range(PARTS):
            own[point, part] = codes[slots[point], part]
    vectors = np.empty((len(slots), coarse.shape[1]), np.float32)
    for point in range(len(slots)):
        for part in range(PARTS):
            for axis in range(PART_WIDTH):
                vectors[point, part * PART_WIDTH + axis] = parts[part, own[point, part], axis]
    for point in range(len(slots)):
        first, second, squares = lists[point] // CENTRES, lists[point] % CENTRES, np.float32(0)
        for axis in range(vectors.shape[1]):
            vectors[point, axis] += coarse[first, axis] + fine[second, axis]
            squares += vectors[point, axis] * vectors[point, axis]
        scale = np.float32(1) / np.sqrt(squares)
        for axis in range(vectors.shape[1]):
            vectors[point, axis] *= scale
    return vectors


def stored_points(snapshot: Snapshot, channel: str, keyframe: int) -> tuple[Points, Array] | None:
    """The points, with rotated descriptors, and the keyframe's width and height in their units."""
    rows = keyframe_rows(snapshot, channel, "count")
    (index,), (row,) = rows.locate(np.array([keyframe]))
    if index < 0:
        return None
    segment, model = rows.segments[index], quantiser()
    own = slice(segment["first"][row], segment["first"][row] + segment["count"][row])
    codes = segment["slot"][own], segment["list_start"], segment["code"]
    vectors = _decode(*codes, model.coarse, model.fine, model.parts)
    return Points(decode_geometry(segment["geometry"][own]), vectors), segment["shape"][row]
