"""Cards and drives take turns at one path. The files of one that is away are set aside, and still searched.

A file that is set aside has a path with its card's name in it, `/media/card [CARD_A]/C0001.MP4`, since
hits, marks and reports tell files apart by path. Its true path is its `home`.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import cache, cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from reelfind.errors import UnreachableError
from reelfind.media.identity import at_home, has_grown, is_untouched, look_at, resembles, time_in
from reelfind.store.files import FileRecord, FileTable
from reelfind.store.volumes import Survey, Whereabouts
from reelfind.types import Source


class _Shelf(NamedTuple):
    """Files that were found together, and so come and go together."""

    root: Path
    """The topmost folder that is another one now, or else their own."""
    same_folder: bool
    """Whether the system takes what lies at the root for the very folder in which they were found."""
    recorded: str | None
    """What tells it from other shelves with that root."""


class Shelves:
    def __init__(self, files: FileTable, name: str | None = None, named: Iterable[Path] = ()) -> None:
        """`name` is what the user calls the card or drive that holds the `named` files."""
        self._files, self._survey = files, Survey()
        self._given = {path.parent: name for path in named} if name else {}
        self.whereabouts = cache(self._whereabouts)

    def _whereabouts(self, folder: Path) -> Whereabouts:
        found = self._survey.whereabouts(folder)
        if (given := self._given.get(folder)) and found.serial:
            self._files.name_volume(found.serial, given)
        name = given or self._names.get(found.serial or _own_folder(found.folders))
        if not name and found.serial and found.volume in self._names.values():
            name = f"{found.volume} {found.serial}"  # a camera gives all its cards one label
        return found._replace(volume=name or found.volume)

    @cached_property
    def _names(self) -> dict[str | None, str]:
        """By serial, or by folder where there is none."""
        named = sorted((it for it in self._files.all() if it.volume), key=lambda it: it.home is None)
        return {
            it.serial or _own_folder(it.folders): str(it.volume) for it in named if it.serial or not it.home
        }

    def has_moved(self, file: FileRecord, to: Path) -> bool:
        """Whether a file whose content turned up in the folder `to` is gone, and not just on a shelf."""
        source, recorded = at_home(file.source), (file.folders or "").split()
        if recorded and to != source.folder and self._survey.id_of(to) == recorded[0]:
            return not resembles(source)
        if to == source.folder and file.volume not in (None, self._given.get(to, file.volume)):
            return False
        if file.home or not _is_missing(source.path) or not (file.drive and _is_mounted(file.drive)):
            return False
        lineage = zip((source.folder, *source.folder.parents), recorded, strict=False)
        return next((now == then for it, then in lineage if (now := self._survey.id_of(it))), not recorded)

    def is_swapped(self, folder: Path) -> bool:
        """Whether it is another folder than when this command first looked."""
        return Survey().id_of(folder) != self._survey.id_of(folder)

    def sort_out(self, paths: Iterable[Path]) -> list[str]:
        """Before the files at these paths are looked at, give the paths to the card that is there."""
        found = {str(path) for path in paths}
        folders = {os.path.dirname(path) for path in found}  # noqa: PTH120 (quicker)
        within = {it for folder in map(Path, folders) for it in (folder, *folder.parents)}
        shelf_of = cache(lambda folder, whereabouts: self._shelf_of(Path(folder), whereabouts, within))
        standing: dict[_Shelf | None, list[FileRecord]] = defaultdict(list)
        aside: dict[Path, list[FileRecord]] = defaultdict(list)
        for file in self._files.all():
            if file.home:
                aside[_root_aside(file)].append(file)
            elif file.content is not None:
                folder = file.source.folder if file.parts else os.path.dirname(file.path)  # noqa: PTH120
                standing[shelf_of(folder, file.whereabouts)].append(file)

        def claimed(files: Sequence[FileRecord]) -> bool:
            places = (place for file in files for place in _places(file))
            return any(place in found or place in folders for place in places)

        back = {file.place: file for files in aside.values() if claimed(files) for file in self._back(files)}
        notes = []
        for shelf, files in standing.items():
            displaced = any(back.get(file.path, file).content != file.content for file in files)
            if shelf and (displaced or claimed(files)):
                away = files if displaced else self._away(shelf, files)
                notes += [self._set_aside(shelf.root, away)] if away else []
        for home, file in back.items():
            occupant = self._files.at(home)
            if occupant is None or occupant.content is None:
                self._files.move({file.id: Path(home)})
                self._adopt(file)
        return notes

    def _shelf_of(self, folder: Path, then: Whereabouts, within: set[Path]) -> _Shelf | None:
        """Looks only at the folders `within` this `add`, since others may be on a drive that hangs."""
        if then.folders is None:
            drive = Path(then.drive or folder.anchor)
            if drive != Path("/") and drive in within:
                return _Shelf(drive, False, None)
            return _Shelf(folder, True, None) if folder in within else None
        lineage = zip((folder, *folder.parents), then.folders.split(), strict=False)
        compared = [(it, recorded) for it, recorded in lineage if it in within and it != Path("/")]
        if others := list(takewhile(lambda pair: self._survey.id_of(pair[0]) != pair[1], compared)):
            return _Shelf(others[-1][0], False, others[-1][1])
        renamed = then.volume and self._given.get(folder, then.volume) != then.volume
        return _Shelf(folder, not renamed, then.volume or "") if folder in within else None

    def _away(self, shelf: _Shelf, files: Sequence[FileRecord]) -> Sequence[FileRecord]:
        if shelf.same_folder and not _was_refilled(shelf.root, files):
            return []
        if self._is_another_volume(files[0]):
            return files
        # Without a serial, a restored backup or a drive that was mounted anew also looks like another folder.
        present = [file for file in files if _is_there(file.source)]
        mostly = 2 * len(present) > len(files)
        if mostly and shelf.same_folder:
            return []
        if not mostly and shelf.recorded is not None:
            return files
        for file in present:
            self._adopt(file)
        kept = {file.id for file in present}
        return [] if mostly and shelf.recorded is None else [file for file in files if file.id not in kept]

    def _back(self, files: Sequence[FileRecord]) -> list[FileRecord]:
        """Those of a shelf that was set aside that lie at home again."""
        if self._is_another_volume(files[0]):
            return []
        present = [file for file in files if _is_there(file.source)]
        same = any(self._survey.id_of(at_home(it.source).folder) == _own_folder(it.folders) for it in present)
        return present if same or 2 * len(present) > len(files) else []

    def _is_another_volume(self, file: FileRecord) -> bool:
        now = self._survey.whereabouts(at_home(file.source).folder).serial
        return bool(now and file.serial and now != file.serial)

    def _adopt(self, file: FileRecord) -> None:
        found = self._survey.whereabouts(folder := at_home(file.source).folder)
        self._files.locate(file.id, found._replace(volume=self._given.get(folder) or file.volume))

    def _set_aside(self, root: Path, files: Sequence[FileRecord]) -> str:
        known = next((file.volume for file in files if file.volume), None)
        newest = max((time_in(file.stamp) for file in files if file.stamp), default=0)
        name = known or f"files of {date.fromtimestamp(max(newest, 0))}"
        taken = {_root_aside(file) for file in self._files.set_aside()}
        names = (name if number == 1 else f"{name}, {number}" for number in count(1))
        name, aside = next((it, named) for it in names if (named := _with_name(root, it)) not in taken)
        paths = {file.id: aside / Path(file.path).relative_to(root) for file in files}
        self._files.move(paths, homes={file.id: file.path for file in files})
        for file in files:
            self._files.locate(file.id, file.whereabouts._replace(volume=file.volume or name))
        return (
            f"{root} holds other footage than before. What was there is offline and still searched, "
            f"under {aside}. Files: {len(files):,}."
        )


def _own_folder(folders: str | None) -> str | None:
    return folders and folders.partition(" ")[0]


def _with_name(root: Path, name: str) -> Path:
    tag = "[" + re.sub(r"[\\/]", "-", name) + "]"
    return root.with_name(f"{root.name} {tag}") if root.name else root / tag


def _root_aside(file: FileRecord) -> Path:
    parts = Path(file.path).parts
    pairs = zip(parts, Path(file.place).parts, strict=False)
    return Path(*parts[: len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))) + 1])


def _places(file: FileRecord) -> list[str]:
    return [file.place, *map(str, at_home(file.source).parts)] if file.parts else [file.place]


def _is_there(source: Source) -> bool:
    return resembles(source) or has_grown(source)


def _was_refilled(folder: Path, files: Sequence[FileRecord]) -> bool:
    """Exporting again, recording on and renaming leave some file as it was, or lose none."""
    if len(files) < 2 or any(is_untouched(it.source) or has_grown(it.source) for it in files):
        return False
    by_stamp = defaultdict(list)
    for path in folder.iterdir():
        with suppress(UnreachableError):
            by_stamp[look_at(Source(path)).stamp].append(path)
    return any(
        not resembles(file.source) and not any(resembles(file.source.at(it)) for it in by_stamp[file.stamp])
        for file in files
        if any(path.exists() for path in file.source.files)
    )


def _is_missing(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _is_mounted(drive: str) -> bool:
    """Windows takes any drive letter for a mount point, whether or not a drive has it."""
    return os.path.ismount(drive) and os.path.isdir(drive)  # noqa: PTH112 (never raises)
