"""What `simd/lanes.py` gains for things, in processor time on one thread: `python benchmarks/kernels.py`.

Each kernel that uses it runs on random data, beside the same work by BLAS or by plain Numba.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from reelfind.channels.embedding import encode, unit
from reelfind.compiled import kernel
from reelfind.objects.embeddings import scan
from reelfind.objects.keypoints import matching
from reelfind.papers.instance import neighbours, pivots
from reelfind.simd.products import Packed

random = np.random.default_rng(0)


def milliseconds(work):
    work()
    times = []
    for _ in range(7):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return 1e3 * min(times)


@kernel
def plain_partners(similarity, least):
    top = np.full((4, similarity.shape[1]), np.float32(least))
    for row in similarity:
        for point in range(len(row)):
            top[3, point] = max(top[3, point], min(top[2, point], row[point]))
            top[2, point] = max(top[2, point], min(top[1, point], row[point]))
            top[1, point] = max(top[1, point], min(top[0, point], row[point]))
            top[0, point] = max(top[0, point], row[point])
    return top[3]


def correspondences():
    frame, view = (unit(random.random((count, 128)) ** 2) for count in (720, 900))
    packed = Packed.of(view.T)

    def plain():
        similarity = frame @ view.T
        similarity -= plain_partners(similarity, 0.5)
        return similarity.argmax(axis=1)

    return lambda: matching._best_partners(frame, *packed, 0.5), plain


@kernel
def plain_regions(signs, direction):
    products = np.zeros((len(signs), signs.shape[2]), np.float32)
    for row in range(len(signs)):
        for region in range(signs.shape[2]):
            product = np.float32(0)
            for word in range(signs.shape[1]):
                bits = signs[row, word, region]
                for bit in range(64):
                    product += direction[64 * word + bit] * np.float32(bits >> np.uint64(bit) & np.uint64(1))
            products[row, region] = product
    return products


def regions():
    columns, directions = encode(unit(random.normal(size=(500, 50, 768)))), unit(random.normal(size=(2, 768)))
    return lambda: scan.scan_segment(columns, directions), lambda: plain_regions(
        columns["signs"], directions[1]
    )


POINTS = random.integers(0, 256, (20_000, 192), np.uint8)
ADDRESSES = POINTS.ctypes.data + POINTS.shape[1] * np.arange(len(POINTS))


@kernel
def plain_scan(addresses, queries, heaps):
    for point, address in enumerate(addresses):
        for query in range(len(queries)):
            key = neighbours.distance(address, queries[query], 192) << neighbours.POINT_BITS | point
            if key < heaps[query, 0]:
                neighbours.offer(heaps, query, key)


def l1_scan():
    return (
        lambda: neighbours.scan(ADDRESSES, 0, POINTS[:256], neighbours.empty_heaps(256, 50)),
        lambda: plain_scan(ADDRESSES, ADDRESSES[:256], neighbours.empty_heaps(256, 50)),
    )


@kernel
def plain_collect(table, to_pivots, limit, points):
    bounds = np.empty(table.shape[1], np.uint16)
    for query in range(len(to_pivots)):
        bounds[:], count = 0, 0
        for pivot in range(len(table)):
            own, row = to_pivots[query, pivot], table[pivot]
            for point in range(len(row)):
                bounds[point] = max(bounds[point], np.uint16(max(own, row[point]) - min(own, row[point])))
        for point in range(len(bounds)):
            if bounds[point] <= limit:
                points[query, count], count = point, count + 1


def pivot_bounds():
    table = pivots.PivotTable(ADDRESSES, 192, 5).table
    own = np.ascontiguousarray(table[:, 1000:1256].T)
    limit = int(np.quantile(np.abs(own[:8, :, None].astype(int) - table).max(axis=1), 0.01))
    points, bounds = (np.empty((256, table.shape[1]), kind) for kind in (np.int32, np.uint16))
    return (
        lambda: pivots._collect(table, own, np.full(256, limit), points, bounds, np.zeros(256, np.int64)),
        lambda: plain_collect(table, own, limit, points),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for case in correspondences, regions, l1_scan, pivot_bounds:
            ours, plain = map(milliseconds, case())
            print(f"{case.__name__}: {ours:.2f} ms; {plain:.2f} ms without lanes ({plain / ours:.1f}x)")
