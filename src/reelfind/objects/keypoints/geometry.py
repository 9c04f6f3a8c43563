"""Does a frame hold the thing? Match their points, and look for one transform on which many agree."""

from typing import NamedTuple

import numpy as np

from reelfind.channels.keypoints.sift import Points
from reelfind.compiled import kernel
from reelfind.objects.keypoints.views import View
from reelfind.simd.lanes import LANES, largest, load, maximum, minimum, splat, store
from reelfind.simd.products import UNIT, multiply, whole_units
from reelfind.types import Array, Box

_MOST_PAIRS, _SEEDS, _LEAST_RIVAL = 300, 40, 0.84
VERIFIED = 4.0
"""The strength of a fit that is seldom chance."""


class Fit(NamedTuple):
    strength: float
    """The summed weights of the pairs that agree; each is at most 1."""
    coverage: float
    """The share of the view's points that lie where the agreeing ones do."""
    box: Box | None
    """In units of the frame's longer side."""
    points: int = 1
    """Of the view. The more it has, the more agree by chance."""


NO_FIT = Fit(0.0, 0.0, None)


@kernel
def _pairs(descriptors: Array, view: Array, steps: Array) -> tuple[Array, Array, Array]:
    """Each frame point with its best partner in a `Packed` view, strongest first.

    A pair is as strong as it beats the view point's fourth best partner, which allows for several copies.
    """
    rows, whole = len(descriptors), whole_units(descriptors)
    similarity, rivals = np.empty((rows, LANES), np.float32), np.empty(len(steps), np.float32)
    partners, margins, steps = np.zeros(rows, np.int64), np.zeros(rows, np.float32), steps / np.float32(UNIT)
    for start in range(0, len(steps), LANES):  # a strip of the view's points stays in the cache
        multiply(whole, view[start // LANES : start // LANES + 1], steps[start:], similarity)
        first = second = third = fourth = splat(np.float32(_LEAST_RIVAL))
        for row in range(rows):
            value = load(similarity, row * LANES)
            fourth, third = maximum(fourth, minimum(third, value)), maximum(third, minimum(second, value))
            second, first = maximum(second, minimum(first, value)), maximum(first, value)
        store(rivals, start, fourth)
        for row in range(rows):
            best = largest(load(similarity, row * LANES) - fourth)
            if best > margins[row]:
                lane = 0
                while lane < LANES - 1 and similarity[row, lane] - rivals[start + lane] < best:
                    lane += 1
                margins[row], partners[row] = best, start + lane
    weights = np.empty(rows, np.float32)
    for row in range(rows):
        weights[row] = min(margins[row] / (1.01 - rivals[partners[row]]) / 0.6, 1.0)
    order = np.argsort(-weights)[: min(_MOST_PAIRS, np.count_nonzero(weights > 0.08))]
    return order, partners[order], weights[order]


@kernel
def _agreeing(
    source: Array, target: Array, weights: Array, affine: Array, slack: float, kept: Array
) -> float:
    """Mark the pairs that fit in place, size and angle, each spot once, and sum their weights."""
    scale = np.sqrt(max(affine[0, 0] * affine[1, 1] - affine[0, 1] * affine[1, 0], 1e-12))
    turn = np.arctan2(affine[1, 0] - affine[0, 1], affine[0, 0] + affine[1, 1])
    growth, reach = np.log(scale), (slack * scale + 0.003) ** 2
    chosen, count, total = np.empty(len(weights), np.int64), 0, 0.0
    for pair in range(len(weights)):
        kept[pair] = False
        x, y = source[pair, 0], source[pair, 1]
        across = affine[0, 0] * x + affine[0, 1] * y + affine[0, 2] - target[pair, 0]
        down = affine[1, 0] * x + affine[1, 1] * y + affine[1, 2] - target[pair, 1]
        if across**2 + down**2 > reach or abs(target[pair, 2] - source[pair, 2] - growth) > 0.5:
            continue
        if np.cos(target[pair, 3] - source[pair, 3] - turn) < 0.87:
            continue
        for other in chosen[:count]:
            if abs(source[other, 0] - x) + abs(source[other, 1] - y) < 0.006:
                break
            if abs(target[other, 0] - target[pair, 0]) + abs(target[other, 1] - target[pair, 1]) < 0.003:
                break
        else:
            kept[pair], chosen[count] = True, pair
            count, total = count + 1, total + weights[pair]
    return total


@kernel
def _refit(source: Array, target: Array, kept: Array, affine: Array) -> bool:
    """Least squares, drawn towards the old transform where the points lie on a line. False if implausible."""
    (chosen,) = np.nonzero(kept)
    if len(chosen) < 2:
        return False
    x = y = u = v = 0.0
    for pair in chosen:
        x, y, u, v = x + source[pair, 0], y + source[pair, 1], u + target[pair, 0], v + target[pair, 1]
    x, y, u, v = x / len(chosen), y / len(chosen), u / len(chosen), v / len(chosen)
    pull = 0.003
    xx, xy, yy = pull, 0.0, pull
    ux, uy, vx, vy = pull * affine[0, 0], pull * affine[0, 1], pull * affine[1, 0], pull * affine[1, 1]
    for pair in chosen:
        dx, dy, du, dv = source[pair, 0] - x, source[pair, 1] - y, target[pair, 0] - u, target[pair, 1] - v
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        ux, uy, vx, vy = ux + du * dx, uy + du * dy, vx + dv * dx, vy + dv * dy
    spread = xx * yy - xy * xy
    a, b = (ux * yy - uy * xy) / spread, (uy * xx - ux * xy) / spread
    c, d = (vx * yy - vy * xy) / spread, (vy * xx - vx * xy) / spread
    affine[0, 0], affine[0, 1], affine[0, 2] = a, b, u - a * x - b * y
    affine[1, 0], affine[1, 1], affine[1, 2] = c, d, v - c * x - d * y
    # Neither mirrored, nor squeezed to less than a third.
    return bool(a * d - b * c > 0.3 * (a * a + b * b + c * c + d * d))


@kernel
def _best_transform(source: Array, target: Array, weights: Array) -> tuple[float, Array, Array]:
    """One pair's size and angle already give a transform, so each strong pair is tried, then refined."""
    best, best_affine, best_kept = 0.0, np.zeros((2, 3)), np.zeros(len(weights), np.bool_)
    affine, kept, tried = np.zeros((2, 3)), best_kept.copy(), best_kept.copy()
    for seed in range(min(_SEEDS, len(weights))):
        if tried[seed]:
            continue
        scale, turn = np.exp(target[seed, 2] - source[seed, 2]), target[seed, 3] - source[seed, 3]
        cosine, sine, x, y = scale * np.cos(turn), scale * np.sin(turn), source[seed, 0], source[seed, 1]
        affine[0, 0], affine[0, 1], affine[0, 2] = cosine, -sine, target[seed, 0] - cosine * x + sine * y
        affine[1, 0], affine[1, 1], affine[1, 2] = sine, cosine, target[seed, 1] - sine * x - cosine * y
        total = _agreeing(source, target, weights, affine, 0.12, kept)
        for slack in (0.07, 0.045, 0.03):
            if not _refit(source, target, kept, affine):
                total = 0.0
                break
            total = _agreeing(source, target, weights, affine, slack, kept)
        for pair in range(len(kept)):
            tried[pair] |= kept[pair] and total > 0
        if total > best:
            best, best_affine, best_kept = total, affine.copy(), kept.copy()
    return best, best_affine, best_kept


@kernel
def _coverage(points: Array, agreed: Array) -> float:
    """The outermost of the agreeing points are left out, since one or two always agree by chance."""
    stray, inside = (len(agreed) + 2) // 8, 0
    x, y = agreed[:, 0].copy(), agreed[:, 1].copy()
    across, down = np.argsort(x), np.argsort(y)
    left, right = x[across[stray]] - 0.06, x[across[-1 - stray]] + 0.06
    top, bottom = y[down[stray]] - 0.06, y[down[-1 - stray]] + 0.06
    for point in range(len(points)):
        inside += left <= points[point, 0] <= right and top <= points[point, 1] <= bottom
    return inside / len(points)


@kernel
def _placements(
    view: Array,
    frame: Array,
    columns: Array,
    rows: Array,
    weights: Array,
    shape: tuple[float, float],
    copies: int,
) -> Array:
    """A row of strength, coverage and box for each copy."""
    source, target, found = view[columns], frame[rows], np.empty((copies, 6))
    for copy in range(copies):
        strength, affine, kept = _best_transform(source, target, weights)
        if not strength:
            return found[:copy]
        found[copy, 0], found[copy, 1] = strength, _coverage(view, source[kept])
        outside = np.zeros(len(weights), np.bool_)
        for axis in range(2):
            across, down = affine[axis, 0] * shape[0], affine[axis, 1] * shape[1]
            low, size = affine[axis, 2] + min(across, 0) + min(down, 0), abs(across) + abs(down)
            found[copy, 2 + axis], found[copy, 4 + axis] = low, size
            for pair in range(len(weights)):
                outside[pair] |= not (kept[pair] or low <= target[pair, axis] <= low + size)
        (left,) = np.nonzero(outside)
        source, target, weights = source[left], target[left], weights[left]
    return found


def fits(view: View, frame: Points, copies: int = 1) -> list[Fit]:
    """The best placements of the view in the frame, best first. The frame's descriptors are rotated."""
    if not len(view.vectors) or not len(frame.descriptors):
        return []
    rows, columns, weights = _pairs(frame.descriptors, *view.packed)
    found = _placements(view.geometry, frame.geometry, columns, rows, weights, view.shape, copies)
    return [
        Fit(strength, coverage, Box(*box), len(view.vectors)) for strength, coverage, *box in found.tolist()
    ]
