"""A folder with a copy of each kept search and of its pictures. Each file is named after its checksum."""

import gzip
import re
import shutil
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from reelfind.errors import InputError
from reelfind.media.files import replacing
from reelfind.store.saved.entries import Entry, Seal
from reelfind.store.saved.tables import Tables, digest_of, entry_from_json, entry_to_json

_SEARCH = re.compile(r"\d+-[0-9a-f]+\.json\.gz")
_PICTURE = re.compile(r"[0-9a-f]{64}")
_UNFINISHED = re.compile(r"\..*\.part")


def folder_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}-backup")


def searches(path: Path) -> list[Path]:
    return _files(path, _SEARCH)


def pictures(path: Path) -> list[Path]:
    return _files(path, _PICTURE)


def read_search(file: Path) -> Entry | None:
    """None if it is damaged."""
    with suppress(OSError, EOFError, zlib.error, ValueError, TypeError):
        entry = entry_from_json(gzip.decompress(file.read_bytes()))
        if file.name == _name(entry.id, Seal.of(entry).total):
            return entry
    return None


def read_picture(file: Path) -> bytes | None:
    """None if it is damaged or missing."""
    with suppress(OSError):
        if digest_of(picture := file.read_bytes()) == file.name:
            return picture
    return None


def wanted(tables: Tables) -> dict[str, Callable[[], bytes]]:
    """The names of the files that a current backup has, and how to make each. Pictures come first."""
    totals = tables.totals()
    digests = {digest for number in totals for digest in tables.heads[number].query.digests()}
    return {
        **{digest: partial(tables.picture, digest) for digest in digests},
        **{_name(number, total): partial(_packed, tables, number) for number, total in totals.items()},
    }


def update(path: Path, tables: Tables) -> None:
    """Only what has passed its checks is copied, and an old copy goes only once the new one is there."""
    folder, makers = folder_of(path), wanted(tables)
    present = {file.name for file in _files(path, _SEARCH, _PICTURE, _UNFINISHED)}
    behind = set()
    for name, make in makers.items():
        try:
            if name not in present:
                content = make()
                with replacing(folder / name) as draft:
                    draft.write_bytes(content)
        except (sqlite3.DatabaseError, InputError):
            behind.add(_subject(name))
    for name in present - makers.keys():
        if _subject(name) not in behind and not (behind and _PICTURE.fullmatch(name)):
            (folder / name).unlink()


def discard(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder_of(path))


def _name(number: int, total: bytes) -> str:
    return f"{number}-{total.hex()}.json.gz"


def _subject(name: str) -> str:
    """The id of the search, or the digest of the picture."""
    return name.partition("-")[0]


def _packed(tables: Tables, number: int) -> bytes:
    return gzip.compress(entry_to_json(tables.entry(number)).encode(), 1)


def _files(path: Path, *patterns: re.Pattern[str]) -> list[Path]:
    """Whatever else someone has put in the folder is left alone."""
    with suppress(OSError):
        return [
            file for file in folder_of(path).iterdir() if any(one.fullmatch(file.name) for one in patterns)
        ]
    return []
