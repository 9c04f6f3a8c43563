"""What the channels say of frames, as named columns, and how that becomes a score and a verdict."""

from collections.abc import Mapping, Sequence

import numpy as np

from reelfind.channels.embedding import unit
from reelfind.objects.embeddings.aim import Aim
from reelfind.objects.embeddings.space import fixed_spaces
from reelfind.objects.keypoints.geometry import Fit
from reelfind.objects.query import Query
from reelfind.types import Array, Columns

RANKING = {
    "keypoints": 2.8,
    "meaning whole": 8.0,
    "meaning region": 35.0,
    "appearance whole": 6.0,
    "appearance region": 0.0,
    "words whole": 40.0,
    "words region": 40.0,
}
"""Weights of the likenesses in the library's own whitened spaces."""

VERDICTS: list[tuple[float, dict[str, float]]] = [
    (-7.0, {"keypoints spread": 6.0}),
    (-10.0, {"fixed meaning whole": 8.0, "fixed meaning region": 10.0}),
    (-10.0, {"fixed appearance whole": 14.0}),
    (-10.0, {"words": 100.0}),
]
"""Log odds that a frame shows the thing, as a bias and weights. Nothing in them depends on the library."""

_CHANCE_STRENGTH = 1.8
"""What a fit reaches in unrelated pictures."""


def fit_columns(fits: Sequence[Fit]) -> Columns:
    strength, coverage = np.array([(fit.strength, fit.coverage) for fit in fits], np.float32).reshape(-1, 2).T
    # A fit confined to a corner of the example is a shared caption or station logo, not the thing.
    spread = strength * np.minimum(coverage / 0.3, 1) ** 2
    return {
        name: np.log(np.maximum(value / _CHANCE_STRENGTH, 1))
        for name, value in (("keypoints", strength), ("keypoints spread", spread))
    }


def fixed_columns(query: Query, channel: str, frames: Columns) -> Columns:
    """Likenesses that are the same in every library."""
    columns = {}
    if channel in query.vectors:
        likeness = Aim.of_pictures(channel, fixed_spaces(channel), query.vectors[channel]).likeness(frames)
        columns = {f"fixed {channel} whole": likeness.whole, f"fixed {channel} region": likeness.region}
    elif channel == "meaning" and query.text is not None:
        columns = {"words": unit(frames["whole"]) @ query.text}
    return columns


def weighted(columns: Mapping[str, Array], weights: Mapping[str, float]) -> Array:
    total: Array = np.sum(
        [weight * columns[name] for name, weight in weights.items() if name in columns], axis=0
    )
    return total


def log_odds(columns: Mapping[str, Array]) -> Array:
    """The most confident of the verdicts for which all the evidence is there."""
    usable = [
        bias + weighted(columns, weights) for bias, weights in VERDICTS if weights.keys() <= columns.keys()
    ]
    odds: Array = np.max(usable, axis=0)
    return odds
