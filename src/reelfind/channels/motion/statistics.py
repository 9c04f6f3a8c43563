"""The histograms of a row of `flow`; layout.py names its parts.

They need no vocabulary, and most do not depend on where the motion is or which way it points, so a
detector learns them from few examples.
"""

import numpy as np

from reelfind.channels.motion.flow import BLOCK
from reelfind.channels.motion.layout import BINS, FLOW_SIZE, PARTS, TUBE_BINS, TUBE_MEASURES
from reelfind.channels.motion.trajectories import HOF, HOG, MBH_X, add_direction
from reelfind.compiled import kernel
from reelfind.types import Array

(
    _GRID_FLOW, _GRID_BOUNDARIES, _GRID_EDGES, _RADIAL, _OUTWARD, _PLACE, _SPEED, _ACCELERATION, _JERKINESS,
    _TURN, _DIVERGENCE, _CURL, _SHEAR, _UNEXPLAINED, _DEVIATION, _DISCORD, _REGION, _TUBES,
) = (part.start for part in PARTS.values())  # fmt: skip
_TINY = 1e-6


@kernel
def _add(values: Array, first: int, end: int, position: float, weight: float) -> None:
    """Share a weight between the two bins nearest to a position."""
    position = min(max(position, 0.0), end - first - 1.001)
    low = int(position)
    values[first + low] += weight * (low + 1 - position)
    values[first + low + 1] += weight * (position - low)


@kernel
def _length(x: float, y: float) -> float:
    length: float = np.sqrt(x * x + y * y) + _TINY
    return length


@kernel
def _add_about(values: Array, first: int, u: float, v: float, x: float, y: float) -> None:
    """Add a vector by its direction relative to (x, y)."""
    add_direction(values, first, (u * x + v * y) / _length(x, y), (v * x - u * y) / _length(x, y))


@kernel
def _add_changes(values: Array, flow: Array, before: Array, y: int, x: int, weight: float) -> None:
    """How the flow at a pixel differs from that a step earlier, and from that around it."""
    height, width = flow.shape[:2]
    u, v = flow[y, x, 0], flow[y, x, 1]
    from_y, from_x = min(max(int(y - v + 0.5), 0), height - 1), min(max(int(x - u + 0.5), 0), width - 1)
    du, dv = u - before[from_y, from_x, 0], v - before[from_y, from_x, 1]
    speed, change = _length(u, v), _length(du, dv)
    _add(values, _SPEED, _ACCELERATION, np.log2(5 * speed), weight)
    _add(values, _ACCELERATION, _JERKINESS, np.log2(10 * change), weight)
    _add(values, _JERKINESS, _TURN, np.log2(12 * change / speed), weight)
    unit = weight / speed / change
    add_direction(values, _TURN, unit * (du * u + dv * v), unit * abs(du * v - dv * u))

    left, right = max(x - BLOCK, 0), min(x + BLOCK, width - 1)
    up, down = max(y - BLOCK, 0), min(y + BLOCK, height - 1)
    ux, uy = flow[y, right, 0] - flow[y, left, 0], flow[down, x, 0] - flow[up, x, 0]
    vx, vy = flow[y, right, 1] - flow[y, left, 1], flow[down, x, 1] - flow[up, x, 1]
    _add(values, _DIVERGENCE, _CURL, 4 + np.sign(ux + vy) * np.log2(1 + 4 * abs(ux + vy)), weight)
    _add(values, _CURL, _SHEAR, np.log2(1 + 4 * abs(vx - uy)), weight)
    _add(values, _SHEAR, _UNEXPLAINED, np.log2(1 + 4 * _length(ux - vy, uy + vx)), weight)


@kernel
def _add_discord(values: Array, flow: Array, moving: Array, row: int, column: int, weight: float) -> None:
    """How a block's flow differs from that of moving blocks to its right and below it."""
    for reach, first in ((2, _DISCORD), (5, _DISCORD + 6)):
        for other_row, other_column in ((row, column + reach), (row + reach, column)):
            if (
                other_row < moving.shape[0]
                and other_column < moving.shape[1]
                and moving[other_row, other_column]
            ):
                u, v = flow[row, column, 0], flow[row, column, 1]
                other_u, other_v = flow[other_row, other_column, 0], flow[other_row, other_column, 1]
                discord = _length(other_u - u, other_v - v) / (_length(u, v) + _length(other_u, other_v))
                _add(values, first, first + 6, np.log2(32 * discord), weight / 2)


@kernel
def step_statistics(
    flow: Array, before: Array, camera: Array, moving: Array, error: Array, blocks: Array
) -> Array:
    """Everything but `tubes`, for a step in which something moves. `before` is the flow a step earlier."""
    values = np.zeros(FLOW_SIZE, np.float32)
    rows, columns = moving.shape
    coarse = flow[BLOCK // 2 :: BLOCK, BLOCK // 2 :: BLOCK]
    ys, xs = np.nonzero(moving)
    count = len(ys)
    weights = np.empty(count)
    total = energy = mean_x = mean_y = mean_u = mean_v = mean_speed = 0.0
    for i in range(count):
        speed = _length(coarse[ys[i], xs[i], 0], coarse[ys[i], xs[i], 1])
        weights[i] = np.sqrt(speed)
        total += weights[i]
        energy += speed
    for i in range(count):
        mean_speed += weights[i] ** 3 / total
        weights[i] /= total
        mean_x += weights[i] * xs[i]
        mean_y += weights[i] * ys[i]
        mean_u += weights[i] * coarse[ys[i], xs[i], 0]
        mean_v += weights[i] * coarse[ys[i], xs[i], 1]
    wide, tall, slant, at_edge = 0.5, 0.5, 0.0, 0
    for i in range(count):
        wide += weights[i] * (xs[i] - mean_x) ** 2
        tall += weights[i] * (ys[i] - mean_y) ** 2
        slant += weights[i] * (xs[i] - mean_x) * (ys[i] - mean_y)
        at_edge += xs[i] == 0 or xs[i] == columns - 1 or ys[i] == 0 or ys[i] == rows - 1
    wide, tall = np.sqrt(wide), np.sqrt(tall)

    for i in range(count):
        row, column, weight = ys[i], xs[i], weights[i]
        u, v = coarse[row, column, 0], coarse[row, column, 1]
        across, down = (column - mean_x) / wide, (row - mean_y) / tall
        part = min(max(int(down + 1.5), 0), 2) * 3 + min(max(int(across + 1.5), 0), 2)
        for b in range(BINS):
            values[_GRID_FLOW + part * BINS + b] += blocks[row, column, HOF + b]
            values[_GRID_EDGES + part * (BINS // 2) + b % (BINS // 2)] += blocks[row, column, HOG + b]
        for b in range(2 * BINS):
            values[_GRID_BOUNDARIES + part * 2 * BINS + b] += blocks[row, column, MBH_X + b]
        ring = _RADIAL + BINS * (across**2 + down**2 > 1.5)
        _add_about(values, ring, u - mean_u, v - mean_v, column - mean_x, row - mean_y)
        _add_about(values, _OUTWARD, u, v, column + 0.5 - columns / 2, row + 0.5 - rows / 2)
        values[_PLACE + (2 * row + 1) * 2 // rows * 4 + (2 * column + 1) * 2 // columns] += weight
        _add_changes(values, flow, before, row * BLOCK + BLOCK // 2, column * BLOCK + BLOCK // 2, weight)
        _add(values, _UNEXPLAINED, _DEVIATION, np.log2(1 + error[row, column]), weight)
        _add(values, _DEVIATION, _DISCORD, np.log2(5 * _length(u - mean_u, v - mean_v)), weight)
        _add_discord(values, coarse, moving, row, column, weight)
    edges = (_GRID_FLOW, _GRID_BOUNDARIES, _GRID_EDGES, _RADIAL, _OUTWARD, _PLACE)
    for i in range(len(edges) - 1):
        histogram = values[edges[i] : edges[i + 1]]
        histogram /= histogram.sum() + _TINY

    region = (
        np.sqrt(count / moving.size),
        np.log(1 + count) / np.log(1 + moving.size),
        3 * wide / columns,
        3 * tall / rows,
        slant / wide / tall,
        _length(mean_u, mean_v) / mean_speed,
        _length((mean_x + 0.5) / columns - 0.5, (mean_y + 0.5) / rows - 0.5) / 0.7,
        count / (14 * wide * tall),
        np.log2(1 + 4 * _length(camera[0, 0], camera[1, 0])) / 6,
        1.0,
        np.sqrt(at_edge / (2 * count + 4)),
        np.log2(1 + energy / 4) / 11,
    )
    for i in range(len(region)):
        values[_REGION + i] = min(region[i] ** 2, 1.0)  # squared, since rows hold square roots
    return values


def _roots(values: Array, axis: int | tuple[int, ...]) -> Array:
    roots: Array = np.sqrt(values / (values.sum(axis=axis, keepdims=True) + _TINY))
    return roots


def tube_statistics(moves: Array, sums: Array) -> Array:
    """[trajectories, 70]: how straight, steady and orderly each one is, as ten one-sample histograms."""
    sums = sums.reshape(len(sums), 3, 4, 4 * BINS)
    edges, flow, boundaries = sums[..., HOG:HOF], sums[..., HOF:MBH_X], sums[..., MBH_X:]

    def closeness(similarity: Array) -> Array:
        position: Array = 1 + np.log2(np.maximum(1.001 - similarity, _TINY)) / 6
        return position

    measures = [
        closeness(np.linalg.norm(moves.sum(axis=1), axis=1) / np.linalg.norm(moves, axis=2).sum(axis=1)),
        np.abs(moves[..., 1]).sum(axis=1) / np.abs(moves).sum(axis=(1, 2)),
        np.log2((boundaries.sum(axis=(1, 2, 3)) + _TINY) / (flow.sum(axis=(1, 2, 3)) + _TINY)) / 4 + 0.75,
        closeness((_roots(flow, 3).mean(axis=2) ** 2).sum(axis=2).mean(axis=1)),
    ]
    for values in edges, flow, boundaries:
        roots = _roots(values, (2, 3))
        measures.append(closeness((roots[:, 1:] * roots[:, :-1]).sum(axis=(1, 2, 3)) / 2))
        measures.append(
            ((_roots(values, 3).sum(axis=3) ** 2).mean(axis=(1, 2)) / values.shape[3] - 0.1) / 0.9
        )
    positions = np.clip(np.stack(measures, axis=1), 0, 1) * (TUBE_BINS - 1)
    shares = np.maximum(0, 1 - np.abs(positions[..., None] - np.arange(TUBE_BINS, dtype=np.float32)))
    return np.reshape(shares, (len(sums), TUBE_MEASURES * TUBE_BINS))
