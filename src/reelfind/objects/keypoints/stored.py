"""Read a keyframe's points back from the inverted file."""

import numpy as np

from reelfind.channels.keypoints.quantiser import CENTRES, LISTS, PARTS, decode_geometry, quantiser
from reelfind.channels.keypoints.sift import Points
from reelfind.compiled import kernel
from reelfind.simd.lanes import LANES, load, splat, store, total
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array


@kernel
def _decode(slots: Array, list_start: Array, codes: Array, coarse: Array, fine: Array, parts: Array) -> Array:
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
    width = coarse.shape[1]
    vectors = np.empty((len(slots), width), np.float32)
    for point in range(len(slots)):
        for part in range(PARTS):
            for axis in range(8):
                vectors[point, part * 8 + axis] = parts[part, own[point, part], axis]
    for point in range(len(slots)):
        first, second, row = lists[point] // CENTRES * width, lists[point] % CENTRES * width, point * width
        squares = splat(np.float32(0))
        for axis in range(0, width, LANES):
            values = load(vectors, row + axis) + load(coarse, first + axis) + load(fine, second + axis)
            store(vectors, row + axis, values)
            squares += values * values
        scale = splat(np.float32(1) / np.sqrt(total(squares)))
        for place in range(row, row + width, LANES):
            store(vectors, place, load(vectors, place) * scale)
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
