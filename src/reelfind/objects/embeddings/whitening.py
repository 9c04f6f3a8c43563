"""Whitening: compare vectors by what sets pictures apart, not by what they all share."""

from dataclasses import dataclass

import numpy as np

from reelfind.channels.embedding import Embedding
from reelfind.objects.embeddings.codes import Codes
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

SAMPLE = 1500
"""Of the library's keyframes, at most: twice the width of the widest vectors."""
LEAST_SAMPLE = 100
"""In a smaller library, each keyframe gives several regions."""
PRIOR_PICTURES = 40
"""The channel's prior counts as this many keyframes."""
SAME_SCENE = 0.9
"""The cosine above which keyframes share one vote."""


@dataclass(frozen=True, eq=False)
class Whitening:
    mean: Array
    """float32 [width]"""
    matrix: Array | None = None
    """float32 [width, width]. None is the identity."""

    @classmethod
    def fit(cls, vectors: Array, weights: Array, shrinkage: float) -> "Whitening":
        """It brings [n, width] vectors to a typical length of 1. `shrinkage` is in mean eigenvalues."""
        weights = (weights / weights.sum()).astype(np.float32)
        mean = weights @ vectors
        centred = (vectors - mean) * np.sqrt(weights)[:, None]
        covariance = centred.T @ centred
        ridge = np.eye(len(covariance), dtype=np.float32) * shrinkage * covariance.diagonal().mean()
        matrix = _inverse_of_lower(np.linalg.cholesky(covariance + ridge)).T
        return cls(mean, matrix / np.sqrt((covariance @ matrix * matrix).sum()))

    def apply(self, vectors: Array) -> Array:
        centred: Array = vectors - self.mean
        return centred if self.matrix is None else centred @ self.matrix

    def direction(self, whitened: Array) -> Array:
        """The vector whose product with a centred one equals the product of the two once whitened."""
        return whitened if self.matrix is None else whitened @ self.matrix.T


def _inverse_of_lower(lower: Array) -> Array:
    """By halves, in matrix products: NumPy has no triangular solver, and SciPy is slow to import."""
    if len(lower) <= 96:
        return np.linalg.inv(lower)
    half = len(lower) // 2
    first, second = _inverse_of_lower(lower[:half, :half]), _inverse_of_lower(lower[half:, half:])
    return np.block(
        [[first, np.zeros_like(lower[:half, half:])], [-second @ lower[half:, :half] @ first, second]]
    )


def library_whitening(snapshot: Snapshot, name: str, channel: Embedding) -> Whitening:
    return snapshot.memo(("whitening", name), lambda: fit_whitening(channel, library_sample(snapshot, name)))


def library_sample(snapshot: Snapshot, name: str) -> Array:
    """float32 [keyframes, 2, width]: the whole and one region of each."""
    rows = keyframe_rows(snapshot, name, "whole")
    indexed = np.flatnonzero(np.repeat(rows.segment_of_span >= 0, np.diff(rows.first)))
    # Lots are drawn from the stored numbers' last digits, so that the order of adding cannot matter.
    steps = rows.whole("steps")[indexed].view(np.uint32)
    lots, first = (it[:SAMPLE] for it in np.unique((steps[:, 0] ^ steps[:, 1]).byteswap(), return_index=True))
    codes = Codes.stored(snapshot, name, indexed[first])
    rounds = min(max(LEAST_SAMPLE // max(len(lots), 1), 1), codes.regions)
    turns, frames = np.divmod(np.arange(rounds * len(lots)), len(lots))
    regions = (lots.byteswap()[frames] + turns * codes.regions // rounds) % codes.regions
    return np.stack([codes.vectors(frames), codes.vectors(frames, regions)], axis=1)


def fit_whitening(channel: Embedding, sample: Array) -> Whitening:
    """From the channel's prior and a library's sample. Without a prior, the origin stands in for it."""
    prior = np.zeros((1, *sample.shape[1:]), np.float32) if channel.prior is None else channel.prior
    # A scene counts once however long it is on screen, or one camera would define what is ordinary.
    copies = np.maximum((sample[:, 0] @ sample[:, 0].T > SAME_SCENE).sum(axis=1), 1)
    vectors = np.concatenate([prior, sample])
    weights = np.concatenate([np.full(len(prior), PRIOR_PICTURES / len(prior)), 1 / copies])
    return Whitening.fit(vectors.reshape(-1, vectors.shape[2]), weights.repeat(2), channel.shrinkage)
