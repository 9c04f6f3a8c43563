"""Paths as a library stores them. They may come from another system, and may be spelt in several ways."""

import os
import re
import unicodedata
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from urllib.parse import quote

from reelfind.types import PathLike

_WINDOWS = re.compile(r"[A-Za-z]:([\\/]|$)|[\\/]{2}")


def comparable(path: str) -> str:
    """The same for either kind of slash, and for accents whether typed or as macOS stores them."""
    return unicodedata.normalize("NFC", path).replace("\\", "/")


def folded(path: str) -> str:
    """The same for all the spellings that Windows or macOS take for one."""
    return comparable(path).casefold()


def folded_name(path: PathLike) -> str:
    return folded(os.fspath(path)).rpartition("/")[2]


def pure(path: PathLike) -> PurePath:
    """The path by the rules of the system that it comes from."""
    text = os.fspath(path)
    if _WINDOWS.match(text):
        return PureWindowsPath(text + "\\" * text.endswith(":"))
    return PurePosixPath(text.replace(os.sep, "/"))


def file_url(path: PathLike) -> str:
    own = pure(path)
    quoted = quote(os.fsencode(own.as_posix()), safe="/:" if own.drive else "/")
    return f"file:{quoted}" if quoted.startswith("//") else f"file:///{quoted.lstrip('/')}"


def same_file(one: PathLike, other: PathLike) -> bool:
    """False where either is out of reach."""
    try:
        return os.path.samefile(one, other)  # noqa: PTH121
    except OSError:
        return False
