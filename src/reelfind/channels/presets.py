"""The five runs of the instance paper (its Tables 1 and 2)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from reelfind.errors import InputError
from reelfind.types import Settings


class Run(NamedTuple):
    channels: tuple[str, ...]
    interval: float
    """Seconds between sampled frames."""
    height: int
    partitions: int
    share: float
    """The paper's T: the share of a partition whose distances are computed."""


RUNS = {
    "two280px": Run(("ch", "cm"), 0.5, 280, 120, 0.01),
    "two180px": Run(("ch", "cm"), 1.5, 180, 20, 0.005),
    "one180px": Run(("ch",), 1.5, 180, 10, 0.005),
    "two90px": Run(("ch", "sh"), 5.0, 90, 1, 0.01),
    "four90px": Run(("ch", "cm", "sh", "sm"), 5.0, 90, 1, 0.005),
}
BEST_RUN = RUNS["two280px"]
REGION_CHANNELS = RUNS["four90px"].channels


def preset(name: str) -> tuple[list[str], dict[str, Any]]:
    """The run's channels, and their options for `add`."""
    if name not in RUNS:
        raise InputError(f"There is no preset {name!r}. The presets are {', '.join(RUNS)}.")
    run = RUNS[name]
    return list(run.channels), {"interval": run.interval, "height": run.height}


def nearest_run(channels: Mapping[str, Settings]) -> Run:
    """The run that a library's region channels were made as; failing that, the one most like them."""
    height = max(settings["height"] for settings in channels.values())
    return min(RUNS.values(), key=lambda run: (abs(run.height - height), len({*run.channels} ^ {*channels})))
