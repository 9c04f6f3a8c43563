"""Tentative correspondences between a view's points and a frame's, by a soft ratio test."""

from typing import NamedTuple

import numpy as np

from reelfind.compiled import kernel
from reelfind.objects.keypoints.views import View
from reelfind.simd.lanes import LANES, largest, load, maximum, minimum, splat, store
from reelfind.simd.products import UNIT, multiply, quantise_int16
from reelfind.types import Array

LEAST_RIVAL = 0.84
"""A partner must beat this cosine even where the frame has no rivals to it."""
FULL_LEAD = 0.6
"""A pair weighs 1 once it covers this share of the way from its rival to a perfect match."""
MOST_PAIRS = 300


class Correspondences(NamedTuple):
    """[pairs] each, strongest first."""

    in_frame: Array
    in_view: Array
    weights: Array
    """From 0 to 1."""


def correspondences(view: View, descriptors: Array) -> Correspondences:
    """Each of the frame's rotated descriptors, float32 [n, 128], with its best partner in the view.

    A pair is as strong as it beats its rival, the view point's fourth best partner. Lowe's test takes the
    second, which would reject a thing that is there twice.
    """
    partners, leads, rivals = _best_partners(descriptors, *view.packed, LEAST_RIVAL)
    weights = np.minimum(leads / np.maximum(1 - rivals[partners], 1e-4) / FULL_LEAD, 1)
    order = np.argsort(-weights)[: min(MOST_PAIRS, np.count_nonzero(weights))]
    return Correspondences(order, partners[order], weights[order])


@kernel
def _best_partners(descriptors: Array, view: Array, steps: Array, least: float) -> tuple[Array, Array, Array]:
    """For each frame point, its partner in a `Packed` view and its lead; for each view point, its rival."""
    rows, quantised = len(descriptors), quantise_int16(descriptors)
    similarity, rivals = np.empty((rows, LANES), np.float32), np.empty(len(steps), np.float32)
    partners, leads, steps = np.zeros(rows, np.int64), np.zeros(rows, np.float32), steps / np.float32(UNIT)
    for start in range(0, len(steps), LANES):  # a strip of the view's points stays in the cache
        multiply(quantised, view[start // LANES : start // LANES + 1], steps[start:], similarity)
        first = second = third = fourth = splat(np.float32(least))
        for row in range(rows):
            value = load(similarity, row * LANES)
            fourth, third = maximum(fourth, minimum(third, value)), maximum(third, minimum(second, value))
            second, first = maximum(second, minimum(first, value)), maximum(first, value)
        store(rivals, start, fourth)
        for row in range(rows):
            best = largest(load(similarity, row * LANES) - fourth)
            if best > leads[row]:
                lane = 0
                while lane < LANES - 1 and similarity[row, lane] - rivals[start + lane] < best:
                    lane += 1
                leads[row], partners[row] = best, start + lane
    return partners, leads, rivals
