"""`remove` and `relink`: changes to the list of files that decode nothing."""

import os
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Generic, TypeVar

from reelfind.channels import KEYFRAMES, channel_class
from reelfind.channels.base import PictureChannel
from reelfind.errors import InputError, UnreachableError
from reelfind.indexing.merging import compact
from reelfind.indexing.shelves import Shelves
from reelfind.media.identity import SMALL, look_at, resembles, size_in
from reelfind.store.files import FileRecord, FileTable
from reelfind.store.paths import comparable, folded, pure
from reelfind.store.status import Skipped
from reelfind.store.writer import Writer, writing

Item = TypeVar("Item")


@dataclass
class Relinked:
    count: int = 0
    left: list[Skipped] = field(default_factory=list)
    """Files that keep their old path, and why."""
    notes: list[str] = field(default_factory=list)


class _Tree(Generic[Item]):
    """Finds what lies at or under a path, which need not exist or be of this system."""

    def __init__(self, items: Iterable[tuple[Item, str]]) -> None:
        self._files: dict[tuple[str, ...], list[tuple[Item, tuple[str, ...]]]] = {}
        for item, path in items:
            parts, keys = self._split(path)
            for depth in range(1, len(parts) + 1):
                self._files.setdefault(keys[:depth], []).append((item, parts))

    @staticmethod
    def _split(path: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Its parts, as they are and as they are compared."""
        own = pure(path)
        return own.parts, tuple(map(folded if isinstance(own, PureWindowsPath) else comparable, own.parts))

    def under(self, path: str) -> dict[Item, tuple[str, ...]]:
        """Each with the rest of its path."""
        for spelling in (path, path.replace("\\", "/"), os.path.realpath(os.path.expanduser(path))):  # noqa: PTH111
            _, keys = self._split(spelling)
            if keys in self._files:
                return {item: parts[len(keys) :] for item, parts in self._files[keys]}
        return {}


def remove(folder: Path, paths: Sequence[Path], channels: Sequence[str] = (), replaced: bool = False) -> int:
    """Forget the files at or under these paths, and erase all that was made from them.

    Also drop these channels, and the index of every content that another has `replaced`.
    """
    with writing(folder) as writer:
        earlier = writer.contents.replaced()
        files, versions = _Tree((file, file.path) for file in writer.files.all()), _Tree(earlier)
        unknown = [path for path in paths if not (files.under(str(path)) or versions.under(str(path)))]
        if unknown:
            paths, channels, replaced = (), (), False
        doomed = {file for path in paths for file in files.under(str(path))}
        contents = {content for path in paths for content in versions.under(str(path))}
        contents |= {file.content for file in doomed if file.content is not None}
        contents |= {content for content, _ in earlier if replaced}
        _drop_channels(writer, channels)
        if doomed or contents:
            writer.erase_derived()
        writer.files.forget(file.id for file in doomed)
        for content in contents:
            writer.contents.mark_replaced(content, None)
        compact(writer)  # also when there is nothing to remove: this finishes a removal that was interrupted
    if unknown:
        raise InputError(f"The library has no file at or under {unknown[0]}. Nothing was removed.")
    for note in writer.notes:
        warnings.warn(note, stacklevel=3)
    return len(doomed)


def _drop_channels(writer: Writer, channels: Sequence[str]) -> None:
    held = writer.channels()
    if unknown := [name for name in channels if name not in held]:
        raise InputError(f"The library has no channel {unknown[0]!r}. It has {', '.join(held)}.")
    left = held.keys() - channels
    if KEYFRAMES in channels and any(issubclass(channel_class(name), PictureChannel) for name in left):
        raise InputError(f"The {KEYFRAMES} can be removed only with the channels that describe them.")
    for name in channels:
        writer.drop_channel(name)
        writer.erase_derived()


def relink(folder: Path, old: str, new: Path) -> Relinked:
    """Give the files at or under `old` their places at or under `new`, where they are found there."""
    new = new.expanduser()
    if not os.path.exists(new):  # noqa: PTH110 (never raises)
        raise InputError(f"There is no file or folder {new}.")
    report = Relinked()
    with writing(folder) as writer:
        files = writer.files.all()
        moving = _Tree((file, file.path) for file in files).under(old)
        if not moving:
            example = f" Its paths look like {files[0].path}." if files else ""
            raise InputError(f"The library has no file at or under {old}.{example}")
        places: dict[FileRecord, Path] = {}
        for file, rest in moving.items():
            into_folder = not rest and not file.parts and new.is_dir()
            place = _place(new, (pure(file.path).name,) if into_folder else rest)
            if reason := _objection(file, place):
                report.left.append(Skipped(Path(file.path), reason))
            else:
                places[file] = place
        # A file that stays may in turn be in the way of another.
        while blocked := [file for file in places if _is_taken(writer.files, file, places)]:
            for file in blocked:
                report.left.append(
                    Skipped(Path(file.path), f"{places.pop(file)} is indexed as other footage")
                )
        moves = {place: file for file, place in places.items()}
        if not moves:
            raise InputError(f"Nothing was relinked. {report.left[0].file}: {report.left[0].reason}.")
        # A file that was added again at its new place has an entry there already, which this replaces.
        writer.files.move({file.id: place for place, file in moves.items()})
        shelves = Shelves(writer.files)
        for place, file in moves.items():
            writer.files.locate(file.id, shelves.whereabouts(file.source.at(place).folder))
            _restamp(writer.files, file, place)
        report.count = len(moves)
    report.notes += writer.notes
    return report


def _place(root: Path, rest: Sequence[str]) -> Path:
    """Copying to or from macOS may change how accents are stored."""
    tail = "/".join(rest)
    spellings = [root / it for it in (tail, *(unicodedata.normalize(form, tail) for form in ("NFC", "NFD")))]
    return Path(os.path.realpath(next(filter(os.path.exists, spellings), spellings[0])))


def _is_taken(files: FileTable, file: FileRecord, places: dict[FileRecord, Path]) -> bool:
    other = files.at(places[file])
    return other is not None and other.content not in (None, file.content) and other not in places


def _objection(file: FileRecord, place: Path) -> str | None:
    source = file.source.at(place)
    try:
        size = look_at(source).size
    except UnreachableError:
        return f"it is not at {place}"
    if file.stamp and size != size_in(file.stamp):
        return f"{place} has another size"
    return None if resembles(source) else f"{place} has other content"


def _restamp(files: FileTable, file: FileRecord, place: Path) -> None:
    """Copying may change a file's time. Its sample then vouches for it until the next `add` sums it."""
    look = look_at(file.source.at(place))
    if look.stamp == file.stamp:
        files.restamp(file.id, look.stamp, file.touched and look.touched)
    elif file.stamp and file.content is not None and (file.sample or look.size <= SMALL):
        files.restamp(file.id, look.stamp, 0)
