"""Approximate nearest neighbours in the IVF-PQ index of the `keypoints` channel."""

from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from reelfind.channels.keypoints.quantiser import (
    BEAM,
    CENTRES,
    GAIN_STEP,
    LEAST_GAIN,
    PART_WIDTH,
    PARTS,
    quantiser,
)
from reelfind.compiled import kernel
from reelfind.simd.lanes import prefetch
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot, cores, threads
from reelfind.types import Array

LEAST_SIMILARITY = 0.8
"""A point with a lower cosine is no neighbour."""
_LISTS_A_CENTRE = 16
_CACHE_LINE, _LISTS_AHEAD = 64, 4


class ProbeBudget(NamedTuple):
    """How much of the index one query point may look at."""

    points: int
    lists: int


class Probes(NamedTuple):
    """Each query point's lists, nearest first."""

    counts: Array
    """int [points]: how many of its lists it probes."""
    lists: Array
    """int32 [points, budget.lists]"""
    products: Array
    """float32, likewise: of the point with the lists' centres."""


class Neighbours(NamedTuple):
    """[query points, k], in no order. Where there are fewer than k, the keyframe is -1."""

    similarity: Array
    keyframe: Array


class InvertedFile:
    """The points of a library's `allowed` keyframes."""

    def __init__(self, snapshot: Snapshot, channel: str, allowed: Array) -> None:
        self._snapshot, rows = snapshot, keyframe_rows(snapshot, channel, "count")
        self._segments = rows.segments
        self._keyframes = [np.where(allowed[it] & (it >= 0), it, -1).astype(np.int32) for it in rows.numbers]
        self._sizes = snapshot.memo(
            ("list sizes", channel),
            lambda: np.diff([it["list_start"] for it in rows.segments]).sum(axis=0, dtype=np.uint32),
        )

    def nearest(self, vectors: Array, k: int, budget: ProbeBudget) -> Neighbours:
        """The k nearest of each rotated descriptor, float32 [n, 128], within its budget."""
        count = len(self._segments)
        shares = np.array_split(vectors, max(2 * cores() // count, 1))  # where segments are few
        probes = threads().map(choose_lists, shares, repeat(self._sizes), repeat(budget))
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


def choose_lists(vectors: Array, sizes: Array, budget: ProbeBudget) -> Probes:
    """Each point's nearest lists that hold any points, until they hold its budget. `sizes` is [lists]."""
    model = quantiser()
    to_coarse, to_fine = vectors @ model.coarse.T, vectors @ model.fine.T
    width = max(BEAM, budget.lists // _LISTS_A_CENTRE)
    beam = np.argpartition(model.coarse_cost - to_coarse, width, axis=1)[:, :width]
    closeness, lists = _nearest_lists(to_coarse, to_fine, beam, model.list_cost, sizes, budget.lists)
    lists = np.take_along_axis(lists, np.argsort(-closeness, axis=1), 1)
    held, rows = sizes[lists], np.arange(len(vectors))[:, None]
    counts = ((lists >= 0) & (held.cumsum(axis=1) - held < budget.points)).sum(axis=1)
    return Probes(counts, lists, to_coarse[rows, lists // CENTRES] + to_fine[rows, lists % CENTRES])


@kernel
def _nearest_lists(
    to_coarse: Array, to_fine: Array, beam: Array, list_cost: Array, sizes: Array, most: int
) -> tuple[Array, Array]:
    """The closeness and the number of each point's `most` nearest lists, in no order; -1 for no list."""
    heaps, lists = np.full((len(beam), most), -np.inf, np.float32), np.full((len(beam), most), -1, np.int32)
    for point in range(len(beam)):
        heap, own = heaps[point], lists[point]
        for coarse in beam[point]:
            for fine in range(CENTRES):
                closeness = to_coarse[point, coarse] + to_fine[point, fine] - list_cost[coarse, fine]
                if closeness > heap[0] and sizes[coarse * CENTRES + fine]:
                    _replace_least(heap, own, closeness, coarse * CENTRES + fine)
    return heaps, lists


@kernel
def _replace_least(heap: Array, owners: Array, value: float, owner: int) -> None:
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        child += heap[min(child + 1, len(heap) - 1)] < heap[child]
        if heap[child] >= value:
            break
        heap[parent], owners[parent] = heap[child], owners[child]
        parent = child
    heap[parent], owners[parent] = value, owner


@cache
def _centres_by_axis() -> Array:
    return np.ascontiguousarray(quantiser().parts.transpose(0, 2, 1))


def _search_segment(
    segment: Segment, keyframes: Array, vectors: Array, probes: Probes, k: int
) -> tuple[Array, Array]:
    starts, codes, gains, owners = (segment[name] for name in ("list_start", "code", "gain", "owner"))
    return _scan(vectors, _centres_by_axis(), probes, starts, codes, gains, owners, keyframes, k)


@kernel
def _fill_table(table: Array, vector: Array, centres: Array) -> None:
    """The table for asymmetric distances: each part of the vector times each of that part's centres."""
    for part in range(PARTS):
        for centre in range(CENTRES):
            product = np.float32(0)
            for axis in range(PART_WIDTH):
                product += vector[part * PART_WIDTH + axis] * centres[part, axis, centre]
            table[part, centre] = product


@kernel
def _scan(
    vectors: Array,
    centres: Array,
    probes: Probes,
    list_start: Array,
    codes: Array,
    gains: Array,
    owners: Array,
    keyframes: Array,
    k: int,
) -> tuple[Array, Array]:
    heaps = np.full((len(vectors), k), LEAST_SIMILARITY, np.float32)
    found = np.full((len(vectors), k), -1, np.int32)
    table = np.empty((PARTS, CENTRES), np.float32)
    for point in range(len(vectors)):
        lists, heap, own = probes.lists[point, : probes.counts[point]], heaps[point], found[point]
        for number in lists:  # these arrive while the table is made
            prefetch(codes, list_start[number] * PARTS)
            prefetch(gains, list_start[number])
        _fill_table(table, vectors[point], centres)
        for probe, number in enumerate(lists):
            following = list_start[lists[min(probe + _LISTS_AHEAD, len(lists) - 1)]] * PARTS
            for line in range(_LISTS_AHEAD):
                prefetch(codes, following + _CACHE_LINE * (line + 1))
            for slot in range(np.uint64(list_start[number]), np.uint64(list_start[number + 1])):
                product = probes.products[point, probe]
                for part in range(PARTS):
                    product += table[part, codes[slot, part]]
                similarity = product * (
                    np.float32(LEAST_GAIN) + np.float32(gains[slot]) * np.float32(GAIN_STEP)
                )
                if similarity > heap[0] and keyframes[owners[slot]] >= 0:
                    _replace_least(heap, own, similarity, keyframes[owners[slot]])
    return heaps, found
