"""Find the videos and stills under the paths that the user named."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from reelfind.errors import InputError
from reelfind.media.reader import SUFFIXES
from reelfind.store.catalogue import CATALOGUE
from reelfind.store.status import Skipped

_SYSTEM_FOLDERS = {
    "$recycle.bin": "recycle bins",
    "#recycle": "recycle bins",
    "@recycle": "recycle bins",
    "recycler": "recycle bins",
    "system volume information": "hidden files and folders",
    "@eadir": "thumbnail folders",
    "thmbnl": "thumbnail folders",
}
_PROXY_SUFFIXES = {".lrv", ".thm", ".lrf"}


@dataclass
class Walk:
    files: list[Path] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    unreadable: list[Skipped] = field(default_factory=list)


def walk(paths: Sequence[Path], exclude: Sequence[str] = ()) -> Walk:
    """A file that is named is always taken. Links are followed, and nothing is visited twice."""
    found, seen = Walk(), set[Path]()

    def visit(path: Path) -> None:
        real = path.resolve()
        if real in seen:
            return
        seen.add(real)
        if not real.is_dir():
            found.files.append(real)
            return
        try:
            names = sorted(os.listdir(path))  # noqa: PTH208
        except OSError as error:
            found.unreadable.append(Skipped(real, f"cannot list the folder: {error.strerror}"))
            return
        for name in names:
            if why := _reason_to_pass(path / name, exclude):
                found.passed_over[why] += 1
            else:
                visit(path / name)

    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        visit(path.absolute())
    return found


def _reason_to_pass(path: Path, exclude: Sequence[str]) -> str | None:
    if any(
        fnmatch(path.as_posix(), pattern) or fnmatch(path.as_posix(), f"*/{pattern}") for pattern in exclude
    ):
        return "excluded"
    if path.name.startswith("."):
        return "hidden files and folders"
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        is_library = os.path.exists(path / CATALOGUE)  # noqa: PTH110
        return "libraries" if is_library else _SYSTEM_FOLDERS.get(path.name.lower())
    if path.suffix.lower() in _PROXY_SUFFIXES:
        return "camera proxies"
    return None if path.suffix.lower() in SUFFIXES else "other files"
