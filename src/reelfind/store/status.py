"""What a library holds, for people."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from reelfind.store import catalogue
from reelfind.types import MediaInfo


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
    with catalogue.connect(folder) as database:
        rows = database.execute(
            "SELECT files.rowid, path, reason, info FROM files LEFT JOIN contents ON contents.id = content"
            " WHERE instr(lower(path), lower(?)) ORDER BY path LIMIT ? OFFSET ?",
            (containing, limit, offset),
        ).fetchall()
    return [
        FileEntry(
            id=number,
            file=Path(path),
            state="skipped" if info is None else "indexed" if Path(path).exists() else "offline",
            reason=reason,
            info=info and catalogue.info_from_json(info),
        )
        for number, path, reason, info in rows
    ]


def status(folder: Path) -> Status:
    entries = list_files(folder)
    with catalogue.connect(folder) as database:
        channels = [
            name for (name,) in database.execute("SELECT name FROM channels WHERE name != 'keyframes'")
        ]
        (size,) = database.execute("SELECT coalesce(sum(bytes), 0) FROM segments").fetchone()
    return Status(
        files=sum(entry.info is not None for entry in entries),
        seconds=sum(entry.info.duration for entry in entries if entry.info),
        bytes=size + (folder / catalogue.CATALOGUE).stat().st_size,
        channels=channels,
        skipped=[Skipped(entry.file, entry.reason or "") for entry in entries if entry.state == "skipped"],
        offline=[entry.file for entry in entries if entry.state == "offline"],
    )
