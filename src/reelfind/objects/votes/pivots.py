"""Approximate nearest neighbours with pivots (the instance paper's section 2.2)."""

import math

import numpy as np

from reelfind.compiled import kernel
from reelfind.objects.votes.lanes import (
    ESTIMATES,
    block_estimates,
    count_up_to,
    distance,
    lowest_bit,
    prefetch,
)
from reelfind.objects.votes.neighbours import POINT_BITS, offer
from reelfind.types import Array

_CANDIDATES = 1000
"""How many of a partition's points may become pivots."""
_SAMPLE_STEP, _MOST_SAMPLED = 4, 8192
"""Which points are looked at to guess the estimate below which the wanted share lies."""
_FARTHEST = 0xFFFF
_AHEAD = 12
"""Descriptors are fetched from memory this many before their turn."""


class PivotTable:
    """The distances from each of a partition's points to its pivots."""

    def __init__(self, addresses: Array, length: int, count: int) -> None:
        drawn = np.random.default_rng(0).choice(
            len(addresses), min(_CANDIDATES, len(addresses)), replace=False
        )
        self.pivots: Array = sparse_spatial_selection(addresses[drawn], length, count)
        distances = _distances(self.pivots, addresses, length)
        # In order of distance to the first pivot, the points with low estimates lie in one stretch.
        self.order: Array = np.argsort(distances[0], kind="stable")
        self.addresses: Array = addresses[self.order]
        distances = distances[:, self.order]
        self.table = _padded(distances)
        self.sample = _padded(distances[:, :: max(_SAMPLE_STEP, len(addresses) // _MOST_SAMPLED)])

    def search(self, first_point: int, queries: Array, share: float, heaps: Array) -> None:
        """Offer each query the `share` of the points with the lowest estimates, at their true distances."""
        wanted = max(1, math.ceil(round(share * len(self.order), 6)))
        _search(
            self.pivots,
            self.table,
            self.sample,
            self.addresses,
            self.order,
            first_point,
            queries,
            wanted,
            heaps,
        )


def _padded(distances: Array) -> Array:
    """With room to read one block past the end."""
    return np.ascontiguousarray(np.pad(distances, ((0, 0), (0, ESTIMATES))))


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
    distances = np.empty((len(pivots), len(addresses)), np.uint16)
    for point in range(len(addresses)):
        for pivot in range(len(pivots)):
            distances[pivot, point] = distance(pivots[pivot], addresses[point], length)
    return distances


@kernel
def estimate_all(table: Array, own: Array, estimates: Array) -> None:
    """The triangle inequality's lower bound for every point, given a query's distances to the pivots."""
    table_at, own_at, out_at = np.int64(table.ctypes.data), own.ctypes.data, np.int64(estimates.ctypes.data)
    for first in range(0, table.shape[1] - ESTIMATES, ESTIMATES):
        block_estimates(table_at + 2 * first, table.strides[0], own_at, len(own), out_at + 2 * first, 0)


@kernel
def _search(
    pivots: Array,
    table: Array,
    sample: Array,
    addresses: Array,
    order: Array,
    first_point: int,
    queries: Array,
    wanted: int,
    heaps: Array,
) -> None:
    length, size = queries.shape[1], len(order)
    sampled = sample.shape[1] - ESTIMATES
    expected = wanted * sampled / size
    rank = min(int(expected + 1.5 * np.sqrt(expected)) + 1, sampled)
    own = np.empty(len(pivots), np.uint16)
    positions, estimates = np.empty(size, np.int64), np.empty(size + ESTIMATES, np.uint16)
    block = np.empty(ESTIMATES, np.uint16)
    for query in range(len(queries)):
        address = np.int64(queries.ctypes.data) + query * length
        for pivot in range(len(pivots)):
            own[pivot] = distance(pivots[pivot], address, length)
        # A limit guessed from the sample spares sorting all estimates. It cannot change which are lowest.
        estimate_all(sample, own, estimates)
        limit = _smallest(estimates, sampled, rank, _FARTHEST)
        count = _collect(table, own, limit, block, positions, estimates)
        while count < wanted:
            limit = min(limit + limit // 4 + 1, _FARTHEST)
            count = _collect(table, own, limit, block, positions, estimates)
        _keep_lowest(positions, estimates, count, wanted, limit)
        for index in range(wanted + _AHEAD):
            if index < wanted:
                for line in range(0, length + 1, 64):
                    prefetch(addresses[positions[index]] + line)
            if index >= _AHEAD:
                position = positions[index - _AHEAD]
                key = distance(addresses[position], address, length) << POINT_BITS
                if key <= heaps[query, 0]:
                    offer(heaps, query, key | first_point + order[position])


@kernel
def _collect(table: Array, own: Array, limit: int, block: Array, positions: Array, estimates: Array) -> int:
    """List the points whose estimate is at most the limit, and count them."""
    to_first = table[0, :-ESTIMATES]
    start = np.searchsorted(to_first, np.int64(own[0]) - limit)
    stop = int(np.searchsorted(to_first, np.int64(own[0]) + limit + 1))
    table_at, own_at, block_at = np.int64(table.ctypes.data), own.ctypes.data, block.ctypes.data
    count = 0
    for first in range(start, stop, ESTIMATES):
        low = block_estimates(table_at + 2 * first, table.strides[0], own_at, len(own), block_at, limit)
        if stop - first < ESTIMATES:
            low &= (1 << (stop - first)) - 1
        while low:
            lane = lowest_bit(low)
            low &= low - 1
            positions[count], estimates[count] = first + lane, block[lane]
            count += 1
    return count


@kernel
def _smallest(values: Array, count: int, rank: int, most: int) -> int:
    """The value of that rank, from 1, among the first `count`. Counting is so fast that bisection wins."""
    values[count : count + ESTIMATES] = _FARTHEST
    least, values_at = 0, values.ctypes.data
    while least < most:
        middle = (least + most) // 2
        enough = count_up_to(values_at, count, middle) >= rank
        least, most = (least if enough else middle + 1), (middle if enough else most)
    return least


@kernel
def _keep_lowest(positions: Array, estimates: Array, count: int, wanted: int, limit: int) -> None:
    """Move the `wanted` positions with the lowest estimates to the front. Of equals, the first are kept."""
    cut = _smallest(estimates, count, wanted, limit)
    ties = wanted - (count_up_to(estimates.ctypes.data, count, cut - 1) if cut else 0)
    kept = 0
    for index in range(count):
        positions[kept] = positions[index]
        tied = estimates[index] == cut
        kept += (estimates[index] < cut) | (tied & (ties > 0))
        ties -= tied
