"""The units and sizes that the motion channel's columns are stated in."""

from itertools import accumulate

import numpy as np

from reelfind.types import Array

CELLS_PER_SECOND = 5
STEPS_PER_CELL = 2
"""A step is the flow between two frames."""
STEPS_PER_SECOND = CELLS_PER_SECOND * STEPS_PER_CELL

TRAJECTORIES_PER_STEP = 24
TRAJECTORIES_PER_CELL = TRAJECTORIES_PER_STEP * STEPS_PER_CELL
"""The most that a cell holds."""

DESCRIPTORS = ("shape", "hog", "hof", "mbh")
WORDS_PER_DESCRIPTOR = 1000
WORDS = len(DESCRIPTORS) * WORDS_PER_DESCRIPTOR

BINS = 8
"""Directions in a histogram: right, then clockwise on screen."""

# The parts of a row of `flow`, and their lengths. Most are histograms on a logarithmic scale.
_DIRECTED = {
    "grid_flow": 9 * BINS,  # on a 3x3 grid centred on the moving region and scaled to it
    "grid_boundaries": 9 * 2 * BINS,
    "grid_edges": 9 * BINS // 2,
    "radial": 2 * BINS,  # flow about the region's centre, in its core and at its rim
    "outward": BINS,  # flow about the picture's centre
    "place": 16,  # where in the picture, on a 4x4 grid
}
_UNDIRECTED = {
    "speed": 8,
    "acceleration": 8,
    "jerkiness": 6,  # acceleration over speed
    "turn": BINS,
    "divergence": 9,
    "curl": 5,
    "shear": 5,
    "unexplained": 6,  # change in grey that the flow does not account for
    "deviation": 6,  # from the region's mean flow
    "discord": 12,  # between blocks, at two distances
    "region": 12,  # its size, shape and energy, and the camera's speed
}
TUBE_MEASURES, TUBE_BINS = 10, 7
_LENGTHS = _DIRECTED | _UNDIRECTED | {"tubes": TUBE_MEASURES * TUBE_BINS}
PARTS = {
    name: range(end - length, end)
    for (name, length), end in zip(_LENGTHS.items(), accumulate(_LENGTHS.values()), strict=True)
}
FLOW_SIZE = sum(_LENGTHS.values())


_DOWN_UP = -np.arange(BINS) % BINS
MIRRORED_DIRECTIONS = (BINS // 2 + _DOWN_UP) % BINS
MIRRORED_BOUNDARIES = np.concatenate([_DOWN_UP, BINS + MIRRORED_DIRECTIONS])
"""The bins that change places in a mirror. The flow to the right changes sign as well as side."""


def _mirror_order() -> Array:
    order = np.arange(FLOW_SIZE)
    grids = {
        "grid_flow": (3, MIRRORED_DIRECTIONS),
        "grid_boundaries": (3, MIRRORED_BOUNDARIES),
        "grid_edges": (3, _DOWN_UP[: BINS // 2] % (BINS // 2)),
        "radial": (1, _DOWN_UP),
        "outward": (1, _DOWN_UP),
        "place": (4, np.arange(1)),
    }
    for name, (columns, bins) in grids.items():
        order[PARTS[name]] = order[PARTS[name]].reshape(-1, columns, len(bins))[:, ::-1, bins].ravel()
    return order


MIRRORED = _mirror_order()
"""`row[MIRRORED]` describes the same footage with left and right exchanged."""
