"""From evidence to the log odds that a frame shows the thing."""

from collections.abc import Mapping

import numpy as np

from reelfind.objects.evidence import weighted
from reelfind.types import Array

Rule = tuple[float, dict[str, float]]
"""A bias, and weights of evidence that no library changes. `benchmarks/calibrate.py` fits the default's."""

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
    [(-18.8, {"fixed meaning whole": 24.0}), (-15.0, {"fixed meaning region": 24.0})],
    [(-7.9, {"fixed appearance whole": 20.5, "fixed appearance region": -11.5})],
    [(-6.5, {"words": 100.0})],
]
"""The first list whose evidence is all there counts, and in it the most confident rule."""
KEYPOINTS_ALONE: Rule = (-6.2, {"surprise": 3.9})

_UNLIKELY, CERTAIN = -2.0, 3.0
_FITTED_MATCHES, _FITTED_AMONG, _LARGE = 30, 1000, 10_000


def log_odds(columns: Mapping[str, Array]) -> Array:
    usable = [rules for rules in VERDICTS if all(weights.keys() <= columns.keys() for _, weights in rules)]
    rules = usable[0] if usable else []
    if "spread" in columns and rules is not VERDICTS[0]:
        rules = [*rules, KEYPOINTS_ALONE]
    odds: Array = np.max([bias + weighted(columns, weights) for bias, weights in rules], axis=0)
    return odds


def looks_alike(columns: Mapping[str, Array]) -> Array:
    """False where only a fit speaks for a frame, since that may be of a shared background."""
    modest = {
        name: np.minimum(it, 1.0) if name in ("spread", "surprise") else it for name, it in columns.items()
    }
    return log_odds(modest) > 0


def _commonness(matches: int, searched: int) -> float:
    """Log odds to add for a thing that is far more common here than where the verdicts were fitted."""
    rate = matches / (searched - matches + _FITTED_AMONG)
    return float(np.log(np.clip(rate * _FITTED_AMONG / _FITTED_MATCHES, 1, 12)))


def settled(odds: Array, searched: int) -> Array:
    """Odds in order of rank, with the doubtful ones decided by their place.

    The matches end where cutting the ranking is expected to make fewest mistakes.
    """
    commonness = _commonness(int(np.count_nonzero(odds > 0)), searched)
    # The more there is to search, the more chance look-alikes there are.
    odds = odds + commonness - np.clip(np.log(max(searched, 1) / _LARGE) / 3, 0, 1)
    gains = np.concatenate([[0], np.cumsum(np.tanh(odds / 2))])
    above = np.arange(len(odds)) < gains.argmax()
    # A library's whitening takes a very common thing for ordinary, so its ranking then has less say.
    doubtful = (odds > _UNLIKELY) & (odds < CERTAIN - 1.5 * commonness)
    decided: Array = np.where(
        doubtful, np.where(above, np.maximum(odds, 0.01), np.minimum(odds, -0.01)), odds
    )
    return decided
