"""Whitening: compare vectors by what sets pictures apart, not by what they all share."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from safetensors.numpy import load

from reelfind.channels.embedding import unit
from reelfind.types import Array

_SHRINKAGE = {"appearance": 1.5, "meaning": 6.0}
"""In mean eigenvalues. More leaves the model's own geometry more alone."""
_PRIOR_PICTURES, _ALIKE = 40, 0.9


@dataclass(frozen=True, eq=False)
class Space:
    mean: Array
    matrix: Array | None = None
    """None leaves the vectors' own geometry."""

    @classmethod
    def fit(cls, vectors: Array, weights: Array, shrinkage: float) -> "Space":
        """It whitens these vectors to a typical length of 1."""
        weights = (weights / weights.sum()).astype(np.float32)
        mean = weights @ vectors
        centred = (vectors - mean) * np.sqrt(weights)[:, None]
        covariance = centred.T @ centred
        ridge = np.eye(len(covariance), dtype=np.float32) * shrinkage * covariance.diagonal().mean()
        matrix = _inverse_of_lower(np.linalg.cholesky(covariance + ridge)).T
        return cls(mean, matrix / np.sqrt((covariance @ matrix * matrix).sum()))

    def whiten(self, vectors: Array) -> Array:
        centred: Array = vectors - self.mean
        return centred if self.matrix is None else centred @ self.matrix

    def lengths(self, vectors: Array) -> Array:
        """Once they are whitened. Never 0."""
        whitened = self.whiten(vectors)
        lengths: Array = np.sqrt(np.einsum("fw,fw->f", whitened, whitened) + np.float32(1e-18))
        return lengths

    def direction(self, whitened: Array) -> Array:
        """The vector whose product with a centred one equals the product of the two in this space."""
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


@cache
def _prior(channel: str) -> Array:
    """[pictures, 2, width]: the whole and a part of pictures of nothing in particular."""
    return unit(load((files(__package__) / "priors.safetensors").read_bytes())[channel])


def spaces(channel: str, sample: Array | None = None) -> tuple[Space, Space]:
    """For whole frames and for regions: from the prior, and a library's sample of the same layout."""
    vectors = _prior(channel)
    weights = np.full(len(vectors), _PRIOR_PICTURES / len(vectors))
    if sample is not None:
        # A scene counts once however long it is on screen, or one camera would define what is ordinary.
        copies = np.maximum((sample[:, 0] @ sample[:, 0].T > _ALIKE).sum(axis=1), 1)
        vectors, weights = np.concatenate([vectors, sample]), np.concatenate([weights, 1 / copies])
    shrinkage = _SHRINKAGE[channel]
    if channel == "meaning":  # one head makes both kinds
        both = Space.fit(vectors.reshape(-1, vectors.shape[2]), weights.repeat(2), shrinkage)
        return both, both
    return Space.fit(vectors[:, 0], weights, shrinkage), Space.fit(vectors[:, 1], weights, shrinkage)


@cache
def fixed_spaces(channel: str) -> tuple[Space, Space]:
    return spaces(channel)
