import numpy as np
import pytest

from reelfind.compiled import kernel
from reelfind.simd.lanes import (
    LANES,
    aligned,
    largest,
    load,
    maximum,
    minimum,
    padded,
    splat,
    store,
    widened,
)
from reelfind.simd.products import UNIT, Packed, multiply, quantise_int16

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 2, 1), (2, 128, 32), (7, 446, 84), (33, 4000, 3), (0, 8, 5)]
)
def test_a_product_equals_numpys(rows, depth, columns):
    left = RANDOM.normal(size=(rows, depth)) * RANDOM.lognormal(0, 3, (rows, 1))
    right = RANDOM.normal(size=(depth, columns)) * RANDOM.lognormal(0, 3, columns)
    norms = np.linalg.norm(left, axis=1)
    whole, steps = quantise_int16(left / norms[:, None]), norms / UNIT
    products = np.full((rows + 1, padded(columns)), 7, np.float32)
    multiply(whole, *Packed.of(right), products)
    lengths = np.linalg.norm(left, axis=1)[:, None] * np.linalg.norm(right, axis=0)
    np.testing.assert_allclose(
        products[:-1, :columns] * steps[:, None] / lengths, left @ right / lengths, atol=1e-4
    )
    assert not products[:-1, columns:].any() and (products[-1] == 7).all()


def test_parallel_vectors_of_the_greatest_length_do_not_overflow():
    for depth in 2, 4000:
        products = np.empty((1, LANES), np.float32)
        multiply(quantise_int16(np.full((1, depth), depth**-0.5)), *Packed.of(-np.ones((depth, 1))), products)
        assert products[0, 0] == pytest.approx(-UNIT * depth**0.5, rel=1e-3)


@kernel
def clamped(numbers, into):
    values = widened(load(numbers, 1), np.float32) - splat(np.float32(0.5))
    store(into, 0, minimum(maximum(values, splat(np.float32(-20))), splat(np.float32(200))))
    return largest(values * values), largest(load(numbers, 1))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_lanes_keep_the_sign_of_their_type(dtype):
    numbers, into = RANDOM.integers(0, 256, LANES + 1).astype(dtype), aligned(np.zeros(LANES, np.float32))
    assert clamped(numbers, into) == (((numbers[1:] - 0.5) ** 2).max(), numbers[1:].max())
    np.testing.assert_array_equal(into, np.clip(numbers[1:] - 0.5, -20, 200))
    assert into.ctypes.data % 64 == 0
