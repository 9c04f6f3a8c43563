"""Exact nearest neighbours under L1.

Each query keeps its k best in a max-heap of keys, `distance << POINT_BITS | point number`. Keys have a total
order, so the neighbours do not depend on the order in which points are offered.

Descriptors are uint8, a multiple of 64 long, and given by their addresses, since they lie in many segments.
"""

import numpy as np
from numba import carray  # type: ignore[attr-defined]  # it is documented, but not in __all__

from reelfind.compiled import kernel
from reelfind.simd.lanes import (
    LANES,
    add_l1_distances,
    aligned_zeros,
    at_most,
    lowest_bit,
    pointer,
    prefetch,
    splat,
    store,
)
from reelfind.types import Array

POINT_BITS = 44
NOBODY = np.iinfo(np.int64).max
"""The key of a place that no neighbour has taken."""


def empty_heaps(queries: int, k: int) -> Array:
    return np.full((queries, k), NOBODY)


def merged(first: Array, second: Array) -> Array:
    """The best k keys of two partial results, nearest first."""
    return np.sort(np.hstack([first, second]))[:, : first.shape[1]]


def points_of(keys: Array) -> Array:
    return keys & ((1 << POINT_BITS) - 1)


@kernel
def offer(heaps: Array, query: int, key: int) -> None:
    if key >= heaps[query, 0]:
        return
    size, parent = heaps.shape[1], 0
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        child += heaps[query, min(child + 1, size - 1)] > heaps[query, child]
        if heaps[query, child] <= key:
            break
        heaps[query, parent] = heaps[query, child]
        parent = child
    heaps[query, parent] = key


@kernel
def distance(first: int, second: int, length: int) -> int:
    """Between the descriptors at two addresses. LLVM vectorises it well only with 32-bit sums of 64 bytes."""
    one, other, total = carray(pointer(first), length, np.uint8), carray(pointer(second), length, np.uint8), 0
    for start in range(length // 64):
        part = np.int32(0)
        for axis in range(64):
            at = np.uint64(64 * start + axis)
            part = np.int32(part + np.int32(abs(np.int32(np.int32(one[at]) - np.int32(other[at])))))
        total += int(part)
    return total


@kernel
def prefetch_descriptor(address: int, length: int) -> None:
    descriptor = carray(pointer(address), length, np.uint8)
    for line in range(0, length + 1, 64):
        prefetch(descriptor, line)


@kernel
def scan(addresses: Array, first_point: int, queries: Array, heaps: Array) -> None:
    """Offer every point to every query. A block of points stays in the fastest cache while they all pass."""
    query_words = queries.view(np.int64)
    words = query_words.shape[1]
    block, distances = aligned_zeros(words * LANES, np.int64), np.empty(LANES, np.int64)
    for first in range(0, len(addresses), LANES):
        count = min(LANES, len(addresses) - first)
        for point in range(count):
            own = carray(pointer(addresses[first + point]), words, np.int64)
            for word in range(words):
                block[word * LANES + point] = own[word]
            prefetch_descriptor(addresses[min(first + LANES + point, len(addresses) - 1)], 8 * words)
        for query in range(len(queries)):
            sums = splat(np.int64(0))
            for word in range(words):
                sums = add_l1_distances(sums, block, word * LANES, query_words[query, word])
            store(distances, 0, sums)
            near = at_most(sums, splat(heaps[query, 0] >> POINT_BITS)) & ((1 << count) - 1)
            while near:
                point = lowest_bit(near)
                near &= near - 1
                offer(heaps, query, distances[point] << POINT_BITS | first_point + first + point)
