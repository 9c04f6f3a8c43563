"""Make, read, change and delete saved searches. Every change is one transaction."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path

from reelfind.errors import InputError
from reelfind.store.saved import pictures, rows
from reelfind.store.saved.database import transaction
from reelfind.store.saved.records import (
    Mark,
    Query,
    Summary,
)
from reelfind.store.saved.rows import Key
from reelfind.types import PathLike, Topic

RECENT = 50
"""How many searches are remembered that nobody has named or marked."""


class SavedSearches:
    def __init__(self, path: Path) -> None:
        self.path = path

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.path)

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.path, write=True)

    def __iter__(self) -> Iterator[Summary]:
        """Newest first."""
        with self.reading() as database:
            listed = database.execute(
                "SELECT searches.id, name, json_extract(query, '$.kind'), kept,"
                " total(json_extract(mark, '$.role') = 'example'), count(mark), time FROM searches"
                " LEFT JOIN marks ON marks.search = searches.id LEFT JOIN runs ON runs.search = searches.id"
                " GROUP BY searches.id ORDER BY searches.id DESC"
            ).fetchall()
        for number, name, kind, kept, examples, marks, time in listed:
            ran = time and datetime.fromisoformat(time)
            yield Summary(number, name, kind, bool(kept), int(examples), marks - int(examples), ran)

    def __contains__(self, name: str) -> bool:
        with self.reading() as database:
            return bool(database.execute("SELECT 1 FROM searches WHERE name = ?", (name,)).fetchone())

    def create(self, name: str, query: Query, kept: bool = True) -> int:
        """The name gets a number if it is taken. Returns the new search's id."""
        with self.writing() as database:
            number = rows.insert(database, name, query, kept)
            stale = "FROM searches WHERE NOT kept ORDER BY id DESC LIMIT -1 OFFSET ?"
            if database.execute(f"DELETE FROM searches WHERE id IN (SELECT id {stale})", (RECENT,)).rowcount:
                pictures.sweep(database)
            return number

    def change(self, key: Key, query: Query) -> None:
        with self.writing() as database:
            rows.set_query(database, key, query)

    def rename(self, key: Key, name: str) -> None:
        """A search for one thing calls the thing by the new name too, as results and exports show it."""
        with self.writing() as database:
            number, _, _, query = rows.find(database, key)
            rows.checked_name(name)
            if database.execute(
                "SELECT 1 FROM searches WHERE name = ? AND id != ?", (name, number)
            ).fetchone():
                raise InputError(f"There is already a saved search called {name!r}.")
            database.execute("UPDATE searches SET name = ?, kept = 1 WHERE id = ?", (name, number))
            if len(query.things) == 1:
                thing = query.things[0].model_copy(update={"name": name})
                rows.set_query(database, number, query.model_copy(update={"things": (thing,)}))

    def delete(self, key: Key) -> None:
        with self.writing() as database:
            number, _, _, query = rows.find(database, key)
            database.execute("DELETE FROM searches WHERE id = ?", (number,))
            pictures.sweep(database, query.digests())

    def put_marks(self, key: Key, located: Sequence[tuple[Mark, str]], drop: Iterable[str] = ()) -> None:
        """Add or overwrite the marks in `located`, and delete those with the ids in `drop`."""
        with self.writing() as database:
            number = rows.find(database, key).id
            database.executemany(
                "DELETE FROM marks WHERE search = ? AND id = ?", [(number, one) for one in drop]
            )
            rows.put_marks(database, number, located)
            rows.set_kept(database, number)

    def topics(self, query: Query) -> list[Topic]:
        with self.reading() as database:
            return [pictures.load_topic(database, thing) for thing in query.things]

    def put_picture(self, data: bytes) -> str:
        with self.writing() as database:
            return pictures.put(database, data)

    def picture(self, digest: str) -> bytes:
        with self.reading() as database:
            return pictures.get(database, digest)

    def export(self, output: PathLike, names: Sequence[Key] = ()) -> list[str]:
        """Write these searches, or all that are kept, with their pictures and marks. Returns their names."""
        from reelfind.store.saved.archive import write_archive

        keys = names or [summary.id for summary in self if summary.kept]
        with self.reading() as database:
            return write_archive(database, keys, Path(output))

    def import_from(self, archive: PathLike) -> list[str]:
        """Overwrites nothing: the same search gains the marks it lacks, and another one gets a new name."""
        from reelfind.store.saved.archive import read_archive

        with self.writing() as database:
            return read_archive(database, Path(archive))
