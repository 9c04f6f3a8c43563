"""What a library holds, for people."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from reelfind.errors import UnreachableError
from reelfind.media.identity import at_home, has_changed
from reelfind.store.snapshot import Snapshot
from reelfind.store.volumes import Survey
from reelfind.types import Source

State = Literal["online", "offline", "changed"]


@dataclass(frozen=True)
class Skipped:
    file: Path
    reason: str


@dataclass(frozen=True)
class Unreadable:
    file: Path
    start: float
    end: float


@dataclass(frozen=True)
class Shelf:
    """What a library has of one card or drive."""

    name: str
    files: int
    offline: int


@dataclass(frozen=True)
class Status:
    files: int
    seconds: float
    bytes: int
    channels: list[str]
    skipped: list[Skipped]
    offline: list[Path]
    """Not found just now. They are searched all the same."""
    unfinished: list[Path]
    """The next `add` will finish them."""
    partial: list[Skipped]
    """Indexed as far as they could be read."""
    unreadable: list[Unreadable]
    changed: list[Path]
    """Searches show what they were when they were indexed, until the next `add`."""
    replaced: list[Path]
    """An earlier content of these files is kept in the index, and is not searched."""
    volumes: list[Shelf]
    years: dict[str, int]
    """How many files were recorded in each."""
    undated: int
    cameras: dict[str, int]


def status(folder: Path) -> Status:
    snapshot = Snapshot(folder)
    files = snapshot.files()
    indexed = [file for file in files if file.content is not None]
    partial = [file for file in indexed if file.reason or file.note]
    presence = Presence()
    states = [(file, presence.state(file.source, file.folders)) for file in indexed]
    held = Counter(file.volume for file in indexed if file.volume)
    away = Counter(file.volume for file, state in states if state == "offline")
    made = list(filter(None, snapshot.file_provenances()))
    years = Counter(it.recorded[:4] for it in made if it.recorded)
    return Status(
        files=len(indexed),
        seconds=float(sum(file.seconds or 0 for file in indexed)),
        bytes=_size(folder),
        channels=[name for name in snapshot.channels if name != "keyframes"] or list(snapshot.channels),
        skipped=[Skipped(Path(it.path), it.reason) for it in files if it.content is None and it.reason],
        offline=[Path(file.path) for file, state in states if state == "offline"],
        unfinished=snapshot.unfinished_files(),
        partial=[Skipped(Path(file.path), str(file.reason or file.note)) for file in partial],
        unreadable=[
            Unreadable(Path(file.path), *gap) for file in indexed for gap in snapshot.gaps_of(file.content)
        ],
        changed=[Path(file.path) for file, state in states if state == "changed"],
        replaced=snapshot.replaced(),
        volumes=[Shelf(name, count, away[name]) for name, count in sorted(held.items())],
        years=dict(sorted(years.items())),
        undated=len(indexed) - years.total(),
        cameras=dict(Counter(it.camera for it in made if it.camera).most_common()),
    )


def state_of(source: Source) -> State:
    """Reads a few blocks of the file at most."""
    try:
        changed = has_changed(source)
    except UnreachableError:
        return "offline"
    return "online" if not changed else "offline" if source.home else "changed"


class Presence:
    """Asks about each folder once: asking an unplugged network drive for every file would take hours."""

    def __init__(self) -> None:
        self._survey, self._exists = Survey(), cache(os.path.isdir)

    def state(self, source: Source, folders: str | None) -> State:
        """`folders` are those of its `Whereabouts`. Other content in another folder is another card's."""
        if not self._exists((source.home or source.path).parent):
            return "offline"
        state = state_of(source)
        if state == "changed" and folders:
            another_folder = self._survey.id_of(at_home(source).folder) != folders.split()[0]
            return "offline" if another_folder else state
        return state


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a writer may be at work
            total += path.stat().st_size if path.is_file() else 0
    return total
