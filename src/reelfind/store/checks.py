"""Notice damage to the catalogue before anything is believed. SQLite has no checksums of its own."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from reelfind.media.identity import Look, look_at
from reelfind.store import backup, catalogue, schema, seals
from reelfind.store.catalogue import CATALOGUE, DamagedError
from reelfind.types import Source

_CHANGE_COUNTER = slice(24, 28)
"""Where SQLite's header counts the transactions."""

_checked: dict[Path, Look] = {}
_upgraded: dict[Path, tuple[str, bytes]] = {}


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """The checked catalogue in one state, and in today's format. An older one is upgraded only in memory."""
    with catalogue.connect(folder) as database:
        database.execute("BEGIN")
        generation = catalogue.generation(database)
        check_catalogue(folder, database)
        if schema.format_of(database) == schema.FORMAT:
            yield database
            return
        with closing(catalogue.open_database(":memory:")) as copy:
            known, image = _upgraded.get(folder, (None, b""))
            copy.deserialize(image if known == generation else database.serialize())
            if known != generation:
                schema.upgrade(copy)
                _upgraded[folder] = generation, copy.serialize()
            yield copy


def check_and_upgrade(folder: Path, database: sqlite3.Connection) -> None:
    """For the writer, whose next commit would seal any damage in."""
    with database:
        database.execute("BEGIN")
        check_catalogue(folder, database)
    if schema.format_of(database) < schema.FORMAT:
        schema.upgrade(database)
        seal_catalogue(folder, database)


def seal_catalogue(folder: Path, database: sqlite3.Connection) -> None:
    seals.write(folder / CATALOGUE, _seal_of(database))


def check_catalogue(folder: Path, database: sqlite3.Connection) -> None:
    """Quick while the file is as its writer left it. Call it in a transaction."""
    path = folder / CATALOGUE
    if _checked.get(folder) != (look := look_at(Source(path))):
        if (seal := _seal_of(database)) not in seals.read(path):
            _examine(folder, database)
            seals.remember(path, seal)
        _checked[folder] = look


def examine_catalogue(folder: Path) -> Path | None:
    """Check it in full, and raise DamagedError. Returns the backup if it is that which is damaged."""
    with catalogue.connect(folder) as database:
        database.execute("BEGIN")
        return _examine(folder, database)


def _examine(folder: Path, database: sqlite3.Connection) -> Path | None:
    if fault := _fault_in(database):
        raise _damaged(folder, fault)
    # A value may have turned into another valid one. The backup shows that, or else the seal.
    path, unreadable = backup.path_of(folder, database), None
    try:
        if path.exists():
            if not backup.agrees(path, database):
                raise _damaged(folder, "it differs from its backup")
            return None
    except backup.UNREADABLE:
        unreadable = path
    except FileNotFoundError:
        pass  # a writer has just replaced it
    seal, found = _seal_of(database), seals.read(folder / CATALOGUE)
    if seal not in found and any(len(it) == len(seal) and it.split()[:2] == seal.split()[:2] for it in found):
        raise _damaged(folder, "it does not match its checksum")
    return unreadable


def _seal_of(database: sqlite3.Connection) -> str:
    """Which state it is in, and the sum of its bytes. Opening the file would end SQLite's locks on it."""
    generation, image = catalogue.generation(database).encode(errors="replace"), database.serialize()
    return f"{generation.hex()} {image[_CHANGE_COUNTER].hex()} {zlib.crc32(image):08x}"


def _fault_in(database: sqlite3.Connection) -> str | None:
    try:
        (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            return " ".join(verdict.split())
        if row := database.execute("PRAGMA foreign_key_check").fetchone():
            return f"a row of {row[0]} refers to {row[2]} that it does not have"
        catalogue.channels(database)
        for (info,) in database.execute("SELECT info FROM contents"):
            catalogue.info_from_json(info)
        for (area,) in database.execute("SELECT DISTINCT area FROM recordings"):
            json.loads(area)
        for path, parts in database.execute("SELECT path, parts FROM files"):
            catalogue.source_from_row(path, parts)
    except (ValueError, TypeError, LookupError, AttributeError):
        return "one of its values cannot be read"
    return None


def _damaged(folder: Path, how: str) -> DamagedError:
    return DamagedError(f"The catalogue of {folder} is damaged: {how}.")


def segment_entries(database: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """Each segment's name, channel and checksum."""
    return database.execute("SELECT name, channel, checksum FROM segments ORDER BY rowid").fetchall()


def span_paths(database: sqlite3.Connection) -> list[tuple[int, str]]:
    """Each span's id with each file that has it."""
    query = f"SELECT spans.id, path FROM {catalogue.VIEWS} JOIN spans ON spans.recording = recordings.id"
    return database.execute(query).fetchall()
