"""What a channel's features say of whether a frame shows a thing."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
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

    def log_odds(self, features: Columns) -> Array:
        """By this channel alone."""
        if unknown := sorted(self.features.keys() - features.keys()):
            raise KeyError(
                f"A calibration weighs {unknown[0]!r}, but the features are {', '.join(features)}."
            )
        each = (slope * features[name] + intercept for name, (slope, intercept) in self.features.items())
        with np.errstate(invalid="ignore"):  # NaN marks a frame that the channel has yet to index
            odds: Array = reduce(np.logaddexp, each)
        return odds


def read_calibrations(path: Path) -> dict[str, Calibration]:
    calibrations = {}
    for cue, fields in json.loads(path.read_bytes()).items():
        fields["features"] = {name: Platt(**line) for name, line in fields["features"].items()}
        calibrations[cue] = Calibration(**fields)
    return calibrations
