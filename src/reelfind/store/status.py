"""What a library holds, for people."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from reelfind.store import catalogue
from reelfind.store.snapshot import Snapshot
from reelfind.types import MediaInfo

_FILES = "files LEFT JOIN contents ON contents.id = content"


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


@dataclass(frozen=True)
class FileEntry:
    id: int
    """Stays the same while the file is in the library."""
    file: Path
    state: Literal["indexed", "skipped", "offline"]
    reason: str | None
    info: MediaInfo | None


def list_files(folder: Path, containing: str = "", offset: int = 0, limit: int = -1) -> list[FileEntry]:
    """In order of path. Only the files returned are looked for on disk."""
    wanted = containing.casefold()
    with catalogue.connect(folder) as database:
        database.create_function(
            "fits", 1, lambda path: wanted in path.decode(errors="surrogatepass").casefold()
        )
        rows = database.execute(
            f"SELECT files.id, path, coalesce(reason, note), info FROM {_FILES}"
            " WHERE ? OR fits(CAST(path AS BLOB)) ORDER BY path LIMIT ? OFFSET ?",
            (not wanted, limit, offset),
        ).fetchall()
    return [
        FileEntry(
            id=number,
            file=Path(path),
            state="skipped" if info is None else "indexed" if os.path.exists(path) else "offline",  # noqa: PTH110
            reason=reason,
            info=info and catalogue.info_from_json(info),
        )
        for number, path, reason, info in rows
    ]


def status(folder: Path) -> Status:
    snapshot = Snapshot(folder)
    rows = snapshot.query(
        f"SELECT path, content, coalesce(reason, note), json_extract(info, '$.duration') FROM {_FILES}"
        " ORDER BY path"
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
