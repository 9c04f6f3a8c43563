"""Nearest neighbours in the inverted file."""

from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from reelfind.channels.keypoints.quantiser import CENTRES, GAIN_STEP, LEAST_GAIN, PARTS, quantiser
from reelfind.compiled import kernel
from reelfind.objects.keypoints.probes import Probes, Reach, choose_lists
from reelfind.simd.lanes import LANES, aligned, load, prefetch, splat, store
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot, cores, threads
from reelfind.types import Array

LEAST_SIMILARITY = 0.8


class Neighbours(NamedTuple):
    """[query points, k], in no order. Where there are fewer than k, the keyframe is -1."""

    similarity: Array
    keyframe: Array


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
def _fill_table(table: Array, vector: Array, parts: Array) -> None:
    """The product of each part of the vector with each of that part's centres."""
    for part in range(PARTS):
        for centre in range(0, CENTRES, LANES):
            products = splat(np.float32(0))
            for axis in range(part * 8, part * 8 + 8):
                products += splat(vector[axis]) * load(parts, axis * CENTRES + centre)
            store(table, part * CENTRES + centre, products)


@kernel
def _floor_for(similarities: Array, k: int) -> np.float32:
    """A value that not many more than k exceed, and k do if they can. Only those need go through the heap."""
    low, step = np.float32(LEAST_SIMILARITY), np.float32(1 - LEAST_SIMILARITY)
    for _ in range(6):
        step *= np.float32(0.5)
        above, middle = np.int32(0), low + step
        for index in range(len(similarities)):
            above = np.int32(above + np.int32(similarities[index] > middle))
        low = middle if above >= k else low
    return low


@kernel
def _scan(
    vectors: Array,
    parts: Array,
    probes: Probes,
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
    most = 0
    for point in range(len(vectors)):
        size = 1
        for probe in range(ends[point], ends[point + 1]):
            size += list_start[lists[probe] + 1] - list_start[lists[probe]]
        most = max(most, size)
    similarities, slots = np.empty(most, np.float32), np.empty(most, np.uint32)
    for point in range(len(vectors)):
        first, last, near = ends[point], ends[point + 1], np.uint64(0)
        for probe in range(first, last):  # these arrive while the table is made
            prefetch(codes, list_start[lists[probe]] * PARTS)
            prefetch(gains, list_start[lists[probe]])
            prefetch(owners, list_start[lists[probe]])
        _fill_table(table, vectors[point], parts)
        for probe in range(first, last):
            following = lists[min(probe + 3, last - 1)]
            for line in range(1, 5):
                prefetch(codes, list_start[following] * PARTS + 64 * line)
            for slot in range(np.uint64(list_start[lists[probe]]), np.uint64(list_start[lists[probe] + 1])):
                product = products[probe]
                for part in range(PARTS):
                    product += table[part, codes[slot, part]]
                gain = np.float32(LEAST_GAIN) + np.float32(gains[slot]) * np.float32(GAIN_STEP)
                similarities[near], slots[near] = product * gain, slot
                near += np.uint64(
                    (product * gain > np.float32(LEAST_SIMILARITY)) & (keyframes[owners[slot]] >= 0)
                )
        heap, own, floor = heaps[point], found[point], _floor_for(similarities[:near], k)
        for index in range(near):
            if similarities[index] > floor and similarities[index] > heap[0]:
                _replace_least(heap, own, similarities[index], keyframes[owners[slots[index]]])
    return heaps, found


@cache
def _parts_by_axis() -> Array:
    return aligned(quantiser().parts.transpose(0, 2, 1))


def _search_segment(
    segment: Segment, keyframes: Array, vectors: Array, probes: Probes, k: int
) -> tuple[Array, Array]:
    starts, codes, gains, owners = (segment[name] for name in ("list_start", "code", "gain", "owner"))
    return _scan(vectors, _parts_by_axis(), probes, starts, codes, gains, owners, keyframes, k)


class InvertedFile:
    """The points of a library's `allowed` keyframes."""

    def __init__(self, snapshot: Snapshot, allowed: Array) -> None:
        self._snapshot, rows = snapshot, keyframe_rows(snapshot, "keypoints", "count")
        self._segments = rows.segments
        self._keyframes = [np.where(allowed[it] & (it >= 0), it, -1).astype(np.int32) for it in rows.numbers]
        self._sizes = snapshot.memo(
            "list sizes",
            lambda: np.diff([it["list_start"] for it in rows.segments]).sum(axis=0, dtype=np.uint32),
        )

    def nearest(self, vectors: Array, k: int, reach: Reach) -> Neighbours:
        """Each rotated descriptor's k nearest within its reach."""
        count = len(self._segments)
        shares = np.array_split(vectors, max(2 * cores() // count, 1))  # where segments are few
        probes = threads().map(choose_lists, shares, repeat(self._sizes), repeat(reach))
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
