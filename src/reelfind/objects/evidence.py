"""What the channels say of frames, as named columns, and how that becomes a score and a verdict."""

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

Verdict = tuple[float, dict[str, float]]
"""Log odds that a frame shows the thing, as a bias and weights of evidence that no library changes."""

BY_KEYPOINTS: Verdict = (-6.5, {"keypoints spread": 3.9})
BY_LIKENESS: list[Verdict] = [
    (
        -11.5,
        {
            "keypoints spread": 3.4,
            "fixed meaning whole": 7.8,
            "fixed meaning region": 11.4,
            "fixed appearance whole": 4.8,
            "fixed appearance region": -7.1,
        },
    ),
    (-9.4, {"fixed meaning whole": 5.5, "fixed meaning region": 6.5}),
    (-8.0, {"fixed appearance whole": 19.9, "fixed appearance region": -4.5}),
    (-7.0, {"words": 100.0}),
]
"""The first for which all the evidence is there counts. `benchmarks/calibrate.py` fits them."""

_CHANCE_STRENGTH = 1.8
"""What a fit reaches in unrelated pictures."""
_REGION_LUCK = 0.035
"""What the best of many regions gains on words by chance alone."""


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
        likeness = Aim.of_words(query.text).likeness(frames)
        columns = {"words": np.maximum(likeness.whole, likeness.region - _REGION_LUCK)}
    return columns


def weighted(columns: Mapping[str, Array], weights: Mapping[str, float]) -> Array:
    total: Array = np.sum(
        [weight * columns[name] for name, weight in weights.items() if name in columns], axis=0
    )
    return total


def log_odds(columns: Mapping[str, Array]) -> Array:
    """A strong fit is enough by itself, whatever the learned channels make of the frame."""
    usable = [verdict for verdict in BY_LIKENESS if verdict[1].keys() <= columns.keys()][:1]
    odds = [bias + weighted(columns, weights) for bias, weights in usable]
    if "keypoints" in columns:
        odds.append(BY_KEYPOINTS[0] + weighted(columns, BY_KEYPOINTS[1]) - len(odds))
    best: Array = np.max(odds, axis=0)
    return best
