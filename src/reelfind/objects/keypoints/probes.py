"""Which lists of the inverted file a query point looks in."""

from functools import cache
from typing import NamedTuple

import numpy as np

from reelfind.channels.keypoints.quantiser import CENTRES, quantiser
from reelfind.compiled import kernel
from reelfind.simd.lanes import LANES, largest, load, maximum, splat, store
from reelfind.simd.products import UNIT, Packed, multiply, whole_units
from reelfind.types import Array

_LEVELS, _LISTS_A_CENTRE = 128, 24
_FARTHEST = 0.16
"""Lists whose centres are this much less close than the nearest are never probed."""


class Reach(NamedTuple):
    """How much of the inverted file one point may look at."""

    points: int
    lists: int


Probes = tuple[Array, Array, Array]
"""The bounds of each point's share of the other two: lists, and its products with their centres."""


@cache
def _centres() -> Packed:
    return Packed.of(np.vstack([quantiser().coarse, quantiser().fine]).T)


def choose_lists(vectors: Array, sizes: Array, reach: Reach) -> Probes:
    """Each point's nearest lists, given how many points each list holds."""
    return _choose_lists(vectors, _centres(), quantiser().coarse_cost, quantiser().list_cost, sizes, *reach)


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
    vectors: Array,
    centres: Packed,
    coarse_cost: Array,
    list_cost: Array,
    sizes: Array,
    budget: int,
    most: int,
) -> tuple[Array, Array, Array]:
    count, beam = len(vectors), np.empty(3 + most // _LISTS_A_CENTRE, np.uint32)
    to_centres = np.empty((count, 2 * CENTRES), np.float32)
    multiply(whole_units(vectors), centres.pairs, centres.steps / np.float32(UNIT), to_centres)
    ends = np.zeros(count + 1, np.int64)
    lists, products = np.empty(count * most + 1, np.uint32), np.empty(count * most, np.float32)
    closeness, levels = np.empty((len(beam), CENTRES), np.float32), np.empty(len(beam) * CENTRES, np.int32)
    near, numbers = np.empty(len(beam) * CENTRES + 1, np.uint32), np.empty(len(beam) * CENTRES, np.uint32)
    points_at, lists_at = np.empty(_LEVELS, np.int64), np.empty(_LEVELS, np.int64)
    flat, used = closeness.ravel(), 0
    for point in range(count):
        to_coarse, to_fine = to_centres[point, :CENTRES], to_centres[point, CENTRES:]
        _nearest_coarse(to_coarse, coarse_cost, beam)
        closest = splat(np.float32(-np.inf))
        for row in range(len(beam)):
            coarse = beam[row]
            for fine in range(0, CENTRES, LANES):
                values = splat(to_coarse[coarse]) + load(to_fine, fine)
                values -= load(list_cost, coarse * CENTRES + fine)
                store(closeness, row * CENTRES + fine, values)
                closest = maximum(closest, values)
        best = largest(closest)
        # Sorting into levels of closeness is enough, and much quicker than a sort.
        for index in range(len(flat)):
            levels[index] = np.int32((best - flat[index]) * np.float32(_LEVELS / _FARTHEST))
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
        while last + 1 < _LEVELS and points < budget and taken + lists_at[last + 1] <= most:
            last += 1
            points, taken = points + points_at[last], taken + lists_at[last]
        first = used
        for i in range(found):
            lists[used] = numbers[i]
            used += (levels[near[i]] <= last) & (used - first < most)
        for probe in range(first, used):
            products[probe] = to_coarse[lists[probe] // CENTRES] + to_fine[lists[probe] % CENTRES]
        ends[point + 1] = used
    return ends, lists[:used], products[:used]
