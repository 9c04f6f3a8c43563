"""Examples from a BORIS project. An observation's files play end to end on one clock."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from reelfind.errors import InputError
from reelfind.formats.labelled import Examples, expecting, region_named
from reelfind.formats.tables import beside
from reelfind.types import REVIEWED, Interval


class Event(NamedTuple):
    time: float
    subject: str
    behaviour: str
    modifiers: str
    is_state: bool
    origin: str
    stops: bool | None = None
    """A project does not say: there, a state's events start and stop it in turn."""


@dataclass(frozen=True)
class Observation:
    files: Sequence[Path]
    starts: Sequence[float]
    """Of each file, on the observation's clock."""

    @classmethod
    def of(cls, files: Sequence[Path], lengths: Sequence[float], offset: float) -> "Observation":
        return cls(files, list(accumulate(lengths[: len(files) - 1], initial=offset)))

    def add(self, found: Examples, interval: Interval, label: str, subject: str, origin: str) -> None:
        """An interval that runs on into the next file gives an example in each."""
        start, end = interval
        if start < self.starts[0] - 0.001:
            raise InputError(
                f"{origin}: it starts at {start:g} s, and the video only at {self.starts[0]:g} s."
            )
        start = max(start, self.starts[0])
        for file, first, last in zip(self.files, self.starts, [*self.starts[1:], math.inf], strict=True):
            if start < last - 1e-6 and (end > first + 1e-6 or start >= first - 1e-6):
                own = max(start - first, 0.0), max(min(end, last) - first, 0.0)
                found.add(file, *own, label, origin, region_named(subject))

    def add_events(self, found: Examples, events: Iterable[Event]) -> None:
        running: dict[tuple[str, str, str], Event] = {}
        unpaired = []
        for event in sorted(events, key=lambda event: event.time):
            key = event.subject, event.behaviour, event.modifiers
            first = running.pop(key, None) if event.is_state else event
            if first and not (event.is_state and event.stops is False):
                self.add(
                    found, Interval(first.time, event.time), event.behaviour, event.subject, first.origin
                )
            elif event.stops:
                unpaired.append(event)
            else:
                unpaired += [first] if first else []
                running[key] = event
        for event in (*unpaired, *running.values()):
            lacking = "start" if event.stops else "stop"
            found.notes.append(f"{event.origin}: left out {event.behaviour}, which has no {lacking}.")


def read_project(path: Path, project: Any, found: Examples) -> None:
    """The label is the behaviour's code. An observation's time interval counts as reviewed."""
    with expecting(path.name, "a BORIS project or an ActivityNet file"):
        is_state = {
            one["code"]: one["type"].startswith("State") for one in project["behaviors_conf"].values()
        }
        observations = project["observations"].items()
    without_video = []
    for name, entry in observations:
        origin = f"{path.name}, observation {name}"
        with expecting(origin, "a BORIS observation"):
            if entry["type"] != "MEDIA":
                without_video += [name] if entry["events"] else []
                continue
            observation, events = _observation(path, entry, origin, found), []
            for number, (time, subject, code, modifiers, *_) in enumerate(entry["events"], 1):
                where = f"{origin}, event {number}"
                if code not in is_state:
                    raise InputError(f"{where}: the behaviour {code} is not in the ethogram.")
                events.append(Event(float(time), subject, code, modifiers, is_state[code], where))
            observation.add_events(found, events)
            start, end = map(float, entry.get("observation time interval") or (0, 0))
            if end > start and events:  # without events, it may be waiting to be coded
                observation.add(found, Interval(max(start, observation.starts[0]), end), REVIEWED, "", origin)
    if without_video:
        found.notes.append(
            f"{path.name}: left out the observations without video: {', '.join(without_video)}."
        )


def _observation(path: Path, entry: Any, origin: str, found: Examples) -> Observation:
    players = sorted(player for player, files in entry["file"].items() if files)
    if len(players) > 1:
        found.notes.append(f"{origin} has {len(players)} players. Only the first gives examples.")
    names, media = entry["file"][players[0]], entry.get("media_info", {})
    files = [beside(path, name) for name in names]
    offset = float(entry.get("time offset", 0)) + float(media.get("offset", {}).get(players[0], 0))
    if entry.get("media_creation_date_as_offset"):
        if len(files) > 1:
            raise InputError(
                f"{origin} has several files and times by their creation dates, which is not read."
            )
        offset += float(media["media_creation_time"][names[0]])
    return Observation.of(files, [float(media["length"][name]) for name in names[:-1]], offset)
