"""Nearest neighbours in the inverted file."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from reelfind.channels.keypoints.quantiser import CENTRES, GAIN_STEP, LEAST_GAIN, PARTS, quantiser
from reelfind.compiled import kernel
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array

_BEAM, _LEVELS, _MOST_LISTS = 10, 128, 192
_REACH = 0.16
"""Lists whose centres are this much less close than the nearest are never probed."""
_LEAST_TASKS = 8
"""Where segments are few, the query's points are shared out instead."""
LEAST_SIMILARITY = 0.8


class Neighbours(NamedTuple):
    """[query points, k], in no order. Where there are fewer than k, the keyframe is -1."""

    similarity: Array
    keyframe: Array


@kernel
def _choose_lists(
    to_coarse: Array, to_fine: Array, beams: Array, list_cost: Array, sizes: Array, budget: int
) -> tuple[Array, Array, Array]:
    """Each query point's nearest lists, up to about `budget` points, and its products with their centres."""
    count = len(beams)
    ends = np.empty(count, np.int64)
    lists, products = np.empty(count * _MOST_LISTS, np.int32), np.empty(count * _MOST_LISTS, np.float32)
    closeness, levels = np.empty((_BEAM, CENTRES), np.float32), np.empty(_BEAM * CENTRES, np.int32)
    near = np.empty(_BEAM * CENTRES + 1, np.int32)
    points_at, lists_at = np.empty(_LEVELS, np.int64), np.empty(_LEVELS, np.int64)
    flat, used = closeness.ravel(), 0
    for point in range(count):
        for row in range(_BEAM):
            coarse = beams[point, row]
            base = to_coarse[point, coarse]
            for fine in range(CENTRES):
                closeness[row, fine] = base + to_fine[point, fine] - list_cost[coarse, fine]
        best = flat.max()
        # Sorting into levels of closeness is enough, and much quicker than a sort.
        for index in range(len(flat)):
            levels[index] = np.int32((best - flat[index]) * np.float32(_LEVELS / _REACH))
        found = 0
        for index in range(len(flat)):
            near[found] = index
            found += levels[index] < _LEVELS
        points_at[:], lists_at[:] = 0, 0
        for index in near[:found]:
            size = sizes[beams[point, index // CENTRES] * CENTRES + index % CENTRES]
            points_at[levels[index]] += size
            lists_at[levels[index]] += size > 0
        last, points, taken = 0, points_at[0], lists_at[0]
        while last + 1 < _LEVELS and points < budget and taken + lists_at[last + 1] <= _MOST_LISTS:
            last += 1
            points, taken = points + points_at[last], taken + lists_at[last]
        for index in near[:found]:
            if levels[index] <= last and used < (point + 1) * _MOST_LISTS:
                coarse, fine = beams[point, index // CENTRES], index % CENTRES
                if sizes[coarse * CENTRES + fine]:
                    lists[used] = coarse * CENTRES + fine
                    products[used] = to_coarse[point, coarse] + to_fine[point, fine]
                    used += 1
        ends[point] = used
    return ends, lists[:used], products[:used]


@kernel
def _replace_least(heap: Array, owners: Array, similarity: float, owner: int) -> None:
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= similarity:
            break
        heap[parent], owners[parent] = heap[child], owners[child]
        parent = child
    heap[parent], owners[parent] = similarity, owner


@kernel
def _scan(
    vectors: Array,
    parts: Array,
    probes: tuple[Array, Array, Array],
    list_start: Array,
    codes: Array,
    gains: Array,
    owners: Array,
    keyframes: Array,
    k: int,
) -> tuple[Array, Array]:
    ends, lists, products = probes
    heaps = np.full((len(vectors), k), LEAST_SIMILARITY, np.float32)
    found = np.full((len(vectors), k), -1, np.int32)
    table = np.empty((PARTS, CENTRES), np.float32)
    for point in range(len(vectors)):
        for part in range(PARTS):
            for centre in range(CENTRES):
                product = np.float32(0)
                for axis in range(8):
                    product += vectors[point, part * 8 + axis] * parts[part, axis, centre]
                table[part, centre] = product
        heap, least = heaps[point], heaps[point, 0]
        for probe in range(ends[point - 1] if point else 0, ends[point]):
            for slot in range(np.uint64(list_start[lists[probe]]), np.uint64(list_start[lists[probe] + 1])):
                product = products[probe]
                for part in range(PARTS):
                    product += table[part, codes[slot, part]]
                similarity = product * (
                    np.float32(LEAST_GAIN) + np.float32(gains[slot]) * np.float32(GAIN_STEP)
                )
                if similarity > least and keyframes[owners[slot]] >= 0:
                    _replace_least(heap, found[point], similarity, keyframes[owners[slot]])
                    least = heap[0]
    return heaps, found


def _search_segment(
    segment: Segment, keyframes: Array, vectors: Array, probes: tuple[Array, Array, Array], k: int
) -> tuple[Array, Array]:
    parts = np.ascontiguousarray(quantiser().parts.transpose(0, 2, 1))
    starts, codes, gains, owners = (segment[name] for name in ("list_start", "code", "gain", "owner"))
    return _scan(vectors, parts, probes, starts, codes, gains, owners, keyframes, k)


class InvertedFile:
    """The points of a library's `allowed` keyframes."""

    def __init__(self, snapshot: Snapshot, allowed: Array) -> None:
        self._snapshot, rows = snapshot, keyframe_rows(snapshot, "keypoints", "count")
        self._segments = rows.segments
        self._keyframes = [np.where(allowed[it] & (it >= 0), it, -1).astype(np.int32) for it in rows.numbers]
        self._sizes = snapshot.memo(
            "list sizes",
            lambda: np.diff([it["list_start"] for it in rows.segments]).sum(axis=0, dtype=np.int64),
        )

    def nearest(self, vectors: Array, k: int, budget: int) -> Neighbours:
        """Each rotated descriptor's k nearest among about `budget` points."""
        model, count = quantiser(), len(self._segments)
        # Multiplied whole, so that not even the rounding depends on the number of segments.
        to_coarse, to_fine = vectors @ model.coarse.T, vectors @ model.fine.T
        beams = np.argpartition(model.coarse_cost - to_coarse, _BEAM, axis=1)[:, :_BEAM].copy()
        shares, *given = (
            np.array_split(it, max(_LEAST_TASKS // count, 1)) for it in (vectors, to_coarse, to_fine, beams)
        )
        probes = threads().map(_choose_lists, *given, *map(repeat, (model.list_cost, self._sizes, budget)))
        tasks = [
            (segment, keyframes, share, probe, k)
            for share, probe in zip(shares, probes, strict=True)
            for segment, keyframes in zip(self._segments, self._keyframes, strict=True)
        ]
        partial = self._snapshot.map(_search_segment, *zip(*tasks, strict=True))
        similarity, keyframe = (
            np.block([list(arrays[first : first + count]) for first in range(0, len(arrays), count)])
            for arrays in zip(*partial, strict=True)
        )
        if count == 1:
            return Neighbours(similarity, keyframe)
        best = np.argpartition(similarity, -k, axis=1)[:, -k:]
        return Neighbours(np.take_along_axis(similarity, best, 1), np.take_along_axis(keyframe, best, 1))


@kernel
def count_votes(similarity: Array, keyframe: Array, keyframe_count: int) -> Array:
    """Each query point gives a keyframe one vote, by how much nearer its point is than the last neighbour."""
    votes, best = np.zeros(keyframe_count, np.float32), np.zeros(keyframe_count, np.float32)
    for point in range(len(similarity)):
        # Where the thing is everywhere, even the last neighbour is a true one; the cap keeps its votes.
        floor = min(similarity[point].min(), np.float32(0.96))
        for index, owner in enumerate(keyframe[point]):
            if owner >= 0:
                best[owner] = max(best[owner], similarity[point, index] - floor)
        for owner in keyframe[point]:
            if owner >= 0:
                votes[owner] += best[owner] ** 2
                best[owner] = 0
    return votes
