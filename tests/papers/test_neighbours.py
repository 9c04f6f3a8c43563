import os
import subprocess
import sys

import numpy as np
import pytest

from reelfind.papers.instance.neighbours import NOBODY, POINT_BITS, empty_heaps, merged, points_of, scan
from reelfind.papers.instance.pivots import PivotTable, estimate_all
from reelfind.simd.lanes import LANES


def descriptors(count, length=192, seed=0):
    """Clustered, with repeats, so that distances and estimates tie."""
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(99).integers(0, 256, (12, length))
    points = centres[random.integers(0, 12, count)] + random.integers(-40, 40, (count, length))
    points[::7] = points[0]
    return points.clip(0, 255).astype(np.uint8)


def addresses(points):
    return points.ctypes.data + points.shape[1] * np.arange(len(points))


def l1(queries, points):
    return np.abs(queries[:, None].astype(np.int16) - points).sum(axis=2)


def exact(points, queries, k, first=0):
    heaps = empty_heaps(len(queries), k)
    scan(addresses(points), first, queries, heaps)
    return np.sort(heaps)


def approximate(table, queries, k, share):
    heaps = empty_heaps(len(queries), k)
    table.search(0, queries, share, heaps)
    return np.sort(heaps)


def pivots_of(table, points):
    return points[(table.pivots - points.ctypes.data) // points.shape[1]]


@pytest.mark.parametrize(("count", "length", "k"), [(1001, 192, 50), (333, 128, 1), (64, 128, 2)])
def test_exact_search_equals_sorting_all_distances(count, length, k):
    points, queries = descriptors(count, length), descriptors(20, length, 1)
    points[1], queries[0] = 255, 0
    keys, distances = exact(points, queries, k), l1(queries, points)
    assert np.array_equal(points_of(keys), np.argsort(distances, kind="stable")[:, :k])
    assert np.array_equal(keys >> POINT_BITS, np.sort(distances)[:, :k])


def test_places_without_a_neighbour_stay_empty():
    assert (exact(descriptors(3), descriptors(2), 5) == NOBODY).sum(axis=1).tolist() == [2, 2]


@pytest.mark.parametrize("cuts", [[1], [500], [3, 40, 41, 700]])
def test_any_partitioning_gives_the_same_exact_neighbours(cuts):
    points, queries = descriptors(900), descriptors(20, seed=1)
    keys = empty_heaps(20, 50)
    for first, part in reversed(list(zip([0, *cuts], np.split(points, cuts), strict=True))):
        keys = merged(keys, exact(part, queries, 50, first))
    assert np.array_equal(keys, exact(points, queries, 50))


def test_the_estimate_is_the_triangle_bound_and_never_exceeds_the_distance():
    points, queries = descriptors(700), descriptors(10, seed=1)
    table = PivotTable(addresses(points), 192, 5)
    pivots = pivots_of(table, points)
    for own, distances in zip(l1(queries, pivots), l1(queries, points), strict=True):
        estimates = np.empty(700 + LANES, np.uint16)
        estimate_all(table.table, own[None].astype(np.uint16), 0, estimates)
        assert np.array_equal(estimates[:700], np.abs(l1(points, pivots) - own).max(axis=1))
        assert (estimates[:700] <= distances).all()


@pytest.mark.parametrize("count", [1, 4, 65, 1500])
def test_a_share_of_everything_equals_exact_search(count):
    points, queries = descriptors(count), descriptors(20, seed=1)
    found = approximate(PivotTable(addresses(points), 192, 5), queries, 50, 1.0)
    assert np.array_equal(found, exact(points, queries, 50))


@pytest.mark.parametrize(("share", "wanted"), [(0.0001, 1), (0.01, 30), (0.2, 600)])
def test_exactly_the_lowest_estimates_get_their_distances(share, wanted):
    points = descriptors(3000)
    queries = np.vstack([descriptors(60, seed=1), points[:3]])
    table = PivotTable(addresses(points), 192, 5)
    pivots = pivots_of(table, points)
    estimates = np.abs(l1(queries, pivots)[:, None] - l1(points, pivots)).max(axis=2)
    lowest = np.argsort(estimates, kind="stable")[:, :wanted]
    expected = np.sort(np.take_along_axis(l1(queries, points), lowest, 1) << POINT_BITS | lowest)
    assert np.array_equal(approximate(table, queries, wanted + 1, share)[:, :wanted], expected)
    assert (approximate(table, queries, wanted + 1, share)[:, wanted] == NOBODY).all()


def test_sss_pivots_lie_far_apart():
    points = descriptors(800)
    pivots = pivots_of(PivotTable(addresses(points), 192, 5), points)
    assert l1(pivots, pivots)[np.triu_indices(5, 1)].min() > 0.75 * l1(points[:100], points).max()


@pytest.mark.slow
def test_processors_without_wide_vectors_get_the_same_neighbours(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "pytest", "-q", __file__], env=environment, check=True)
