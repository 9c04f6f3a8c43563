"""Find the videos and stills under the paths that the user named."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reelfind.errors import InputError
from reelfind.media.kinds import SUFFIXES, is_footage, is_no_footage, is_sound
from reelfind.store.catalogue import CATALOGUE, SEGMENTS
from reelfind.store.scope import pattern_filter
from reelfind.store.status import Skipped

_SYSTEM_FOLDERS = {
    "$recycle.bin": "recycle bins",
    "#recycle": "recycle bins",
    "@recycle": "recycle bins",
    "recycler": "recycle bins",
    "network trash folder": "recycle bins",
    "system volume information": "hidden files and folders",
    "__macosx": "hidden files and folders",
    "lost+found": "hidden files and folders",
    "#snapshot": "hidden files and folders",
    "@eadir": "thumbnail folders",
    "thmbnl": "thumbnail folders",
}
_PROXY_SUFFIXES = {".lrv", ".thm", ".lrf"}
_WINDOWS_HIDDEN = 2
_MOST_LISTED = 20


@dataclass
class Walk:
    files: list[Path] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    unreadable: list[Skipped] = field(default_factory=list)
    sounds: list[Path] = field(default_factory=list)
    """Sound files, which count as passed over until they are taken."""

    def pass_over(self, path: Path, reason: str) -> None:
        self.passed_over[reason] += 1
        if reason == _kind(path) and is_sound(path) and path.is_file():
            self.sounds.append(path)

    def take_sounds(self) -> None:
        self.passed_over -= Counter(map(_kind, self.sounds))
        self.files = list(dict.fromkeys([*self.files, *(path.resolve() for path in self.sounds)]))
        self.sounds = []


def require_readable(paths: Sequence[Path]) -> None:
    for path in paths:
        try:
            path.stat()
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            why = (
                f"There is no file or folder {path}." if missing else f"Cannot read {path}: {error.strerror}."
            )
            raise InputError(why) from error
        if not (path.is_dir() or path.is_file()):
            raise InputError(f"{path} is a device or a pipe. Save it as a file first.")


def walk(paths: Sequence[Path], exclude: Sequence[str] = ()) -> Walk:
    """A file that is named is taken, unless it is excluded or is a subtitle file or the like.

    Links are followed, and nothing is visited twice.
    """
    require_readable(paths)
    excluded = pattern_filter(exclude)
    found, seen = Walk(), set[str]()
    named = []
    for path in paths:
        if not path.is_dir() and (reason := _reason_to_pass_named(path, excluded)):
            found.pass_over(path, reason)
        else:
            named.append(path)
    # Each has the path by which the user knows it, for the patterns, and its real one.
    stack = [(path.absolute().as_posix(), os.path.realpath(path), path.is_dir()) for path in reversed(named)]
    while stack:
        shown, real, is_folder = stack.pop()
        if real in seen:
            continue
        seen.add(real)
        if is_folder:
            stack += reversed(_entries(shown, real, excluded, found))
        else:
            found.files.append(Path(real))
    return found


def passed_over_sentence(counts: Mapping[str, int]) -> str:
    """The commonest first, so that a form of footage which was not taken stands out."""
    commonest = Counter(counts).most_common()
    items = [f"{why} ({count:,})" for why, count in commonest[:_MOST_LISTED]]
    if rest := commonest[_MOST_LISTED:]:
        items.append(f"{len(rest):,} more kinds ({sum(count for _, count in rest):,})")
    return f"Passed over: {', '.join(items)}."


def _kind(path: Path) -> str:
    return f"{path.suffix.lower()} files" if path.suffix else "files without a suffix"


def _reason_to_pass_named(path: Path, excluded: Callable[[str], bool]) -> str | None:
    """A shell's pattern names whatever lies in the folder."""
    if excluded(path.absolute().as_posix()):
        return "excluded"
    return _kind(path) if is_no_footage(path) else None


def _entries(
    shown: str, real: str, excluded: Callable[[str], bool], found: Walk
) -> list[tuple[str, str, bool]]:
    try:
        with os.scandir(real) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        found.unreadable.append(Skipped(Path(real), f"cannot list the folder: {error.strerror}"))
        return []
    if {CATALOGUE, SEGMENTS} <= {entry.name for entry in entries}:
        found.passed_over["libraries"] += 1
        return []
    taken = []
    for entry in entries:
        name = f"{shown}/{entry.name}"
        try:
            if why := ("excluded" if excluded(name) else _reason_to_pass(entry)):
                found.pass_over(Path(entry.path), why)
            else:
                taken.append(
                    (name, os.path.realpath(entry) if _is_link(entry) else entry.path, entry.is_dir())
                )
        except OSError as error:
            found.unreadable.append(Skipped(Path(entry.path), error.strerror or str(error)))
    return taken


def _is_link(entry: os.DirEntry[str]) -> bool:
    """Any folder may be a Windows junction, which does not count as a symbolic link."""
    return entry.is_symlink() or entry.is_dir()


def _reason_to_pass(entry: os.DirEntry[str]) -> str | None:
    name = entry.name.lower()
    if name in _SYSTEM_FOLDERS:
        return _SYSTEM_FOLDERS[name]
    if name.startswith(".") or (
        os.name == "nt" and getattr(entry.stat(), "st_file_attributes", 0) & _WINDOWS_HIDDEN
    ):
        return "hidden files and folders"
    if entry.is_dir():
        return None
    path = Path(entry.path)
    if path.suffix.lower() in _PROXY_SUFFIXES:
        return "camera proxies"
    if path.suffix.lower() in SUFFIXES and entry.is_symlink():
        entry.stat()  # raises for a broken link
    return None if entry.is_file() and is_footage(path) else _kind(path)
