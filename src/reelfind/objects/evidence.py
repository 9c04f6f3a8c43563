"""What the channels say of frames, as named columns, and the weights that make a score of it."""

from collections.abc import Mapping, Sequence

import numpy as np

from reelfind.objects.embeddings.aim import Aim
from reelfind.objects.embeddings.space import fixed_spaces
from reelfind.objects.keypoints.geometry import Fit
from reelfind.objects.query import Query
from reelfind.types import Array, Columns

RANKING = {
    "keypoints": 2.8,
    "meaning whole": 10.0,
    "meaning region": 28.0,
    "appearance whole": 7.5,
    "appearance region": 1.5,
    "words whole": 60.0,
    "words region": 60.0,
}
"""Weights of the likenesses in the library's own whitened spaces."""

_CHANCE_STRENGTH = 1.8
"""What a fit reaches in unrelated pictures."""
_REGION_LUCK = 0.035
"""What the best of many regions gains on words by chance alone."""


def fit_columns(fits: Sequence[Fit]) -> Columns:
    table = np.array([(fit.strength, fit.coverage, fit.points) for fit in fits], np.float32)
    strength, coverage, points = table.reshape(-1, 3).T
    # A fit confined to a corner of the example is a shared caption or station logo, not the thing.
    spread = strength * np.minimum(coverage / 0.25, 1) ** 2
    surprise = spread * np.clip((600 / points) ** 0.35, 0.85, 1.8)
    values = {"keypoints": strength, "spread": spread, "surprise": surprise}
    return {name: np.log(np.maximum(value / _CHANCE_STRENGTH, 1)) for name, value in values.items()}


def fixed_aim(query: Query, channel: str) -> Aim | None:
    """The query's pictures, or else its words, in spaces that no library changes."""
    if channel in query.vectors:
        return Aim.of_pictures(channel, fixed_spaces(channel), query.vectors[channel])
    return Aim.of_words(query.text) if channel == "meaning" and query.text is not None else None


def fixed_columns(query: Query, channel: str, frames: Columns) -> Columns:
    """Likenesses that are the same in every library."""
    if (aim := fixed_aim(query, channel)) is None:
        return {}
    if channel in query.vectors:
        whole, region = aim.cosines(frames)
        return {f"fixed {channel} whole": whole, f"fixed {channel} region": region}
    likeness = aim.likeness(frames)
    return {"words": np.maximum(likeness.whole, likeness.region - _REGION_LUCK)}


def weighted(columns: Mapping[str, Array], weights: Mapping[str, float]) -> Array:
    total: Array = np.sum(
        [weight * columns[name] for name, weight in weights.items() if name in columns], axis=0
    )
    return total
