"""Matrix products in 16-bit integers: good to three or four digits, and about twice as fast as in float32.

Rows and columns are both no longer than `UNIT`, so that no product can overflow.
"""

from typing import NamedTuple

import numpy as np
from numba.core.codegen import get_host_cpu_features

from reelfind.compiled import kernel
from reelfind.simd.lanes import LANES, add_pair_products, aligned_zeros, load, splat, store, widened
from reelfind.types import Array

UNIT = 32_000
_ROWS = 4 if "+avx512bw" in get_host_cpu_features() else 2
"""Multiplied at once: as many as have room in the registers."""


class Packed(NamedTuple):
    """A matrix, as the right side of a product."""

    pairs: Array
    """int16 [blocks of `LANES` columns, pairs of rows, LANES, 2]."""
    steps: Array
    """For each column, what one unit of it stands for."""

    @classmethod
    def of(cls, matrix: Array) -> "Packed":
        return cls(*_pack(np.ascontiguousarray(matrix, np.float32)))


@kernel
def quantise_int16(vectors: Array) -> Array:
    """Unit vectors of an even width as the left side of a product, which comes out `UNIT` times too large."""
    rows = np.empty(vectors.shape, np.int16)
    for row in range(len(vectors)):
        for axis in range(vectors.shape[1]):
            rows[row, axis] = np.int32(np.rint(vectors[row, axis] * np.float32(UNIT)))
    return rows


@kernel
def _pack(matrix: Array) -> tuple[Array, Array]:
    rows, columns = matrix.shape
    blocks, depth = (columns + LANES - 1) // LANES, (rows + 1) // 2
    steps = np.zeros(blocks * LANES, np.float32)
    for row in range(rows):
        for column in range(columns):
            steps[column] += matrix[row, column] ** 2
    for column in range(len(steps)):
        steps[column] = np.sqrt(steps[column]) / UNIT + 1e-30
    pairs = aligned_zeros(blocks * depth * 2 * LANES, np.int16).reshape(blocks, depth, LANES, 2)
    for row in range(rows):
        for column in range(columns):
            pairs[column // LANES, row // 2, column % LANES, row % 2] = np.rint(
                matrix[row, column] / steps[column]
            )
    return pairs, steps


@kernel
def multiply(rows: Array, pairs: Array, steps: Array, into: Array) -> None:
    """Write int16 `rows` times a `Packed` matrix to the first rows and columns of float32 `into`."""
    width, depth, last = rows.shape[1], pairs.shape[1], len(rows) - 1
    for block in range(len(pairs)):
        step = load(steps, block * LANES)
        for first in range(0, len(rows), _ROWS):
            second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a = b = c = d = splat(np.int32(0))
            for pair in range(depth):
                place = (block * depth + pair) * 2 * LANES
                a = add_pair_products(a, pairs, place, rows, first * width + 2 * pair)
                b = add_pair_products(b, pairs, place, rows, second * width + 2 * pair)
                if _ROWS == 4:
                    c = add_pair_products(c, pairs, place, rows, third * width + 2 * pair)
                    d = add_pair_products(d, pairs, place, rows, fourth * width + 2 * pair)
            store(into, first * into.shape[1] + block * LANES, widened(a, np.float32) * step)
            store(into, second * into.shape[1] + block * LANES, widened(b, np.float32) * step)
            if _ROWS == 4:
                store(into, third * into.shape[1] + block * LANES, widened(c, np.float32) * step)
                store(into, fourth * into.shape[1] + block * LANES, widened(d, np.float32) * step)
