"""The files that cameras and catalogues put beside footage, to say when and with what it was shot."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from reelfind.types import Source


class Sidecars(NamedTuple):
    paths: tuple[Path, ...] = ()
    """The most trusted first."""
    stamp: str = ""
    """Changes when one of them comes, goes or is edited."""


class SidecarFinder:
    """Lists each folder once, so that a file without sidecars costs no request to its drive."""

    def __init__(self) -> None:
        self._listing = lru_cache(maxsize=64)(_listing)

    def beside(self, source: Source) -> Sidecars:
        file = source.path
        places = [
            (file.parent, f"{file.name}.xmp"),
            (file.parent, f"{file.stem}.xmp"),
            (file.parent, f"{file.stem}M01.xml"),  # Sony
            *((file.parent, file.stem + suffix) for suffix in (".xml", ".thm", ".moi")),
        ]
        if file.parent.name.casefold() == "video" and (
            clips := self._listing(file.parent.parent).get("clip")
        ):
            places.append((clips, f"{file.stem}.xml"))  # Panasonic P2
        stamps = {}
        for folder, name in places:
            if path := self._listing(folder).get(name.casefold()):
                with suppress(OSError):
                    status = path.stat()
                    stamps[path] = f"{status.st_size}:{status.st_mtime_ns}"
        return Sidecars(tuple(stamps), " ".join(stamps.values()))


def _listing(folder: Path) -> dict[str, Path]:
    """Cards spell suffixes in either case."""
    with suppress(OSError), os.scandir(folder) as entries:
        names = (entry.name for entry in entries)
        wanted = ("clip", ".xmp", ".xml", ".thm", ".moi")
        return {name.casefold(): folder / name for name in names if name.casefold().endswith(wanted)}
    return {}
