"""The SQLite file of saved searches. It has its own lock, so it can be written while footage is added."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from reelfind.errors import LibraryError

FORMAT = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS searches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    kept INTEGER NOT NULL,
    query TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS marks (
    search INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
    id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,  -- of the footage, which is found by it wherever it has moved
    mark TEXT NOT NULL,
    UNIQUE (search, id)
);
CREATE TABLE IF NOT EXISTS runs (
    search INTEGER PRIMARY KEY REFERENCES searches ON DELETE CASCADE,
    time TEXT NOT NULL,
    run TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS pictures (digest TEXT PRIMARY KEY, added REAL NOT NULL, bytes BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@contextmanager
def transaction(path: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Reading a file that does not exist yet finds nothing, and makes nothing."""
    try:
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        target = path if write or (path.exists() and path.stat().st_size) else ":memory:"
        with closing(sqlite3.connect(target, timeout=60, isolation_level=None)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            refuse_newer(version, path)
            if version == 0:
                database.executescript(_SCHEMA)
            database.execute("PRAGMA foreign_keys = ON")
            with database:
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield database
    except (sqlite3.DatabaseError, OSError) as error:
        raise LibraryError(
            f"Cannot {'write' if write else 'read'} the saved searches in {path}: {error}."
        ) from error


def refuse_newer(version: int, path: Path) -> None:
    if version > FORMAT:
        raise LibraryError(
            f"The saved searches in {path} have format {version}, and this reelfind reads up to format "
            f"{FORMAT}. Upgrade reelfind."
        )
