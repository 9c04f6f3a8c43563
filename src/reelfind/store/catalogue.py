"""The SQLite catalogue: which files a library knows, and which segments hold their index."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path

from reelfind.errors import LibraryError
from reelfind.types import MediaInfo, Source

FORMAT = 1
CATALOGUE, SEGMENTS, DERIVED = "catalogue.sqlite", "segments", "derived"

_SCHEMA = f"""
BEGIN;
CREATE TABLE state (generation TEXT NOT NULL);  -- changes with every commit
INSERT INTO state VALUES (hex(randomblob(8)));
CREATE TABLE channels (name TEXT PRIMARY KEY, settings TEXT NOT NULL);
CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint TEXT NOT NULL UNIQUE,
    info TEXT NOT NULL
);
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,  -- size and time of change; empty when the file must be looked at again
    parts TEXT,
    content INTEGER REFERENCES contents,
    reason TEXT  -- why it was skipped or, beside a content, why only part of it was read
);
CREATE INDEX files_by_content ON files (content);
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    region TEXT,
    area TEXT NOT NULL
);
CREATE INDEX recordings_by_content ON recordings (content);
CREATE TABLE spans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    start REAL NOT NULL,
    end REAL NOT NULL
);
CREATE INDEX spans_by_recording ON spans (recording, start, end);
CREATE TABLE segments (
    name TEXT PRIMARY KEY,
    channel TEXT NOT NULL REFERENCES channels,
    bytes INTEGER NOT NULL,
    checksum TEXT NOT NULL
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@contextmanager
def connect(folder: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """A connection without implicit transactions. The default rollback journal works on network drives."""
    path = folder / CATALOGUE
    missing = LibraryError(f"There is no library at {folder}. Make one with `reelfind add`.")
    if not create and not path.is_file():
        raise missing
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise LibraryError(
                    f"The library at {folder} has format {version}, and this reelfind reads up to "
                    f"format {FORMAT}. Upgrade reelfind."
                )
            if version == 0:
                if not create:
                    raise missing
                database.executescript(_SCHEMA)
            database.execute("PRAGMA foreign_keys = ON")
            yield database
    except sqlite3.DatabaseError as error:
        raise LibraryError(f"Cannot use the catalogue of {folder}: {error}.") from error


def info_to_json(info: MediaInfo) -> str:
    return json.dumps(asdict(info), default=str)


def info_from_json(text: str) -> MediaInfo:
    values = json.loads(text)
    values["rate"] = values["rate"] and Fraction(values["rate"])
    values["part_durations"] = tuple(values["part_durations"])
    return MediaInfo(**values)


def parts_to_json(source: Source) -> str | None:
    """Parts are kept by name, since they share a folder and move with it."""
    names = [part.name for part in source.parts]
    return json.dumps({"names": names, "frame_rate": source.frame_rate}) if names else None


def source_from_row(path: str, parts: str | None) -> Source:
    if parts is None:
        return Source(Path(path))
    values = json.loads(parts)
    folder = Path(path) if values["frame_rate"] else Path(path).parent
    return Source(Path(path), tuple(folder / name for name in values["names"]), values["frame_rate"])
