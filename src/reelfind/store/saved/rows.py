"""Records to rows and back, inside a transaction that the caller holds."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple, TypeAlias

from reelfind.errors import InputError
from reelfind.store.saved.records import Mark, Query, Run

Key: TypeAlias = str | int
"""A saved search's name, or its id, which survives renaming."""
LONGEST_NAME = 200


class Row(NamedTuple):
    id: int
    name: str
    kept: bool
    query: Query


def find(database: sqlite3.Connection, key: Key) -> Row:
    column, key = ("id", key) if isinstance(key, int) else ("name", checked_name(key))
    row = database.execute(
        f"SELECT id, name, kept, query FROM searches WHERE {column} = ?", (key,)
    ).fetchone()
    if row is None and column == "id":
        raise InputError("This search has been deleted, or belongs to another library.")
    if row is None:
        raise InputError(f"There is no saved search called {key!r}. `reelfind saved list` names them.")
    return Row(row[0], row[1], bool(row[2]), Query.from_json(row[3]))


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > LONGEST_NAME or name != name.encode(errors="ignore").decode():
        raise InputError(f"A saved search needs a name of 1 to {LONGEST_NAME} characters.")
    return name


def names_like(name: str) -> Iterator[str]:
    yield checked_name(name)
    yield from (f"{name[: LONGEST_NAME - 10]} ({number})" for number in count(2))


def insert(database: sqlite3.Connection, name: str, query: Query, kept: bool) -> int:
    taken = {taken for (taken,) in database.execute("SELECT name FROM searches")}
    free = next(one for one in names_like(name) if one not in taken)
    database.execute(
        "INSERT INTO searches (name, kept, query) VALUES (?, ?, ?)", (free, kept, query.to_json())
    )
    return find(database, free).id


def set_kept(database: sqlite3.Connection, search: int) -> None:
    database.execute("UPDATE searches SET kept = 1 WHERE id = ?", (search,))


def set_query(database: sqlite3.Connection, key: Key, query: Query) -> int:
    """When the only thing changes its name, its judgements and hits go with it."""
    number, name, _, old = find(database, key)
    if old.kind != query.kind:
        raise InputError(f"The saved search {name!r} finds {old.kind}, not {query.kind}. Use another name.")
    database.execute("UPDATE searches SET query = ? WHERE id = ?", (query.to_json(), number))
    if len(old.things) == len(query.things) == 1 and (new := query.things[0].name) != old.things[0].name:
        database.execute(
            "UPDATE marks SET mark = json_set(mark, '$.query', ?) WHERE search = ?", (new, number)
        )
        if last := run(database, number):
            hits = [replace(hit, query=new) for hit in last.hits]
            details = dict.fromkeys([new], last.details.get(old.things[0].name, {}))
            put_run(
                database, number, last.model_copy(update={"hits": hits, "queries": [new], "details": details})
            )
    return number


def marks(database: sqlite3.Connection, search: int) -> list[tuple[Mark, str]]:
    """Oldest first, each with the fingerprint of its footage."""
    rows = database.execute("SELECT mark, fingerprint FROM marks WHERE search = ? ORDER BY rowid", (search,))
    return [(Mark.from_json(mark), fingerprint) for mark, fingerprint in rows]


def put_marks(database: sqlite3.Connection, search: int, located: Iterable[tuple[Mark, str]]) -> None:
    database.executemany(
        "INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)",
        [(search, mark.id, fingerprint, mark.to_json()) for mark, fingerprint in located],
    )


def drop_examples(database: sqlite3.Connection, search: int) -> None:
    database.execute(
        "DELETE FROM marks WHERE search = ? AND json_extract(mark, '$.role') = 'example'", (search,)
    )


def run(database: sqlite3.Connection, search: int) -> Run | None:
    row = database.execute("SELECT run FROM runs WHERE search = ?", (search,)).fetchone()
    return Run.from_json(row[0]) if row else None


def put_run(database: sqlite3.Connection, search: int, last: Run) -> None:
    database.execute(
        "INSERT OR REPLACE INTO runs VALUES (?, ?, ?)",
        (search, last.time.isoformat(), last.to_json()),
    )
