"""Look up many files in the catalogue at once, without touching the drives that they lie on."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from reelfind.intervals import Intervals
from reelfind.store import catalogue, checks
from reelfind.store.contents import joined_gaps
from reelfind.store.paths import folded_name, same_file
from reelfind.types import Box, MediaInfo, Source

_FILES = "files LEFT JOIN contents ON contents.id = content"
_COLUMNS = (
    "files.id, coalesce(reason, note), fingerprint, info,"
    " (SELECT json_group_object(region, json(area)) FROM views JOIN recordings ON recordings.id = recording"
    " WHERE file = files.id AND region IS NOT NULL),"
    " (SELECT json_group_array(json_array(start, end)) FROM gaps WHERE gaps.content = files.content),"
    " (SELECT json_group_object(coalesce(region, ''), recording) FROM views"
    " JOIN recordings ON recordings.id = recording WHERE file = files.id), folders,"
    f" {catalogue.SOURCE}"
)


class Listed(NamedTuple):
    id: int
    path: str
    moves: bool
    """Whether it is an indexed video."""


class KnownFile(NamedTuple):
    id: int
    source: Source
    reason: str | None
    fingerprint: str
    stored_info: str | None
    stored_regions: str
    stored_gaps: str
    stored_recordings: str
    folders: str | None

    @property
    def footage(self) -> str:
        """The fingerprint as every library has it: retiring an index does not change what it was made of."""
        return self.fingerprint.partition("~")[0]

    @property
    def info(self) -> MediaInfo | None:
        """None for a file that was skipped."""
        return catalogue.info_from_json(self.stored_info) if self.stored_info else None

    @property
    def regions(self) -> dict[str, Box]:
        return {name: Box(*area) for name, area in json.loads(self.stored_regions).items()}

    @property
    def recordings(self) -> dict[str | None, int]:
        """Their ids by region."""
        return {name or None: number for name, number in json.loads(self.stored_recordings).items()}

    @property
    def unreadable(self) -> Intervals:
        return joined_gaps(json.loads(self.stored_gaps))


@dataclass
class Totals:
    files: int
    skipped: int
    waiting: int
    """Listed by an addition that has yet to open them."""
    seconds: float
    bytes: int
    channels: list[str]
    generation: str


def by_path(folder: Path, paths: Iterable[Path]) -> dict[Path, KnownFile]:
    return {file.source.path: file for file in _indexed(folder, "path", map(str, set(paths)))}


def by_id(folder: Path, number: int) -> KnownFile | None:
    return next(iter(_indexed(folder, "files.id", [number])), None)


def by_fingerprint(folder: Path, fingerprints: Iterable[str]) -> dict[str, list[Path]]:
    """Where each content lies now, in order of path. Each is a `KnownFile.footage`."""
    chosen = (
        "content IN (SELECT known.id FROM json_each(?) JOIN contents AS known"
        " ON known.fingerprint = value OR known.fingerprint BETWEEN value || '~' AND value || '~~')"
    )
    copies: dict[str, list[Path]] = {}
    for file in _files(folder, chosen, [json.dumps(wanted)]) if (wanted := list(set(fingerprints))) else ():
        copies.setdefault(file.footage, []).append(file.source.path)
    return copies


def holds(folder: Path, files: Iterable[Path]) -> list[Path]:
    """Those of the existing files that are footage in the library under any spelling, indexed or not."""
    by_name = defaultdict(list)
    for file in files:
        by_name[folded_name(file.resolve())].append(file)
    held = []
    for path, parts in _rows(folder, "SELECT coalesce(home, path), parts FROM files") if by_name else ():
        for own in map(str, catalogue.source_from_row(path, parts).parts) if parts else [path]:
            held += [file for file in by_name.get(folded_name(own), ()) if same_file(file, own)]
    return held


def by_ids(folder: Path, numbers: Sequence[int]) -> list[KnownFile]:
    """In the order given, with those that were skipped or are yet to be opened."""
    files = _files(folder, "files.id IN (SELECT value FROM json_each(?))", [json.dumps(numbers)])
    found = {file.id: file for file in files}
    return [found[number] for number in numbers if number in found]


def listed(folder: Path) -> list[Listed]:
    rows = _rows(folder, f"SELECT files.id, path, json_extract(info, '$.rate') IS NOT NULL FROM {_FILES}")
    return list(map(Listed._make, rows))


def generation(folder: Path) -> str:
    """Changes with every commit. Empty for a library that has yet to be made."""
    return next((row[0] for row in _rows(folder, "SELECT generation FROM state")), "")


def totals(folder: Path) -> Totals:
    """All zero for a library that has yet to be made."""
    rows = _rows(
        folder,
        "SELECT count(content), count(*) FILTER (WHERE content IS NULL AND reason IS NOT NULL),"
        f" count(*) FILTER (WHERE {catalogue.WAITING}), total(json_extract(info, '$.duration')),"
        " (SELECT coalesce(sum(bytes), 0) FROM segments), (SELECT json_group_array(name) FROM channels),"
        f" (SELECT generation FROM state) FROM {_FILES}",
    )
    files, skipped, waiting, seconds, size, channels, generation = (
        rows[0] if rows else (0, 0, 0, 0.0, 0, "[]", "")
    )
    return Totals(files, skipped, waiting, seconds, size, json.loads(channels), generation)


def _indexed(folder: Path, column: str, values: Iterable[str | int]) -> list[KnownFile]:
    wanted = list(values)
    chosen = f"{column} IN (SELECT value FROM json_each(?)) AND info IS NOT NULL"
    return _files(folder, chosen, [json.dumps(wanted)]) if wanted else []


def _files(folder: Path, chosen: str, values: Sequence[Any]) -> list[KnownFile]:
    rows = _rows(folder, f"SELECT {_COLUMNS} FROM {_FILES} WHERE {chosen} ORDER BY path", values)
    return [KnownFile(row[0], catalogue.source_from_row(*row[8:]), *row[1:8]) for row in rows]


def _rows(folder: Path, statement: str, values: Sequence[Any] = ()) -> list[Any]:
    if not (folder / catalogue.CATALOGUE).is_file():
        return []
    with checks.reading(folder) as database:
        return database.execute(statement, values).fetchall()
