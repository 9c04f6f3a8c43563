"""Dense trajectories (Wang et al., 2013): points followed through the flow, and what lies around them."""

from collections.abc import Sequence

import numpy as np

from reelfind.channels.motion.flow import BLOCK, Step
from reelfind.channels.motion.layout import BINS, TRAJECTORIES_PER_STEP
from reelfind.compiled import kernel
from reelfind.types import Array

LENGTH = 6
"""Steps in a trajectory: 0.6 s, the usual 15 frames."""
HOG, HOF, MBH_X, MBH_Y = range(0, 4 * BINS, BINS)
"""Where each histogram starts among a block's values."""
_PARTS = 3 * 2 * 2
"""A trajectory's tube is cut in three along time, and in two along each side."""
_LEAST_PATH = 1.5


@kernel
def add_direction(histogram: Array, first: int, x: float, y: float) -> None:
    """Write a vector as a sum of the two nearest of eight directions, which needs no arc tangent."""
    across, down = abs(x), abs(y)
    axis = (0 if x >= 0 else 4) if across >= down else (2 if y >= 0 else 6)
    diagonal = (1 if x >= 0 else 3) if y >= 0 else (7 if x >= 0 else 5)
    histogram[first + axis] += abs(across - down)
    histogram[first + diagonal] += min(across, down) * 1.4142135


@kernel
def block_histograms(grey: Array, flow: Array, moving: Array, into: Array) -> None:
    """Fill [rows, columns, 32] with HOG, HOF and MBH for each block that moves or touches one that does."""
    height, width = grey.shape
    into[:] = 0
    for row in range(moving.shape[0]):
        for column in range(moving.shape[1]):
            if not moving[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].any():
                continue
            bins = into[row, column]
            for y in range(row * BLOCK + 1, (row + 1) * BLOCK, 2):
                for x in range(column * BLOCK + 1, (column + 1) * BLOCK, 2):
                    left, right, up, down = x - 1, min(x + 1, width - 1), y - 1, min(y + 1, height - 1)
                    across, along = float(grey[y, right]) - grey[y, left], float(grey[down, x]) - grey[up, x]
                    add_direction(bins, HOG, across, along)
                    add_direction(bins, HOF, flow[y, x, 0], flow[y, x, 1])
                    for axis in range(2):
                        across = flow[y, right, axis] - flow[y, left, axis]
                        along = flow[down, x, axis] - flow[up, x, axis]
                        add_direction(bins, MBH_X + axis * BINS, across, along)


@kernel
def follow(flows: Array, cameras: Array, order: Array, seeds: Array) -> tuple[Array, Array]:
    """Each seed's positions, and its own displacements, through the steps that `order` lists."""
    height, width = flows.shape[1:3]
    places, moves = (
        np.empty((len(seeds), LENGTH, 2), np.float32),
        np.empty((len(seeds), LENGTH, 2), np.float32),
    )
    for point in range(len(seeds)):
        x, y = float(seeds[point, 0]), float(seeds[point, 1])
        for age, slot in enumerate(order):
            x, y = min(max(x, 0.0), width - 1.0), min(max(y, 0.0), height - 1.0)
            u, v = flows[slot, int(y + 0.5), int(x + 0.5), 0], flows[slot, int(y + 0.5), int(x + 0.5), 1]
            places[point, age, 0], places[point, age, 1] = x, y
            moves[point, age, 0], moves[point, age, 1] = u, v
            camera, across, down = cameras[slot], x - width / 2, y - height / 2
            x += u + camera[0, 0] + camera[0, 1] * across + camera[0, 2] * down
            y += v + camera[1, 0] + camera[1, 1] * across + camera[1, 2] * down
    return places, moves


@kernel
def tubes(blocks: Array, order: Array, places: Array) -> Array:
    """[points, 12, 32]: the blocks' histograms, summed over each part of a tube four blocks wide."""
    rows, columns = blocks.shape[1:3]
    sums = np.zeros((len(places), _PARTS, 4 * BINS), np.float32)
    for point in range(len(places)):
        for age, slot in enumerate(order):
            left, top = (
                int(places[point, age, 0] / BLOCK + 0.5) - 2,
                int(places[point, age, 1] / BLOCK + 0.5) - 2,
            )
            for row in range(max(top, 0), min(top + 4, rows)):
                for column in range(max(left, 0), min(left + 4, columns)):
                    part = age * 3 // LENGTH * 4 + (row - top) // 2 * 2 + (column - left) // 2
                    for index in range(4 * BINS):
                        sums[point, part, index] += blocks[slot, row, column, index]
    return sums


def descriptors(moves: Array, sums: Array) -> list[Array]:
    """Shape, HOG, HOF and MBH. Histograms are L1-normalised and square-rooted."""
    count = len(moves)
    path = np.linalg.norm(moves, axis=2).sum(axis=1, keepdims=True)
    described = [moves.reshape(count, 2 * LENGTH) / path]
    for first, last in (HOG, HOF), (HOF, MBH_X), (MBH_X, 4 * BINS):
        values = sums[:, :, first:last].reshape(count, _PARTS * (last - first))
        described.append(np.sqrt(values / (values.sum(axis=1, keepdims=True) + 1e-6)))
    return described


class Tracker:
    """Remembers the last `LENGTH` steps and nothing older, so that spans join without a seam."""

    def __init__(self, width: int, height: int) -> None:
        rows, columns = height // BLOCK, width // BLOCK
        self._flows = np.zeros((LENGTH, height, width, 2), np.float32)
        self._cameras = np.zeros((LENGTH, 2, 3))
        self._blocks = np.zeros((LENGTH, rows, columns, 4 * BINS), np.float32)
        self._moving = np.zeros((LENGTH, rows, columns), np.bool_)
        self._blank = [True] * LENGTH

    def add(self, number: int, step: Step | None) -> Array:
        """Take the step with this number, and return its blocks' histograms."""
        slot = number % LENGTH
        if step is not None:
            self._flows[slot], self._cameras[slot], self._moving[slot] = step.flow, step.camera, step.moving
            block_histograms(step.grey, step.flow, step.moving, self._blocks[slot])
        elif not self._blank[slot]:
            for remembered in self._flows, self._cameras, self._blocks, self._moving:
                remembered[slot] = 0
        self._blank[slot] = step is None
        blocks: Array = self._blocks[slot]
        return blocks

    def ending(self, number: int) -> Sequence[Array]:
        """The displacements and tubes of an even sample of the trajectories that end with this step."""
        order = np.arange(number + 1, number + 1 + LENGTH) % LENGTH
        if self._blank[order[0]]:
            return ()
        seeds = np.argwhere(self._moving[order[0]])[:, ::-1] * BLOCK + BLOCK // 2
        places, moves = follow(self._flows, self._cameras, order, seeds)
        lengths = np.hypot(moves[..., 0], moves[..., 1])
        path = lengths.sum(axis=1)
        # As in the original, points that hardly move or that make one sudden jump are dropped.
        kept = np.flatnonzero((path > _LEAST_PATH) & (lengths.max(axis=1) < 0.7 * path))
        if len(kept) > TRAJECTORIES_PER_STEP:
            phase = number * 0.618034 % 1
            kept = kept[
                ((np.arange(TRAJECTORIES_PER_STEP) + phase) * len(kept) / TRAJECTORIES_PER_STEP).astype(int)
            ]
        return (moves[kept], tubes(self._blocks, order, places[kept])) if len(kept) else ()
