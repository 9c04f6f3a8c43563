"""The fixed vocabulary of motion words, which scripts/train_motion_words.py makes from generated footage."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from reelfind.channels.motion.layout import (
    DESCRIPTORS,
    MIRRORED_BOUNDARIES,
    MIRRORED_DIRECTIONS,
    WORDS,
    WORDS_PER_DESCRIPTOR,
)
from reelfind.compiled import kernel
from reelfind.types import Array, Columns

PATH = Path(__file__).with_name("vocabulary.npz")
BRANCHES = 25
LEAVES = WORDS_PER_DESCRIPTOR // BRANCHES


@cache
def _vocabulary() -> Columns:
    with np.load(PATH) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


@kernel
def _nearest(point: Array, centres: Array) -> int:
    best, least = 0, np.float32(np.inf)
    for index in range(len(centres)):
        distance = np.float32(0)
        for axis in range(len(point)):
            distance += (point[axis] - centres[index, axis]) ** 2
        if distance < least:
            best, least = index, distance
    return best


@kernel
def descend(points: Array, branches: Array, leaves: Array) -> Array:
    """For each point, the nearest leaf of its nearest branch."""
    words = np.empty(len(points), np.uint16)
    for index in range(len(points)):
        branch = _nearest(points[index], branches)
        words[index] = branch * leaves.shape[1] + _nearest(points[index], leaves[branch])
    return words


def words_of(described: Sequence[Array]) -> Array:
    """uint16 [trajectories, 4]: a word for each descriptor, each from its own thousand."""
    parts, words = _vocabulary(), []
    for index, (name, values) in enumerate(zip(DESCRIPTORS, described, strict=True)):
        points = values @ parts[f"{name}_axes"]
        word = descend(points, parts[f"{name}_branches"], parts[f"{name}_leaves"])
        words.append(word + index * WORDS_PER_DESCRIPTOR)
    return np.stack(words, axis=1)


@cache
def mirrored_words() -> Array:
    """For each word, the one that its centre gets when left and right are exchanged."""
    parts = _vocabulary()
    shape, *tubes = (
        parts[f"{name}_leaves"].reshape(WORDS_PER_DESCRIPTOR, -1) @ parts[f"{name}_axes"].T
        for name in DESCRIPTORS
    )
    shape[:, ::2] *= -1
    for index, bins in enumerate((MIRRORED_DIRECTIONS, MIRRORED_DIRECTIONS, MIRRORED_BOUNDARIES)):
        tubes[index] = tubes[index].reshape(-1, 2, len(bins))[:, ::-1, bins].reshape(WORDS_PER_DESCRIPTOR, -1)
    return words_of([shape, *tubes]).T.ravel().astype(np.int64)


def folded_words() -> Any:
    """Sparse [WORDS, WORDS]: a histogram times this is the sum of itself and its mirror image."""
    from scipy.sparse import eye_array  # slow to import, and a worker seldom needs it

    words = eye_array(WORDS, dtype=np.float32, format="csc")
    return words + words[mirrored_words()].tocsc()
