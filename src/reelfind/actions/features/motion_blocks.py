"""The blocks of motion features, which the regression scales to an equal variance.

Most are folded left to right. Training on such sums is the same as adding every example's mirror image.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.linalg import helmert
from scipy.sparse import csc_array, eye_array, kron, sparray, vstack

from reelfind.actions.features.motion import FLOW_FEATURES, WINDOWS
from reelfind.channels.motion.layout import FLOW_SIZE, MIRRORED, PARTS, WORDS, WORDS_PER_DESCRIPTOR
from reelfind.channels.motion.vocabulary import folded_words
from reelfind.types import Array

_BASIS = helmert(WINDOWS, full=True).T
"""Orthonormal combinations of the windows: their level, and then the ways in which they differ."""
_LEVEL, _CHANGE = np.hsplit(_BASIS, [1])
_GRIDS = ("grid_flow", "grid_boundaries", "grid_edges", "outward")
_STATISTICS = tuple(name for name in PARTS if name not in (*_GRIDS, "place"))


def _flow(parts: Sequence[str], windows: Array, mirror: int = 0) -> sparray:
    """With `mirror`, each column is added to (1) or taken from (-1) its counterpart in mirrored footage."""
    columns, identity = np.concatenate([PARTS[name] for name in parts]), eye_array(FLOW_SIZE, format="csc")
    if mirror:
        columns = columns[columns < MIRRORED[columns] + (mirror > 0)]
    flow = kron(windows, identity[:, columns] + mirror * identity[:, MIRRORED[columns]])
    return vstack([flow, csc_array((WORDS, flow.shape[1]))], format="csc")


@cache
def folded_flow_blocks() -> list[sparray]:
    """Each is [features, columns], as are those below."""
    blocks = [_flow(parts, windows, 1) for parts in (_STATISTICS, _GRIDS) for windows in (_LEVEL, _CHANGE)]
    return [*blocks, _flow(["region"], _BASIS)]


@cache
def folded_word_blocks() -> list[sparray]:
    """The motion boundary words have a block to themselves."""
    words = vstack([csc_array((FLOW_FEATURES, WORDS)), folded_words()], format="csc")
    return [words[:, :-WORDS_PER_DESCRIPTOR], words[:, -WORDS_PER_DESCRIPTOR:]]


@cache
def unfolded_blocks() -> list[sparray]:
    """What folding loses: which way the subject goes, and where in the picture it is."""
    return [_flow([*_GRIDS, "radial"], _BASIS, -1), _flow(["place"], _BASIS)]
