"""From evidence to the log odds that a frame shows the thing. `benchmarks/calibrate.py` fits the weights."""

import json
from collections.abc import Mapping
from importlib.resources import files

import numpy as np

from reelfind.objects.evidence import weighted
from reelfind.types import Array, Columns

Rule = dict[str, float]
"""A `bias`, and the weights of columns."""

_FITTED = json.loads((files(__package__) / "verdicts.json").read_bytes())
RULES: dict[str, list[Rule]] = _FITTED["rules"]
"""For each choice of channels, the fullest first. They weigh only evidence that no library changes."""
CONTEXT: Rule = _FITTED["context"]

_SMALL_LIBRARY = 1000
"""Below about this many keyframes, their number says nothing of how likely the thing is to be there."""


def applied(rule: Rule, columns: Mapping[str, Array]) -> Array:
    odds: Array = rule["bias"] + weighted(columns, rule)
    return odds


def log_odds(columns: Mapping[str, Array]) -> Array:
    """Of each frame on its own: by the most confident of the first rules whose evidence is all there."""
    known = {"bias", *columns}
    rules = next(rules for rules in RULES.values() if all(known.issuperset(rule) for rule in rules))
    odds: Array = np.max([applied(rule, columns) for rule in rules], axis=0)
    return odds


def looks_alike(columns: Mapping[str, Array]) -> Array:
    """False where only a fit speaks for a frame, since that may be of a shared background."""
    modest = {name: np.minimum(columns[name], 1) for name in ("spread", "surprise") if name in columns}
    return log_odds({**columns, **modest}) > 0


def context_columns(odds: Array, searched: int) -> Columns:
    """What `CONTEXT` weighs, from frames' own odds in order of rank.

    A doubtful frame is likelier right among the matches than after them, and where the thing is common.
    """
    return {
        "odds": odds,
        "rank": np.log1p(np.arange(len(odds))),
        "matches": np.full(len(odds), np.log1p(np.count_nonzero(odds > 0))),
        "searched": np.full(len(odds), np.log1p(searched / _SMALL_LIBRARY)),
    }


def matches(odds: Array, searched: int) -> Array:
    return applied(CONTEXT, context_columns(odds, searched)) > 0
