"""What a library holds, for people."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reelfind.store import catalogue
from reelfind.store.snapshot import Snapshot


@dataclass(frozen=True)
class Skipped:
    file: Path
    reason: str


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


def status(folder: Path) -> Status:
    snapshot = Snapshot(folder)
    rows = snapshot.query(
        "SELECT path, content, coalesce(reason, note), json_extract(info, '$.duration')"
        f" FROM files LEFT JOIN contents ON contents.id = content WHERE NOT {catalogue.WAITING} ORDER BY path"
    )
    indexed = [row for row in rows if row[1] is not None]
    present = _presence()
    return Status(
        files=len(indexed),
        seconds=float(sum(seconds for *_, seconds in indexed)),
        bytes=_size(folder),
        channels=[name for name in snapshot.channels if name != "keyframes"] or list(snapshot.channels),
        skipped=[Skipped(Path(path), reason) for path, content, reason, _ in rows if content is None],
        offline=[Path(path) for path, *_ in indexed if not present(path)],
        unfinished=snapshot.unfinished_files(),
        partial=[Skipped(Path(path), reason) for path, _, reason, _ in indexed if reason],
    )


def _presence() -> Callable[[str], bool]:
    """Lists each folder once: asking a network drive for every file would take minutes."""

    @cache
    def names(folder: str) -> frozenset[str] | None:
        try:
            return frozenset(os.listdir(folder))  # noqa: PTH208
        except OSError:
            return None

    def present(path: str) -> bool:
        folder, name = os.path.split(path)
        listed = names(folder)
        return listed is not None and (name in listed or os.path.exists(path))  # noqa: PTH110 (another case)

    return present


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a writer may be at work
            total += path.stat().st_size if path.is_file() else 0
    return total
