"""Saved searches as one ZIP file: `searches.json`, and each picture under its digest."""

import json
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reelfind.errors import InputError
from reelfind.media.files import replacing
from reelfind.store.catalogue import is_own_file
from reelfind.store.saved.database import refuse_newer
from reelfind.store.saved.entries import Entry, Head, Key, MarkRow, checked_name
from reelfind.store.saved.merging import take_in
from reelfind.store.saved.records import Mark, Query, Record
from reelfind.store.saved.tables import Tables, digest_of

FORMAT = 1
LARGEST_MEMBER = 256 << 20
_INDEX = "searches.json"
_MALFORMED = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    RuntimeError,
)


class _Search(Record):
    name: str
    query: Query
    marks: list[tuple[Mark, str]]
    """Each with the fingerprint of its footage."""


class _Index(Record):
    format: int
    searches: list[_Search]

    def digests(self) -> list[str]:
        return sorted({digest for search in self.searches for digest in search.query.digests()})


def write_archive(tables: Tables, keys: Iterable[Key], output: Path) -> list[str]:
    """An earlier export is replaced only by one that has been read back whole."""
    searches = [
        _Search(
            name=one.head.name, query=one.head.query, marks=[(row.mark, row.fingerprint) for row in one.marks]
        )
        for one in map(tables.entry, keys)
    ]
    if not searches:
        raise InputError("The library has no saved searches to export.")
    if is_own_file(output.resolve()) or (output.exists() and not _is_export(output)):
        raise InputError(f"{output} is in use, and is not an export of saved searches. Choose another name.")
    index = _Index(format=FORMAT, searches=searches)
    with replacing(output) as path:
        with zipfile.ZipFile(path, "w") as archive:
            # Without the defaults, an older version reads every search that uses nothing newer.
            archive.writestr(_INDEX, index.to_json(indent=1, defaults=False), zipfile.ZIP_DEFLATED)
            for digest in index.digests():
                archive.writestr(f"pictures/{digest}", tables.picture(digest))
        try:
            with _opened(path) as archive:
                for digest in _index(archive, path).digests():
                    _picture(archive, digest)
        except InputError as error:
            raise InputError(f"Nothing was written, as the export could not be imported. {error}") from error
    return [search.name for search in searches]


def read_archive(tables: Tables, path: Path) -> list[str]:
    with _opened(path) as archive:
        index = _index(archive, path)
        for digest in index.digests():
            tables.put_picture(_picture(archive, digest))
    names = []
    for search in index.searches:
        entry = Entry(0, Head(search.name, 1, search.query.to_json()))
        names.append(take_in(tables, entry.with_marks(MarkRow.of(*mark) for mark in search.marks)))
    return names


def _is_export(path: Path) -> bool:
    """A workbook is a ZIP file too."""
    with suppress(OSError, *_MALFORMED), zipfile.ZipFile(path) as archive:
        return _INDEX in archive.namelist()
    return False


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            yield archive
    except (OSError, *_MALFORMED) as error:
        raise InputError(f"{path.name} is not an export of saved searches, or is a damaged one.") from error


def _index(archive: zipfile.ZipFile, path: Path) -> _Index:
    values = json.loads(_member(archive, _INDEX))
    refuse_newer(values["format"], FORMAT, path)
    index = _Index.model_validate(values)
    for search in index.searches:
        checked_name(search.name)
        for mark, fingerprint in search.marks:
            (mark.id + fingerprint).encode()  # SQLite takes only valid Unicode
    return index


def _picture(archive: zipfile.ZipFile, digest: str) -> bytes:
    if digest_of(picture := _member(archive, f"pictures/{digest}")) != digest:
        raise ValueError(digest)
    return picture


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        if (size := archive.getinfo(name).file_size) > LARGEST_MEMBER:
            raise InputError(f"The export holds a file of more than {LARGEST_MEMBER >> 20} MB.")
        return member.read(size)
