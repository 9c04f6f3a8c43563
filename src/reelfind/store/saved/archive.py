"""Saved searches as one ZIP file: `searches.json`, and each picture under its digest."""

import json
import sqlite3
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reelfind.errors import InputError
from reelfind.media.files import replacing
from reelfind.store.catalogue import is_own_file
from reelfind.store.saved import pictures, rows
from reelfind.store.saved.database import FORMAT, refuse_newer
from reelfind.store.saved.records import Mark, Query, Record

_INDEX = "searches.json"
LARGEST_MEMBER = 256 << 20


class _Search(Record):
    name: str
    query: Query
    marks: list[tuple[Mark, str]]
    """Each with the fingerprint of its footage."""


class _Index(Record):
    format: int
    searches: list[_Search]


def write_archive(database: sqlite3.Connection, keys: Iterable[rows.Key], output: Path) -> list[str]:
    found = [rows.find(database, key) for key in keys]
    if not found:
        raise InputError("The library has no saved searches to export.")
    if is_own_file(output.resolve()) or (output.exists() and not _is_export(output)):
        raise InputError(f"{output} is in use, and is not an export of saved searches. Choose another name.")
    searches = [_Search(name=row.name, query=row.query, marks=rows.marks(database, row.id)) for row in found]
    with replacing(output) as path, zipfile.ZipFile(path, "w") as archive:
        index = _Index(format=FORMAT, searches=searches).to_json(indent=1)
        archive.writestr(_INDEX, index, zipfile.ZIP_DEFLATED)
        for digest in sorted({digest for row in found for digest in row.query.digests()}):
            archive.writestr(f"pictures/{digest}", pictures.get(database, digest))
    return [row.name for row in found]


def _is_export(path: Path) -> bool:
    """A workbook is a ZIP file too."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return _INDEX in archive.namelist()
    return False


def read_archive(database: sqlite3.Connection, path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            values = json.loads(_member(archive, _INDEX))
            refuse_newer(values["format"], path)
            searches = _Index.model_validate(values).searches
            for digest in {digest for search in searches for digest in search.query.digests()}:
                if pictures.put(database, _member(archive, f"pictures/{digest}")) != digest:
                    raise ValueError(digest)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path.name} is not an export of saved searches, or is a damaged one.") from error
    return [_merge(database, search) for search in searches]


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        if (size := archive.getinfo(name).file_size) > LARGEST_MEMBER:
            raise InputError(f"The export holds a file of more than {LARGEST_MEMBER >> 20} MB.")
        return member.read(size)


def _merge(database: sqlite3.Connection, search: _Search) -> str:
    queries = dict(database.execute("SELECT name, query FROM searches"))
    name = next(
        name
        for name in rows.names_like(search.name)
        if name not in queries or _same(database, rows.find(database, name), search)
    )
    number = (
        rows.find(database, name).id if name in queries else rows.insert(database, name, search.query, True)
    )
    own = rows.marks(database, number)
    ids, stretches = {mark.id for mark, _ in own}, {_stretch(*one) for one in own}
    new = [one for one in search.marks if one[0].id not in ids and _stretch(*one) not in stretches]
    rows.put_marks(database, number, new)
    rows.set_kept(database, number)
    return name


def _same(database: sqlite3.Connection, row: rows.Row, search: _Search) -> bool:
    """Detectors' queries are all alike, so they must also share an example."""
    if row.query != search.query:
        return False
    own, other = (
        {_stretch(mark, fingerprint) for mark, fingerprint in marks if mark.role == "example"}
        for marks in (rows.marks(database, row.id), search.marks)
    )
    return own == other or bool(own & other)


def _stretch(mark: Mark, fingerprint: str) -> tuple[object, ...]:
    return mark.role == "example", mark.query, fingerprint, mark.region, mark.start, mark.end
