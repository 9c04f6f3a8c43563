"""Approximate nearest neighbours with pivots (the instance paper's section 2.2)."""

import math
from typing import Any

import numpy as np

from reelfind.compiled import kernel
from reelfind.papers.instance.neighbours import POINT_BITS, distance, offer, prefetch_descriptor
from reelfind.simd.lanes import LANES, at_most, load, lowest_bit, maximum, minimum, splat, store
from reelfind.types import Array

_CANDIDATES = 1000
"""How many of a partition's points may become pivots."""
_SAMPLE_STEP, _MOST_SAMPLED = 4, 8192
"""Which points are looked at to guess the estimate below which the wanted share lies."""
_FARTHEST = 0xFFFF
_TILE = 2048
"""Points that stay in the cache while all queries pass."""
_MOST_LISTED = 16_000_000
"""Queries are taken in batches whose lists of points have at most this many entries in all."""


class PivotTable:
    """The distances from each of a partition's points to its pivots."""

    def __init__(self, addresses: Array, length: int, count: int) -> None:
        drawn = np.random.default_rng(0).choice(
            len(addresses), min(_CANDIDATES, len(addresses)), replace=False
        )
        self.addresses, self.pivots = addresses, sparse_spatial_selection(addresses[drawn], length, count)
        distances = _distances(self.pivots, addresses, length)
        self.table = _padded(distances.T)
        self.sample = _padded(distances[:: max(_SAMPLE_STEP, len(addresses) // _MOST_SAMPLED)].T)

    def search(self, first_point: int, queries: Array, share: float, heaps: Array) -> None:
        """Offer each query the `share` of the points with the lowest estimates, at their true distances."""
        wanted, length = max(1, math.ceil(round(share * len(self.addresses), 6))), queries.shape[1]
        room = min(2 * wanted + LANES, len(self.addresses))
        step = max(_MOST_LISTED // room, 1)
        for first in range(0, len(queries), step):
            batch = queries[first : first + step]
            own = batch.ctypes.data + length * np.arange(len(batch))
            chosen = _lowest(self.table, self.sample, _distances(self.pivots, own, length), wanted, room)
            _offer_chosen(
                self.addresses, first_point, own, length, chosen, wanted, heaps[first : first + step]
            )


def _padded(distances: Array) -> Array:
    """With room to read one block past the end."""
    return np.ascontiguousarray(np.pad(distances, ((0, 0), (0, LANES))))


@kernel
def sparse_spatial_selection(addresses: Array, length: int, count: int) -> Array:
    """SSS: a point becomes a pivot if it is at least alpha times the diameter from every pivot so far.

    Alpha is lowered from 1 until there are `count` pivots, or every point is one.
    """
    diameter, farthest = 0, addresses[0]
    for _ in range(2):
        origin = farthest
        for address in addresses:
            apart = distance(origin, address, length)
            if apart > diameter:
                diameter, farthest = apart, address
    pivots = np.empty(min(count, len(addresses)), np.int64)
    for percent in range(100, -1, -2):
        found = 0
        for address in addresses:
            far = 0
            while far < found and 100 * distance(pivots[far], address, length) >= percent * diameter:
                far += 1
            if far == found:
                pivots[found] = address
                found += 1
                if found == len(pivots):
                    return pivots
    return pivots


@kernel
def _distances(pivots: Array, addresses: Array, length: int) -> Array:
    distances = np.empty((len(addresses), len(pivots)), np.uint16)
    for point in range(len(addresses)):
        for pivot in range(len(pivots)):
            distances[point, pivot] = distance(pivots[pivot], addresses[point], length)
    return distances


@kernel
def _estimates(table: Array, to_pivots: Array, query: int, first: int) -> Any:
    """The triangle inequality's lower bound, max |d(query, pivot) - d(pivot, point)|, for `LANES` points."""
    most = splat(np.uint16(0))
    for pivot in range(len(table)):
        own, theirs = splat(to_pivots[query, pivot]), load(table, pivot * table.shape[1] + first)
        most = maximum(most, maximum(own, theirs) - minimum(own, theirs))
    return most


@kernel
def estimate_all(table: Array, to_pivots: Array, query: int, estimates: Array) -> None:
    """`table` is uint16 [pivots, points + LANES], and `to_pivots` is uint16 [queries, pivots]."""
    for first in range(0, table.shape[1] - LANES, LANES):
        store(estimates, first, _estimates(table, to_pivots, query, first))


@kernel
def _count_up_to(values: Array, count: int, limit: int) -> int:
    found, most = np.int32(0), np.uint16(limit)
    for index in range(count):
        found = np.int32(found + np.int32(values[index] <= most))
    return int(found)


@kernel
def _lowest(table: Array, sample: Array, to_pivots: Array, wanted: int, room: int) -> Array:
    """[queries, room]: each row begins with the `wanted` points whose estimates are lowest, in their order.

    Only points under a limit guessed from the sample are listed. A wrong guess costs time, never a point.
    """
    size, sampled, queries = table.shape[1] - LANES, sample.shape[1] - LANES, len(to_pivots)
    expected = wanted * sampled / size
    rank = min(int(expected + 2 * np.sqrt(expected)) + 1, sampled)
    all_points, all_estimates = np.empty((1, size), np.int32), np.empty((1, size + LANES), np.uint16)
    limits, counts = np.empty(queries, np.int64), np.zeros(queries, np.int64)
    for query in range(queries):
        estimate_all(sample, to_pivots, query, all_estimates[0])
        limits[query] = _smallest(all_estimates[0], sampled, rank, _FARTHEST)
    points, estimates = np.empty((queries, room), np.int32), np.empty((queries, room), np.uint16)
    _collect(table, to_pivots, limits, points, estimates, counts)
    for query in range(queries):
        if wanted <= counts[query] <= room:
            _keep_lowest(points[query], estimates[query], counts[query], wanted, limits[query])
            continue
        alone, counts[query] = slice(query, query + 1), 0
        while counts[query] < wanted:
            limits[query], counts[query] = min(limits[query] * 9 // 8 + 1, _FARTHEST), 0
            _collect(table, to_pivots[alone], limits[alone], all_points, all_estimates, counts[alone])
        _keep_lowest(all_points[0], all_estimates[0], counts[query], wanted, limits[query])
        points[query, :wanted] = all_points[0, :wanted]
    return points


@kernel
def _collect(
    table: Array, to_pivots: Array, limits: Array, points: Array, estimates: Array, counts: Array
) -> None:
    """Count each query's points whose estimate is at most its limit, and list them as far as room allows."""
    size, last = table.shape[1] - LANES, points.shape[1] - 1
    values, masks, offsets = np.empty(_TILE, np.uint16), np.empty(_TILE, np.int64), np.empty(_TILE, np.int64)
    # Which points are low cannot be predicted, so neither loop branches on it.
    for tile in range(0, size, _TILE):
        for query in range(len(limits)):
            limit, count, blocks = splat(np.uint16(limits[query])), counts[query], np.uint64(0)
            for offset in range(0, min(_TILE, size - tile), LANES):
                bounds = _estimates(table, to_pivots, query, tile + offset)
                store(values, offset, bounds)
                low = at_most(bounds, limit)
                if size - tile - offset < LANES:
                    low &= (1 << (size - tile - offset)) - 1
                masks[blocks], offsets[blocks] = low, offset
                blocks += np.uint64(low != 0)
            block = np.uint64(0)
            while block < blocks:
                low = masks[block]
                lane, place = np.uint64(offsets[block] + lowest_bit(low)), np.uint64(min(count, last))
                points[query, place], estimates[query, place] = tile + np.int64(lane), values[lane]
                masks[block], count = low & (low - 1), count + 1
                block += np.uint64(low & (low - 1) == 0)
            counts[query] = count


@kernel
def _offer_chosen(
    addresses: Array, first_point: int, queries: Array, length: int, chosen: Array, wanted: int, heaps: Array
) -> None:
    """Tile by tile, so that a descriptor comes from memory once for all the queries that chose it."""
    done, a_tile_ahead = np.zeros(len(queries), np.int64), wanted * _TILE // len(addresses) + 1
    for tile in range(0, len(addresses), _TILE):
        for query in range(len(queries)):
            index = done[query]
            while index < wanted and chosen[query, index] < tile + _TILE:
                point, later = chosen[query, index], chosen[query, min(index + a_tile_ahead, wanted - 1)]
                prefetch_descriptor(addresses[later], length)
                key = distance(addresses[point], queries[query], length) << POINT_BITS | first_point + point
                if key < heaps[query, 0]:
                    offer(heaps, query, key)
                index += 1
            done[query] = index


@kernel
def _smallest(values: Array, count: int, rank: int, most: int) -> int:
    """The value of that rank, from 1, among the first `count`. Counting is so fast that bisection wins."""
    least = 0
    while least < most:
        middle = (least + most) // 2
        enough = _count_up_to(values, count, middle) >= rank
        least, most = (least if enough else middle + 1), (middle if enough else most)
    return least


@kernel
def _keep_lowest(points: Array, estimates: Array, count: int, wanted: int, limit: int) -> None:
    """Move the `wanted` points with the lowest estimates to the front. Of equals, the first are kept."""
    cut = _smallest(estimates, count, wanted, limit)
    ties = wanted - (_count_up_to(estimates, count, cut - 1) if cut else 0)
    kept = 0
    for index in range(count):
        points[kept] = points[index]
        tied = estimates[index] == cut
        kept += (estimates[index] < cut) | (tied & (ties > 0))
        ties -= tied
