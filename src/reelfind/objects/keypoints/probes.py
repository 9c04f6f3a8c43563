"""Which lists of the inverted file a query point looks in."""

from functools import cache

import numpy as np

from reelfind.channels.keypoints.quantiser import CENTRES, quantiser
from reelfind.compiled import kernel
from reelfind.simd.lanes import LANES, largest, load, maximum, splat, store
from reelfind.simd.products import UNIT, Packed, multiply, whole_units
from reelfind.types import Array

_BEAM, _LEVELS, _MOST_LISTS = 10, 128, 192
_REACH = 0.16
"""Lists whose centres are this much less close than the nearest are never probed."""

Probes = tuple[Array, Array, Array]
"""The bounds of each point's share of the other two: lists, and its products with their centres."""


@cache
def _centres() -> Packed:
    return Packed.of(np.vstack([quantiser().coarse, quantiser().fine]).T)


def choose_lists(vectors: Array, sizes: Array, budget: int) -> Probes:
    """Each point's nearest lists, which hold about `budget` points if their `sizes` allow."""
    return _choose_lists(vectors, _centres(), quantiser().coarse_cost, quantiser().list_cost, sizes, budget)


@kernel
def _nearest_coarse(products: Array, costs: Array, beam: Array) -> None:
    best = np.full(len(beam), -np.inf, np.float32)
    for centre in range(CENTRES):
        closeness, place = products[centre] - costs[centre], len(beam) - 1
        if closeness > best[place]:
            while place and closeness > best[place - 1]:
                best[place], beam[place] = best[place - 1], beam[place - 1]
                place -= 1
            best[place], beam[place] = closeness, centre


@kernel
def _choose_lists(
    vectors: Array, centres: Packed, coarse_cost: Array, list_cost: Array, sizes: Array, budget: int
) -> tuple[Array, Array, Array]:
    count, beam = len(vectors), np.empty(_BEAM, np.uint32)
    to_centres = np.empty((count, 2 * CENTRES), np.float32)
    multiply(whole_units(vectors), centres.pairs, centres.steps / np.float32(UNIT), to_centres)
    ends = np.zeros(count + 1, np.int64)
    lists, products = np.empty(count * _MOST_LISTS + 1, np.uint32), np.empty(count * _MOST_LISTS, np.float32)
    closeness, levels = np.empty((_BEAM, CENTRES), np.float32), np.empty(_BEAM * CENTRES, np.int32)
    near, numbers = np.empty(_BEAM * CENTRES + 1, np.uint32), np.empty(_BEAM * CENTRES, np.uint32)
    points_at, lists_at = np.empty(_LEVELS, np.int64), np.empty(_LEVELS, np.int64)
    flat, used = closeness.ravel(), 0
    for point in range(count):
        to_coarse, to_fine = to_centres[point, :CENTRES], to_centres[point, CENTRES:]
        _nearest_coarse(to_coarse, coarse_cost, beam)
        closest = splat(np.float32(-np.inf))
        for row in range(_BEAM):
            coarse = beam[row]
            for fine in range(0, CENTRES, LANES):
                values = splat(to_coarse[coarse]) + load(to_fine, fine)
                values -= load(list_cost, coarse * CENTRES + fine)
                store(closeness, row * CENTRES + fine, values)
                closest = maximum(closest, values)
        best = largest(closest)
        # Sorting into levels of closeness is enough, and much quicker than a sort.
        for index in range(len(flat)):
            levels[index] = np.int32((best - flat[index]) * np.float32(_LEVELS / _REACH))
        found = np.uint64(0)
        for index in range(len(flat)):
            near[found] = index
            found += np.uint64(levels[index] < _LEVELS)
        points_at[:], lists_at[:] = 0, 0
        for i in range(found):
            index = near[i]
            numbers[i] = beam[index // CENTRES] * CENTRES + index % CENTRES
            size, level = sizes[numbers[i]], np.uint32(levels[index])
            points_at[level] += size
            lists_at[level] += size > 0
            levels[index] = level if size else _LEVELS
        last, points, taken = 0, points_at[0], lists_at[0]
        while last + 1 < _LEVELS and points < budget and taken + lists_at[last + 1] <= _MOST_LISTS:
            last += 1
            points, taken = points + points_at[last], taken + lists_at[last]
        first = used
        for i in range(found):
            lists[used] = numbers[i]
            used += (levels[near[i]] <= last) & (used - first < _MOST_LISTS)
        for probe in range(first, used):
            products[probe] = to_coarse[lists[probe] // CENTRES] + to_fine[lists[probe] % CENTRES]
        ends[point + 1] = used
    return ends, lists[:used], products[:used]
