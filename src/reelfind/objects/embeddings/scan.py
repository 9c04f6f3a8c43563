"""Products of a query with stored vectors, straight from their codes."""

from typing import Any

import numpy as np

from reelfind.compiled import kernel
from reelfind.simd.lanes import count_bits
from reelfind.store.segment import Segment
from reelfind.types import Array

_COLUMNS = ("whole", "base", "steps", "signs", "sizes")
_PLANES = 4
_TOP_LEVEL = 2**_PLANES - 1
_LEVELS_A_DEVIATION = 3
"""About the best for 16 evenly spaced levels of a normal variable."""


@kernel
def _products(
    directions: Array,
    planes: Array,
    plane_step: float,
    whole: Array,
    base: Array,
    steps: Array,
    signs: Array,
    sizes: Array,
    rows: Array,
    by_region: Array,
) -> Array:
    """`planes` is uint64 [4, width / 64]: the bits of the second direction's levels, lowest first."""
    width, (_, words, regions) = whole.shape[1], signs.shape
    products, differing = np.empty((len(rows), 2), np.float32), np.empty(regions, np.uint64)
    for index, row in enumerate(rows):
        to_whole = to_base = np.float32(0)
        for axis in range(width):
            to_whole += directions[0, axis] * np.float32(whole[row, axis])
            to_base += directions[1, axis] * np.float32(base[row, axis])
        differing[:] = 0
        for word in range(words):
            a, b, c, d = planes[0, word], planes[1, word], planes[2, word], planes[3, word]
            bits = signs[row, word]
            for region in range(regions):
                low = count_bits(bits[region] ^ a) + (count_bits(bits[region] ^ b) << np.uint64(1))
                high = count_bits(bits[region] ^ c) + (count_bits(bits[region] ^ d) << np.uint64(1))
                differing[region] += low + (high << np.uint64(2))
        scores = by_region[index % len(by_region)]
        best = np.float32(-np.inf)
        for region in range(regions):
            agreement = np.float32(_TOP_LEVEL * width - 2 * np.int32(differing[region]))
            scores[region] = to_base * steps[row, 1] + sizes[row, region] * agreement * np.float32(
                plane_step / 2
            )
            best = scores[region] if scores[region] > best else best
        products[index, 0], products[index, 1] = to_whole * steps[row, 0], best
    return products


def products(columns: Any, directions: Array, rows: Array, by_region: Array | None = None) -> Array:
    """float32 [rows, 2]: the first direction times the whole, and the second times its best region.

    `directions` is float32 [2, width]. `by_region`, if given, is filled with the second times every region.
    """
    # As in RaBitQ, the direction is rounded to four bits, which meet the signs as counts of differing bits.
    step = max(float(directions[1].std()) / _LEVELS_A_DEVIATION, 1e-12)
    levels = np.clip(np.rint(directions[1] / step + _TOP_LEVEL / 2), 0, _TOP_LEVEL).astype(np.uint8)
    planes = np.packbits(levels >> np.arange(_PLANES, dtype=np.uint8)[:, None] & 1, axis=1, bitorder="little")
    scratch = np.empty((1, columns["sizes"].shape[1]), np.float32) if by_region is None else by_region
    whole, base, steps, signs, sizes = (columns[name] for name in _COLUMNS)
    return _products(directions, planes.view("<u8"), step, whole, base, steps, signs, sizes, rows, scratch)


def scan_segment(segment: Segment, directions: Array) -> Array:
    return products(segment, directions, np.arange(len(segment["whole"])))


def decode_regions(columns: Any, rows: Array, regions: Array) -> Array:
    """float32 [rows, width]: one region of each row."""
    bits = np.ascontiguousarray(columns["signs"][rows, :, regions]).view(np.uint8)
    signs = np.unpackbits(bits, axis=1, bitorder="little").astype(np.float32) * 2 - 1
    vectors: Array = (
        columns["base"][rows] * columns["steps"][rows, 1:] + signs * columns["sizes"][rows, regions, None]
    )
    return vectors
