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

Rule = tuple[float, dict[str, float]]
"""Log odds that a frame shows the thing, as a bias and weights of evidence that no library changes."""

# The pooled patches behind "appearance region" say what kind of scene or surface it is. Two lawns are alike
# in every way, so that likeness is taken off: what counts is being alike beyond it.
VERDICTS: list[list[Rule]] = [
    [
        (
            -11.1,
            {
                "fixed meaning whole": 13.0,
                "fixed appearance whole": 15.3,
                "fixed appearance region": -15.5,
                "spread": 2.6,
            },
        ),
        (-9.7, {"fixed meaning region": 25.8, "fixed appearance region": -16.6, "spread": 3.4}),
        (-7.5, {"spread": 3.9}),
    ],
    [(-17.0, {"fixed meaning whole": 24.0}), (-14.5, {"fixed meaning region": 24.0})],
    [(-7.9, {"fixed appearance whole": 20.5, "fixed appearance region": -11.5})],
    [(-6.5, {"words": 100.0})],
]
"""The first list whose evidence is all there counts, and in it the most confident rule."""
KEYPOINTS_ALONE: Rule = (-6.2, {"spread": 3.9})

_CHANCE_STRENGTH = 1.8
"""What a fit reaches in unrelated pictures."""
_REGION_LUCK = 0.035
"""What the best of many regions gains on words by chance alone."""


def fit_columns(fits: Sequence[Fit]) -> Columns:
    strength, coverage = np.array([(fit.strength, fit.coverage) for fit in fits], np.float32).reshape(-1, 2).T
    # A fit confined to a corner of the example is a shared caption or station logo, not the thing.
    spread = strength * np.minimum(coverage / 0.25, 1) ** 2
    return {
        name: np.log(np.maximum(value / _CHANCE_STRENGTH, 1))
        for name, value in (("keypoints", strength), ("spread", spread))
    }


def fixed_columns(query: Query, channel: str, frames: Columns) -> Columns:
    """Likenesses that are the same in every library."""
    columns = {}
    if channel in query.vectors:
        aim = Aim.of_pictures(channel, fixed_spaces(channel), query.vectors[channel])
        whole, region = aim.cosines(frames)
        columns = {f"fixed {channel} whole": whole, f"fixed {channel} region": region}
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
    usable = [rules for rules in VERDICTS if all(weights.keys() <= columns.keys() for _, weights in rules)]
    rules = usable[0] if usable else []
    if "spread" in columns and rules is not VERDICTS[0]:
        rules = [*rules, KEYPOINTS_ALONE]
    odds: Array = np.max([bias + weighted(columns, weights) for bias, weights in rules], axis=0)
    return odds


def looks_alike(columns: Mapping[str, Array]) -> Array:
    """False where only a fit speaks for a frame, since that may be of a shared background."""
    modest = {name: np.minimum(it, 1.0) if name == "spread" else it for name, it in columns.items()}
    return log_odds(modest) > 0
