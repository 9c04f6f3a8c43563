"""The SQLite file of saved searches. It has its own lock, so it can be written while footage is added."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from reelfind.errors import LibraryError
from reelfind.store.catalogue import DamagedError
from reelfind.store.saved import backup
from reelfind.store.saved.entries import CorruptionError
from reelfind.store.saved.tables import Tables

FORMAT = 2
_APPLICATION = 0x5246_0000
"""From format 2 on, the header's application id is this plus the format, which it thus states twice."""

TABLES = {
    1: (
        """CREATE TABLE searches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    kept INTEGER NOT NULL,
    query TEXT NOT NULL
)""",
        """CREATE TABLE marks (
    search INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
    id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,  -- of the footage, which is found by it wherever it has moved
    mark TEXT NOT NULL,
    UNIQUE (search, id)
)""",
        """CREATE TABLE runs (
    search INTEGER PRIMARY KEY REFERENCES searches ON DELETE CASCADE,
    time TEXT NOT NULL,
    run TEXT NOT NULL
)""",
        "CREATE TABLE pictures (digest TEXT PRIMARY KEY, added REAL NOT NULL, bytes BLOB NOT NULL)",
    ),
    2: (
        """CREATE TABLE seals (
    search INTEGER PRIMARY KEY REFERENCES searches ON DELETE CASCADE,
    kept INTEGER NOT NULL,
    head BLOB NOT NULL,
    total BLOB NOT NULL,
    time BLOB,  -- this and the next are the checksums of those columns in runs
    run BLOB,
    marks BLOB NOT NULL
)""",
        "CREATE TABLE origins (entry TEXT NOT NULL, checksum BLOB NOT NULL)",
    ),
}
"""What each format added. A file's schema must hold this very text."""

_HINDRANCES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
"""The errors that say nothing against the file's content."""
UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)
"""What a damaged file makes SQLite raise. Its messages quote the file, and it believes the file's lengths."""


@contextmanager
def reading(path: Path) -> Iterator[Tables]:
    """A file that does not exist yet holds nothing. Reading never makes or migrates one."""
    with _explained(path, "read"), closing(_connect(path if _exists(path) else None)) as database:
        database.execute("BEGIN")
        yield _tables(database, path)


@contextmanager
def writing(path: Path) -> Iterator[Tables]:
    with locked(path), changing(path) as tables:
        yield tables


@contextmanager
def changing(path: Path) -> Iterator[Tables]:
    """One transaction, which also migrates an older format. The backup follows it. Hold the lock."""
    with _explained(path, "write"):
        if not _exists(path):
            with drafting(path):
                pass
        with closing(_connect(path)) as database:
            with database:
                database.execute("BEGIN IMMEDIATE")
                tables = _tables(database, path)
                if not tables.sealed:
                    _add_tables(database, since=1)
                    tables.seal_all()
                yield tables
            with suppress(*UNREADABLE, OSError):  # the change is made, and the next one tries again
                backup.update(path, tables)


@contextmanager
def drafting(path: Path) -> Iterator[Tables]:
    """Empty tables, which take the file's place once they are filled. Hold the lock."""
    draft = path.with_name(f"{path.name}.draft")
    with _explained(path, "write"):
        try:
            _delete(draft)
            with closing(_connect(draft)) as database, database:
                database.execute("BEGIN")
                _add_tables(database, since=0)
                yield Tables(database, sealed=True)
            with suppress(OSError):  # there may be no old file, and some file systems have no modes
                shutil.copymode(path, draft)
            _journal(path).unlink(missing_ok=True)  # SQLite would apply it to the new file
            draft.replace(path)
        finally:
            _delete(draft)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The right to change the file and its backup. SQLite holds it, so it works where the file does."""
    with _explained(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(_connect(_lock(path))) as lock:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            yield


@contextmanager
def _explained(path: Path, verb: str) -> Iterator[None]:
    """Turn the errors of SQLite and of the system into the library's."""
    try:
        yield
    except (*UNREADABLE, OSError) as error:
        code = getattr(error, "sqlite_errorcode", 0)
        header_forbids = code == sqlite3.SQLITE_READONLY and is_writable(path)
        if isinstance(error, OSError) or (code & 0xFF in _HINDRANCES and not header_forbids):
            raise LibraryError(f"Cannot {verb} the saved searches in {path}: {error}.") from error
        how = error if code or isinstance(error, CorruptionError) else "a value cannot be read"
        raise DamagedError(f"The saved searches in {path} are damaged: {how}.") from error


def is_writable(path: Path) -> bool:
    return all(os.access(one, os.W_OK) for one in (path.parent, path, _lock(path)) if one.exists())


def is_used(path: Path) -> bool:
    """Whether there are saved searches at the path, or were until the file was lost."""
    return os.path.exists(path) or bool(backup.searches(path))  # noqa: PTH110 (never raises)


def check_header(path: Path) -> None:
    """A header that says "read-only" shows only when a write begins. This writes nothing."""
    if path.exists() and is_writable(path):
        with _explained(path, "read"), closing(_connect(path)) as database:
            database.execute("BEGIN IMMEDIATE")


def discard(path: Path) -> None:
    """The backup goes first, since one without its file means damage. Hold the lock."""
    backup.discard(path)
    _delete(path)


def refuse_newer(version: int, known: int, path: Path) -> None:
    if version > known:
        raise LibraryError(
            f"The saved searches in {path} have format {version}, and this reelfind reads up to format "
            f"{known}. Upgrade reelfind."
        )


def _exists(path: Path) -> bool:
    backed_up = backup.searches(path) if not path.exists() else None
    if not path.exists():  # asked again, as a first writer makes the file and then its backup
        if backed_up:
            raise CorruptionError("the file is missing")
        return False
    if not path.stat().st_size:
        raise CorruptionError("the file is empty")
    return True


def _connect(path: Path | None) -> sqlite3.Connection:
    database = sqlite3.connect(path or ":memory:", timeout=60, isolation_level=None)
    database.execute("PRAGMA foreign_keys = ON")
    database.execute("PRAGMA cell_size_check = ON")
    if path is None:
        _add_tables(database, since=0)
    return database


def _add_tables(database: sqlite3.Connection, since: int) -> None:
    for version in range(since + 1, FORMAT + 1):
        for statement in TABLES[version]:
            database.execute(statement)
    database.execute(f"PRAGMA user_version = {FORMAT}")
    database.execute(f"PRAGMA application_id = {_APPLICATION + FORMAT}")


def _tables(database: sqlite3.Connection, path: Path) -> Tables:
    version, application = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("user_version", "application_id")
    )
    second = application - _APPLICATION if application else 1
    if (version ^ second).bit_count() != 1:  # a flipped bit must not pass for a newer format
        refuse_newer(version, FORMAT, path)
    if version != second or version not in TABLES:
        raise CorruptionError(f"its header gives both format {version} and format {second}")
    schema = {text for (text,) in database.execute("SELECT sql FROM sqlite_master")}
    if not all(schema.issuperset(TABLES[earlier]) for earlier in range(1, version + 1)):
        raise CorruptionError(f"its tables are not those of format {version}")
    tables = Tables(database, sealed=version > 1)
    if not tables.sealed:  # nothing else would notice a row that has vanished
        tables.check_structure()
    return tables


def _lock(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def _delete(path: Path) -> None:
    _journal(path).unlink(missing_ok=True)
    path.unlink(missing_ok=True)
