"""`remove` and `relink`: changes to the list of files that read no media."""

import os
import unicodedata
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath

from reelfind.errors import InputError
from reelfind.indexing.merging import merge
from reelfind.indexing.places import drive_of, size_in, stamp_of
from reelfind.store import catalogue
from reelfind.store.paths import comparable, folded, pure
from reelfind.store.status import Skipped
from reelfind.store.writer import Writer, writing


@dataclass
class Relinked:
    count: int = 0
    left: list[Skipped] = field(default_factory=list)
    """Files that keep their old path, and why."""


class _Tree:
    """Finds the library's files at or under a path, which need not exist or be of this system."""

    def __init__(self, writer: Writer) -> None:
        self._files: dict[tuple[str, ...], list[tuple[int, tuple[str, ...]]]] = {}
        for number, path in writer.database.execute("SELECT id, path FROM files"):
            parts, keys = self._split(path)
            for depth in range(1, len(parts) + 1):
                self._files.setdefault(keys[:depth], []).append((number, parts))

    @staticmethod
    def _split(path: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Its parts, as they are and as they are compared."""
        own = pure(path)
        return own.parts, tuple(map(folded if isinstance(own, PureWindowsPath) else comparable, own.parts))

    def under(self, path: str) -> dict[int, tuple[str, ...]]:
        """Each file's id, and the rest of its path."""
        for spelling in (path, path.replace("\\", "/"), os.path.realpath(os.path.expanduser(path))):  # noqa: PTH111
            _, keys = self._split(spelling)
            if keys in self._files:
                return {number: parts[len(keys) :] for number, parts in self._files[keys]}
        return {}


def remove(folder: Path, paths: Sequence[Path]) -> int:
    """Forget the files at or under these paths, and erase all that was made from them."""
    with writing(folder) as writer:
        tree = _Tree(writer)
        found = {path: tree.under(str(path)) for path in paths}
        unknown = [path for path, files in found.items() if not files]
        doomed = set() if unknown else {number for files in found.values() for number in files}
        if doomed:
            writer.erase_derived()
        writer.database.executemany("DELETE FROM files WHERE id = ?", [(number,) for number in doomed])
        # Also when there is nothing to remove: this finishes a removal that was interrupted.
        writer.drop_orphans()
        merge(writer, final=True)
    if unknown:
        raise InputError(f"The library has no file at or under {unknown[0]}. Nothing was removed.")
    return len(doomed)


def relink(folder: Path, old: str, new: Path) -> Relinked:
    """Give the files at or under `old` their places at or under `new`, where they are found there."""
    new = new.expanduser()
    if not os.path.exists(new):  # noqa: PTH110 (never raises)
        raise InputError(f"There is no file or folder {new}.")
    report, drive = Relinked(), cache(drive_of)
    with writing(folder) as writer:
        database = writer.database
        moving = _Tree(writer).under(old)
        if not moving:
            row = database.execute("SELECT min(path) FROM files").fetchone()
            example = f" Its paths look like {row[0]}." if row[0] else ""
            raise InputError(f"The library has no file at or under {old}.{example}")
        places: dict[int, tuple[Path, Path]] = {}
        for number, rest in moving.items():
            query = "SELECT path, stamp, parts FROM files WHERE id = ?"
            path, stamp, parts = database.execute(query, (number,)).fetchone()
            place = _place(new, (pure(path).name,) if not rest and not parts and new.is_dir() else rest)
            if reason := _objection(place, stamp, parts):
                report.left.append(Skipped(Path(path), reason))
            else:
                places[number] = Path(path), place
        # A file that stays may in turn be in the way of another.
        while blocked := [it for it, (_, place) in places.items() if _is_taken(writer, place, it, places)]:
            for path, place in map(places.pop, blocked):
                report.left.append(Skipped(path, f"{place} is indexed as other footage"))
        moves = {place: number for number, (_, place) in places.items()}
        if not moves:
            raise InputError(f"Nothing was relinked. {report.left[0].file}: {report.left[0].reason}.")
        # In two steps, since one file's new path may be another's old one.
        database.executemany("UPDATE files SET path = id WHERE id = ?", [(it,) for it in moves.values()])
        # A file that was added again at its new place has an entry there already, which this replaces.
        database.executemany(
            "UPDATE OR REPLACE files SET path = CAST(? AS TEXT), drive = CAST(? AS TEXT) WHERE id = ?",
            [(catalogue.key(it), catalogue.key(drive(it.parent)), number) for it, number in moves.items()],
        )
        report.count = len(moves)
    return report


def _place(root: Path, rest: Sequence[str]) -> Path:
    """Copying to or from macOS may change how accents are stored."""
    tail = "/".join(rest)
    spellings = [root / it for it in (tail, *(unicodedata.normalize(form, tail) for form in ("NFC", "NFD")))]
    return Path(os.path.realpath(next(filter(os.path.exists, spellings), spellings[0])))


def _is_taken(writer: Writer, place: Path, number: int, moving: Container[int]) -> bool:
    other = writer.database.execute(
        "SELECT id FROM files WHERE path = CAST(? AS TEXT)"
        " AND content IS NOT NULL AND content IS NOT (SELECT content FROM files WHERE id = ?)",
        (catalogue.key(place), number),
    ).fetchone()
    return bool(other) and other[0] not in moving


def _objection(place: Path, stamp: str, parts: str | None) -> str | None:
    """Copying changes times, so only the size must agree. The next `add` compares the content."""
    with suppress(OSError):
        size = size_in(stamp_of(catalogue.source_from_row(str(place), parts)))
        return f"{place} has another size" if stamp and size != size_in(stamp) else None
    return f"it is not at {place}"
