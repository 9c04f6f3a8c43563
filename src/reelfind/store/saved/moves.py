"""Keep the paths in saved searches current.

A mark finds its footage by fingerprint. Its path counts only once that footage has gone, when a file that has
merely grown is looked for there. So a mark must not keep a path that its footage has left to other footage.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from reelfind.errors import LibraryError
from reelfind.store.paths import comparable
from reelfind.store.saved.entries import Entry
from reelfind.store.saved.places import locate
from reelfind.store.saved.private import SavedFiles
from reelfind.store.saved.records import Limits


def follow_move(files: SavedFiles, folder: Path, old: str, new: Path) -> None:
    """What lay at or under `old` lies at `new` now."""
    spellings = old, os.path.realpath(os.path.expanduser(old))  # noqa: PTH111 (never raises)
    roots = [comparable(spelling).rstrip("/") + "/" for spelling in spellings]

    def moved(path: str) -> str:
        for root in roots:
            if f"{comparable(path)}/".startswith(root):
                return str(new.joinpath(*path.replace("\\", "/").split("/")[root.count("/") :]))
        return path

    def moved_limits(limits: Limits) -> Limits:
        return limits.model_copy(update={"paths": tuple(map(moved, limits.paths))})

    def followed(entry: Entry) -> Entry:
        query = entry.head.query
        if (limits := moved_limits(query.limits)) != query.limits:
            entry = entry.with_query(query.model_copy(update={"limits": limits}))
        return _placed(entry, places)

    wanted = {
        (path, fingerprint): (Path(moved(str(path))), fingerprint) for path, fingerprint in _marked(files)
    }
    found = _found(folder, set(wanted.values()))
    places = {was: now[0] for was, now in wanted.items() if was != now and found.get(now) == now[0]}
    _edit(files, followed)
    with files.reading() as tables:
        runs = {number: run for number in tables.heads if (run := tables.run(number))}
    for number, run in runs.items():
        if (limits := moved_limits(run.limits)) != run.limits:
            with files.writing() as tables:
                tables.put_run(number, run.model_copy(update={"limits": limits}))


@contextmanager
def remembering_places(files: SavedFiles, folder: Path) -> Iterator[None]:
    """Marks whose footage leaves the library meanwhile get the path that it had last."""
    elsewhere = {}
    with suppress(LibraryError):  # trouble with saved searches must not hinder a removal, nor deny it
        elsewhere = {was: path for was, path in _found(folder, _marked(files)).items() if path != was[0]}
    yield
    with suppress(LibraryError):
        if gone := elsewhere.keys() - _found(folder, set(elsewhere)).keys():
            _edit(files, lambda entry: _placed(entry, {was: elsewhere[was] for was in gone}))


def _marked(files: SavedFiles) -> set[tuple[Path, str]]:
    with files.reading() as tables:
        return {
            (row.mark.file, row.fingerprint) for entry in tables.entries().values() for row in entry.marks
        }


def _found(folder: Path, footage: set[tuple[Path, str]]) -> dict[tuple[Path, str], Path]:
    return {was: place.path for was, place in locate(folder, footage).items() if not place.changed}


def _placed(entry: Entry, places: Mapping[tuple[Path, str], Path]) -> Entry:
    marks = (
        row.changed(file=path) if (path := places.get((row.mark.file, row.fingerprint))) else row
        for row in entry.marks
    )
    return replace(entry, marks=tuple(marks))


def _edit(files: SavedFiles, change: Callable[[Entry], Entry]) -> None:
    """Writes only if there is something to change."""
    with files.reading() as tables:
        due = any(change(entry) != entry for entry in tables.entries().values())
    if due:
        with files.writing() as tables:
            for entry in tables.entries().values():
                tables.put(change(entry))
