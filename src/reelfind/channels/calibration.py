"""What a channel's features say of whether a frame shows a thing."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reelfind.types import Array, Columns

FITTED = Path(__file__).with_name("fitted")
"""The built-in channels' calibrations (`benchmarks/fit_things.py`) and priors (`scripts/train_priors.py`)."""


class Platt(NamedTuple):
    """Platt scaling: the log odds are a straight line in the feature."""

    slope: float
    intercept: float


@dataclass(frozen=True)
class Calibration:
    weight: float
    """Of the channel in fusion. The built-in ones lie between 0 and 1."""
    features: Mapping[str, Platt]
    """Each is one way of showing the thing, as the whole picture or as a part, say. Their odds add up."""
    conclusive_above: float = math.inf
    """Above these log odds, other channels can hardly lower its own. For proof, not for likeness."""
    doubts: Mapping[str, Platt] = field(default_factory=dict)
    """Each gives the log odds that the evidence has another cause. They bear on verdicts, not on ranking."""

    def log_odds(self, features: Columns) -> Array:
        """By this channel alone, before any doubts."""
        with np.errstate(invalid="ignore"):  # NaN marks a frame that the channel has yet to index
            odds: Array = reduce(np.logaddexp, _lines(self.features, features))
        return odds

    def doubt(self, features: Columns) -> Array | float:
        """What the doubts take off the log odds: minus the log probability that none of them holds."""
        return sum(np.logaddexp(0, np.nan_to_num(it, nan=-np.inf)) for it in _lines(self.doubts, features))


def _lines(lines: Mapping[str, Platt], features: Columns) -> list[Array]:
    if unknown := sorted(lines.keys() - features.keys()):
        raise KeyError(f"A calibration weighs {unknown[0]!r}, but the features are {', '.join(features)}.")
    return [slope * features[name] + intercept for name, (slope, intercept) in lines.items()]


def read_calibrations(path: Path) -> dict[str, Calibration]:
    calibrations = {}
    for cue, fields in json.loads(path.read_bytes()).items():
        for key in fields.keys() & {"features", "doubts"}:
            fields[key] = {name: Platt(**line) for name, line in fields[key].items()}
        calibrations[cue] = Calibration(**fields)
    return calibrations
