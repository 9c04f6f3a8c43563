"""What the channels say of frames, as named columns, and the weights that make a score of it."""

from collections.abc import Mapping, Sequence

import numpy as np

from reelfind.objects.embeddings.aim import Aims
from reelfind.objects.embeddings.codes import Codes
from reelfind.objects.keypoints.geometry import Fit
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
    """None where there are no fits."""
    if not fits:
        return {}
    table = np.array([(fit.strength, fit.coverage, fit.points) for fit in fits], np.float32)
    strength, coverage, points = table.T
    # A fit confined to a corner of the example is a shared caption or station logo, not the thing.
    spread = strength * np.minimum(coverage / 0.25, 1) ** 2
    # The fewer points the example has, the fewer agree by chance. It helps where nothing else can tell.
    surprise = spread * np.clip((600 / points) ** 0.35, 0.85, 1.8)
    values = {"keypoints": strength, "spread": spread, "surprise": surprise}
    return {name: np.log(np.maximum(value / _CHANCE_STRENGTH, 1)) for name, value in values.items()}


def likeness_columns(aims: Aims, codes: Mapping[str, Codes]) -> Columns:
    """Those that `RANKING` weighs."""
    return {
        f"{name} {part}": values
        for name, aim in aims.items()
        for part, values in aim.likeness(codes[aim.channel])._asdict().items()
    }


def fixed_columns(aims: Aims, codes: Mapping[str, Codes]) -> Columns:
    """Likenesses to a query's `fixed_aims`, which are the same in every library."""
    columns = {}
    for name, aim in aims.items():
        if name == "words":
            whole, region = aim.likeness(codes[aim.channel])
            columns[name] = np.maximum(whole, region - _REGION_LUCK)
        else:
            columns |= {f"fixed {name} {part}": it for part, it in aim.fixed(codes[name])._asdict().items()}
    return columns


def weighted(columns: Mapping[str, Array], weights: Mapping[str, float]) -> Array:
    total: Array = np.sum(
        [weight * columns[name] for name, weight in weights.items() if name in columns], axis=0
    )
    return total


def score(columns: Mapping[str, Array]) -> Array:
    return weighted(columns, RANKING)
