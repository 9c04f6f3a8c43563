"""Look up many files in the catalogue at once, without touching the drives that they lie on."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from reelfind.store import catalogue
from reelfind.types import MediaInfo


class IndexedFile(NamedTuple):
    id: int
    path: Path
    fingerprint: str
    stored_info: str

    @property
    def info(self) -> MediaInfo:
        return catalogue.info_from_json(self.stored_info)


def by_path(folder: Path, paths: Iterable[Path]) -> dict[Path, IndexedFile]:
    return {file.path: file for file in _files(folder, "path", map(str, paths))}


def by_id(folder: Path, number: int) -> IndexedFile | None:
    return next(iter(_files(folder, "files.rowid", [number])), None)


def by_fingerprint(folder: Path, fingerprints: Iterable[str]) -> dict[str, list[Path]]:
    """Where each content lies now, in order of path."""
    copies: dict[str, list[Path]] = {}
    for file in _files(folder, "fingerprint", fingerprints):
        copies.setdefault(file.fingerprint, []).append(file.path)
    return copies


def _files(folder: Path, column: str, values: Iterable[str | int]) -> list[IndexedFile]:
    wanted = list(set(values))
    if not wanted or not (folder / catalogue.CATALOGUE).is_file():
        return []
    with catalogue.connect(folder) as database:
        rows = database.execute(
            "SELECT files.rowid, path, fingerprint, info FROM files JOIN contents ON contents.id = content"
            f" WHERE {column} IN (SELECT value FROM json_each(?)) ORDER BY path",
            (json.dumps(wanted),),
        )
        return [IndexedFile(number, Path(path), *others) for number, path, *others in rows]
