"""Tell footage that looks nothing like the examples' own, where a detector's scores cannot be trusted."""

from typing import NamedTuple

import numpy as np

from reelfind.actions.features import picture_vectors
from reelfind.actions.samples import Samples
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

_UNRELATED, _LEEWAY = 0.35, 0.15
"""Cosines. The first is low enough that the same place passes by day and by night."""
_MOST_LOOKS = 300


class Setting(NamedTuple):
    looks: Array
    """Appearance vectors of the known time."""
    least: float
    """The cosine with the nearest of them below which footage is foreign."""

    @classmethod
    def of(cls, samples: Samples) -> "Setting | None":
        """Examples from many places, each unlike the others, make no place foreign."""
        if "appearance" not in samples.features:
            return None
        (known,) = np.nonzero(samples.known)
        known = known[:: len(known) // _MOST_LOOKS + 1]
        looks, folds = samples.features["appearance"][known], samples.folds[known]
        apart = folds[:, None] != folds
        nearest = np.where(apart, looks @ looks.T, -1).max(axis=1).min() if apart.any() else 1.0
        return cls(looks, min(_UNRELATED, float(nearest) - _LEEWAY))

    def foreign(self, snapshot: Snapshot, cells: Array) -> Array:
        foreign: Array = (picture_vectors(snapshot, "appearance", cells) @ self.looks.T).max(
            axis=1
        ) < self.least
        return foreign
