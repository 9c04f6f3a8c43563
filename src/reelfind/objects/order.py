"""Choosing the best of many scores."""

import numpy as np

from reelfind.types import Array


def best_first(scores: Array, count: int) -> Array:
    """Indexes of up to `count` of the highest scores. Minus infinity is never chosen."""
    (usable,) = np.nonzero(scores > -np.inf)
    if count < len(usable):
        usable = np.sort(usable[np.argpartition(-scores[usable], count)[:count]])
    return usable[np.argsort(-scores[usable], kind="stable")]
