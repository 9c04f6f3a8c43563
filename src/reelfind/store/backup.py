"""A compressed copy of the catalogue's rows, from which a damaged catalogue is rebuilt."""

import gzip
import json
import os
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import zip_longest
from pathlib import Path

from reelfind.store import catalogue, schema
from reelfind.store.catalogue import BACKUPS

UNREADABLE = (gzip.BadGzipFile, zlib.error, EOFError, ValueError)


def path_of(folder: Path, database: sqlite3.Connection) -> Path:
    """Where the backup of this very state of the catalogue lies, if there is one."""
    return folder / BACKUPS.replace("*", f"{schema.format_of(database)}-{catalogue.generation(database)}")


def _format_of(backup: Path) -> int | None:
    """Its name says so, for there may be no catalogue left to ask. A draft has none."""
    named = re.match(r"backup-(\d+)-", backup.name)
    return int(named[1]) if named else None


def _lines(database: sqlite3.Connection) -> Iterator[bytes]:
    # The schema is there only to be compared.
    for table in ("sqlite_master", *schema.tables(database), "sqlite_sequence"):
        cursor = database.execute(f"SELECT * FROM {table} ORDER BY rowid")
        while rows := cursor.fetchmany(5000):
            yield json.dumps([table, rows], default=repr).encode() + b"\n"


def back_up(folder: Path, database: sqlite3.Connection) -> None:
    path, draft = path_of(folder, database), folder / BACKUPS.replace("*", "draft")
    if not path.exists():
        try:
            with draft.open("wb") as file:
                with gzip.GzipFile("", "wb", 1, file) as packed:
                    packed.writelines(_lines(database))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    for other in set(folder.glob(BACKUPS)) - {path}:
        with suppress(PermissionError):  # on Windows, someone may be reading it
            other.unlink()


def agrees(path: Path, database: sqlite3.Connection) -> bool:
    """Raises one of UNREADABLE where the backup itself is damaged."""
    with gzip.open(path) as packed:
        if not packed.peek(1):  # gzip takes an empty file for a whole one
            raise EOFError
        # Read to the end even after a difference: only there does gzip check its sum.
        return sum(old != new for old, new in zip_longest(packed, _lines(database))) == 0


def restore(folder: Path) -> bool:
    """Replace the catalogue with the newest whole backup, or else with an empty one. Hold the write lock."""
    draft = folder / f"{catalogue.CATALOGUE}.draft"
    backups = sorted(folder.glob(BACKUPS), key=lambda path: path.stat().st_mtime, reverse=True)
    if (newest := max((_format_of(backup) or 0 for backup in backups), default=0)) > schema.FORMAT:
        raise catalogue.too_new(folder, newest)
    restored = any(_load(backup, draft, version) for backup in backups if (version := _format_of(backup)))
    if not restored:
        _empty(draft, schema.FORMAT).close()
    (folder / f"{catalogue.CATALOGUE}-journal").unlink(missing_ok=True)
    draft.replace(folder / catalogue.CATALOGUE)
    return restored


def _empty(path: Path, version: int) -> sqlite3.Connection:
    path.unlink(missing_ok=True)
    database = catalogue.open_database(path)
    schema.upgrade(database, version)
    return database


def _load(backup: Path, destination: Path, version: int) -> bool:
    try:
        with gzip.open(backup) as packed:
            batches = [json.loads(line) for line in packed]
    except UNREADABLE:
        return False
    with closing(_empty(destination, version)) as database:
        wanted = {*schema.tables(database), "sqlite_sequence"} - {"state"}
        database.execute("BEGIN")
        for table, rows in batches:
            if table == "sqlite_sequence":
                database.execute("DELETE FROM sqlite_sequence")
            if table in wanted:
                for row in rows:
                    places = ", ".join("CAST(? AS TEXT)" if isinstance(it, str) else "?" for it in row)
                    values = [catalogue.key(it) if isinstance(it, str) else it for it in row]
                    database.execute(f"INSERT INTO {table} VALUES ({places})", values)
        database.execute("COMMIT")
    return bool(batches)
