"""BORIS projects, both ways. An observation's files play end to end on one clock."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from reelfind import __version__
from reelfind.errors import InputError
from reelfind.formats.job import Documents, Job, distinct
from reelfind.formats.labelled import MAYBE, REGION, Examples, expecting, region_named
from reelfind.formats.tables import beside
from reelfind.formats.text import one_line
from reelfind.formats.times import merged
from reelfind.media.parts import pieces
from reelfind.types import REVIEWED, Hit, Interval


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


def write_boris(job: Job) -> Documents:
    """An observation for each recording, and a state for each query."""
    by_file: dict[Path, list[Hit]] = {}
    for hit in sorted(job.hits, key=lambda hit: hit.file):
        by_file.setdefault(hit.file, []).append(hit)
    now = datetime.now().isoformat(timespec="seconds")
    codes = dict.fromkeys([*map(one_line, job.results.queries), *map(_code, job.hits)])
    subjects = sorted(set(map(_subject, job.hits)) - {""})
    names = distinct(one_line(file.stem) for file in by_file)
    plain = {"key": "", "description": ""}
    state = plain | {"type": "State event", "category": "", "modifiers": {}, "excluded": "", "coding map": ""}
    project = {
        "project_format_version": "7.0",
        "project_name": "reelfind",
        "project_date": now,
        "project_description": f"Found by reelfind {__version__}",
        "time_format": "hh:mm:ss",
        "behaviors_conf": {str(index): state | {"code": code} for index, code in enumerate(codes)},
        "subjects_conf": {str(index): plain | {"name": name} for index, name in enumerate(subjects)},
        "behavioral_categories": [],
        "independent_variables": {},
        "coding_map": {},
        "converters": {},
        "observations": {
            name: _entry(job, hits, now) for name, hits in zip(names, by_file.values(), strict=True)
        },
    }
    return {"": json.dumps(project, indent=1) + "\n"}


def _code(hit: Hit) -> str:
    return one_line(hit.query) + MAYBE * (hit.verdict == "maybe")


def _subject(hit: Hit) -> str:
    return one_line(REGION + hit.region) if hit.region else ""


def _entry(job: Job, hits: list[Hit], date: str) -> dict[str, Any]:
    info = job.recording(hits[0]).info
    lengths = {str(one.path): one.length for one in pieces(job.source(hits[0]), info, Interval(0, math.inf))}
    states: dict[tuple[str, str], list[Interval]] = {}
    for hit in hits:
        states.setdefault((_subject(hit), _code(hit)), []).append(
            Interval(round(hit.start, 3), round(hit.end, 3))
        )
    events = [
        [time, *state, "", ""]
        for state, intervals in states.items()
        for interval in merged(intervals)  # starts and stops must come in turn
        for time in interval
    ]
    return {
        "type": "MEDIA",
        "date": date,
        "description": "",
        "file": {str(player): list(lengths) if player == 1 else [] for player in range(1, 9)},
        "time offset": 0.0,
        "observation time interval": [0, 0],
        "events": sorted(events),
        "independent_variables": {},
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "close_behaviors_between_videos": False,
        "media_info": {
            "length": lengths,
            "fps": dict.fromkeys(lengths, float(info.rate or 0)),
            "hasVideo": dict.fromkeys(lengths, True),
            "hasAudio": dict.fromkeys(lengths, info.has_sound),
            "offset": {"1": 0.0},
        },
    }
