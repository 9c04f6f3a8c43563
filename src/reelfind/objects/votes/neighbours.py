"""Exact nearest neighbours under L1.

Each query keeps its k best in a max-heap of keys, `distance << POINT_BITS | point number`. Keys have a total
order, so the neighbours do not depend on the order in which points are offered.
"""

import numpy as np

from reelfind.compiled import kernel
from reelfind.objects.votes.lanes import BLOCK, block_distances, lowest_bit, prefetch, word_at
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
def scan(addresses: Array, first_point: int, queries: Array, heaps: Array) -> None:
    """Offer every point to every query. A block of points stays in the fastest cache while they all pass."""
    length = queries.shape[1]
    # Loads that straddle cache lines take twice as long. The last row receives the distances.
    room = np.zeros((length // 8 + 1) * BLOCK + 8, np.int64)
    block = room[-np.int64(room.ctypes.data) % 64 // 8 :][: len(room) - 8].reshape(-1, BLOCK)
    block_at, queries_at = np.int64(block.ctypes.data), np.int64(queries.ctypes.data)
    distances_at = block_at + length * BLOCK
    for first in range(0, len(addresses), BLOCK):
        count = min(BLOCK, len(addresses) - first)
        for point in range(count):
            for word in range(length // 8):
                block[word, point] = word_at(addresses[first + point] + 8 * word)
            for line in range(0, length, 64):
                prefetch(addresses[min(first + BLOCK + point, len(addresses) - 1)] + line)
        for query in range(len(queries)):
            limit = heaps[query, 0] >> POINT_BITS
            near = block_distances(block_at, queries_at + query * length, length, distances_at, limit)
            near &= (1 << count) - 1
            while near:
                point = lowest_bit(near)
                near &= near - 1
                offer(heaps, query, block[-1, point] << POINT_BITS | first_point + first + point)
