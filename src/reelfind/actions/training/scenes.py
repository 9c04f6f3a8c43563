"""Tell places apart by an embedding: to keep one scene in one fold, and to notice footage from elsewhere."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from reelfind.channels.embedding import unit
from reelfind.types import Array


class SceneEncoder(NamedTuple):
    embed: Callable[[Array], Array]
    """int64 [cells] to float32 [cells, dimensions], of unit length."""
    same: float
    """The cosine between two recordings' mean vectors above which they show one scene."""
    unrelated: float
    """The cosine below which two pictures have nothing to do with each other."""

    def cluster(self, cells: Array, recordings: Array, count: int) -> Array:
        """int64 [count]: each recording's scene, by single linkage. `recordings` numbers those of `cells`."""
        vectors = self.embed(cells)
        seen, owner = np.unique(recordings, return_inverse=True)
        sums = np.zeros((len(seen), vectors.shape[1]), np.float32)
        np.add.at(sums, owner, vectors)
        scenes = count + np.arange(count)
        scenes[seen] = connected_components(unit(sums) @ unit(sums).T > self.same)[1]
        return scenes

    def out_of_distribution(self, cells: Array, examples: Array, folds: Array) -> Array:
        """bool [cells]: which look like none of the examples, whose cells and folds are given.

        Examples from many places, each unlike the others, lower the bar, so that no new place is ruled out.
        """
        known, apart = self.embed(examples), folds[:, None] != folds
        loneliest = np.where(apart, known @ known.T, -1).max(axis=1).min() if apart.any() else 1.0
        batches = np.array_split(cells, len(cells) // len(known) + 1)
        nearest = np.concatenate([(self.embed(batch) @ known.T).max(axis=1) for batch in batches])
        unlike: Array = nearest < min(self.unrelated, loneliest / 2)
        return unlike
