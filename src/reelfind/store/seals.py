"""A seal records that a file of a library was sound in a certain state, and so spares readers a full check.

The writer keeps its seals in the library. A reader that had to check in full keeps its own in the cache.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from reelfind.folders import cache_folder
from reelfind.store.catalogue import DERIVED, SEGMENTS

SUFFIX = ".seal"


def read(file: Path) -> list[str]:
    found = []
    for place in (_in_library(file), _in_cache(file)):
        with suppress(OSError):
            found.append(place.read_text("latin-1"))
    return found


def write(file: Path, seal: str) -> None:
    _keep(_in_library(file), seal)


def remember(file: Path, seal: str) -> None:
    _keep(_in_cache(file), seal)


def _keep(place: Path, seal: str) -> None:
    with suppress(OSError):  # without it, or with half of it, the file is checked in full
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(seal, "latin-1")


def _in_library(file: Path) -> Path:
    library = file.parent.parent if file.parent.name == SEGMENTS else file.parent
    return library / DERIVED / f"{file.name}{SUFFIX}"


def _in_cache(file: Path) -> Path:
    return cache_folder() / "seals" / hashlib.sha256(os.fsencode(file)).hexdigest()[:32]
