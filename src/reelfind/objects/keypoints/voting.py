"""Which keyframes are worth verifying: those in which the query's points have their nearest neighbours."""

import numpy as np

from reelfind.compiled import kernel
from reelfind.types import Array

HIGHEST_FLOOR = 0.96
"""Where the thing is everywhere, even the last neighbour is a true one. This cap keeps its votes."""


def count_votes(similarity: Array, keyframe: Array, keyframe_count: int) -> Array:
    """float32 [keyframes], from `Neighbours`.

    A point votes once for a keyframe, by the square of its neighbour's lead on the last neighbour.
    """
    return _votes(similarity, keyframe, np.minimum(similarity.min(axis=1), HIGHEST_FLOOR), keyframe_count)


@kernel
def _votes(similarity: Array, keyframe: Array, floors: Array, keyframe_count: int) -> Array:
    votes, best = np.zeros(keyframe_count, np.float32), np.zeros(keyframe_count, np.float32)
    for point, floor in enumerate(floors):
        for index, owner in enumerate(keyframe[point]):
            if owner >= 0:
                best[owner] = max(best[owner], similarity[point, index] - floor)
        for owner in keyframe[point]:
            if owner >= 0:
                votes[owner] += best[owner] ** 2
                best[owner] = 0
    return votes
