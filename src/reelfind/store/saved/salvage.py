"""Read whatever rows a damaged file still gives. Nothing here is checked."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

from reelfind.store.saved.database import TABLES, UNREADABLE
from reelfind.store.saved.tables import SEAL

_PAGE_COUNT = slice(28, 32)
"""In SQLite's header. Zero makes it count the pages itself."""


class Salvage(NamedTuple):
    """The rows of each table, in the order in which they were written."""

    searches: list[Any]
    marks: list[Any]
    runs: list[Any]
    pictures: list[Any]
    seals: list[Any]
    origins: list[Any]


_COLUMNS = {
    "searches": "id, name, kept, query",
    "marks": "search, id, fingerprint, mark",
    "runs": "search, run",
    "pictures": "CAST(bytes AS BLOB)",
    "seals": f"run, {SEAL}",
    "origins": "entry, checksum",
}


def salvage(content: bytes) -> Salvage:
    """The first page holds the header and the schema, so the file is also read with a new first page."""
    found: dict[str, dict[Any, int]] = {table: {} for table in _COLUMNS}
    page = _first_page()
    for image in (content, page + content[len(page) :]) if content else ():
        with closing(sqlite3.connect(":memory:")) as database, suppress(*UNREADABLE):
            database.text_factory = _text
            database.deserialize(image)
            database.execute("PRAGMA writable_schema = ON")  # which makes SQLite bear with a bad schema
            database.execute("PRAGMA cell_size_check = ON")
            for table, numbers in found.items():
                numbers.update((row[1:], row[0]) for row in _rows(database, table))
    return Salvage(**{table: sorted(numbers, key=numbers.__getitem__) for table, numbers in found.items()})


def _rows(database: sqlite3.Connection, table: str) -> list[Any]:
    """A scan ends at the first bad page. So scan from both ends, and ask for the rest by their numbers."""
    select = f"SELECT rowid, {_COLUMNS[table]} FROM {table}"
    rows = [*_until_error(database, select), *_until_error(database, f"{select} ORDER BY rowid DESC")]
    listed = {
        number
        for how in ("", "NOT INDEXED", "NOT INDEXED ORDER BY rowid DESC")
        for (number,) in _until_error(database, f"SELECT rowid FROM {table} {how}")
    }
    for number in listed - {row[0] for row in rows}:
        rows += _until_error(database, f"{select} WHERE rowid = ?", number)
    return rows


def _until_error(database: sqlite3.Connection, statement: str, *values: object) -> Iterator[Any]:
    with suppress(*UNREADABLE):
        yield from database.execute(statement, values)


def _text(stored: bytes) -> str | None:
    with suppress(UnicodeDecodeError):
        return stored.decode()
    return None


def _first_page() -> bytes:
    """The tables of format 1 are made first, so they begin on the same pages in every file."""
    with closing(sqlite3.connect(":memory:")) as database:
        for statement in TABLES[1]:
            database.execute(statement)
        (size,) = database.execute("PRAGMA page_size").fetchone()
        page = bytearray(database.serialize()[:size])
    page[_PAGE_COUNT] = bytes(4)
    return bytes(page)
